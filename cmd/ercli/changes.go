package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) newChangesCommand() *cobra.Command {
	var (
		since uint64
		path  string
	)
	cmd := &cobra.Command{
		Use:   "changes STORE",
		Short: "List what has happened to the clusters, as JSON Lines",
		Long: `Print the numbered feed of clusters created, joined, merged, split and retired, and of
records moved, updated and deleted. To follow a store, pass the last "seq" seen to --since.
It fails if the feed cannot continue from there, after a restore, a trim or an erasure.`,
		Example: `  ercli changes crm.erdb
  ercli changes crm.erdb --since 1500 -o new.jsonl`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			write := func(to io.Writer) error {
				return a.reading(args[0], func(db remote.Store) error { return writeChanges(cmd.Context(), db, since, to) })
			}
			if path == "" || path == "-" {
				return write(a.stdout)
			}
			file, err := createFile(path, args[0])
			if err != nil {
				return err
			}
			defer file.Discard()
			if err := write(file); err != nil {
				return err
			}
			return file.Commit()
		},
	}
	cmd.Flags().Uint64Var(&since, "since", 0, "start after the change numbered `N`")
	cmd.Flags().StringVarP(&path, "output", "o", "", "write the JSON Lines to `FILE` (default standard output)")
	return cmd
}

func writeChanges(ctx context.Context, db remote.Store, since uint64, to io.Writer) error {
	out := bufio.NewWriter(to)
	err := overlap(ctx, db.Changes(ctx, since), func(change *engine.Change) error {
		line, err := json.Marshal(change)
		if err == nil {
			_, err = out.WriteString(table.PrintableJSON(string(line)) + "\n")
		}
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
