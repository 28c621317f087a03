package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/bench/figure"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// hfqSettings are the flags of the experiment, and head its JSON.
type hfqSettings struct {
	Measure   string  `json:"measure"`
	Threshold float64 `json:"threshold"`
	Friends   float64 `json:"friends"`
	Near      float64 `json:"near"`
	MinF      int     `json:"minf"`
	MaxF      int     `json:"maxf"`
	Rows      int     `json:"rows"`
	Patience  int     `json:"patience"`
	Queries   int     `json:"queries"`
	Originals []int   `json:"originals"`
	Mutation  []int   `json:"mutation"`
	Related   []int   `json:"related"`
	Seed      uint64  `json:"seed"`
}

// hfqCell is one query set.
type hfqCell struct {
	Originals int `json:"originals"`
	Mutation  int `json:"mutation"`
	Related   int `json:"related"`
}

// hfqResult is how one way of choosing pivots did on one query set.
type hfqResult struct {
	hfqCell
	Method string `json:"method"`
	Tables int    `json:"tables"`
	// Coverage is a percentage of the test queries. The candidates are those of
	// the covered ones: in all, for each, and for each as a percentage of the data.
	Coverage          float64 `json:"coverage"`
	Candidates        int     `json:"in_coverage_candidates"`
	CandidatesEach    float64 `json:"candidates_per_query"`
	CandidatesPercent float64 `json:"candidates_percent"`
	// AdaptCandidatesEach is what AdaptSearch verifies for the same queries.
	AdaptCandidatesEach float64 `json:"adaptsearch_candidates_per_query"`
	ChooseSeconds       float64 `json:"choose_seconds"`
	// The times are means over all the test queries, in memory on one thread.
	Micros          float64 `json:"micros_per_query"`
	AdaptMicros     float64 `json:"adaptsearch_micros_per_query"`
	SignatureMicros float64 `json:"signature_micros_per_query"`
}

type hfqReport struct {
	Settings hfqSettings      `json:"settings"`
	Records  int              `json:"records"`
	Results  []hfqResult      `json:"results"`
	Store    []hfqStoreResult `json:"store,omitempty"`
}

func hfqCommand() *cobra.Command {
	var s hfqSettings
	var noStore bool
	cmd := &cobra.Command{
		Use:   "hfq FILE",
		Short: "Measure similarity tables for high-frequency queries",
		Long: `Measure the coverage, candidates and time of similarity tables.

FILE holds one set a line, or is a UCI bag-of-words "docword" file; either may be
gzipped. Each query set mixes mutations of a few original records with records
drawn at random. Half of it chooses the tables and the other half tests them.
Every answer is checked against AdaptSearch.

A real store is then timed with and without tables, at the first --related value
and the middle --originals value. The figures show the first --related value.`,
		Example: "  erbench hfq dblp.txt.gz --related 60 --plot figures",
		Args:    cobra.ExactArgs(1),
	}
	out, f := newOutput(cmd), cmd.Flags()
	f.StringVar(&s.Measure, "measure", "jaccard", "jaccard, cosine or dice")
	f.Float64Var(&s.Threshold, "threshold", 0.8, "the similarity that searches ask for")
	f.Float64Var(&s.Friends, "friends", 0.5, "the least similarity of two friends")
	f.Float64Var(&s.Near, "near", 0.5, "the least similarity to a table's query that counts as covered; 0 leaves it to the bound")
	f.IntVar(&s.MinF, "minf", 5, "a high-frequency query has more friends than this")
	f.IntVar(&s.MaxF, "maxf", 0, "the most queries that brute force takes (default the number of originals)")
	f.IntVar(&s.Rows, "rows", int(hfq.DefaultRows), "rows in a table")
	f.IntVar(&s.Patience, "patience", hfq.DefaultPatience, "refused merges after which DBSM gives up on a core; 0 tries every pair")
	f.IntVar(&s.Queries, "queries", 10000, "queries in a set, training and test together")
	f.IntSliceVar(&s.Originals, "originals", []int{8, 16, 32, 64, 128}, "numbers of original queries")
	f.IntSliceVar(&s.Mutation, "mutation", []int{20, 30, 40, 50}, "percentages of a query's tokens that are edited")
	f.IntSliceVar(&s.Related, "related", []int{60, 50, 80}, "percentages of queries that come from an original")
	f.Uint64Var(&s.Seed, "seed", 1, "seed of the query sets")
	f.BoolVar(&noStore, "no-store", false, "leave out the timing of a real store")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := newHFQExperiment(s)
		if err != nil {
			return usageError{err}
		}
		if err := e.load(cmd.Context(), args[0]); err != nil {
			return err
		}
		report := hfqReport{Settings: s, Records: e.records.Len()}
		for _, related := range s.Related {
			for _, originals := range s.Originals {
				out.progressf("%d%% related, %d originals", related, originals)
				for _, mutation := range s.Mutation {
					results, err := e.measure(cmd.Context(), hfqCell{originals, mutation, related})
					if err != nil {
						return err
					}
					report.Results = append(report.Results, results...)
				}
			}
		}
		if !noStore {
			out.progressf("timing a store")
			if report.Store, err = e.measureStore(cmd.Context()); err != nil {
				return err
			}
		}
		return errors.Join(out.print(report, report.tables()...), report.plot(out))
	}
	return cmd
}

func newHFQExperiment(s hfqSettings) (*hfqExperiment, error) {
	e := &hfqExperiment{hfqSettings: s}
	var errs [4]error
	e.rule.Measure, errs[0] = setsim.ParseMeasure(s.Measure)
	e.rule.Threshold, errs[1] = setsim.ThresholdOf(s.Threshold)
	e.friends, errs[2] = setsim.ThresholdOf(s.Friends)
	if s.Near != 0 {
		e.near, errs[3] = setsim.ThresholdOf(s.Near)
	}
	percentages := slices.Concat(s.Mutation, s.Related)
	switch {
	case len(s.Originals) == 0 || len(s.Mutation) == 0 || len(s.Related) == 0 || slices.Min(s.Originals) < 1:
		return nil, errors.New("--originals, --mutation and --related each need a value, and originals are at least 1")
	case slices.Min(percentages) < 0 || slices.Max(percentages) > 100:
		return nil, errors.New("--mutation and --related are percentages, from 0 to 100")
	case s.Rows < 1 || s.Rows > int(hfq.MaxRows):
		return nil, fmt.Errorf("--rows must be from 1 to %d", hfq.MaxRows)
	case s.Queries < 2 || s.Queries > 2*hfq.MaxQueries:
		return nil, fmt.Errorf("--queries must be from 2 to %d", 2*hfq.MaxQueries)
	case min(s.MinF, s.MaxF, s.Patience) < 0:
		return nil, errors.New("--minf, --maxf and --patience cannot be negative")
	}
	return e, errors.Join(errs[:]...)
}

func (r hfqReport) tables() []table {
	s := r.Settings
	memory := table{
		title: fmt.Sprintf("%d records, %d queries a set; %s at %g, friends at %g, covered from %g, minf %d, %d rows",
			r.Records, s.Queries, s.Measure, s.Threshold, s.Friends, s.Near, s.MinF, s.Rows),
		header: []string{"related", "originals", "mutation", "method", "tables", "coverage", "candidates", "per query", "of data", "adapt per query", "choose s", "tables µs", "adapt µs", "signature µs"},
		notes:  []string{"Candidates are those of covered queries. Times are per test query, in memory on one thread."},
	}
	for _, x := range r.Results {
		memory.addf("%d%%\t%d\t%d%%\t%s\t%d\t%.1f%%\t%d\t%.1f\t%.4f%%\t%.1f\t%.2f\t%.2f\t%.2f\t%.2f", x.Related, x.Originals, x.Mutation, x.Method, x.Tables,
			x.Coverage, x.Candidates, x.CandidatesEach, x.CandidatesPercent, x.AdaptCandidatesEach, x.ChooseSeconds, x.Micros, x.AdaptMicros, x.SignatureMicros)
	}
	if len(r.Store) == 0 {
		return []table{memory}
	}
	store := table{
		title:  "A store under the default index, before and after learning with DBSM",
		header: []string{"related", "originals", "mutation", "tables", "bytes", "learn s", "by table", "batch: index µs", "learned µs", "single: index µs", "learned µs"},
	}
	for _, x := range r.Store {
		store.addf("%d%%\t%d\t%d%%\t%d\t%d\t%.2f\t%.1f%%\t%.1f\t%.1f\t%.1f\t%.1f", x.Related, x.Originals, x.Mutation, x.Tables, x.Bytes,
			x.LearnSeconds, x.ByTable, x.Index.Batch, x.Learned.Batch, x.Index.Single, x.Learned.Single)
	}
	return []table{memory, store}
}

// panels draws a value against mutation, a panel for each number of originals.
func (r hfqReport) panels(label string, logY bool, values func(x hfqResult, add func(series string, y float64))) []figure.Panel {
	var panels []figure.Panel
	for _, originals := range r.Settings.Originals {
		related := r.Settings.Related[0]
		p := figure.Panel{Title: fmt.Sprintf("%d originals, %d%% related", originals, related), XLabel: "mutation (%)", YLabel: label, LogY: logY}
		for _, x := range r.Results {
			if x.Originals != originals || x.Related != related {
				continue
			}
			values(x, func(name string, y float64) {
				i := slices.IndexFunc(p.Series, func(s figure.Series) bool { return s.Name == name })
				if i < 0 {
					i, p.Series = len(p.Series), append(p.Series, figure.Series{Name: name})
				}
				p.Series[i].X, p.Series[i].Y = append(p.Series[i].X, float64(x.Mutation)), append(p.Series[i].Y, y)
			})
		}
		panels = append(panels, p)
	}
	return panels
}

func (r hfqReport) plot(out *output) error {
	type adder = func(series string, y float64)
	times := r.panels("µs per query, in memory", true, func(x hfqResult, add adder) {
		if x.Method == "Original" || x.Method == "DBSM" {
			add(x.Method, x.Micros)
		}
		if x.Method == "DBSM" {
			add("AdaptSearch", x.AdaptMicros)
			add("signatures", x.SignatureMicros)
		}
	})
	if len(r.Store) > 0 {
		p := figure.Panel{
			Title: fmt.Sprintf("A store, %d originals", r.Store[0].Originals), XLabel: "mutation", YLabel: "µs per query, one at a time",
			Series: []figure.Series{{Name: "default index"}, {Name: "DBSM"}},
		}
		for _, x := range r.Store {
			p.Categories = append(p.Categories, fmt.Sprintf("%d%%", x.Mutation))
			p.Series[0].Y, p.Series[1].Y = append(p.Series[0].Y, x.Index.Single), append(p.Series[1].Y, x.Learned.Single)
		}
		times = append(times, p)
	}
	return errors.Join(
		out.plot("hfq-coverage", r.panels("coverage (%)", false, func(x hfqResult, add adder) { add(x.Method, x.Coverage) })...),
		out.plot("hfq-candidates", r.panels("in-coverage candidates", false, func(x hfqResult, add adder) { add(x.Method, float64(x.Candidates)) })...),
		out.plot("hfq-candidates-per-query", r.panels("candidates per query (% of data)", false, func(x hfqResult, add adder) {
			if x.Coverage > 0 {
				add(x.Method, x.CandidatesPercent)
			}
		})...),
		out.plot("hfq-time", times...),
	)
}
