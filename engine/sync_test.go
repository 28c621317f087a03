package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// makeSnapshot returns the records of a source with the ids from first up to end.
func makeSnapshot(source string, first, end int) (records []engine.Record) {
	for id := first; id < end; id++ {
		r := textRecord(strconv.Itoa(id), fmt.Sprintf("a%d b%d", id/2, id/2))
		r.Source = source
		records = append(records, r)
	}
	return records
}

func readTexts(t *testing.T, db *engine.DB) map[engine.Key]string {
	t.Helper()
	texts := map[engine.Key]string{}
	for _, m := range collect(t, db.Records(t.Context())) {
		texts[m.Key()] = m.Get("text")
	}
	return texts
}

func TestSyncMakesASourceEqualToItsSnapshot(t *testing.T) {
	db, random := openStore(t, t.TempDir(), jaccardAt(0.8)), rand.New(rand.NewPCG(1, 2))
	expected := map[engine.Key]string{}
	for range 40 {
		source := []string{"", "crm", "web"}[random.IntN(3)]
		snapshot := slices.DeleteFunc(makeSnapshot(source, 0, 30), func(engine.Record) bool { return random.IntN(4) == 0 })
		random.Shuffle(len(snapshot), func(i, j int) { snapshot[i], snapshot[j] = snapshot[j], snapshot[i] })
		previous := maps.Clone(expected)
		maps.DeleteFunc(expected, func(key engine.Key, _ string) bool { return key.Source == source })
		counts := engine.SyncSummary{Deleted: len(previous) - len(expected)}
		for _, r := range snapshot {
			if random.IntN(5) == 0 {
				r.Fields[0].Value += " changed"
			}
			switch expected[r.Key()] = r.Get("text"); previous[r.Key()] {
			case "":
				counts.Added++
			case r.Get("text"):
				counts.Unchanged, counts.Deleted = counts.Unchanged+1, counts.Deleted-1
			default:
				counts.Updated, counts.Deleted = counts.Updated+1, counts.Deleted-1
			}
		}
		options := engine.SyncOptions{MaxDeletePercent: 100}
		if random.IntN(2) == 0 {
			options.Sources = []string{source}
		}
		summary, err := db.Sync(t.Context(), streamOf(snapshot), options)
		require.NoError(t, err)
		require.Equal(t, counts, summary)
		require.Equal(t, expected, readTexts(t, db))
	}
	require.ElementsMatch(t, []string{"crm", "web"}, db.Sources())
	require.NoError(t, db.Check(t.Context()))
}

func TestAnUnchangedSnapshotWritesAndComparesNothing(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.8))
	mustAdd(t, db, makeSnapshot("crm", 0, 100)...)
	before := db.Counters()
	summary, err := db.Sync(t.Context(), streamOf(makeSnapshot("crm", 0, 100)), engine.SyncOptions{})
	require.NoError(t, err)
	require.Equal(t, engine.SyncSummary{Unchanged: 100}, summary)
	require.Equal(t, before.Distances, db.Counters().Distances)
	require.Equal(t, before.PageWrites, db.Counters().PageWrites)
}

func TestARejectedSyncChangesNothing(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.8))
	mustAdd(t, db, slices.Concat(makeSnapshot("crm", 0, 10), makeSnapshot("web", 0, 90))...)
	before, crm := readTexts(t, db), engine.SyncOptions{Sources: []string{"crm"}}
	valid := makeSnapshot("crm", 2, 12) // deletes 20% and adds two
	changed := engine.Record{Source: "crm", ID: "3", Fields: []engine.Field{{Name: "text", Value: "other"}}}
	for name, c := range map[string]struct {
		records        []engine.Record
		options        engine.SyncOptions
		expected       error
		index, earlier int
	}{
		"truncated":          {records: makeSnapshot("crm", 3, 50), expected: engine.ErrMassDeletion},
		"empty":              {options: crm, expected: engine.ErrMassDeletion},
		"no deletion":        {records: valid, options: engine.SyncOptions{MaxDeletePercent: -1}, expected: engine.ErrMassDeletion},
		"percentage":         {records: valid, options: engine.SyncOptions{MaxDeletePercent: 101}, expected: engine.ErrOptions},
		"no id":              {records: append(slices.Clone(valid), textRecord("", "x")), expected: engine.ErrInvalid, index: 10},
		"other source":       {records: slices.Concat(valid, makeSnapshot("web", 0, 1)), options: crm, expected: engine.ErrInvalid, index: 10},
		"repeated stored id": {records: append(slices.Clone(valid), changed), expected: engine.ErrRepeatedID, index: 10, earlier: 1},
		"repeated new id":    {records: append(slices.Clone(valid), valid[9]), expected: engine.ErrRepeatedID, index: 10, earlier: 9},
	} {
		_, err := db.Sync(t.Context(), streamOf(c.records), c.options)
		require.ErrorIs(t, err, c.expected, name)
		if rejected, ok := errors.AsType[*engine.RecordError](err); ok || c.index > 0 {
			require.Equal(t, [2]int{c.index, c.earlier}, [2]int{rejected.Index, rejected.Earlier}, name)
		}
		require.Equal(t, before, readTexts(t, db), name)
	}

	errRead := errors.New("read failed")
	_, err := db.Sync(t.Context(), func(yield func(engine.Record, error) bool) {
		streamOf(valid)(yield)
		yield(engine.Record{}, errRead)
	}, crm)
	require.ErrorIs(t, err, errRead)
	require.Equal(t, before, readTexts(t, db))

	summary, err := db.Sync(t.Context(), streamOf(valid), crm)
	require.NoError(t, err)
	require.Equal(t, engine.SyncSummary{Added: 2, Unchanged: 8, Deleted: 2}, summary)
}

func TestAnInterruptedSyncDeletesNothing(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.8))
	mustAdd(t, db, makeSnapshot("crm", 0, 20)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	snapshot := streamOf(makeSnapshot("crm", 2, 25))
	_, err := db.Sync(ctx, snapshot, engine.SyncOptions{Progress: func(done, total int) {
		if done == total {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	require.Subset(t, readTexts(t, db), map[engine.Key]string{{Source: "crm", ID: "0"}: "a0 b0", {Source: "crm", ID: "1"}: "a0 b0"})

	summary, err := db.Sync(t.Context(), snapshot, engine.SyncOptions{})
	require.NoError(t, err)
	require.Equal(t, 2, summary.Deleted)
	require.Len(t, readTexts(t, db), 23)
}
