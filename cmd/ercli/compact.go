package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

func (a *app) newCompactCommand() *cobra.Command {
	var options engine.CompactOptions
	cmd := &cobra.Command{
		Use:   "compact STORE",
		Short: "Reclaim space, and erase what was deleted",
		Long: `Rewrite the store without its dead space. Afterwards no file of the store holds a value,
token or id that only a deleted record, or an old version of a record, had. No record
changes cluster. It needs room on the disk for a second copy.

After a delete or an update it also empties the query log. The change feed is kept, without
the ids of deleted records, unless --trim-changes is given. A follower that has yet to read
the deletion of an erased record must resynchronise.`,
		Example: `  ercli delete crm.erdb 1042 && ercli compact crm.erdb
  ercli compact crm.erdb --trim-changes 50000`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.writing(args[0], func(db remote.Store) error { return a.compact(cmd.Context(), db, args[0], options) })
		},
	}
	cmd.Flags().Uint64Var(&options.TrimChanges, "trim-changes", 0, "drop the changes numbered up to `N` from the feed")
	return cmd
}

type compactSummary struct {
	storeSize
	BytesBefore int64  `json:"bytes_before"`
	Bytes       int64  `json:"bytes"`
	Trimmed     uint64 `json:"trimmed_through,omitempty"`
}

func (a *app) compact(ctx context.Context, db remote.Store, dir string, options engine.CompactOptions) error {
	before, after, err := a.runWithStats(ctx, db, "Compacting", func() error { return db.Compact(ctx, options) })
	if err != nil {
		return err
	}
	s := compactSummary{sizeOf(after), before.DiskBytes, after.DiskBytes, min(options.TrimChanges, after.LastChange)}
	return a.summarise(s, func(p *page) {
		p.linef("Compacted %s from %s to %s. It holds %s.", dir, number(s.BytesBefore), count(s.Bytes, "byte"), s.storeSize)
		if s.Trimmed > 0 {
			p.linef("The change feed now starts after number %d.", s.Trimmed)
		}
	})
}
