package main

import (
	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

func (a *app) newBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup STORE DIR",
		Short: "Make a consistent copy, even while another process writes",
		Long: `Copy the store, as of one commit, into DIR, which must be new or empty. Another process,
such as 'ercli serve', may go on writing meanwhile. The copy is a store like any other:
to restore it, use it or move it into place. Followers of the change feed that are past the
copy's last change are then told to resynchronise.`,
		Example: `  ercli backup crm.erdb backups/monday.erdb`,
		Args:    arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.during("Copying", func() error { return engine.Backup(cmd.Context(), args[0], args[1]) }); err != nil {
				return withCure(args[0], err)
			}
			return a.reading(args[1], func(db remote.Store) error {
				stats, err := db.Stats(cmd.Context())
				if err != nil {
					return err
				}
				return a.summarise(struct {
					storeSize
					LastChange uint64 `json:"last_change"`
					Bytes      int64  `json:"bytes"`
				}{sizeOf(stats), stats.LastChange, stats.DiskBytes}, func(p *page) {
					p.linef("Copied %s to %s, which holds %s.", args[0], args[1], sizeOf(stats))
				})
			})
		},
	}
}
