package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/internal/bench/figure"
	"github.com/erdb/erdb/internal/bench/synth"
)

// A speedCase times one feature through one interface.
type speedCase struct {
	name string
	run  func(*bench, *meter) error
	// against names the case whose time for each item this one's is compared with.
	against string
}

// speedCases is in running order. Cases that only read the shared store come
// before those that change it.
func speedCases() []speedCase {
	return slices.Concat(loadCases(), readCases(), commandReadCases(), httpReadCases(),
		writeCases(), commandWriteCases(), httpWriteCases(), setCases())
}

type speedFlags struct {
	sizes      []int
	patterns   []string
	file       string
	dir, ercli string
	calls      int
	duration   time.Duration
	seed       uint64
	list       bool
}

func speedCommand() *cobra.Command {
	var f speedFlags
	cmd := &cobra.Command{
		Use:   "speed",
		Short: "Time every feature through the Go API, ercli and HTTP",
		Long: `Times every feature through the Go API, ercli and HTTP, with default options and
durable writes. For each size it generates that many people, loads them into a
store, and runs the cases against it with records that the store has not seen.`,
		Example: `  erbench speed
  erbench speed --records 1000000 --case api/import,api/add,api/match
  erbench speed --records 1000000 --case 'http/*' --duration 1m
  erbench speed --file customers.csv`,
		Args: cobra.NoArgs,
	}
	o := newOutput(cmd)
	flags := cmd.Flags()
	flags.IntSliceVarP(&f.sizes, "records", "n", []int{1000, 100_000}, "the `SIZES` of store to try")
	flags.StringSliceVar(&f.patterns, "case", []string{"*/*"}, "run only these `NAMES`, in which * matches any text")
	flags.BoolVar(&f.list, "list", false, "list the cases and stop")
	flags.StringVar(&f.file, "file", "", "use this table in place of generated people")
	flags.StringVar(&f.dir, "dir", "", "work inside `DIR`, on the disk to be measured (default the temporary folder)")
	flags.StringVar(&f.ercli, "ercli", "", "the `PATH` of ercli (default beside erbench, or on PATH)")
	flags.IntVar(&f.calls, "calls", 2000, "calls in a latency case, at most a quarter of the size")
	flags.DurationVar(&f.duration, "duration", 3*time.Second, "how long http/load lasts")
	flags.Uint64Var(&f.seed, "seed", 1_000_000, "the seed of the generated tables")
	cmd.MarkFlagsMutuallyExclusive("file", "records")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cases, err := f.choose()
		if err != nil {
			return err
		}
		if f.list {
			for _, c := range cases {
				fmt.Fprintln(cmd.OutOrStdout(), c.name)
			}
			return nil
		}
		if cases, err = f.prepare(o, cases); err != nil {
			return err
		}
		var results []speedResult
		for _, size := range f.sizes {
			some, err := f.measure(cmd.Context(), o, size, cases)
			if err != nil {
				return err
			}
			results = append(results, some...)
		}
		if err := o.print(results, speedTables(results)...); err != nil {
			return err
		}
		return o.plot("speed", speedPanels(results)...)
	}
	return cmd
}

func (f *speedFlags) choose() ([]speedCase, error) {
	all, chosen := speedCases(), map[string]bool{}
	for _, pattern := range f.patterns {
		found := false
		for _, c := range all {
			whole, _ := path.Match(pattern, c.name) // A bad pattern matches nothing.
			feature, _ := path.Match(pattern, path.Base(c.name))
			if whole || feature {
				chosen[c.name], found = true, true
			}
		}
		if !found {
			return nil, usagef("no case is called %q: see --list", pattern)
		}
	}
	return slices.DeleteFunc(all, func(c speedCase) bool { return !chosen[c.name] }), nil
}

// prepare checks the flags, finds ercli, and drops the cases that cannot run without it.
func (f *speedFlags) prepare(o *output, cases []speedCase) ([]speedCase, error) {
	if f.file != "" {
		f.sizes = []int{0}
	} else if len(f.sizes) == 0 || slices.Min(f.sizes) < leastRecords || slices.Max(f.sizes) > synth.MaxRows-mostSpares {
		return nil, usagef("--records must be from %d to %d", leastRecords, synth.MaxRows-mostSpares)
	}
	if f.calls < 1 || f.duration <= 0 {
		return nil, usagef("--calls and --duration must be positive")
	}
	isCommand := func(c speedCase) bool { return strings.HasPrefix(c.name, "cli/") }
	if f.ercli != "" || !slices.ContainsFunc(cases, isCommand) {
		return cases, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{filepath.Join(filepath.Dir(self), "ercli"), "ercli"} {
		if found, err := exec.LookPath(name); err == nil {
			f.ercli = found
			return cases, nil
		}
	}
	if cases = slices.DeleteFunc(cases, isCommand); len(cases) == 0 {
		return nil, errors.New("ercli was not found: give its path with --ercli")
	}
	o.progressf("leaving out the cli cases, as ercli was not found: give its path with --ercli")
	return cases, nil
}

func (f *speedFlags) measure(ctx context.Context, o *output, size int, cases []speedCase) (results []speedResult, err error) {
	dir, err := os.MkdirTemp(f.dir, "erbench-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b := &bench{ctx: ctx, flags: f, dir: dir, built: map[string]bool{}}
	o.progressf("preparing the input")
	if err := b.prepareInput(size); err != nil {
		return nil, err
	}
	for _, c := range cases {
		m := &meter{Case: c.name, Records: b.input.rows, Against: c.against}
		if err := errors.Join(c.run(b, m), os.RemoveAll(b.scratch())); err != nil {
			return nil, fmt.Errorf("%s on %d records: %w", c.name, b.input.rows, err)
		}
		if at := slices.IndexFunc(results, func(r speedResult) bool { return r.Case == c.against }); at >= 0 {
			m.Ratio = results[at].PerSecond / m.PerSecond
		} else {
			m.Against = ""
		}
		o.progressf("%s on %d records: %s", c.name, b.input.rows, spellSeconds(m.Seconds))
		results = append(results, m.speedResult)
	}
	return results, nil
}

func spellSeconds(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 1e-3:
		return fmt.Sprintf("%.0f µs", seconds*1e6)
	case seconds < 1:
		return fmt.Sprintf("%.2f ms", seconds*1e3)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func spellBytes(n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}

func speedTables(results []speedResult) []table {
	var tables []table
	for i, r := range results {
		if i == 0 || r.Records != results[i-1].Records {
			tables = append(tables, table{
				title:  fmt.Sprintf("%d records; %s/%s, %d threads", r.Records, runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0)),
				header: []string{"case", "items", "time", "items/s", "median", "p95", "max", "memory", "disk", "notes"},
			})
		}
		var notes []string
		if r.F1 > 0 {
			notes = append(notes, fmt.Sprintf("F1 %.4f", r.F1))
		}
		if r.InputBytes > 0 {
			notes = append(notes, fmt.Sprintf("disk %.1f× input", float64(r.DiskBytes)/float64(r.InputBytes)))
		}
		if r.Against != "" {
			notes = append(notes, fmt.Sprintf("time %.2f× %s", r.Ratio, r.Against))
		}
		if r.Note != "" {
			notes = append(notes, r.Note)
		}
		tables[len(tables)-1].addf("%s\t%d\t%s\t%.0f\t%s\t%s\t%s\t%s\t%s\t%s", r.Case, r.Items, spellSeconds(r.Seconds), r.PerSecond,
			spellSeconds(r.Median), spellSeconds(r.P95), spellSeconds(r.Max), spellBytes(r.PeakBytes), spellBytes(r.DiskBytes), strings.Join(notes, "; "))
	}
	return tables
}

// speedPanels has two panels for each interface, with a bar for each case and
// size: the latency of calls on one item, and the time of the longer jobs.
func speedPanels(results []speedResult) []figure.Panel {
	var panels []figure.Panel
	for _, r := range results {
		title, unit, value := path.Dir(r.Case)+": jobs", "seconds", r.Seconds
		if r.Median > 0 && !strings.HasSuffix(r.Case, "-batch") {
			title, unit, value = path.Dir(r.Case)+": calls", "median ms", r.Median*1e3
		}
		at := slices.IndexFunc(panels, func(p figure.Panel) bool { return p.Title == title })
		if at < 0 {
			at, panels = len(panels), append(panels, figure.Panel{Title: title, YLabel: unit})
		}
		p := &panels[at]
		if name := strconv.Itoa(r.Records) + " records"; len(p.Series) == 0 || p.Series[len(p.Series)-1].Name != name {
			p.Series = append(p.Series, figure.Series{Name: name})
		}
		if len(p.Series) == 1 {
			p.Categories = append(p.Categories, path.Base(r.Case))
		}
		last := &p.Series[len(p.Series)-1]
		last.Y = append(last.Y, value)
	}
	return panels
}
