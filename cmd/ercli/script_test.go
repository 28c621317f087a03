package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ercli": main})
}

func TestScripts(t *testing.T) {
	params := scriptParams()
	if params.Dir = "testdata"; testing.Short() {
		params.Dir, params.Files = "", []string{"testdata/dedupe.txtar"}
	}
	testscript.Run(t, params)
}

// scriptParams puts the documentation's sample in each script's folder, as
// docs/customers.csv, and adds some commands.
func scriptParams() testscript.Params {
	return testscript.Params{
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			sample, err := os.ReadFile("../../docs/customers.csv")
			docs := filepath.Join(env.WorkDir, "docs")
			return errors.Join(err, os.MkdirAll(docs, 0o700), os.WriteFile(filepath.Join(docs, "customers.csv"), sample, 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS COMMAND... runs a command that must fail with that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				err := ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit status %s, got %v", args[0], err)
				}
			},
			// format1 DIR copies a store that the first release wrote.
			"format1": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS("../../engine/testdata/format1/auto")))
			},
			// tidy checks that no temporary file is left.
			"tidy": func(ts *testscript.TestScript, _ bool, _ []string) {
				for _, pattern := range []string{filepath.Join(ts.Getenv("TMPDIR"), "*"), ts.MkAbs(".erdb-*")} {
					if left, err := filepath.Glob(pattern); err != nil || len(left) > 0 {
						ts.Fatalf("left behind: %v (%v)", left, err)
					}
				}
			},
		},
	}
}
