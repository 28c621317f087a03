package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/erdb/erdb/engine"
)

// commandLine prepares one run of ercli: its arguments, and the items it will handle.
type commandLine func(b *bench, store string) (args []string, items int, err error)

// onCommand times whole runs of ercli, with a shared store unless measure is empty.
func onCommand(measure engine.Measure, runs int, line commandLine) func(*bench, *meter) error {
	return func(b *bench, m *meter) (err error) {
		store := b.scratchPath("store")
		if measure != "" {
			if store, err = b.store(new(meter), measure); err != nil {
				return err
			}
		}
		if err := os.MkdirAll(b.scratch(), 0o700); err != nil {
			return err
		}
		var took []time.Duration
		for range runs {
			args, items, err := line(b, store)
			if err != nil {
				return err
			}
			elapsed, peak, err := b.ercli(args...)
			if err != nil {
				return err
			}
			took, m.PeakBytes = append(took, elapsed), max(m.PeakBytes, peak)
			m.Seconds += elapsed.Seconds()
			m.setItems(m.Items + items)
		}
		m.setLatencies(took)
		return nil
	}
}

// ercli runs the command with its output discarded, and watches its memory.
func (b *bench) ercli(args ...string) (elapsed time.Duration, peak int64, err error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(b.ctx, b.flags.ercli, args...)
	cmd.Stderr, cmd.Env = &complaint, append(os.Environ(), "TMPDIR="+b.scratch())
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, peakBytes(cmd.Process.Pid))
		case err := <-done:
			if err != nil {
				err = fmt.Errorf("ercli %s: %w: %s", args[0], err, strings.TrimSpace(complaint.String()))
			}
			return time.Since(start), peak, err
		}
	}
}

// commandCase is one run that needs no shared store.
func commandCase(name string, line commandLine) speedCase {
	return speedCase{name: "cli/" + name, run: onCommand("", 1, line)}
}

// quickCommand is several runs on the shared store, each over few records.
func quickCommand(name string, line commandLine) speedCase {
	return speedCase{name: "cli/" + name, run: onCommand(engine.Auto, 5, line)}
}

// wholeStoreCommand is one run of "ercli verb STORE flags...". A flag that
// starts with @ names a scratch file.
func wholeStoreCommand(name, verb string, flags ...string) speedCase {
	return speedCase{name: "cli/" + name, run: onCommand(engine.Auto, 1, func(b *bench, store string) ([]string, int, error) {
		args := []string{verb, store}
		for _, flag := range flags {
			if file, ok := strings.CutPrefix(flag, "@"); ok {
				flag = b.scratchPath(file)
			}
			args = append(args, flag)
		}
		return args, b.input.rows, nil
	})}
}

func commandReadCases() []speedCase {
	return []speedCase{
		commandCase("dedupe", func(b *bench, _ string) ([]string, int, error) {
			return []string{"dedupe", b.input.path, "-o", b.scratchPath("out.csv")}, b.input.rows, nil
		}),
		{name: "cli/dedupe-small", run: onCommand("", 5, func(b *bench, _ string) ([]string, int, error) {
			in, err := b.writeRecords("small.csv", b.queries(b.batch()))
			return []string{"dedupe", in.path, "-o", b.scratchPath("out.csv")}, in.rows, err
		})},
		{name: "cli/import", run: importByCommand},
		quickCommand("open", func(b *bench, store string) ([]string, int, error) {
			return []string{"inspect", store, "record", b.key(0).ID}, 1, nil
		}),
		quickCommand("match", func(b *bench, store string) ([]string, int, error) {
			in, err := b.writeRecords("query.csv", b.queries(1))
			return []string{"match", store, in.path}, in.rows, err
		}),
		quickCommand("match-batch", func(b *bench, store string) ([]string, int, error) {
			in, err := b.writeRecords("queries.csv", b.queries(b.batch()))
			return []string{"match", store, in.path}, in.rows, err
		}),
		quickCommand("explain", func(b *bench, store string) ([]string, int, error) {
			return []string{"explain", store, b.key(0).ID, b.key(1).ID}, 1, nil
		}),
		wholeStoreCommand("export", "export", "-o", "@out.csv"),
		wholeStoreCommand("export-parquet", "export", "-o", "@out.parquet"),
		wholeStoreCommand("golden", "export", "--golden", "-o", "@out.csv"),
		wholeStoreCommand("changes", "changes"),
		wholeStoreCommand("report", "report", "-o", "@report.html"),
		wholeStoreCommand("check", "check"),
		wholeStoreCommand("backup", "backup", "@copy"),
		wholeStoreCommand("rebuild", "rebuild", "@copy"),
		commandCase("eval", func(b *bench, _ string) ([]string, int, error) {
			labels := func(name, column string, size int) (speedInput, error) {
				return b.writeInput(b.scratchPath(name), []string{column}, b.input.rows, func(i int) (string, []string, error) {
					return strconv.Itoa(i), []string{strconv.Itoa(i / size)}, nil
				})
			}
			result, err := labels("result.csv", "cluster_id", 2)
			if err != nil {
				return nil, 0, err
			}
			truth, err := labels("truth.csv", "entity", 3)
			return []string{"eval", result.path, truth.path}, b.input.rows, err
		}),
	}
}

func importByCommand(b *bench, m *meter) error {
	err := onCommand("", 1, func(b *bench, store string) ([]string, int, error) {
		return []string{"add", store, b.input.path}, b.input.rows, nil
	})(b, m)
	if err != nil {
		return err
	}
	if err := m.setDisk(b.input, b.scratchPath("store")); err != nil {
		return err
	}
	return b.scoreStore(m, b.scratchPath("store"), b.truth)
}

func commandWriteCases() []speedCase {
	add := func(count func(*bench) int) commandLine {
		return func(b *bench, store string) ([]string, int, error) {
			in, err := b.writeRecords("new.csv", b.fresh(count(b)))
			return []string{"add", store, in.path}, in.rows, err
		}
	}
	return []speedCase{
		quickCommand("add", add(func(*bench) int { return 1 })),
		quickCommand("add-batch", add((*bench).batch)),
		quickCommand("decide", func(b *bench, store string) ([]string, int, error) {
			return []string{"link", store, b.key(0).ID, b.doomed(1)[0].ID}, 1, nil
		}),
		quickCommand("delete", func(b *bench, store string) ([]string, int, error) {
			return []string{"delete", store, b.doomed(1)[0].ID}, 1, nil
		}),
		wholeStoreCommand("recluster", "recluster"),
		wholeStoreCommand("compact", "compact"),
	}
}
