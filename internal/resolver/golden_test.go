package resolver

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/transaction"
)

var update = flag.Bool("update", false, "rewrite testdata/golden.json; allowed only where the fingerprint has changed")

const goldenPath = "testdata/golden.json"

// goldenEntry is what one measure derives under one fingerprint: a hash for each case.
type goldenEntry struct {
	Fingerprint string
	Hashes      map[string]string
}

func generateTable(t *testing.T, family string) synth.Table {
	table, err := synth.Generate(family, 120, 1)
	require.NoError(t, err)
	return table
}

// hashLearned hashes the encoded model, keys and signatures of a table, and the
// scores of its true pairs and of adjacent rows.
func hashLearned(t *testing.T, table synth.Table) string {
	input := match.Input{Total: len(table.Rows)}
	for _, name := range table.Columns {
		input.Columns = append(input.Columns, match.Column{Name: name})
	}
	for _, values := range table.Rows {
		input.Sample = append(input.Sample, match.Row{Values: values})
	}
	division, err := segment.Divide(segment.Input{Input: input})
	require.NoError(t, err)
	fitted, err := division.Fit()
	require.NoError(t, err)
	encoded, err := fitted.MarshalBinary()
	require.NoError(t, err)
	m, err := decodeModel(1, encoded)
	require.NoError(t, err)
	sum, w := xxhash.New(), m.NewWorker()
	fmt.Fprintf(sum, "%x", encoded)
	var profiles []segment.Profile
	for i, row := range input.Sample {
		profiles = append(profiles, w.AppendProfile(nil, row))
		keys, signature := w.Keys(profiles[i], nil)
		fmt.Fprintln(sum, keys, signature)
		for j := range i {
			if j == i-1 || table.Entity[j] == table.Entity[i] {
				fmt.Fprintln(sum, w.Score(profiles[j], profiles[i]), w.Indirect(profiles[j], profiles[i]))
			}
		}
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}

// hashTokens hashes the tokens of a table under every scheme.
func hashTokens(t *testing.T, table synth.Table) string {
	sum := xxhash.New()
	for _, name := range []string{"words", "stems", "space", "qgram:3"} {
		scheme, err := token.Parse(name)
		require.NoError(t, err)
		splitter := scheme.NewSplitter()
		for _, value := range slices.Concat(table.Rows...) {
			splitter.Each(value, func(text []byte) { fmt.Fprintf(sum, "%s\n", text) })
		}
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}

// hashSubkeys hashes the bucket codes that each set index gives a table.
func hashSubkeys(t *testing.T, table synth.Table) string {
	sum := xxhash.New()
	for _, name := range []catalog.Index{setindex.Adaptive, setindex.Significant, setindex.MinHash} {
		settings := &catalog.Settings{Measure: catalog.Jaccard, Index: name}
		require.NoError(t, ApplyDefaults(settings))
		r, err := new(Environment).newTokenSet(settings)
		require.NoError(t, err)
		store, err := transaction.Open("store", transaction.Options{FS: vfs.NewMem()})
		require.NoError(t, err)
		tx, err := store.Begin(false)
		require.NoError(t, err)
		session, err := r.index.Begin(tx)
		require.NoError(t, err)
		var documents []setindex.Doc
		for i, values := range table.Rows {
			documents = append(documents, setindex.Doc{Num: uint32(i + 1), Values: values[:1]})
		}
		require.NoError(t, errors.Join(session.Apply(nil, documents), session.Flush(), tx.Commit(nil)))
		view, err := store.View()
		require.NoError(t, err)
		for _, document := range documents {
			codes, err := r.index.Codes(view, document.Num)
			require.NoError(t, err)
			fmt.Fprintln(sum, codes)
		}
		view.Release()
		require.NoError(t, store.Close())
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}

// Stores trust their derived data while the fingerprint is unchanged, so keys and
// scores must not change without it. Each hash is stored under a name that
// includes a hash of its input, so a changed generator gives a new case.
func TestDerivedDataChangesOnlyWithFingerprint(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("other architectures fuse floating-point operations, which changes the last bits of scores")
	}
	actual, expected := map[catalog.Measure]goldenEntry{}, map[catalog.Measure]goldenEntry{}
	for _, measure := range []catalog.Measure{catalog.Auto, catalog.Jaccard} {
		actual[measure] = goldenEntry{fmt.Sprintf("%016x", ComputeFingerprint(&catalog.Settings{Measure: measure})), map[string]string{}}
	}
	for _, family := range synth.Families() {
		table := generateTable(t, family)
		name := fmt.Sprintf("%s %08x", family, uint32(xxhash.Sum64(fmt.Appendf(nil, "%q %q %v", table.Columns, table.Rows, table.Entity))))
		actual[catalog.Auto].Hashes[name] = hashLearned(t, table)
		actual[catalog.Jaccard].Hashes[name] = hashTokens(t, table)
		if family == "addresses" {
			actual[catalog.Jaccard].Hashes[name+" subkeys"] = hashSubkeys(t, table)
		}
	}
	encoded, err := os.ReadFile(goldenPath)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &expected))
	for measure, entry := range actual {
		for name, hash := range entry.Hashes {
			if old, found := expected[measure].Hashes[name]; found && entry.Fingerprint == expected[measure].Fingerprint {
				require.Equal(t, old, hash, "%s derives other data for %q under the same fingerprint: increment "+
					"algorithmVersion in package match, or indexVersion in this one, and run with -update", measure, name)
			}
		}
	}
	if !*update {
		require.Equal(t, expected, actual, "the fingerprint or a generator has changed: run this test with -update")
		return
	}
	encoded, err = json.MarshalIndent(actual, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(goldenPath, append(encoded, '\n'), 0o600))
}
