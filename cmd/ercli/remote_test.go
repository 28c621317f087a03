//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shell runs scripts in a directory of its own.
type shell struct {
	t           *testing.T
	directory   string
	environment []string
}

func newShell(t *testing.T) *shell {
	return &shell{t, t.TempDir(), append(os.Environ(), tokenVariable+"=a-token-for-the-tests", "GORACE=atexit_sleep_ms=0")}
}

func (s *shell) newCommand(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.directory, s.environment
	return cmd
}

// mustRun returns the standard output of a script that must succeed.
func (s *shell) mustRun(script string) string {
	s.t.Helper()
	cmd, stderr := s.newCommand(script), &strings.Builder{}
	cmd.Stderr = stderr
	stdout, err := cmd.Output()
	require.NoError(s.t, err, "%s\n%s", script, stderr)
	return string(stdout)
}

func (s *shell) writeFile(name, content string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.directory, name), []byte(content), 0o600))
}

// startServer serves a store until the test ends, unless the caller has waited for the process.
func (s *shell) startServer(arguments string) (cmd *exec.Cmd, url string) {
	cmd = s.newCommand("exec ercli serve --listen 127.0.0.1:0 --json " + arguments)
	stdout, err := cmd.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			require.NoError(s.t, cmd.Process.Signal(syscall.SIGTERM))
			require.NoError(s.t, cmd.Wait())
		}
	})
	var started serveSummary
	require.NoError(s.t, json.NewDecoder(stdout).Decode(&started))
	require.Empty(s.t, started.Notes)
	return cmd, started.URL
}

// servedCommands run in order. A leading ! marks one that must fail.
var servedCommands = []string{
	"add store a.csv --id key --source-name crm",
	"!add store a.csv --measure dice",
	"!add store repeated.csv --source-name crm",
	"!add store b.csv --source-name crm --sync",
	"!add store a.csv",
	"add store b.csv --source-name crm --sync --max-delete-percent 50 --json",
	"export store", "export store --duplicates", "export store --golden --provenance", "export store --since 2", "!export store --since 999",
	"match store a.csv", "changes store", "report store", "explain store 1 2 --json", "!explain store 1 99",
	"link store 1 3", "unlink store 1 3 --forget", "detach store 2 --json", "inspect store decisions --json", "detach store 2 --forget",
	"export store --pairs", "thresholds store labels.csv --precision 0.9", "label store labels.csv", "!label store contradiction.csv", "inspect store conflicts",
	"recluster store --veto phone", "recluster store --veto ''",
	"inspect store model --json", "inspect store record 1", "inspect store cluster 1", "inspect store bucket 1", "!inspect store page 99999",
	"hfq log store on", "search store --text 'miriam okafor' -k 2", "hfq learn store", "hfq list store --json", "hfq drop store",
	"delete store 3", "!delete store 3", "compact store -q", "check store", "upgrade store",
	"backup store backup", "rebuild store rebuilt",
}

func TestEveryCommandGivesTheSameOutputOnAServedStore(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes")
	}
	var requireCovered func(cmd *cobra.Command)
	requireCovered = func(cmd *cobra.Command) {
		prefix := strings.TrimPrefix(cmd.CommandPath(), "ercli ") + " store"
		if takesStore(cmd) && cmd.Name() != "serve" {
			require.True(t, slices.ContainsFunc(servedCommands, func(line string) bool { return strings.HasPrefix(line, prefix) }), "servedCommands lacks %s", prefix)
		}
		for _, sub := range cmd.Commands() {
			requireCovered(sub)
		}
	}
	requireCovered(newApp().newRootCommand())

	const people = "key,name,email,phone\n1,Miriam Okafor,miriam@okafor.example,0113 496 0101\n" +
		"2,Miriam Okafor,miriam@okafor.example,0113 496 0101\n3,Tobias Lindqvist,tobias@lindqvist.example,\n"
	local, socket, network := newShell(t), newShell(t), newShell(t)
	socket.startServer("store")
	_, url := network.startServer("store")
	timings := regexp.MustCompile(`"seconds":[\d.]+| \([\d.]+ s\)|\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*`)
	for _, sh := range []*shell{local, socket, network} {
		sh.writeFile("a.csv", people+"4,Grace Abara,grace@abara.example,\n")
		sh.writeFile("b.csv", strings.Replace(people, "tobias@", "t@", 1))
		sh.writeFile("repeated.csv", people+"2,Other,,\n")
		sh.writeFile("labels.csv", "left,right,match\n1,2,1\n2,3,0\n")
		sh.writeFile("contradiction.csv", "left,right,match\n1,2,1\n1,3,1\n")
	}
	for i, line := range servedCommands {
		line, mustFail := strings.CutPrefix(line, "!")
		run := func(sh *shell, line string) string {
			cmd, stderr := sh.newCommand("exec ercli "+line), &strings.Builder{}
			cmd.Stderr = stderr
			stdout, err := cmd.Output()
			require.Equal(t, mustFail, err != nil, "%s\n%s", line, stderr)
			return timings.ReplaceAllString(fmt.Sprintf("%s\n%s\n%v", stdout, stderr, err), "")
		}
		expected := run(local, line)
		assert.Equal(t, expected, run(socket, line), line)
		if !slices.Contains(commandsOnFiles, strings.Fields(line)[0]) {
			if i%2 == 0 {
				line = strings.Replace(line, " store", "", 1)
			}
			// The store is not in this directory, so only --server can reach it.
			line += " --server " + url
			client := &shell{t, filepath.Join(network.directory, "client"), network.environment}
			if i == 0 {
				network.mustRun("mkdir client && cp *.csv client")
			}
			assert.Equal(t, expected, run(client, line), line)
		}
	}
}

func TestAKilledServerLeavesAUsableStore(t *testing.T) {
	sh := newShell(t)
	sh.writeFile("a.csv", "id,name\n1,Ann Lee\n")
	server, _ := sh.startServer("store --measure jaccard")
	sh.mustRun("ercli add store a.csv")
	require.Error(t, sh.newCommand("ercli serve store --listen 127.0.0.1:0").Run())
	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())
	expected := sh.mustRun("ercli export store")
	require.Contains(t, expected, "Ann Lee")
	sh.startServer("store")
	require.Equal(t, expected, sh.mustRun("ercli export store"))
}

func TestAKilledSyncDeletesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes")
	}
	formatRows := func(first, end int) string {
		rows := []string{"id,text"}
		for id := first; id < end; id++ {
			rows = append(rows, fmt.Sprintf("%d,row%d of%d", id, id, id/2))
		}
		return strings.Join(rows, "\n") + "\n"
	}
	for _, isServed := range []bool{false, true} {
		sh := newShell(t)
		sh.writeFile("first.csv", formatRows(0, 100))
		sh.writeFile("second.csv", formatRows(10, 200_000))
		sh.mustRun("ercli add store first.csv --measure jaccard")
		if isServed {
			sh.startServer("store --memory 1MB")
		}
		// With little memory the additions take many commits. The first is reported as progress.
		cmd := sh.newCommand("ERDB_SUBPROCESS=1 exec ercli add store second.csv --sync --memory 1MB")
		_, err := cmd.StdinPipe()
		require.NoError(t, err)
		stderr, err := cmd.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		var event progressEvent
		for lines := bufio.NewScanner(stderr); event.Done == 0 && lines.Scan(); {
			require.NoError(t, json.Unmarshal(lines.Bytes(), &event), lines.Text())
		}
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())

		// A sync of an empty source waits for the killed one, if the server is still running it.
		sh.writeFile("header.csv", formatRows(0, 0))
		sh.mustRun("ercli add store header.csv --sync --source-name other")
		exported := sh.mustRun("ercli check store -q >&2 && ercli export store --select id,text")
		require.True(t, strings.HasPrefix(exported, formatRows(0, 101)), "served: %v", isServed)
	}
}

func TestServerFlagRejectsTheNameOfAnotherStore(t *testing.T) {
	sh := newShell(t)
	_, url := sh.startServer("production.erdb")
	sh.writeFile("a.csv", "id,name\n1,Miriam Okafor\n")
	output, err := sh.newCommand("ercli add staging.erdb a.csv --sync --server " + url).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "has the store production.erdb, not staging.erdb")
	assert.NotContains(t, sh.mustRun("ercli export production.erdb"), "Okafor")
}

func TestUnsupportedConnectionStringsAreNeverQuoted(t *testing.T) {
	sh := newShell(t)
	sh.writeFile("a.csv", "id,name\n1,Miriam Okafor\n")
	for _, location := range []string{
		"postgresql+psycopg2://app:s3cret@/crm", "jdbc:postgresql:crm?password=s3cret", "mysql://app:s3cret@/crm",
		"dbname=crm user=app password=s3cret", "password=s3cret dbname=crm",
	} {
		for _, command := range []string{"ercli dedupe ", "ercli dedupe a.csv --output-table clusters -o "} {
			output, err := sh.newCommand(command + "'" + location + "'").CombinedOutput()
			require.Error(t, err, location)
			assert.Contains(t, string(output), "connection string")
			assert.NotContains(t, string(output), "s3cret")
		}
	}
}
