package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/table"
)

// compareFlags say how token sets are made and compared.
type compareFlags struct {
	input           inputFlags
	measure, tokens string
	threshold       threshold
	id              string
}

// register takes the words with which the help gives each default.
func (c *compareFlags) register(cmd *cobra.Command, measure, threshold, tokens string) {
	f := cmd.Flags()
	f.StringVar(&c.measure, "measure", "", "`MEASURE`: jaccard, cosine or dice (default "+measure+")")
	f.Var(&c.threshold, "threshold", "the least similarity (default "+threshold+")")
	f.StringVar(&c.tokens, "tokens", "", "`TOKENS`: words, stems, space or qgram:N (default "+tokens+")")
	f.StringVar(&c.id, "id", "", "the `COLUMN` that names a file's rows (default \"id\", or their numbers)")
	offer(cmd, "measure", "jaccard", "cosine", "dice")
	offer(cmd, "tokens", "words", "stems", "space", "qgram:3")
}

func registerFilter(cmd *cobra.Command, filter *string) {
	cmd.Flags().StringVar(filter, "filter", "", "a `FILTER` to compare with the default: "+strings.Join(engine.Filters()[1:], ", "))
	offer(cmd, "filter", engine.Filters()...)
}

type joinFlags struct {
	compareFlags
	output  outputFlags
	columns []string
	filter  string
	count   bool
}

func (a *app) newJoinCommand() *cobra.Command {
	var f joinFlags
	cmd := &cobra.Command{
		Use:   "join FILE [FILE2]",
		Short: "List every pair of similar rows in a file, or between two",
		Long: `Write left, right and similarity for every pair of rows whose token sets reach the
threshold. The answer is exact and needs no store.

Rows are named by their id column, or else by number. Pairs are written as they are
found: not in the order of the input, but in the same order on every run.
--count and --json write no pairs unless there is an -o FILE.`,
		Example: `  ercli join titles.txt --threshold 0.7
  ercli join ours.csv theirs.csv --columns name --tokens qgram:3 --measure cosine -o pairs.csv
  ercli join baskets.txt --threshold 0.5 --count`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return a.join(cmd.Context(), args, &f) },
	}
	f.register(cmd, "jaccard", "0.8", "words")
	cmd.Flags().StringSliceVar(&f.columns, "columns", nil, "compare only these `COLUMNS` (default all but the id)")
	cmd.Flags().BoolVar(&f.count, "count", false, "print only the number of pairs")
	registerFilter(cmd, &f.filter)
	f.output.register(cmd)
	f.input.register(cmd)
	return cmd
}

type joinSummary struct {
	Pairs       int64    `json:"pairs"`
	LoadSeconds float64  `json:"load_seconds"`
	JoinSeconds float64  `json:"join_seconds"`
	Notes       []string `json:"notes,omitempty"`
}

func (a *app) join(ctx context.Context, paths []string, f *joinFlags) error {
	options := engine.JoinOptions{Measure: engine.Measure(f.measure), Threshold: float64(f.threshold), Tokens: f.tokens, Filter: f.filter}
	err := options.Validate()
	if err != nil {
		return withCure("", err)
	}
	var out *output
	if f.output.path != "" || !f.count && !a.json {
		if out, err = a.createOutput(&f.output, paths...); err != nil {
			return err
		}
		defer out.discard()
	}
	start := time.Now()
	sides, notes, err := f.readSides(ctx, paths)
	if err != nil {
		return err
	}
	reading := time.Since(start)

	left, right := sides[0], sides[len(sides)-1]
	var visit func(engine.Pair) error
	if out != nil {
		w, err := newPairWriter(out, "left", "right")
		if err != nil {
			return err
		}
		leftNames, rightNames := left.names(), right.names()
		visit = func(p engine.Pair) error { return w.write(leftNames[p.Left], rightNames[p.Right], p.Similarity) }
	}
	var stats engine.JoinStats
	if len(sides) == 1 {
		stats, err = engine.Join(ctx, left.Texts, options, visit)
	} else {
		stats, err = engine.JoinTwo(ctx, left.Texts, right.Texts, options, visit)
	}
	if err == nil && out != nil {
		err, notes = out.commit(), append(notes, out.notes()...)
	}
	if err != nil {
		return err
	}
	if f.count && !a.json && !a.rowsOnStdout {
		if _, err := fmt.Fprintln(a.stdout, stats.Pairs); err != nil {
			return err
		}
	}
	return a.summarise(joinSummary{stats.Pairs, (reading + stats.Load).Seconds(), stats.Join.Seconds(), notes}, func(p *page) {
		if out != nil {
			p.linef("Found %s.", count(stats.Pairs, "pair"))
		}
		p.notes(notes)
	})
}

func (f *joinFlags) readSides(ctx context.Context, paths []string) (sides []*items, notes []string, err error) {
	inputs, err := f.input.open(ctx, paths...)
	if err != nil {
		return nil, nil, err
	}
	defer inputs.close()
	for _, t := range inputs {
		side, err := readItems(ctx, t, f.id, f.columns, func(string) bool { return true }, !strings.HasPrefix(f.tokens, "qgram"))
		if err != nil {
			return nil, nil, err
		}
		sides = append(sides, side)
	}
	return sides, inputs.notes(), nil
}

// items are the rows of a file as a join or a search takes them.
type items struct {
	engine.Texts
	ids     []string // if the file has them
	numbers []uint32 // otherwise: of lines in a text file, and of rows in a table
}

// readItems takes the named columns, or else those but the id that pass the
// test. A text file has only its lines. concatenate stores a row as one value, in
// far less memory, and suits every token scheme that ends a token at a space.
func readItems(ctx context.Context, t *table.Table, id string, columns []string, compares func(column string) bool, concatenate bool) (*items, error) {
	idAt, compared := -1, []int{0}
	if t.Format != table.Text && len(t.Columns) > 0 {
		var err error
		if idAt, err = idColumn(t, id); err != nil {
			return nil, err
		}
		if compared, err = comparedColumns(t, idAt, columns, compares); err != nil {
			return nil, err
		}
	}
	it, lineOf := &items{Width: len(compared)}, map[string]int{}
	if concatenate {
		it.Width = 1
	}
	return it, eachRow(ctx, t, func(row table.Row) error {
		if len(it.Values)+len(compared) > cap(it.Values) {
			it.Values = slices.Grow(it.Values, len(it.Values)) // append alone would copy far more often
		}
		start := len(it.Values)
		for _, at := range compared {
			it.Values = append(it.Values, row.Values[at])
		}
		if concatenate {
			it.Values = append(it.Values[:start], strings.Join(it.Values[start:], " "))
		}
		switch {
		case t.Format == table.Text:
			it.numbers = append(it.numbers, uint32(row.Line))
		case idAt < 0:
			it.numbers = append(it.numbers, uint32(len(it.numbers))+1)
		default:
			id := strings.Clone(strings.TrimSpace(row.Values[idAt])) // so that it does not retain the row
			if id == "" {
				return t.Errorf(row.Line, "the id column %q is blank; fill it in, or name the rows by another column with --id", t.Columns[idAt])
			}
			if earlier, repeated := lineOf[id]; repeated {
				return t.Errorf(row.Line, "repeated id %q, first on %s; make the ids unique, or choose another column with --id", id, t.Place(earlier))
			}
			it.ids, lineOf[id] = append(it.ids, id), row.Line
		}
		return nil
	})
}

func comparedColumns(t *table.Table, idAt int, named []string, compares func(column string) bool) (columns []int, err error) {
	for _, name := range named {
		at, err := requireColumn(t, "--columns", name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, at)
	}
	for at, name := range t.Columns {
		if len(named) == 0 && at != idAt && compares(name) {
			columns = append(columns, at)
		}
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("%s has no column to compare among %s; line one up with --map OLD=NEW", t.Name, abridge(t.Columns, 12))
	}
	slices.Sort(columns)
	return slices.Compact(columns), nil
}

// names spells every item's name, once.
func (it *items) names() []string {
	for _, n := range it.numbers[min(len(it.ids), len(it.numbers)):] {
		it.ids = append(it.ids, strconv.FormatUint(uint64(n), 10))
	}
	return it.ids
}

// A pairWriter writes two names and their similarity.
type pairWriter struct {
	out *output
	row [3]string
	// Millions of pairs have a few hundred similarities between them.
	spelled [1024]struct {
		similarity float64
		text       string
	}
}

func newPairWriter(out *output, left, right string) (*pairWriter, error) {
	return &pairWriter{out: out}, out.start([]table.Column{{Name: left}, {Name: right}, {Name: "similarity", Type: table.Real}})
}

func (w *pairWriter) write(left, right string, similarity float64) error {
	known := &w.spelled[int(similarity*1e6)%len(w.spelled)]
	if known.similarity != similarity {
		known.similarity, known.text = similarity, strconv.FormatFloat(math.Round(similarity*1e6)/1e6, 'f', -1, 64)
	}
	w.row = [...]string{left, right, known.text}
	return w.out.Write(w.row[:])
}
