package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

func (a *app) newCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check STORE",
		Short: "Verify every checksum and cross-reference",
		Long: `Read the whole store and verify every checksum, and that the records, indexes, clusters,
decisions and change feed agree. It never writes. If there is damage, it says in which file
and page, and exits with status 1.`,
		Example: `  ercli check crm.erdb`,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var stats engine.Stats
			err := a.during("Checking", func() error {
				return a.reading(args[0], func(db remote.Store) (err error) {
					if err = db.Check(cmd.Context()); err == nil {
						stats, err = db.Stats(cmd.Context())
					}
					return err
				})
			})
			if errors.Is(err, engine.ErrCorrupt) && a.json {
				return errors.Join(err, a.stdout.printJSON(checkReport{Damage: faultsIn(err)}))
			}
			if err != nil {
				return err
			}
			size := sizeOf(stats)
			return a.report(checkReport{OK: true, storeSize: &size}, func(p *page) {
				p.linef("ok: %s is sound. It holds %s.", args[0], size)
			})
		},
	}
}

type checkReport struct {
	OK     bool     `json:"ok"`
	Damage []string `json:"damage,omitempty"`
	*storeSize
}

// faultsIn lists the faults in an error of the engine, which gives one a line.
func faultsIn(err error) (faults []string) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if strings.Contains(line, engine.ErrCorrupt.Error()) {
			faults = append(faults, withoutDamagePrefix(line))
		}
	}
	return faults
}

func withoutDamagePrefix(fault string) string {
	return strings.Replace(fault, engine.ErrCorrupt.Error()+": ", "", 1)
}

// during shows a spinner while do runs.
func (a *app) during(stage string, do func() error) error {
	bar := a.newProgress()
	defer bar.end()
	bar.stage(stage, 0)
	return do()
}
