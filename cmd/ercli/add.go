package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

type addFlags struct {
	store storeFlags
	input inputFlags
	sync  syncFlags
}

func (f *addFlags) register(cmd *cobra.Command) {
	f.sync.register(cmd)
	f.store.register(cmd)
	f.input.register(cmd)
}

func (a *app) newAddCommand() *cobra.Command {
	var f addFlags
	cmd := &cobra.Command{
		Use:   "add STORE FILE...",
		Short: "Add or update records in a store, creating it if need be",
		Long: `Add the records of files to a store, and repair the clusters around them.

A known id is an update, so adding a file twice changes nothing. Every row is checked
before any is stored. If the command is interrupted, running it again finishes the job.

With --sync the input is a snapshot of its source, and the records that it lacks are deleted.`,
		Example: `  ercli add crm.erdb january.csv
  ercli add crm.erdb february.xlsx --map "E-mail Address=email"
  ercli add master.erdb crm_0108.csv --source-name crm --sync
  psql -c "copy customers to stdout csv header" | ercli add crm.erdb -`,
		Args: arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			bar := a.newProgress()
			defer bar.end()
			added, err := f.add(cmd.Context(), a, destination{dir: args[0]}, args[1:], bar, nil)
			if bar.end(); err != nil {
				return err
			}
			return a.summarise(added, func(p *page) {
				p.linef("%s%s.", added.outcome(), added.took())
				p.linef("%s holds %s.", args[0], added.storeSize)
				p.notes(added.Notes)
			})
		},
	}
	f.register(cmd)
	return cmd
}

// addSummary is what an add did, and what the store then holds.
type addSummary struct {
	engine.SyncSummary
	storeSize
	Seconds float64  `json:"seconds"`
	Notes   []string `json:"notes,omitempty"`
}

func (s addSummary) outcome() string {
	text := "Added " + count(s.Added, "record")
	if s.Updated+s.Unchanged+s.Deleted > 0 {
		deleted := when(s.Deleted > 0, ", deleted "+number(s.Deleted))
		text += fmt.Sprintf(", updated %s%s and left %s unchanged", number(s.Updated), deleted, number(s.Unchanged))
	}
	return text
}

func (s addSummary) took() string { return when(s.Seconds >= 1, fmt.Sprintf(" (%.1f s)", s.Seconds)) }

func missRate(stats engine.Stats) string {
	return fmt.Sprintf("misses about %.2g%% of the pairs that lie on the threshold", 100*stats.MissRate)
}

// A destination is the store that records are added to.
type destination struct {
	dir     string
	scratch bool // it is thrown away afterwards
	// usePreview, if set, replaces the import and its callback where the measure allows a preview.
	usePreview previewFunc
}

type previewFunc func(preview *engine.Preview, settings engine.Settings, inputs tables) error

// add imports the files at paths, and calls then, if it is not nil, while the
// store is still open. A store that it creates and leaves empty is removed.
func (f *addFlags) add(ctx context.Context, a *app, to destination, paths []string, bar *progress, then func(remote.Store, tables) error) (s addSummary, err error) {
	if err := f.sync.validate(); err != nil {
		return s, err
	}
	start := time.Now()
	bar.stage("Reading", 0)
	inputs, err := f.input.open(ctx, paths...)
	if err != nil {
		return s, err
	}
	defer inputs.close()
	options, err := f.store.options(a, to.dir, inputs)
	if err != nil {
		return s, err
	}
	options.NoSync = to.scratch
	prepareHeap(a.getMemoryBudget(), paths)
	_, err = os.Lstat(to.dir)
	missing, stillborn := errors.Is(err, fs.ErrNotExist) && a.server == nil, false
	err = a.withStore(to.dir, options, func(db remote.Store) error {
		if local, isLocal := db.(remote.Local); isLocal && to.usePreview != nil && !f.sync.enabled && db.Settings().Measure == engine.Auto {
			return s.preview(ctx, local, inputs, f.sync.sourceName, bar, to.usePreview)
		}
		importErr := s.load(ctx, db, inputs, &f.sync, bar)
		stats, err := db.Stats(context.WithoutCancel(ctx))
		stillborn = missing && importErr != nil && err == nil && stats.LastChange == 0
		if stats.MissRate > 0 {
			s.Notes = append(s.Notes, "the minhash index is approximate: it "+missRate(stats))
		}
		if s.storeSize = sizeOf(stats); importErr != nil {
			return importErr
		}
		if err != nil || then == nil {
			return err
		}
		return then(db, inputs)
	})
	if stillborn {
		err = errors.Join(err, os.RemoveAll(to.dir))
	}
	s.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	return s, err
}

// openReader returns the reader of the inputs, and sets s.Notes.
func (s *addSummary) openReader(ctx context.Context, db remote.Store, inputs tables, sourceName string) (*recordReader, error) {
	reader, err := newRecordReader(db, inputs, sourceName)
	if err != nil {
		return nil, err
	}
	if err := reader.rejectCopiedSources(ctx, db); err != nil {
		return nil, err
	}
	s.Notes = reader.notes
	return reader, nil
}

// preview clusters the inputs without storing them, and passes the result to use.
func (s *addSummary) preview(ctx context.Context, db remote.Local, inputs tables, sourceName string, bar *progress, use previewFunc) error {
	reader, err := s.openReader(ctx, db, inputs, sourceName)
	if err != nil {
		return err
	}
	preview, err := db.Preview(ctx, reader.records(ctx), bar.newImportOptions())
	if err != nil {
		return reader.locate(err)
	}
	s.Added, s.storeSize = int(preview.Stats.Records), sizeOf(preview.Stats)
	return errors.Join(use(preview, db.Settings(), inputs), preview.Close())
}

func (s *addSummary) load(ctx context.Context, db remote.Store, inputs tables, sync *syncFlags, bar *progress) error {
	reader, err := s.openReader(ctx, db, inputs, sync.sourceName)
	if err != nil {
		return err
	}
	importOptions := bar.newImportOptions()
	if !sync.enabled {
		s.Summary, err = db.Import(ctx, reader.records(ctx), importOptions)
		return reader.locate(err)
	}
	options, err := sync.buildOptions(reader.files)
	if err != nil {
		return err
	}
	options.ImportOptions = importOptions
	s.SyncSummary, err = db.Sync(ctx, reader.records(ctx), options)
	return addSyncHint(reader.locate(err))
}
