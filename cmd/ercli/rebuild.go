package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
)

func (a *app) newRebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild STORE DIR",
		Short: "Derive a fresh store from what survives of a damaged one",
		Long: `Write a fresh store in DIR, which must be new or empty, from the records and decisions that
can still be read in STORE, and say what was lost. STORE need not open, and is not changed.
Cluster ids and the change feed are kept. Similarity tables and the query log are not.`,
		Example: `  ercli rebuild crm.erdb saved.erdb`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var r engine.RebuildReport
			err := a.during("Rebuilding", func() (err error) {
				r, err = a.rebuildStore(cmd.Context(), args[0], args[1])
				return err
			})
			if errors.Is(err, engine.ErrCorrupt) {
				return err // the usual cure is this command
			}
			if err != nil {
				return withCure(args[0], err)
			}
			return a.summarise(r, func(p *page) { composeRebuild(p, args[1], r) })
		},
	}
}

func composeRebuild(p *page, dir string, r engine.RebuildReport) {
	p.linef("%s holds %s in %s, and %s.", dir, count(r.Records, "record"), count(r.Clusters, "cluster"), count(r.Decisions, "decision"))
	for _, fault := range r.Damage {
		p.linef("Damaged: %s", withoutDamagePrefix(fault))
	}
	lost := false
	for _, loss := range []string{
		when(r.LostRecords > 0, count(r.LostRecords, "record")+"; add the original files again to restore them"),
		when(r.LostDecisions > 0, count(r.LostDecisions, "decision")+" about those records"),
		when(r.Unplaced > 0, "the cluster ids of "+count(r.Unplaced, "record")),
		when(r.LostSettings, "the settings; the new store has the defaults"),
		when(r.LostNames, "the names of some columns or sources, which are now numbered"),
		when(r.LostChanges, "the change feed; its readers must start again from an export"),
	} {
		if loss != "" {
			lost = true
			p.linef("Lost: %s.", loss)
		}
	}
	switch {
	case len(r.Damage) > 0:
		p.linef("An update, delete or decision that only the damaged bytes held is undone, and cannot be counted.")
	case !lost:
		p.linef("Nothing was lost.")
	}
}
