package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/table"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ercli",
		Short: "Find the records that describe the same person, company or thing",
		Long: `ercli finds the records that describe the same person, company or thing, with no
configuration. It can keep them in a store that stays clustered as records come and go.`,
		Example: `  ercli dedupe customers.csv -o clusters.csv
  ercli add crm.erdb january.xlsx
  ercli match crm.erdb --field "name=Ann Lee" --field city=Leeds`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, verb := range verbs {
			verb.GroupID = title
			root.AddCommand(verb)
		}
	}
	cobra.EnableCommandSorting = false
	group("Find duplicates",
		a.newDedupeCommand(),
		a.newAddCommand(),
		a.newDeleteCommand(),
		a.newExportCommand(),
		a.newMatchCommand(),
		a.newChangesCommand(),
	)
	group("Review and steer",
		a.newReportCommand(),
		a.newServeCommand(),
		a.newExplainCommand(),
		a.newLinkCommand(),
		a.newUnlinkCommand(),
		a.newDetachCommand(),
		a.newLabelCommand(),
		a.newReclusterCommand(),
		a.newEvalCommand(),
		a.newThresholdsCommand(),
	)
	group("Compare token sets exactly",
		a.newJoinCommand(),
		a.newSearchCommand(),
		a.newHFQCommand(),
	)
	group("Look after a store",
		a.newInspectCommand(),
		a.newCheckCommand(),
		a.newBackupCommand(),
		a.newCompactCommand(),
		a.newRebuildCommand(),
		a.newUpgradeCommand(),
	)

	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "give the summary or report as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress or summary")
	flags.Var(&a.memory, "memory", "roughly the memory to use (default 2GB, or half of a smaller container or machine)")
	flags.StringVar(&a.cpuProfile, "cpuprofile", "", "write a CPU profile to `FILE`")
	flags.Lookup("cpuprofile").Hidden = true
	root.SetFlagErrorFunc(suggestFlag)
	root.SetUsageFunc(a.printUsage)
	root.SetIn(os.Stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.prepare(root)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return cmp.Or(strings.TrimPrefix(info.Main.Version, "v"), "(devel)")
	}
	return version
}

// A failure is an error from a command that was called correctly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// A usageError is a wrong call that only the command itself can recognise.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// prepare marks the errors of cmd and its subcommands as failures, so that
// whatever else cobra returns is wrong usage.
func (a *app) prepare(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.prepare(sub)
	}
	if cmd.HasParent() && !cmd.Runnable() {
		cmd.RunE = refuseUnknownVerb
	}
	a.addServerFlag(cmd)
	run := cmd.RunE
	if run == nil {
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.commandContext = cmd.Context()
		limitHeap(a.getMemoryBudget())
		err := a.profiled(func() error { return run(cmd, args) })
		if _, wrongUsage := errors.AsType[usageError](err); err == nil || wrongUsage {
			return err
		}
		return failure{err}
	}
}

func refuseUnknownVerb(cmd *cobra.Command, args []string) error {
	var verbs []string
	for _, sub := range cmd.Commands() {
		verbs = append(verbs, sub.Name())
	}
	if len(args) == 0 {
		return usagef("%s needs one of: %s", cmd.Name(), strings.Join(verbs, ", "))
	}
	return usagef("unknown command %q; %s", args[0], suggest(args[0], verbs))
}

// arguments checks the number of arguments; a negative most is no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		call := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; the call is: %s", call)
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q; the call is: %s", args[most], call)
		}
		return nil
	}
}

func (a *app) profiled(run func() error) error {
	if a.cpuProfile == "" {
		return run()
	}
	f, err := os.Create(a.cpuProfile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(f); err == nil {
		err = run()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, f.Close())
}

// run carries out one command line and returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	root := a.newRootCommand()
	if err := rejectConnectionStrings(args); err != nil {
		return a.reportExit(ctx, root.CommandPath(), err)
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return a.reportExit(ctx, cmd.CommandPath(), err)
}

// reportExit prints the error of a command, if any, and returns the exit status.
func (a *app) reportExit(ctx context.Context, commandPath string, err error) int {
	switch {
	case err == nil, isClosedPipe(err): // the reader has what it needs
		return 0
	case ctx.Err() != nil && isOnly(err, context.Canceled):
		fmt.Fprintln(a.stderr, "ercli: interrupted")
		return exitInterrupted
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(err.Error(), "\t", "  ")), "\n")
	for i, line := range lines {
		lines[i] = table.Printable(line)
	}
	fmt.Fprintln(a.stderr, a.stderr.paint(red, "ercli:"), strings.Join(lines, "\n"))
	if _, failed := errors.AsType[failure](err); failed {
		return exitFailure
	}
	fmt.Fprintf(a.stderr, "Run '%s --help' for examples and options.\n", commandPath)
	return exitUsage
}
