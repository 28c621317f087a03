package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/table"
)

type matchFlags struct {
	input     inputFlags
	output    outputFlags
	fields    []string
	id        string
	threshold threshold
	k         positive
}

func (a *app) newMatchCommand() *cobra.Command {
	var f matchFlags
	cmd := &cobra.Command{
		Use:   "match STORE [FILE]",
		Short: "Look up the likely duplicates of records without storing them",
		Long: `Write the stored records that are likely duplicates of each record in FILE, or of
the one that --field describes, best first.

A row has the query's id or number, the score, the cluster_id and the stored record.`,
		Example: `  ercli match crm.erdb --field "name=Ann Lee" --field email=ann@example.com
  ercli match crm.erdb leads.csv -k 1 -o known.csv`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 2) == (len(f.fields) > 0) {
				return usagef("give either a FILE or --field NAME=VALUE")
			}
			out, err := a.createAnswers(&f.output, args...)
			if err != nil {
				return err
			}
			defer out.discard()
			return a.readWithModel(args[0], func(db remote.Store) error { return a.match(cmd.Context(), db, args[1:], out, &f) })
		},
	}
	cmd.Flags().StringArrayVar(&f.fields, "field", nil, "a `NAME=VALUE` of the record to look for (repeatable)")
	cmd.Flags().Var(&f.threshold, "threshold", "the least score to show (default the store's)")
	cmd.Flags().VarP(&f.k, "neighbours", "k", "the most matches for each record (default 10)")
	cmd.Flags().StringVar(&f.id, "id", "", "the `COLUMN` of FILE that names its records (default the store's)")
	f.output.register(cmd)
	f.input.register(cmd)
	return cmd
}

var matchColumns = []table.Column{{Name: "query"}, {Name: "score", Type: table.Real}, {Name: "cluster_id", Type: table.Integer}}

type matchSummary struct {
	Queries int      `json:"queries"`
	Matched int      `json:"matched"`
	Matches int      `json:"matches"`
	Notes   []string `json:"notes,omitempty"`
}

// A matcher looks queries up a batch at a time and writes what it finds.
type matcher struct {
	matchSummary
	db      remote.Store
	options engine.MatchOptions
	out     *output
	layout  recordLayout
}

func (a *app) match(ctx context.Context, db remote.Store, paths []string, out *output, f *matchFlags) error {
	m := &matcher{
		db: db, options: engine.MatchOptions{Threshold: float64(f.threshold), K: int(f.k)},
		out: out, layout: readRecordLayout(db),
	}
	err := out.start(append(slices.Clone(matchColumns), m.layout.header(matchColumns)...))
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		err = m.matchFields(ctx, f.fields)
	} else {
		err = m.matchFile(ctx, paths[0], f)
	}
	if err == nil {
		err = out.commit()
	}
	if err != nil {
		return err
	}
	m.Notes = append(m.Notes, out.notes()...)
	return a.summarise(m.matchSummary, func(p *page) {
		if m.Matched == 0 {
			p.linef("No likely duplicates; a lower --threshold shows weaker candidates.")
		} else if len(paths) > 0 {
			p.linef("Found %s for %s of %s.", count(m.Matches, "likely duplicate"), number(m.Matched), count(m.Queries, "record"))
		}
		p.notes(m.Notes)
	})
}

func (m *matcher) matchFields(ctx context.Context, fields []string) (err error) {
	query, spell := engine.Record{ID: "1"}, spellAmong(m.db.Columns())
	for _, field := range fields {
		name, value, ok := strings.Cut(field, "=")
		if !ok || name == "" {
			return usagef("--field takes NAME=VALUE, not %q", field)
		}
		unknown, err := m.db.FindUnknownFields(ctx, []string{name})
		if err != nil {
			return err
		}
		if len(unknown) > 0 {
			if name, err = spell("--field", name); err != nil {
				return err
			}
		}
		query.Fields = append(query.Fields, engine.Field{Name: name, Value: value})
	}
	return m.matchBatch(ctx, []engine.Record{query})
}

func (m *matcher) matchFile(ctx context.Context, path string, f *matchFlags) error {
	const batchRecords, batchBytes = 1 << 14, 32 << 20
	inputs, err := f.input.open(ctx, path)
	if err != nil {
		return err
	}
	defer inputs.close()
	t := inputs[0]
	m.Notes = inputs.notes()
	idAt, err := idColumn(t, f.id)
	if err != nil {
		return err
	}
	if at := textnorm.FindColumn(t.Columns, m.db.Settings().IDColumn); at >= 0 && f.id == "" {
		idAt = at
	}
	names, err := m.fieldNames(ctx, t, idAt)
	if err != nil {
		return err
	}
	var (
		batch []engine.Record
		lines []int
		size  int
	)
	flush := func() error {
		err := m.matchBatch(ctx, batch)
		if bad, ok := errors.AsType[*engine.RecordError](err); ok {
			return t.Errorf(lines[bad.Index], "%w", bad.Err)
		}
		batch, lines, size = batch[:0], lines[:0], 0
		return err
	}
	err = eachRow(ctx, t, func(row table.Row) error {
		query := engine.Record{ID: strconv.Itoa(m.Queries + len(batch) + 1), Fields: make([]engine.Field, 0, len(names))}
		if t.Format == table.Text {
			query.ID = strconv.Itoa(row.Line)
		}
		for i, value := range row.Values {
			if size += len(value); i == idAt {
				query.ID = strings.TrimSpace(value)
			} else {
				query.Fields = append(query.Fields, engine.Field{Name: names[i], Value: value})
			}
		}
		if batch, lines = append(batch, query), append(lines, row.Line); len(batch) < batchRecords && size < batchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// fieldNames spells a file's columns as the store does. Under the auto measure
// only the store's columns count, so it tells of the others.
func (m *matcher) fieldNames(ctx context.Context, t *table.Table, idAt int) ([]string, error) {
	unmatched, err := m.db.FindUnknownFields(ctx, t.Columns)
	if err != nil {
		return nil, err
	}
	stored, names := m.db.Columns(), slices.Clone(t.Columns)
	var unknown []string
	known := 0
	for i, name := range names {
		if at := textnorm.FindColumn(stored, name); at >= 0 && i != idAt {
			names[i] = stored[at]
			known++
		} else if i != idAt && !slices.Contains(unmatched, name) {
			known++
		} else if i != idAt {
			unknown = append(unknown, name)
		}
	}
	switch {
	case len(unknown) == 0 || len(stored) == 0 || m.db.Settings().Measure != engine.Auto:
	case known == 0:
		return nil, fmt.Errorf("%s has none of the store's columns, %s; line them up with --map, such as --map %s",
			t.Name, abridge(stored, 12), shellWord(unknown[0]+"="+stored[min(1, len(stored)-1)]))
	default:
		m.Notes = append(m.Notes, fmt.Sprintf("the store has no column %s; --map OLD=NEW lines columns up", abridge(unknown, 6)))
	}
	return names, nil
}

func (m *matcher) matchBatch(ctx context.Context, queries []engine.Record) error {
	found, err := m.db.MatchAll(ctx, queries, m.options)
	if err != nil {
		return err
	}
	row := make([]string, len(matchColumns)+len(m.layout.columns))
	for i, matches := range found {
		m.Queries, m.Matched, m.Matches = m.Queries+1, m.Matched+min(len(matches), 1), m.Matches+len(matches)
		for _, match := range matches {
			row[0], row[1], row[2] = queries[i].ID, decimal(match.Score), clusterName(match.Cluster)
			m.layout.fill(row[len(matchColumns):], &match.Record)
			if err := m.out.Write(row); err != nil {
				return err
			}
		}
	}
	return nil
}
