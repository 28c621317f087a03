package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/table"
)

type evalFlags struct {
	input             inputFlags
	id, source, label string
	partial           bool
}

func (a *app) newEvalCommand() *cobra.Command {
	var f evalFlags
	cmd := &cobra.Command{
		Use:   "eval RESULT TRUTH",
		Short: "Score clusters against known answers",
		Long: `Give pairwise and B-cubed precision, recall and F1.

RESULT is the output of dedupe or export. TRUTH has the same ids and a label that is
equal for records of one entity: the column "entity", "cluster_id" or the only other one.
Or it has labelled pairs, in the columns left, right and match (1 or 0).`,
		Example: `  ercli eval clusters.csv truth.csv
  ercli dedupe customers.csv | ercli eval - truth.csv --json`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error { return a.eval(cmd.Context(), args, &f) },
	}
	cmd.Flags().StringVar(&f.id, "id", "", "the `COLUMN` of ids (default \"id\")")
	cmd.Flags().StringVar(&f.source, "source", "", "the `COLUMN` of sources (default \"source\", if both files have it)")
	cmd.Flags().StringVar(&f.label, "label", "", "the `COLUMN` of TRUTH that names the entity")
	cmd.Flags().BoolVar(&f.partial, "partial", false, "score only the records that are in both files")
	f.input.register(cmd)
	return cmd
}

type evaluation struct {
	Records  int           `json:"records"`
	Clusters int           `json:"clusters"`
	Entities int           `json:"entities"`
	LeftOut  int           `json:"left_out"`
	Pairwise score.Measure `json:"pairwise"`
	BCubed   score.Measure `json:"bcubed"`
}

func (a *app) eval(ctx context.Context, paths []string, f *evalFlags) error {
	ts, err := f.input.open(ctx, paths...)
	if err != nil {
		return err
	}
	defer ts.close()
	if isPairTable(ts[1]) {
		return a.evalPairs(ctx, ts[0], ts[1], f)
	}
	source := f.source
	if source == "" && textnorm.FindColumn(ts[0].Columns, "source") >= 0 && textnorm.FindColumn(ts[1].Columns, "source") >= 0 {
		source = "source"
	}
	result, err := readLabels(ctx, ts[0], f.id, source, "", "cluster_id", "entity")
	if err != nil {
		return err
	}
	truth, err := readLabels(ctx, ts[1], f.id, source, f.label, "entity", "cluster_id")
	if err != nil {
		return err
	}
	if !f.partial {
		if err := cmp.Or(result.within(truth), truth.within(result)); err != nil {
			return err
		}
	}
	var clusters, entities []int
	for _, r := range result.rows {
		if i, ok := truth.index[r.address]; ok {
			clusters, entities = append(clusters, r.label), append(entities, truth.rows[i].label)
		}
	}
	if len(clusters) == 0 {
		return errors.New("the two files have no record in common")
	}
	distinct := func(labels []int) int { return len(slices.Compact(slices.Sorted(slices.Values(labels)))) }
	e := evaluation{
		Records: len(clusters), Clusters: distinct(clusters), Entities: distinct(entities),
		LeftOut:  len(result.rows) + len(truth.rows) - 2*len(clusters),
		Pairwise: score.Pairwise(clusters, entities), BCubed: score.BCubed(clusters, entities),
	}
	return a.report(e, e.compose)
}

func (e evaluation) compose(p *page) {
	row := func(name string, m score.Measure) []string {
		return []string{name, fmt.Sprintf("%.4f", m.Precision), fmt.Sprintf("%.4f", m.Recall), fmt.Sprintf("%.4f", m.F1)}
	}
	p.table(
		[]table.Column{{}, {Name: "precision", Type: table.Real}, {Name: "recall", Type: table.Real}, {Name: "F1", Type: table.Real}},
		[][]string{row("pairwise", e.Pairwise), row("B-cubed", e.BCubed)})
	p.linef("%s in %s; the truth has %s.", count(e.Records, "record"), count(e.Clusters, "cluster"), number(e.Entities))
	if e.LeftOut > 0 {
		p.linef("Left out %s found in only one file.", count(e.LeftOut, "record"))
	}
}

// labels are the rows of a file that assigns records to groups.
type labels struct {
	from  *table.Table
	rows  []labelled
	index map[string]int // by address
}

type labelled struct {
	address     string
	label, line int
}

// readLabels takes the labels from the column named, else from the first of
// the usual ones, else from the only column left. A blank label is like no other.
func readLabels(ctx context.Context, t *table.Table, id, source, label string, usual ...string) (*labels, error) {
	idAt, err := requireColumn(t, "--id", cmp.Or(id, "id"))
	if err != nil {
		return nil, err
	}
	sourceAt := -1
	if source != "" {
		if sourceAt, err = requireColumn(t, "--source", source); err != nil {
			return nil, err
		}
	}
	others := slices.DeleteFunc(slices.Clone(t.Columns), func(name string) bool {
		return name == t.Columns[idAt] || sourceAt >= 0 && name == t.Columns[sourceAt]
	})
	for _, name := range usual {
		if label == "" && textnorm.FindColumn(others, name) >= 0 {
			label = name
		}
	}
	if label == "" && len(others) == 1 {
		label = others[0]
	}
	labelAt, err := requireColumn(t, "--label", cmp.Or(label, usual[0]))
	if err != nil {
		return nil, err
	}

	l := &labels{from: t, index: map[string]int{}}
	numbers := map[string]int{}
	return l, eachRow(ctx, t, func(row table.Row) error {
		address := strings.Clone(strings.TrimSpace(row.Values[idAt]))
		if sourceAt >= 0 {
			address = strings.TrimSpace(row.Values[sourceAt]) + ":" + address
		}
		if i, repeated := l.index[address]; repeated {
			return t.Errorf(row.Line, "the id %q is also on %s; if ids repeat between sources, give both files that column and add --source", address, t.Place(l.rows[i].line))
		}
		name := strings.TrimSpace(row.Values[labelAt])
		group, known := numbers[name]
		if !known || name == "" {
			group = len(l.rows)
			numbers[strings.Clone(name)] = group
		}
		l.index[address] = len(l.rows)
		l.rows = append(l.rows, labelled{address, group, row.Line})
		return nil
	})
}

func (l *labels) within(other *labels) error {
	for _, r := range l.rows {
		if _, ok := other.index[r.address]; !ok {
			return l.from.Errorf(r.line, "the id %q is not in %s; add --partial to score only the records in both", r.address, other.from.Name)
		}
	}
	return nil
}
