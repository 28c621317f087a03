package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

var (
	shellBlock = regexp.MustCompile("(?s)```(?:sh|console)\n(.*?)```")
	// example matches the commands to run: not a server, and not the Go tools.
	example = regexp.MustCompile(`(?m)^(?:\$ )?((?:go run \./cmd/|\./)?ercli |printf )(.*)$`)
)

// TestDocumentedExamples runs a page's commands in order, in one folder.
func TestDocumentedExamples(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes")
	}
	params := scriptParams()
	for _, page := range []string{"README.md", "docs/quickstart.md"} {
		text, err := os.ReadFile(filepath.Join("..", "..", page))
		require.NoError(t, err)
		var commands []string
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			for _, m := range example.FindAllStringSubmatch(block[1], -1) {
				if !strings.HasPrefix(m[2], "serve ") {
					commands = append(commands, strings.TrimPrefix(strings.TrimPrefix(m[1], "go run ./cmd/"), "./")+m[2])
				}
			}
		}
		require.NotEmpty(t, commands, page)
		script := filepath.Join(t.TempDir(), filepath.Base(page)+".txtar")
		content := "[!exec:sh] skip\nexec sh -ex page.sh\n-- page.sh --\n" + strings.Join(commands, "\n") + "\n"
		require.NoError(t, os.WriteFile(script, []byte(content), 0o600))
		params.Files = append(params.Files, script)
	}
	testscript.Run(t, params)
}

func TestEveryCommandAndOptionIsDocumented(t *testing.T) {
	text, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		require.NotEmpty(t, cmd.Short, cmd.CommandPath())
		if !cmd.HasSubCommands() {
			require.Contains(t, cmd.Example, cmd.CommandPath())
		}
		if !strings.Contains(string(text), cmd.CommandPath()) {
			t.Errorf("docs/cli.md lacks %s", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && !regexp.MustCompile("`--"+f.Name+"[ `]").Match(text) {
				t.Errorf("docs/cli.md lacks --%s of %s", f.Name, cmd.CommandPath())
			}
		})
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(newApp().newRootCommand())
}
