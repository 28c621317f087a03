package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/bench/figure"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// asPrinted is the significant scheme with its shortest subkey rounded down, as
// the paper prints it. No store has it: its candidates are worked out directly.
const asPrinted = "as-printed"

// rateRow is how well one index serves tuples of one mean size.
type rateRow struct {
	Index string `json:"index"`
	Size  int    `json:"size"`
	// FPRate is the share of the earlier tuples retrieved for a tuple that are of
	// another cluster, averaged over all tuples.
	FPRate    float64 `json:"fp_rate"`
	Retrieved float64 `json:"retrieved"`
	// FNRate is the share of the pairs within the threshold that were not found.
	FNRate   float64 `json:"fn_rate"`
	Clusters int     `json:"clusters"`
	Expected int     `json:"expected_clusters"`
	score.Measure
}

type rateExperiment struct {
	paperOptions
	shape paperShape
	sizes []int
}

func defaultRates(options paperOptions) *rateExperiment {
	return &rateExperiment{options, paperShape{domain: 1000, clusters: 1000, count: 5000}, []int{5, 7, 10, 12, 15, 20, 30}}
}

func fprateCommand() *cobra.Command {
	e := defaultRates(paperOptions{})
	cmd := &cobra.Command{
		Use:   "fprate",
		Short: "Measure false positives, false negatives and the clusters found, by set size",
		Long: `Repeat the effectiveness experiment of Cesario, Folino, Manco and Pontieri (2005)
on the data of 'erbench gen paper', for growing mean set sizes T.`,
		Args: cobra.NoArgs,
	}
	out := newOutput(cmd)
	e.register(cmd)
	flags := cmd.Flags()
	flags.IntSliceVar(&e.sizes, "size", e.sizes, "mean set sizes, T")
	flags.IntVar(&e.shape.count, "records", e.shape.count, "number of tuples, N")
	flags.IntVar(&e.shape.domain, "domain", e.shape.domain, "number of distinct items")
	flags.IntVar(&e.shape.clusters, "clusters", 0, "number of clusters, C (default a fifth of the records)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("clusters") {
			e.shape.clusters = max(1, e.shape.count/5)
		}
		rows, err := e.run(cmd.Context(), out)
		if err != nil {
			return err
		}
		t := table{
			title:  fmt.Sprintf("%d tuples over %d items, at Jaccard %s and k = %d", e.shape.count, e.shape.domain, e.threshold, e.k),
			header: []string{"T", "index", "retrieved", "FP rate", "FN rate", "clusters", "expected", "precision", "recall", "F1"},
			notes:  []string{asPrinted + " is the significant scheme with the shortest subkey rounded down, as in the paper."},
		}
		for _, r := range rows {
			t.addf("%d\t%s\t%.2f\t%.4f\t%.4f\t%d\t%d\t%.3f\t%.3f\t%.3f", r.Size, r.Index, r.Retrieved, r.FPRate, r.FNRate, r.Clusters, r.Expected, r.Precision, r.Recall, r.F1)
		}
		if err := out.print(rows, t); err != nil {
			return err
		}
		return out.plot("fprate", falsePositivePanel("", rows),
			ratePanel("False negatives", "% of neighbours missed", rows, func(r rateRow) float64 { return 100 * r.FNRate }),
			ratePanel("Clusters", "found less expected", rows, func(r rateRow) float64 { return float64(r.Clusters - r.Expected) }),
			ratePanel("Pairwise error", "1 - F1", rows, func(r rateRow) float64 { return 1 - r.F1 }))
	}
	return cmd
}

func ratePanel(title, unit string, rows []rateRow, value func(rateRow) float64) figure.Panel {
	return figure.Panel{Title: title, XLabel: "mean set size T", YLabel: unit,
		Series: seriesOf(rows, func(r rateRow) (string, float64, float64) { return r.Index, float64(r.Size), value(r) })}
}

func falsePositivePanel(label string, rows []rateRow) figure.Panel {
	return ratePanel(label+"False positives", "% of tuples retrieved", rows, func(r rateRow) float64 { return 100 * r.FPRate })
}

func (e *rateExperiment) run(ctx context.Context, out *output) (rows []rateRow, err error) {
	config, err := e.config()
	if err != nil {
		return nil, err
	}
	if e.shape.count < 1 || e.shape.count > maxTuples {
		return nil, usagef("--records must be from 1 to %d", maxTuples)
	}
	for _, e.shape.size = range e.sizes {
		if err := e.shape.validate(); err != nil {
			return nil, err
		}
	}
	for _, e.shape.size = range e.sizes {
		out.progressf("set size %d", e.shape.size)
		data := paperTuples(e.shape, e.seed)
		truth, printed := compareDirectly(data.texts, config.Rule)
		for _, name := range []string{setindex.Adaptive, setindex.Significant, setindex.MinHash, asPrinted} {
			got := printed
			if config.Index = name; name != asPrinted {
				index, unfit := indexFor(config, data.texts)
				if unfit == nil && index.BatchSize(len(data.texts), func(i int) []string { return data.texts[i : i+1] }) < len(data.texts) {
					unfit = errors.New("its keys do not fit in memory")
				}
				if unfit != nil {
					out.progressf("leaving out %s: %v", name, unfit)
					continue
				}
				if got, err = retrieve(index, data.texts); err != nil {
					return nil, err
				}
			}
			row, err := e.rate(ctx, data, got, truth)
			if err != nil {
				return nil, err
			}
			row.Index = name
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// retrieval is what an index gives for each tuple: every candidate, and those
// that prove to be neighbours, best first.
type retrieval struct {
	candidates, neighbours [][]setindex.Neighbour
}

func retrieve(index *setindex.Index, texts []string) (r retrieval, err error) {
	err = inMemory(index, texts, func(s *setindex.Session) (err error) {
		if r.candidates, err = s.Retrieved(numbers(0, len(texts)), 0); err == nil {
			r.neighbours, err = s.Nearest(numbers(0, len(texts)), 0, 0)
		}
		return err
	})
	return r, err
}

// compareDirectly counts the overlap of every pair that has one, with no filter.
// It returns the number of matching pairs, and what the printed scheme retrieves.
func compareDirectly(texts []string, rule setsim.Rule) (pairs int, printed retrieval) {
	holders, sizes := map[string][]int{}, make([]int, len(texts))
	for i, text := range texts {
		for item := range strings.FieldsSeq(text) {
			holders[item] = append(holders[item], i)
			sizes[i]++
		}
	}
	printed = retrieval{candidates: make([][]setindex.Neighbour, len(texts)), neighbours: make([][]setindex.Neighbour, len(texts))}
	overlaps := make([]int, len(texts))
	for i, text := range texts {
		var touched []int
		for item := range strings.FieldsSeq(text) {
			for _, j := range holders[item] {
				if overlaps[j]++; overlaps[j] == 1 {
					touched = append(touched, j)
				}
			}
		}
		for _, j := range touched {
			overlap, larger := overlaps[j], max(sizes[i], sizes[j])
			// Two sets share a key if their overlap reaches the larger one's size
			// times the threshold, rounded down: if one token more would pass it.
			if overlaps[j] = 0; i == j || rule.Threshold.Compare(setsim.Threshold{Num: uint64(overlap + 1), Den: uint64(larger)}) >= 0 {
				continue
			}
			n := setindex.Neighbour{Num: uint32(j + 1), Similarity: rule.Measure.Similarity(overlap, sizes[i], sizes[j])}
			if printed.candidates[i] = append(printed.candidates[i], n); rule.Matches(overlap, sizes[i], sizes[j]) {
				printed.neighbours[i] = append(printed.neighbours[i], n)
				pairs++
			}
		}
		slices.SortFunc(printed.neighbours[i], setindex.Compare)
	}
	return pairs, printed
}

// rate scores a retrieval, where truth is the number of neighbours in all.
func (e *rateExperiment) rate(ctx context.Context, data tuples, got retrieval, truth int) (rateRow, error) {
	row, count, missed := rateRow{Size: e.shape.size, Expected: e.shape.clusters}, float64(len(data.texts)), truth
	for i, candidates := range got.candidates {
		var earlier, wrong float64
		for _, n := range candidates {
			if j := int(n.Num) - 1; j < i {
				if earlier++; data.entities[j] != data.entities[i] {
					wrong++
				}
			}
		}
		row.Retrieved, row.FPRate = row.Retrieved+earlier/count, row.FPRate+wrong/max(earlier, 1)/count
		missed -= len(got.neighbours[i])
	}
	row.FNRate = float64(missed) / float64(max(truth, 1))
	clusters, err := generateClusters(ctx, len(data.texts), e.k, func(num uint32, k int, below uint32) (found []setindex.Neighbour, _ error) {
		for _, n := range got.neighbours[num-1] {
			if n.Num < below && len(found) < k {
				found = append(found, n)
			}
		}
		return found, nil
	})
	if err != nil {
		return row, err
	}
	row.Measure = score.Pairwise(clusters, data.entities)
	slices.Sort(clusters)
	row.Clusters = len(slices.Compact(clusters))
	return row, nil
}
