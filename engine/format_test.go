package engine_test

import (
	"archive/zip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// referenceStore is a store that the first release wrote, and what it read from it.
type referenceStore struct {
	files   fs.FS
	listing string
	// configuration is nil for the stores that are not in archives.
	configuration *storeConfiguration
}

type storeConfiguration struct {
	Settings engine.Settings
	Tables   []engine.Table
	QueryLog engine.QueryLog
}

func listReferenceStores() []string {
	names := []string{"auto", "adaptive", "mtree", "killed.zip", "cosine.zip"}
	if testing.Short() {
		return names
	}
	return append(names, "people.zip", "link-only.zip", "refitting.zip", "vote.zip")
}

func loadReferenceStore(t *testing.T, name string) (s referenceStore) {
	path := filepath.Join("testdata", "format1", name)
	if !strings.HasSuffix(name, ".zip") {
		listing, err := os.ReadFile(path + ".jsonl")
		require.NoError(t, err)
		return referenceStore{files: os.DirFS(path), listing: string(listing)}
	}
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, archive.Close()) })
	listing, listingErr := fs.ReadFile(archive, "listing.jsonl")
	configuration, configurationErr := fs.ReadFile(archive, "configuration.json")
	s.files, err = fs.Sub(archive, "store")
	require.NoError(t, errors.Join(err, listingErr, configurationErr, json.Unmarshal(configuration, &s.configuration)))
	s.listing = string(listing)
	return s
}

func (s referenceStore) copyToTempDir(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, s.files))
	return dir
}

// requireComplete checks db, and compares its source data with the reference.
func (s referenceStore) requireComplete(t *testing.T, db *engine.DB) {
	t.Helper()
	require.Equal(t, s.listing, formatListing(t, db))
	require.NoError(t, db.Check(t.Context()))
	if s.configuration != nil {
		tables, tablesErr := db.Tables(t.Context())
		log, logErr := db.QueryLog(t.Context())
		require.NoError(t, errors.Join(tablesErr, logErr))
		require.Equal(t, *s.configuration, storeConfiguration{db.Settings(), tables, log})
	}
}

// formatListing returns the records, the decisions and the feed, as JSON Lines.
func formatListing(t *testing.T, db *engine.DB) string {
	decisions, err := db.Decisions(t.Context())
	require.NoError(t, err)
	return jsonLines(t, collect(t, db.Records(t.Context()))) + jsonLines(t, decisions) + jsonLines(t, collect(t, db.Changes(t.Context(), 0)))
}

func jsonLines[T any](t *testing.T, items []T) string {
	var text []byte
	for _, item := range items {
		line, err := json.Marshal(item)
		require.NoError(t, err)
		text = append(append(text, line...), '\n')
	}
	return string(text)
}

func readFormatVersion(t *testing.T, dir string) int {
	root, err := os.ReadFile(filepath.Join(dir, "ERDB"))
	require.NoError(t, err)
	return int(binary.LittleEndian.Uint32(root[8:]))
}

// requireUsable matches, adds, deletes and erases in a store that may need an upgrade.
func requireUsable(t *testing.T, db *engine.DB, dir string) {
	t.Helper()
	ctx, members := t.Context(), collect(t, db.Records(t.Context()))
	// An exact copy of a record that has duplicates is a clear match under any matcher.
	original := members[slices.IndexFunc(members, func(m engine.Member) bool { return m.ClusterSize > 1 && m.Confidence > 0.9 })]
	matches, err := db.Match(ctx, engine.Record{Fields: original.Fields}, engine.MatchOptions{})
	require.NoError(t, err)
	require.NotEmpty(t, matches)
	require.False(t, db.NeedsUpgrade())

	secret := engine.Record{ID: "secretid", Fields: slices.Clone(original.Fields)}
	secret.Fields[0].Value = "secretvalue"
	results := mustAdd(t, db, engine.Record{ID: "copy", Fields: original.Fields}, secret)
	require.Greater(t, results[0].ClusterSize, 1)
	deleted, err := db.Delete(ctx, secret.Key(), members[0].Key(), members[len(members)-1].Key())
	require.NoError(t, err)
	require.Equal(t, 3, deleted)
	require.NoError(t, db.Check(ctx))
	require.NoError(t, db.Compact(ctx, engine.CompactOptions{}))
	require.Empty(t, filesWith(t, dir, "secret"))
	require.NoError(t, db.Check(ctx))
}

// A store in a released format must open in every later version, complete and usable.
func TestFormat1(t *testing.T) {
	for _, name := range listReferenceStores() {
		t.Run(name, func(t *testing.T) {
			reference := loadReferenceStore(t, name)
			dir := reference.copyToTempDir(t)
			db := openStore(t, dir, engine.Options{MustExist: true})
			require.True(t, db.NeedsUpgrade())
			reference.requireComplete(t, db)
			require.NoError(t, db.Close())
			require.Equal(t, 1, readFormatVersion(t, dir), "reads must not change the format")

			db = openStore(t, dir, engine.Options{MustExist: true, Memory: 1 << 20})
			var progress [2]int
			require.NoError(t, db.Upgrade(t.Context(), engine.UpgradeOptions{Progress: func(done, total int) { progress = [2]int{done, total} }}))
			recordCount := len(collect(t, db.Records(t.Context())))
			require.Equal(t, [2]int{recordCount, recordCount}, progress)
			require.NoError(t, db.Close())
			require.Equal(t, 2, readFormatVersion(t, dir))

			db = openStore(t, dir, engine.Options{MustExist: true})
			require.False(t, db.NeedsUpgrade())
			reference.requireComplete(t, db)
			requireUsable(t, db, dir)
		})
	}
}
