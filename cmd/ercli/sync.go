package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/erdb/erdb/engine"
)

// syncFlags treat the input as a snapshot of a source.
type syncFlags struct {
	sourceName       string
	enabled          bool
	maxDeletePercent float64
	flags            *pflag.FlagSet
}

func (s *syncFlags) register(cmd *cobra.Command) {
	s.flags = pflag.NewFlagSet("Snapshots", pflag.ContinueOnError)
	s.flags.StringVar(&s.sourceName, "source-name", "", "the source `NAME` of every record of this call")
	s.flags.BoolVar(&s.enabled, "sync", false, "the input is the whole of its source: delete the records that it lacks")
	s.flags.Float64Var(&s.maxDeletePercent, "max-delete-percent", engine.DefaultMaxDeletePercent, "change nothing if --sync would delete over `P` percent of a source")
	addFlagSection(cmd, s.flags)
}

func (s *syncFlags) validate() error {
	s.sourceName = strings.TrimSpace(s.sourceName)
	switch {
	case s.sourceName == "" && s.flags.Changed("source-name"):
		return usagef("--source-name is blank")
	case !s.enabled && s.flags.Changed("max-delete-percent"):
		return usagef("--max-delete-percent applies only to --sync")
	case !(s.maxDeletePercent >= 0 && s.maxDeletePercent <= 100):
		return usagef("--max-delete-percent is %v, but must be from 0 to 100", s.maxDeletePercent)
	}
	return nil
}

// buildOptions returns the options of a Sync of files.
func (s *syncFlags) buildOptions(files []recordFile) (engine.SyncOptions, error) {
	options := engine.SyncOptions{MaxDeletePercent: s.maxDeletePercent}
	if s.maxDeletePercent == 0 {
		options.MaxDeletePercent = -1
	}
	for _, f := range files {
		if f.idAt < 0 && s.maxDeletePercent < 100 {
			return options, usagef("%s has no id column, so --sync cannot tell which records changed; name one with --id, "+
				"or add --max-delete-percent 100 to replace every record each time", f.Name)
		}
		options.Sources = append(options.Sources, f.source)
	}
	if slices.ContainsFunc(files, func(f recordFile) bool { return f.sourceAt >= 0 && !f.isNamed }) {
		options.Sources = nil // those that the rows name
	}
	return options, nil
}

// addSyncHint says what the user can do about ErrMassDeletion.
func addSyncHint(err error) error {
	if errors.Is(err, engine.ErrMassDeletion) {
		return fmt.Errorf("%w\nIf the input is complete, raise --max-delete-percent", err)
	}
	return err
}
