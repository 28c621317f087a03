package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePrefix = "github.com/erdb/erdb/"

// readLayers returns the row, from 0 at the top, of each directory in the table
// of layers in docs/architecture.md.
func readLayers(t *testing.T) map[string]int {
	page, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "| Packages | Job |\n|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	layers := map[string]int{}
	for row, line := range strings.Split(table, "\n") {
		cell, _, _ := strings.Cut(strings.TrimPrefix(line, "|"), "|")
		for name := range strings.SplitSeq(cell, ",") {
			name = strings.Trim(name, " `")
			require.DirExists(t, "../"+name)
			layers[name] = row
		}
	}
	return layers
}

// readImports returns the imports within the module of each package, tests excluded.
func readImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, ".") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, found := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), modulePrefix); found {
				imports[path.Dir(name)] = append(imports[path.Dir(name)], imported)
			}
		}
		return nil
	}))
	require.NotEmpty(t, imports["engine"])
	return imports
}

func TestImportsPointDown(t *testing.T) {
	layers := readLayers(t)
	// findLayer returns the nearest directory at or above a package that the table lists.
	findLayer := func(name string) string {
		for dir := name; dir != "."; dir = path.Dir(dir) {
			if _, found := layers[dir]; found {
				return dir
			}
		}
		t.Fatalf("%s is not in the table of layers in docs/architecture.md", name)
		return ""
	}
	storageLayers := []string{"internal/store", "internal/transaction", "internal/kv", "bucketstore", "pagefile", "featureindex"}
	for name, imports := range readImports(t) {
		for _, imported := range imports {
			from, to := findLayer(name), findLayer(imported)
			assert.GreaterOrEqual(t, layers[to], layers[from], "%s imports %s, which is in a higher layer", name, imported)
			if from == "cluster" || from == "internal/match" {
				assert.NotContains(t, storageLayers, to, "%s imports the storage package %s", name, imported)
			}
		}
	}
}
