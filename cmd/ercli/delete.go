package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/table"
)

type deleteFlags struct {
	input         inputFlags
	from          string
	ignoreMissing bool
}

func (a *app) newDeleteCommand() *cobra.Command {
	var f deleteFlags
	cmd := &cobra.Command{
		Use:   "delete STORE [ID...]",
		Short: "Remove records and repair their clusters",
		Long: `Remove records, each given as ID or SOURCE:ID. If one is unknown, none is removed.

Their bytes stay in the store's files until "ercli compact".`,
		Example: `  ercli delete crm.erdb 1041 1042
  ercli delete crm.erdb --from leavers.csv --ignore-missing`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && f.from == "" {
				return usagef("name the records to delete, or a file of them with --from")
			}
			return a.writing(args[0], func(db remote.Store) error { return a.delete(cmd.Context(), db, args, &f) })
		},
	}
	cmd.Flags().StringVar(&f.from, "from", "", "a `FILE` with an id column, or with one ID a line")
	cmd.Flags().BoolVar(&f.ignoreMissing, "ignore-missing", false, "pass over ids that the store does not have")
	f.input.register(cmd)
	return cmd
}

type deleteSummary struct {
	Deleted int `json:"deleted"`
	Missing int `json:"missing"`
	storeSize
}

func (a *app) delete(ctx context.Context, db remote.Store, args []string, f *deleteFlags) error {
	var (
		s    deleteSummary
		keys []engine.Key
	)
	collect := func(address string) error {
		key, err := resolve(ctx, db, address)
		switch {
		case err == nil:
			keys = append(keys, key)
		case !errors.Is(err, engine.ErrNotFound):
			return err
		case !f.ignoreMissing:
			return fmt.Errorf("%w; nothing was deleted (--ignore-missing passes over unknown ids)", err)
		default:
			s.Missing++
		}
		return nil
	}
	for _, address := range args[1:] {
		if err := collect(address); err != nil {
			return err
		}
	}
	if f.from != "" {
		if err := f.eachAddress(ctx, readRecordLayout(db), collect); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(keys, engine.MaxCallRecords) {
		n, err := db.Delete(ctx, batch...)
		if s.Deleted += n; err != nil {
			return err
		}
	}
	stats, err := db.Stats(ctx)
	if err != nil {
		return err
	}
	s.storeSize = sizeOf(stats)
	return a.summarise(s, func(p *page) {
		p.linef("Deleted %s.", count(s.Deleted, "record"))
		if s.Missing > 0 {
			p.linef("Passed over %s.", count(s.Missing, "unknown id"))
		}
		p.linef("%s holds %s.", args[0], s.storeSize)
	})
}

// eachAddress reads the file of --from.
func (f *deleteFlags) eachAddress(ctx context.Context, layout recordLayout, visit func(string) error) error {
	// A bare list has no header, and its first id must not be refused as a doubtful one.
	f.input.options.TrustHeader = true
	inputs, err := f.input.open(ctx, f.from)
	if errors.Is(err, table.ErrEmpty) {
		return nil
	}
	if err != nil {
		return err
	}
	defer inputs.close()
	t, idName := inputs[0], layout.columns[layout.idAt]
	visitAt := func(line int, address string) error {
		if err := visit(address); err != nil {
			return t.Errorf(line, "%w", err)
		}
		return nil
	}
	idAt, err := requireColumn(t, "--from", idName)
	if err != nil {
		if len(t.Columns) > 1 {
			return err
		}
		if (t.Format == table.CSV || t.Format == table.TSV) && !f.input.options.NoHeader {
			if err := visitAt(1, t.Columns[0]); err != nil {
				return err
			}
		}
	}
	sourceAt := -1
	if layout.sourceAt >= 0 {
		sourceAt = textnorm.FindColumn(t.Columns, layout.columns[layout.sourceAt])
	}
	return eachRow(ctx, t, func(row table.Row) error {
		address := strings.TrimSpace(row.Values[idAt])
		if sourceAt >= 0 {
			address = engine.Key{Source: strings.TrimSpace(row.Values[sourceAt]), ID: address}.String()
		}
		return visitAt(row.Line, address)
	})
}
