package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

func (a *app) newUpgradeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "upgrade STORE",
		Short: "Derive the model and index again, after installing a new version",
		Long: `Derive the model and the index again from the records, if another version of erdb wrote them.
A command that needs them does this by itself. Records, cluster ids, decisions, settings and
the change feed stay as they are; 'ercli recluster' applies the new matcher to the clusters.

It needs room on the disk for a second copy, and can be interrupted and run again. An earlier
version may not open the store afterwards, so make a backup first if you may go back.`,
		Example: `  ercli backup crm.erdb before.erdb && ercli upgrade crm.erdb`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStoreNoUpgrade(args[0], engine.Options{MustExist: true}, func(db remote.Store) error {
				s := upgradeSummary{Upgraded: db.NeedsUpgrade()}
				if err := a.upgrade(cmd.Context(), db); err != nil {
					return err
				}
				stats, err := db.Stats(cmd.Context())
				if err != nil {
					return err
				}
				s.storeSize = sizeOf(stats)
				return a.summarise(s, func(p *page) {
					if s.Upgraded {
						p.linef("%s", formatUpgradeNote(args[0]))
					} else {
						p.linef("%s is up to date.", args[0])
					}
					p.linef("It holds %s.", s.storeSize)
				})
			})
		},
	}
}

type upgradeSummary struct {
	storeSize
	Upgraded bool `json:"upgraded"`
}

func formatUpgradeNote(dir string) string {
	return fmt.Sprintf("Upgraded %s. No record changed cluster; 'ercli recluster %s' applies the new matcher.", dir, shellWord(dir))
}

// upgrade runs db.Upgrade, and shows it on the command's progress line if that is open.
func (a *app) upgrade(ctx context.Context, db remote.Store) error {
	bar := a.lastProgress
	if bar == nil || bar.bars == nil {
		bar = a.newProgress()
		defer bar.end()
	} else {
		defer bar.stage("Reading", 0)
	}
	return db.Upgrade(ctx, engine.UpgradeOptions{Progress: func(done, total int) {
		if done == 0 {
			bar.stage("Upgrading", total)
		}
		bar.set(done)
	}})
}

// upgradeIfNeeded upgrades a store on behalf of another command, and says so on standard error.
func (a *app) upgradeIfNeeded(db remote.Store, dir string) error {
	if !db.NeedsUpgrade() {
		return nil
	}
	err := a.upgrade(a.commandContext, db)
	if err == nil && !a.quiet && !a.json && !isSubprocess() {
		fmt.Fprintln(a.stderr, formatUpgradeNote(dir))
	}
	return err
}

// readWithModel is reading for a command that needs the model or the index. It
// opens an outdated store for writing first, to upgrade it.
func (a *app) readWithModel(dir string, use func(remote.Store) error) error {
	needsUpgrade := false
	err := a.reading(dir, func(db remote.Store) error {
		if needsUpgrade = db.NeedsUpgrade(); needsUpgrade {
			return nil
		}
		return use(db)
	})
	if err != nil || !needsUpgrade {
		return err
	}
	if err := a.writing(dir, func(remote.Store) error { return nil }); errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		return errors.Join(engine.ErrUpgradeRequired, err)
	}
	return a.reading(dir, use)
}
