package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/bench/figure"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	tablefile "github.com/erdb/erdb/internal/table"
	"github.com/erdb/erdb/internal/transaction"
)

// paperOptions are the flags of both of the first paper's experiments.
type paperOptions struct {
	threshold string
	k         int
	seed      uint64
}

func (p *paperOptions) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.threshold, "threshold", "0.8", "least Jaccard similarity of neighbours; the paper's δ is 1 minus this")
	cmd.Flags().IntVarP(&p.k, "neighbours", "k", 10, "how many neighbours vote")
	cmd.Flags().Uint64Var(&p.seed, "seed", 1, "seed of the generated data")
}

func (p *paperOptions) config() (setindex.Config, error) {
	threshold, err := setsim.ParseThreshold(p.threshold)
	switch {
	case err != nil:
		return setindex.Config{}, usagef("--threshold: %w", err)
	case p.k < 1:
		return setindex.Config{}, usagef("-k must be at least 1")
	}
	return setindex.Config{Rule: setsim.Rule{Measure: setsim.Jaccard, Threshold: threshold}}, nil
}

type ioExperiment struct {
	paperOptions
	records, window, sample int
	indexes, full, columns  []string
	tokens                  string
	cold, lazy              bool
}

func ioCommand() *cobra.Command {
	var e ioExperiment
	cmd := &cobra.Command{
		Use:   "io [FILE]",
		Short: "Count distances, page reads and page writes per tuple, for each index",
		Long: `Repeat the cost experiment of Cesario, Folino, Manco and Pontieri (2005), on FILE
or on a generated stand-in for their bank data.

Each measured tuple is one transaction with all its searches, PROPAGATE included.
No cache outlives a tuple, no bucket is inlined, and each block that Pebble loads
counts as a page read. Figures are means over windows of tuples.`,
		Example: "  erbench io --plot figures\n  erbench io customers.csv --columns name,address --index adaptive,mtree",
		Args:    cobra.MaximumNArgs(1),
	}
	out := newOutput(cmd)
	e.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&e.records, "records", 0, "how many tuples to take (default 105140, or all of FILE)")
	flags.IntVar(&e.window, "window", 5000, "tuples in a window")
	flags.IntVar(&e.sample, "sample", 200, "tuples measured in each window; 0 is all")
	flags.StringSliceVar(&e.indexes, "index", []string{setindex.Adaptive, setindex.Significant, setindex.MinHash, setindex.MTree}, "any of "+strings.Join(setindex.Names(), ", "))
	flags.StringSliceVar(&e.full, "full", []string{setindex.Adaptive}, "indexes measured on every tuple, whatever --sample says")
	flags.StringSliceVar(&e.columns, "columns", nil, "columns of FILE to compare (default all but id)")
	flags.StringVar(&e.tokens, "tokens", "words", "words, stems, space or qgram:N")
	flags.BoolVar(&e.cold, "cold", false, "let no search reuse what another search for the same tuple has read")
	flags.BoolVar(&e.lazy, "lazy-compaction", false, "compact Pebble as a store with a cache does: fewer writes, more reads")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		rows, err := e.run(cmd.Context(), out, args)
		if err != nil {
			return err
		}
		if err := out.print(rows, e.costTable(rows)); err != nil {
			return err
		}
		return e.plot(cmd.Context(), out, rows)
	}
	return cmd
}

func (e *ioExperiment) run(ctx context.Context, out *output, args []string) ([]costRow, error) {
	config, err := e.config()
	if err != nil {
		return nil, err
	}
	if config.Tokens, err = token.Parse(e.tokens); err != nil {
		return nil, usagef("--tokens: %w", err)
	}
	if e.records < 0 || e.records > maxTuples || e.window < 1 || e.sample < 0 || len(e.indexes) == 0 {
		return nil, usagef("--records must be at most %d, --window positive, --sample not negative and --index not empty", maxTuples)
	}
	for _, config.Index = range slices.Concat(e.indexes, e.full) {
		if _, err := setindex.New(config); err != nil {
			return nil, usageError{err}
		}
	}
	texts, err := e.tuples(ctx, args)
	if err != nil {
		return nil, err
	}
	if err := e.dropUnfit(out, config, texts); err != nil {
		return nil, err
	}
	trace, err := traceSearches(ctx, config, texts, e.k)
	if err != nil {
		return nil, err
	}

	var reporting sync.Mutex
	rows := make([][]costRow, len(e.indexes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range e.indexes {
		r := costRun{config: config, storage: transaction.Options{EagerCompaction: !e.lazy}, texts: texts, trace: trace, k: e.k, window: e.window, sample: e.window}
		r.config.Index, r.config.NoMemo = name, e.cold
		if e.sample > 0 && !slices.Contains(e.full, name) {
			r.sample = min(e.sample, e.window)
		}
		group.Go(func() error {
			return r.run(ctx, func(row costRow) {
				reporting.Lock()
				defer reporting.Unlock()
				rows[i] = append(rows[i], row)
				out.progressf("%s: %d of %d tuples", name, row.Records, len(texts))
			})
		})
	}
	err = group.Wait()
	return slices.Concat(rows...), err
}

// maxTuples bounds an experiment, which holds its tuples in memory.
const maxTuples = 20_000_000

// tuples returns the texts of the experiment's full windows.
func (e *ioExperiment) tuples(ctx context.Context, args []string) (texts []string, err error) {
	switch {
	case len(args) > 0:
		texts, err = e.readTuples(ctx, args[0])
	case e.columns != nil:
		err = usagef("--columns needs a FILE")
	case e.records == 0:
		texts = bankTuples(bankRecords, e.seed).texts
	default:
		texts = bankTuples(e.records, e.seed).texts
	}
	if err == nil && len(texts) < e.window {
		err = usagef("%d tuples do not fill a window of %d: lower --window", len(texts), e.window)
	}
	return texts[:len(texts)-len(texts)%e.window], err
}

func (e *ioExperiment) readTuples(ctx context.Context, path string) (texts []string, err error) {
	file, err := tablefile.Open(ctx, path, tablefile.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var picked []int
	for _, name := range e.columns {
		at := textnorm.FindColumn(file.Columns, name)
		if picked = append(picked, at); at < 0 {
			return nil, usagef("%s has no column %q", path, name)
		}
	}
	for i, name := range file.Columns {
		if e.columns == nil && !strings.EqualFold(name, "id") {
			picked = append(picked, i)
		}
	}
	values := make([]string, len(picked))
	for row, err := range file.Rows() {
		if err != nil {
			return nil, err
		}
		for i, column := range picked {
			values[i] = row.Values[column]
		}
		if texts = append(texts, strings.Join(values, " ")); len(texts) == e.records {
			break
		}
		if len(texts) > maxTuples {
			return nil, usagef("%s has over %d records: use --records", path, maxTuples)
		}
	}
	return texts, nil
}

// indexFor returns an index, or the reason why it cannot hold some tuple.
func indexFor(config setindex.Config, texts []string) (*setindex.Index, error) {
	index, err := setindex.New(config)
	if err != nil {
		return nil, err
	}
	for i := range texts {
		if err := index.Validate(texts[i : i+1]); err != nil {
			return nil, fmt.Errorf("tuple %d: %w", i+1, err)
		}
	}
	return index, nil
}

// dropUnfit leaves out, with a note, each index that cannot hold some tuple.
func (e *ioExperiment) dropUnfit(out *output, config setindex.Config, texts []string) error {
	e.indexes = slices.DeleteFunc(e.indexes, func(name string) bool {
		config.Index = name
		_, err := indexFor(config, texts)
		if err != nil {
			out.progressf("leaving out %s: %v", name, err)
		}
		return err != nil
	})
	if len(e.indexes) == 0 {
		return errors.New("no index can hold these tuples")
	}
	return nil
}

func (e *ioExperiment) costTable(rows []costRow) table {
	t := table{
		title:  fmt.Sprintf("Cost per tuple, over windows of %d, at Jaccard %s and k = %d", e.window, e.threshold, e.k),
		header: []string{"index", "records", "measured", "searches", "distances", "reads", "(file", "Pebble)", "writes", "(file", "Pebble)", "ms"},
		notes:  []string{"Reads and writes are in pages of 4 KiB. Pebble's are blocks loaded and bytes written / 4096."},
	}
	last := map[string]costRow{}
	for _, r := range rows {
		t.addf("%s\t%d\t%d\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\t%.2f", r.Index, r.Records, r.Measured, r.Searches, r.Distances,
			r.PageReads, r.FileReads, r.PebbleReads, r.PageWrites, r.FileWrites, r.PebbleWrites, r.Milliseconds)
		last[r.Index] = r
	}
	if hash, tree := last[setindex.Adaptive], last[setindex.MTree]; hash.Distances > 0 && hash.PageReads > 0 && tree.Records > 0 {
		t.notes = append(t.notes, fmt.Sprintf("In the last window the M-tree takes %.0f times the distances and %.1f times the reads of the adaptive index.",
			tree.Distances/hash.Distances, tree.PageReads/hash.PageReads))
	}
	return t
}

// plot draws the paper's Figure 4, whose last panel is the default fprate experiment.
func (e *ioExperiment) plot(ctx context.Context, out *output, rows []costRow) error {
	if out.plotDir == "" {
		return nil
	}
	panel := func(title string, value func(costRow) float64) figure.Panel {
		return figure.Panel{Title: title, XLabel: "tuples so far", YLabel: "per tuple", LogY: true,
			Series: seriesOf(rows, func(r costRow) (string, float64, float64) { return r.Index, float64(r.Records), value(r) })}
	}
	distances := panel("(a) Distances computed", func(r costRow) float64 { return r.Distances })
	reads := panel("(b) Pages read", func(r costRow) float64 { return r.PageReads })
	rates, err := defaultRates(e.paperOptions).run(ctx, out)
	if err != nil {
		return err
	}
	if err := out.plot("figure4", distances, reads, panel("(c) Pages written", func(r costRow) float64 { return r.PageWrites }), falsePositivePanel("(d) ", rates)); err != nil {
		return err
	}
	distances.LogY, reads.LogY = false, false
	return out.plot("figure4-linear", distances, reads)
}

// seriesOf gathers rows into one series for each name, in order of appearance.
func seriesOf[Row any](rows []Row, point func(Row) (name string, x, y float64)) []figure.Series {
	var series []figure.Series
	for _, row := range rows {
		name, x, y := point(row)
		at := slices.IndexFunc(series, func(s figure.Series) bool { return s.Name == name })
		if at < 0 {
			at, series = len(series), append(series, figure.Series{Name: name})
		}
		series[at].X, series[at].Y = append(series[at].X, x), append(series[at].Y, y)
	}
	return series
}
