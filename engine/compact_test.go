package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/engine"
)

// filesWith lists the files under dir that hold text, in any letter case.
func filesWith(t *testing.T, dir, text string) (names []string) {
	require.NoError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		if bytes.Contains(bytes.ToLower(content), []byte(text)) {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestCompactErases(t *testing.T) {
	for _, index := range []engine.Index{"", engine.Adaptive, engine.MinHash, engine.MTree} {
		t.Run(string(index), func(t *testing.T) {
			ctx, dir, options := t.Context(), t.TempDir(), engine.Options{}
			if index != "" {
				options = jaccardAt(0.5)
				options.Index = index
			}
			db := openStore(t, dir, options)
			records, _ := somePeople(t, 200, 1)
			var doomed []engine.Key
			for i := range 60 { // so many that the model takes note of the value
				r := engine.Record{ID: fmt.Sprint("secretid", i), Source: "secretsource", Fields: append([]engine.Field{}, records[i].Fields...)}
				r.Fields[1].Value = "Secretvalue"
				records, doomed = append(records, r), append(doomed, r.Key())
			}
			mustAdd(t, db, records...)
			mustAdd(t, db, textRecord("kept", "secretversion"))
			mustAdd(t, db, textRecord("kept", "harmless"))
			require.NoError(t, db.Unlink(ctx, doomed[0], records[0].Key()))
			require.NoError(t, db.SetQueryLog(ctx, 100))
			for _, query := range []string{"secretvalue harmless", "harmless"} {
				for range 10 {
					_, err := db.Search(ctx, query, engine.SearchOptions{Measure: engine.Jaccard, Threshold: 0.9})
					require.NoError(t, err)
				}
			}
			tables, err := db.LearnTables(ctx, engine.Texts{}, engine.LearnOptions{Measure: engine.Jaccard, Threshold: 0.9, Friends: 0.9})
			require.NoError(t, err)
			require.Len(t, tables, 2)
			_, err = db.Delete(ctx, doomed...)
			require.NoError(t, err)
			require.NotEmpty(t, filesWith(t, dir, "secret"))
			want := collect(t, db.Records(ctx))
			old, err := db.Model(ctx)
			require.NoError(t, err)

			require.NoError(t, db.Compact(ctx, engine.CompactOptions{}))
			require.Empty(t, filesWith(t, dir, "secret"))
			require.NotEmpty(t, filesWith(t, dir, "harmless"))
			require.Equal(t, want, collect(t, db.Records(ctx)))
			require.NoError(t, db.Check(ctx))
			model, err := db.Model(ctx)
			require.NoError(t, err)
			require.Equal(t, index == "", model.Version > old.Version, "the old model has the hashes of deleted values")
			tables, err = db.Tables(ctx)
			require.NoError(t, err)
			require.Len(t, tables, 1)
			log, err := db.QueryLog(ctx)
			require.NoError(t, err)
			require.Equal(t, engine.QueryLog{Capacity: 100}, log)

			// The store goes on, and an erased source may come back.
			twin := engine.Record{ID: "twin", Source: "secretsource", Fields: records[100].Fields}
			require.Equal(t, clusterOf(t, db, records[100].ID), mustAdd(t, db, twin)[0].Cluster)
			require.NoError(t, db.Check(ctx))
		})
	}
}

func TestCompactTrimsTheFeedOnlyWhenAsked(t *testing.T) {
	ctx, db := t.Context(), openStore(t, t.TempDir(), jaccardAt(0.6))
	mustAdd(t, db, shortTexts(rand.New(rand.NewPCG(1, 1)), 0, 50)...)
	all := collect(t, db.Changes(ctx, 0))
	require.NoError(t, db.Compact(ctx, engine.CompactOptions{}))
	require.Equal(t, all, collect(t, db.Changes(ctx, 0)))
	for _, through := range []int{7, len(all)} {
		require.NoError(t, db.Compact(ctx, engine.CompactOptions{TrimChanges: uint64(through)}))
		require.Equal(t, all[through:], append([]engine.Change{}, collect(t, db.Changes(ctx, uint64(through)))...))
		var first error
		for _, first = range db.Changes(ctx, uint64(through-1)) {
			break
		}
		require.ErrorIs(t, first, engine.ErrTrimmed)
		require.NoError(t, db.Check(ctx))
	}
}

func TestCompactShrinksThePageFile(t *testing.T) {
	ctx, db := t.Context(), openStore(t, t.TempDir(), engine.Options{NoInline: true})
	records, _ := somePeople(t, 400, 1)
	mustAdd(t, db, records...)
	require.NoError(t, deleting(records[20:]...)(db))
	before, err := db.Page(ctx, 0)
	require.NoError(t, err)
	require.NoError(t, db.Compact(ctx, engine.CompactOptions{}))
	after, err := db.Page(ctx, 1)
	require.NoError(t, err)
	require.Less(t, after.Pages, before.Pages/3)
	require.Equal(t, engine.PageBuckets, after.Kind)
	require.True(t, after.Slots[0].Live)
	_, err = db.Page(ctx, after.Pages)
	require.ErrorIs(t, err, engine.ErrNotFound)
}

func TestCompactWaitsForAnIterator(t *testing.T) {
	db := openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, db, textRecord("a", "one"))
	for _, err := range db.Records(t.Context()) {
		require.NoError(t, err)
		before := db.Counters().BytesWritten
		ctx, cancel := context.WithCancel(t.Context())
		compacted := make(chan error)
		go func() { compacted <- db.Compact(ctx, engine.CompactOptions{}) }()
		for db.Counters().BytesWritten == before {
			_, err := db.Stats(ctx)
			require.NoError(t, err)
		}
		mustAdd(t, db, textRecord("b", "two")) // the wait holds up no writer
		cancel()
		require.ErrorIs(t, <-compacted, context.Canceled)
	}
	require.NoError(t, db.Check(t.Context()))
}

// Each writer keeps a pair of records at one version, a call at a time. Any
// reader, backup or compaction must see whole calls, and none going back.
func TestConcurrentUseFollowsTheModel(t *testing.T) {
	const writers = 3
	rounds := 60
	if testing.Short() {
		rounds = 15
	}
	options := jaccardAt(0.5)
	options.NoInline = true
	dir, copies := t.TempDir(), t.TempDir()
	db := openStore(t, dir, options)
	var acknowledged [writers]atomic.Int64
	var writing atomic.Int64
	writing.Store(writers)
	g, ctx := errgroup.WithContext(t.Context())
	for w := range writers {
		g.Go(func() error {
			defer writing.Add(-1)
			for version := int64(1); version <= int64(rounds); version++ {
				pair := make([]engine.Record, 2)
				for i := range pair {
					pair[i] = textRecord(fmt.Sprint(w, "-", i), fmt.Sprintf("%d writer%d own%d", version, w, w))
				}
				if _, err := db.Add(ctx, pair...); err != nil {
					return err
				}
				acknowledged[w].Store(version)
			}
			return nil
		})
	}
	floor := func() (versions [writers]int64) {
		for w := range versions {
			versions[w] = acknowledged[w].Load()
		}
		return versions
	}
	verify := func(db *engine.DB, floor [writers]int64) error {
		var seen [writers][2]int64
		for m, err := range db.Records(ctx) {
			if err != nil {
				return err
			}
			var version int64
			if _, err := fmt.Sscan(m.Get("text"), &version); err != nil || m.ClusterSize != 2 {
				return fmt.Errorf("a reader saw %+v", m)
			}
			seen[m.ID[0]-'0'][m.ID[2]-'0'] = version
		}
		for w, pair := range seen {
			if pair[0] != pair[1] || pair[0] < floor[w] {
				return fmt.Errorf("writer %d: versions %v after %d was acknowledged", w, pair, floor[w])
			}
		}
		return db.Check(ctx)
	}
	var copied atomic.Int64
	backup := func(write func(to string) error) func() error {
		return func() error {
			before, to := floor(), filepath.Join(copies, strconv.FormatInt(copied.Add(1), 10))
			if err := write(to); err != nil {
				return err
			}
			saved, err := engine.Open(to, engine.Options{ReadOnly: true})
			if err != nil {
				return err
			}
			return errors.Join(verify(saved, before), saved.Close())
		}
	}
	for _, task := range []func() error{
		func() error { return verify(db, floor()) },
		func() error { return db.Compact(ctx, engine.CompactOptions{}) },
		backup(func(to string) error { return db.Backup(ctx, to) }),
		backup(func(to string) error { return engine.Backup(ctx, dir, to) }), // as another process would
	} {
		g.Go(func() (err error) {
			for more := true; more && err == nil; more = writing.Load() > 0 {
				err = task()
			}
			return err
		})
	}
	require.NoError(t, g.Wait())
}
