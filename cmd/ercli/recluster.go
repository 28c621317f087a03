package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

func (a *app) newReclusterCommand() *cobra.Command {
	var f tuningFlags
	cmd := &cobra.Command{
		Use:   "recluster STORE",
		Short: "Learn again and recluster, with a new threshold or column rules",
		Long: `Fit the model again and settle every cluster under it. Cluster ids are kept where they
can be, decisions hold, and what moves is in the change feed.

Each option replaces the store's setting from now on. An empty one, such as --veto "", clears it.`,
		Example: `  ercli recluster crm.erdb --threshold 0.9
  ercli recluster crm.erdb --ignore notes --veto tax_id --kind tel=phone`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.writing(args[0], func(db remote.Store) error { return a.recluster(cmd.Context(), db, args[0], &f) })
		},
	}
	f.register(cmd)
	return cmd
}

type reclusterSummary struct {
	storeSize
	ClustersBefore uint64 `json:"clusters_before"`
	Changes        uint64 `json:"changes"`
	Since          uint64 `json:"since"`
}

// runWithStats runs operation under a progress stage, and returns the store's statistics before and after it.
func (a *app) runWithStats(ctx context.Context, db remote.Store, stage string, operation func() error) (before, after engine.Stats, err error) {
	if before, err = db.Stats(ctx); err != nil {
		return before, after, err
	}
	if err = a.during(stage, operation); err != nil {
		return before, after, err
	}
	after, err = db.Stats(ctx)
	return before, after, err
}

func (a *app) recluster(ctx context.Context, db remote.Store, dir string, f *tuningFlags) error {
	tuning, err := f.tuning(spellAmong(db.Columns()))
	if err != nil {
		return err
	}
	before, after, err := a.runWithStats(ctx, db, "Reclustering", func() error { return db.Recluster(ctx, tuning) })
	if err != nil {
		return err
	}
	s := reclusterSummary{storeSize: sizeOf(after), ClustersBefore: before.Clusters, Since: before.LastChange}
	// In a restored store the numbers skip before the first change.
	for first, err := range db.Changes(ctx, before.LastChange) {
		if err != nil {
			return err
		}
		s.Changes = after.LastChange - first.Seq + 1
		break
	}
	return a.summarise(s, func(p *page) {
		p.linef("%s holds %s.", dir, s.storeSize)
		if s.Changes == 0 {
			p.linef("No record moved.")
			return
		}
		p.linef("It had %s. To see the %s: ercli changes %s --since %d", count(s.ClustersBefore, "cluster"), count(s.Changes, "change"), shellWord(dir), s.Since)
	})
}
