package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

// withLocalStore calls use with the store at dir open in this process.
func (a *app) withLocalStore(dir string, options engine.Options, use func(*engine.DB) error) error {
	options.Memory = a.getMemoryBudget()
	db, err := engine.Open(dir, options)
	if err != nil {
		return withCure(dir, err)
	}
	return withCure(dir, errors.Join(use(db), db.Close()))
}

// withStoreNoUpgrade calls use with the store of --server, else with the store at
// dir: opened here, or reached through the server that has it open.
func (a *app) withStoreNoUpgrade(dir string, options engine.Options, use func(remote.Store) error) error {
	client := a.server
	if client == nil {
		isOpen := false
		err := a.withLocalStore(dir, options, func(db *engine.DB) error {
			isOpen = true
			return use(remote.Local{DB: db})
		})
		if isOpen || !errors.Is(err, engine.ErrLocked) || !remote.IsServed(dir) {
			return err
		}
		var dialErr error
		if client, dialErr = remote.DialStore(a.commandContext, dir); dialErr != nil {
			return errors.Join(err, dialErr)
		}
		defer func() { _ = client.Close() }() // it cannot fail
	}
	if !options.ReadOnly {
		if err := client.ApplySettings(a.commandContext, options.Settings); err != nil {
			return withCure(dir, err)
		}
	}
	return withCure(dir, use(client))
}

// commandsOnFiles take a STORE, but need its files.
var commandsOnFiles = []string{"serve", "backup", "rebuild"}

func takesStore(cmd *cobra.Command) bool { return strings.HasPrefix(cmd.Use, cmd.Name()+" STORE") }

// addServerFlag gives a command on a store --server. Its STORE must then have the
// name of the server's store, and may be left out.
func (a *app) addServerFlag(cmd *cobra.Command) {
	if !takesStore(cmd) || slices.Contains(commandsOnFiles, cmd.Name()) {
		return
	}
	var address string
	cmd.Flags().StringVar(&address, "server", "", "use the store that 'ercli serve' has at `URL`, with the token in "+tokenVariable)
	validate, run := cmd.Args, cmd.RunE
	isValidWithoutStore := func(args []string) bool { return validate(cmd, append([]string{address}, args...)) == nil }
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if address != "" && isValidWithoutStore(args) {
			return nil
		}
		return validate(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if !cmd.Flags().Changed("server") {
			return run(cmd, args)
		}
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
			return usagef("--server takes a URL such as http://erdb.internal:7437, without a password; the token goes in %s", tokenVariable)
		}
		if a.server, err = remote.Dial(cmd.Context(), address, strings.TrimSpace(os.Getenv(tokenVariable))); err != nil {
			return fmt.Errorf("%s: %w", address, err)
		}
		defer func() { _ = a.server.Close() }() // it cannot fail
		// Where the count of arguments allows either, the first is STORE only if it is named like one.
		if validate(cmd, args) != nil || isValidWithoutStore(args) && filepath.Base(args[0]) != a.server.Name() && filepath.Ext(args[0]) != ".erdb" {
			args = append([]string{cmp.Or(a.server.Name(), address)}, args...)
		} else if name := a.server.Name(); name != "" && filepath.Base(args[0]) != name {
			return usagef("the server at %s has the store %s, not %s", address, name, args[0])
		}
		return run(cmd, args)
	}
}

// rebuildStore is engine.Rebuild, from a temporary backup if a server has the store open.
func (a *app) rebuildStore(ctx context.Context, from, to string) (r engine.RebuildReport, err error) {
	options := engine.Options{Memory: a.getMemoryBudget()}
	if r, err = engine.Rebuild(ctx, from, to, options); !errors.Is(err, engine.ErrLocked) || !remote.IsServed(from) {
		return r, err
	}
	if within(to, from) {
		return r, usagef("%s is inside the store %s; write it somewhere else", to, from)
	}
	backup, err := os.MkdirTemp("", "erdb-")
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(backup)) }()
	if err := engine.Backup(ctx, from, backup); errors.Is(err, engine.ErrCorrupt) {
		return r, fmt.Errorf("%w\nStop the server, so that rebuild can read past the corruption", err)
	} else if err != nil {
		return r, err
	}
	return engine.Rebuild(ctx, backup, to, options)
}
