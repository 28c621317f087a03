package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/resolver"
)

// readFiles returns the content of each file of files, by its path under prefix.
func readFiles(t *testing.T, files fs.FS, prefix string) map[string][]byte {
	contents := map[string][]byte{}
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[prefix+name], err = fs.ReadFile(files, name)
		}
		return err
	}))
	return contents
}

func TestReadOnlyOpenerReadsSourceDataOfOutdatedStore(t *testing.T) {
	for _, name := range []string{"killed.zip", "cosine.zip"} {
		ctx, reference := t.Context(), loadReferenceStore(t, name)
		dir := reference.copyToTempDir(t)
		db := openStore(t, dir, engine.Options{ReadOnly: true})
		reference.requireComplete(t, db)
		members := collect(t, db.Records(ctx))
		require.Len(t, collect(t, db.Golden(ctx)), len(collect(t, db.Clusters(ctx))))
		require.Equal(t, members[0].Cluster, clusterOf(t, db, members[0].ID))
		var routes engine.Routes
		found, err := db.Search(ctx, fmt.Sprint(members[0].Fields), engine.SearchOptions{K: 1, Routes: &routes})
		require.NoError(t, err)
		require.Len(t, found, 1)
		require.Equal(t, engine.Routes{Scan: 1}, routes)

		_, matchErr := db.Match(ctx, members[0].Record, engine.MatchOptions{})
		_, explainErr := db.Explain(ctx, members[0].Key(), members[1].Key())
		_, modelErr := db.Model(ctx)
		for _, err := range []error{matchErr, explainErr, modelErr} {
			require.ErrorIs(t, err, engine.ErrUpgradeRequired)
			require.ErrorContains(t, err, "ercli upgrade")
		}
		_, addErr := db.Add(ctx, members[0].Record)
		require.ErrorIs(t, addErr, engine.ErrReadOnly)
		require.ErrorIs(t, db.Upgrade(ctx, engine.UpgradeOptions{}), engine.ErrReadOnly)

		backup := filepath.Join(t.TempDir(), "backup")
		require.NoError(t, errors.Join(db.Backup(ctx, backup), db.Close()))
		require.Equal(t, readFiles(t, reference.files, ""), readFiles(t, os.DirFS(dir), ""))
		require.Equal(t, 1, readFormatVersion(t, backup))
		reference.requireComplete(t, openStore(t, backup, engine.Options{ReadOnly: true}))
	}
}

// Only the model can tell that columns with these names are the parts of one address.
func TestGoldenRecordsOfOutdatedStoreKeepAddressesWhole(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	var records []engine.Record
	appendRecord := func(id string, values ...string) {
		r := engine.Record{ID: id}
		for i, value := range values {
			r.Fields = append(r.Fields, engine.Field{Name: fmt.Sprint("c", i), Value: value})
		}
		records = append(records, r)
	}
	streets := []string{"Mill Street", "Kiln Road", "Alder Avenue", "Foundry Lane", "Harbor Drive", "Quince Road", "Larch Street"}
	for i := range 40 {
		appendRecord(fmt.Sprint(i), fmt.Sprintf("user%d@example.com", i*7919), fmt.Sprint(3+7*i, " ", streets[i%len(streets)]), fmt.Sprintf("LS%d %dAB", 1+i%20, i%9))
	}
	appendRecord("a", "zed.quill@example.com", "4 Elm Road", "")
	appendRecord("b", "zed.quill@example.com", "4 Elm Road", "")
	appendRecord("c", "zed.quill@example.com", "88 Quay Street", "BS1 4DJ")
	db := openStore(t, dir, engine.Options{})
	mustAdd(t, db, records...)
	require.NoError(t, errors.Join(db.Link(ctx, keyOf("a"), keyOf("b")), db.Link(ctx, keyOf("a"), keyOf("c"))))
	tx, err := db.Storage().Begin(false)
	require.NoError(t, err)
	tx.Write.SetMeta(kv.MetaFingerprint, nil)
	require.NoError(t, errors.Join(tx.Commit(nil), db.Close()))

	db = openStore(t, dir, engine.Options{ReadOnly: true})
	require.True(t, db.NeedsUpgrade())
	merged, err := db.GoldenRecord(ctx, clusterOf(t, db, "a"), engine.GoldenOptions{})
	require.NoError(t, err)
	require.Equal(t, []engine.Field{{Name: "c1", Value: "4 Elm Road"}, {Name: "c2"}}, merged.Fields[1:])
	before := collect(t, db.Golden(ctx))
	require.NoError(t, db.Close())

	db = openStore(t, dir, engine.Options{})
	require.NoError(t, db.Upgrade(ctx, engine.UpgradeOptions{}))
	require.Equal(t, before, collect(t, db.Golden(ctx)))
}

func TestUpgradeStoresStalePositionsAndKeepsCursors(t *testing.T) {
	ctx := t.Context()
	db := openStore(t, loadReferenceStore(t, "auto").copyToTempDir(t), engine.Options{})
	before := collect(t, db.Changes(ctx, 0))
	require.True(t, slices.ContainsFunc(before, func(c engine.Change) bool { return c.Cursor() != c.Seq }))
	require.NoError(t, db.Upgrade(ctx, engine.UpgradeOptions{}))
	require.Equal(t, before, collect(t, db.Changes(ctx, 0)))
	view, err := db.Storage().View()
	require.NoError(t, err)
	defer view.Release()
	row, err := view.KV.Meta(kv.MetaStalePositions)
	require.NoError(t, err)
	require.NotEmpty(t, row)
}

func TestFirstCallThatNeedsModelUpgrades(t *testing.T) {
	ctx, reference := t.Context(), loadReferenceStore(t, "auto")
	calls := map[string]func(db *engine.DB) error{
		"Add":       adding(textRecord("new", "text")),
		"Delete":    deleting(textRecord("0", "")),
		"Compact":   compacting,
		"Link":      func(db *engine.DB) error { return db.Link(ctx, keyOf("10"), keyOf("11")) },
		"Recluster": func(db *engine.DB) error { return db.Recluster(ctx, engine.Tuning{}) },
		"Import": func(db *engine.DB) error {
			_, err := db.Import(ctx, streamOf([]engine.Record{textRecord("new", "text")}), engine.ImportOptions{})
			return err
		},
		"Survey": func(db *engine.DB) error { _, err := db.Survey(ctx, 1); return err },
		"Search": func(db *engine.DB) error { _, err := db.Search(ctx, "text", engine.SearchOptions{}); return err },
		"concurrent Match inside an iterator": func(db *engine.DB) error {
			for m, err := range db.Records(ctx) {
				errs := []error{err, nil, nil, nil}
				var group sync.WaitGroup
				for i := range 3 {
					group.Go(func() { _, errs[i+1] = db.Match(ctx, m.Record, engine.MatchOptions{}) })
				}
				if group.Wait(); errors.Join(errs...) != nil {
					return errors.Join(errs...)
				}
			}
			return nil
		},
	}
	for name, call := range calls {
		dir := reference.copyToTempDir(t)
		db := openStore(t, dir, engine.Options{})
		require.NoError(t, call(db), name)
		require.False(t, db.NeedsUpgrade(), name)
		require.NoError(t, errors.Join(db.Check(ctx), db.Close()), name)
		generations, err := filepath.Glob(filepath.Join(dir, "erdb-*"))
		require.NoError(t, err)
		require.Len(t, generations, 1, name)
	}
}

// writeOutdatedStore gives a store another fingerprint, and derived rows that no version can decode.
func writeOutdatedStore(t *testing.T, reference referenceStore) (dir string) {
	dir = reference.copyToTempDir(t)
	db := openStore(t, dir, engine.Options{})
	require.NoError(t, db.Upgrade(t.Context(), engine.UpgradeOptions{}))
	tx, err := db.Storage().Begin(false)
	require.NoError(t, err)
	defer tx.Abort()
	overwrittenCount, invalid := 0, []byte("\xff\xffsecret")
	for table := range kv.Table(math.MaxUint8) {
		run := tx.Write.Run(table)
		require.NoError(t, tx.KV.Scan(table, 0, func(key uint64, _ []byte) (bool, error) {
			switch {
			case !resolver.IsDerivedRow(table, key):
			case table == kv.Meta:
				tx.Write.SetMeta(kv.MetaKey(key), invalid)
			default:
				run.Set(key, invalid)
				overwrittenCount++
			}
			return true, nil
		}))
		require.NoError(t, run.Close())
	}
	require.Positive(t, overwrittenCount)
	require.NoError(t, errors.Join(tx.Commit(nil), db.Close()))
	return dir
}

func TestOutdatedRowsAreNeverDecoded(t *testing.T) {
	for _, name := range []string{"auto", "cosine.zip", "mtree"} {
		reference := loadReferenceStore(t, name)
		dir := writeOutdatedStore(t, reference)

		rebuilt := filepath.Join(t.TempDir(), "rebuilt")
		_, err := engine.Rebuild(t.Context(), dir, rebuilt, engine.Options{NoSync: true})
		require.NoError(t, err, name)
		db := openStore(t, rebuilt, engine.Options{})
		require.False(t, db.NeedsUpgrade(), name)
		require.Equal(t, reference.listing, formatListing(t, db), name)
		require.NoError(t, db.Check(t.Context()), name)

		db = openStore(t, dir, engine.Options{})
		require.True(t, db.NeedsUpgrade(), name)
		reference.requireComplete(t, db)
		require.NoError(t, db.Upgrade(t.Context(), engine.UpgradeOptions{}), name)
		require.Empty(t, filesWith(t, dir, "secret"), name)
		reference.requireComplete(t, db)
		requireUsable(t, db, dir)
	}
}

// newUpgradeWorkload upgrades a reference store, explicitly or through a write.
func newUpgradeWorkload(t *testing.T, name string, explicit bool) simfs.Workload[*engine.DB] {
	files := readFiles(t, loadReferenceStore(t, name).files, simDir+"/")
	steps := []step{adding(textRecord("new", "a1 b1 shared"))}
	if explicit {
		steps = slices.Insert(steps, 0, func(db *engine.DB) error { return db.Upgrade(context.Background(), engine.UpgradeOptions{}) })
	}
	return simfs.Workload[*engine.DB]{
		Files: files,
		Open: func(disk *simfs.FS) (*engine.DB, error) {
			return engine.Open(simDir, engine.InMiniature(engine.Options{}, disk))
		},
		State: func(db *engine.DB) (string, error) {
			state, err := checkedContents(db)
			// The state tells the sweep to repeat an explicit upgrade that did not finish.
			return fmt.Sprint(state, explicit && db.NeedsUpgrade()), err
		},
		Sessions: [][]step{steps},
	}
}

func TestInterruptedUpgradeLosesNothing(t *testing.T) {
	crashOneIn, faultOneIn := 20, 60
	switch {
	case *long:
		crashOneIn, faultOneIn = 1, 1
	case testing.Short():
		crashOneIn, faultOneIn = 100, 300
	}
	for i, name := range []string{"auto", "mtree", "adaptive", "cosine.zip"} {
		w := newUpgradeWorkload(t, name, i%2 == 0)
		crashCount, err := w.Crashes(simfs.Trial{Seed: uint64(i), OneIn: crashOneIn})
		require.NoError(t, err, name)
		faultCount, err := w.Faults(simfs.Trial{Seed: uint64(i), OneIn: faultOneIn})
		require.NoError(t, err, name)
		t.Logf("%s: %d crashes and %d faults", name, crashCount, faultCount)
	}
}

const outdatedStoreVariable = "ERDB_TEST_OUTDATED_STORE"

// The test builds itself again with one more abbreviation and one changed weight.
// That build opens the format 1 stores, and one that this build has written.
func TestChangedMatcherOpensEveryStore(t *testing.T) {
	reference := loadReferenceStore(t, "killed.zip")
	if dir := os.Getenv(outdatedStoreVariable); dir != "" {
		db := openStore(t, dir, engine.Options{MustExist: true})
		require.True(t, db.NeedsUpgrade())
		reference.requireComplete(t, db)
		requireUsable(t, db, dir)
		return
	}
	if testing.Short() {
		t.Skip("it compiles the package again")
	}
	dir := reference.copyToTempDir(t)
	db := openStore(t, dir, engine.Options{})
	require.NoError(t, errors.Join(db.Upgrade(t.Context(), engine.UpgradeOptions{}), db.Close()))

	overlay, scratch := map[string]string{}, t.TempDir()
	for path, change := range map[string]func(content []byte) []byte{
		"../internal/match/lexicon/words/abbreviations.txt": func(content []byte) []byte { return append(content, "\nqueensway qwy\n"...) },
		// The file ends with a little-endian float32.
		"../internal/match/classify/weights.bin": func(content []byte) []byte { content[len(content)-3] ^= 1; return content },
	} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		overlay[path] = filepath.Join(scratch, filepath.Base(path))
		require.NoError(t, os.WriteFile(overlay[path], change(content), 0o600))
	}
	encoded, err := json.Marshal(map[string]any{"Replace": overlay})
	require.NoError(t, err)
	overlayPath := filepath.Join(scratch, "overlay.json")
	require.NoError(t, os.WriteFile(overlayPath, encoded, 0o600))
	command := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-vet=off", "-overlay", overlayPath, "-run", "^(TestFormat1|"+t.Name()+")$", ".")
	command.Env = append(os.Environ(), outdatedStoreVariable+"="+dir)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
