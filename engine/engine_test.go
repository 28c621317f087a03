package engine_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
)

func openStore(t testing.TB, dir string, options engine.Options) *engine.DB {
	t.Helper()
	options.NoSync = true
	db, err := engine.Open(dir, options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func jaccardAt(threshold float64) engine.Options {
	return engine.Options{Measure: engine.Jaccard, Threshold: threshold}
}

func textRecord(id, text string) engine.Record {
	return engine.Record{ID: id, Fields: []engine.Field{{Name: "text", Value: text}}}
}

func keyOf(id string) engine.Key { return engine.Key{ID: id} }

func mustAdd(t testing.TB, db *engine.DB, records ...engine.Record) []engine.Result {
	t.Helper()
	results, err := db.Add(t.Context(), records...)
	require.NoError(t, err)
	return results
}

func mustDelete(t testing.TB, db *engine.DB, ids ...string) {
	t.Helper()
	var keys []engine.Key
	for _, id := range ids {
		keys = append(keys, keyOf(id))
	}
	deleted, err := db.Delete(t.Context(), keys...)
	require.NoError(t, err)
	require.Len(t, ids, deleted)
}

func collect[T any](t testing.TB, items iter.Seq2[T, error]) []T {
	t.Helper()
	var all []T
	for item, err := range items {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, item)
	}
	return all
}

func clusterOf(t testing.TB, db *engine.DB, id string) engine.ClusterID {
	t.Helper()
	m, err := db.Record(t.Context(), keyOf(id))
	require.NoError(t, err)
	return m.Cluster
}

func streamOf(records []engine.Record) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// somePeople returns generated customers, whose ids are their positions, and their entities.
func somePeople(t testing.TB, n int, seed uint64) ([]engine.Record, []int) {
	t.Helper()
	table, err := synth.Generate("people", n, seed)
	require.NoError(t, err)
	records := make([]engine.Record, len(table.Rows))
	for i, row := range table.Rows {
		records[i].ID = strconv.Itoa(i)
		for column, value := range row {
			records[i].Fields = append(records[i].Fields, engine.Field{Name: table.Columns[column], Value: value})
		}
	}
	return records, table.Entity
}

// labelsOf returns the cluster of each record, by its id read as a position.
func labelsOf(t testing.TB, db *engine.DB) []engine.ClusterID {
	t.Helper()
	members := collect(t, db.Records(t.Context()))
	labels := make([]engine.ClusterID, len(members))
	for _, m := range members {
		at, err := strconv.Atoi(m.ID)
		require.NoError(t, err)
		labels[at] = m.Cluster
	}
	return labels
}

// requireConsistent holds the records, the clusters, the statistics and a
// replay of the feed to one another.
func requireConsistent(t testing.TB, db *engine.DB) {
	t.Helper()
	ctx := t.Context()
	replayed, live, retired := map[engine.Key]engine.ClusterID{}, map[engine.ClusterID]bool{}, map[engine.ClusterID]bool{}
	changes := collect(t, db.Changes(ctx, 0))
	for i, c := range changes {
		opens := c.Kind == engine.ChangeCreated || c.Kind == engine.ChangeSplit
		if c.Seq != uint64(i+1) || retired[c.Cluster] && c.Kind != engine.ChangeSplit || live[c.Cluster] == opens {
			t.Fatalf("change %d is out of place: %+v", i+1, c)
		}
		live[c.Cluster], retired[c.Cluster] = true, false
		if c.Kind == engine.ChangeRetired {
			delete(live, c.Cluster)
			retired[c.Cluster] = true
		}
		for _, key := range c.Records {
			was := c.From
			if c.Kind == engine.ChangeDeleted || c.Kind == engine.ChangeUpdated {
				was = c.Cluster
			}
			if replayed[key] != was {
				t.Fatalf("%v was in cluster %d before %+v", key, replayed[key], c)
			}
			if replayed[key] = c.Cluster; c.Kind == engine.ChangeDeleted {
				delete(replayed, key)
			}
		}
	}
	stored, singles := map[engine.Key]engine.ClusterID{}, 0
	clusters := collect(t, db.Clusters(ctx))
	for _, c := range clusters {
		for _, m := range c.Members {
			if stored[m.Key()] = c.ID; m.Cluster != c.ID || m.ClusterSize != len(c.Members) {
				t.Fatalf("cluster %d of %d members holds %+v", c.ID, len(c.Members), m)
			}
		}
		if len(c.Members) == 1 {
			singles++
		}
	}
	require.Equal(t, stored, replayed)
	require.Len(t, live, len(clusters))
	stats, err := db.Stats(ctx)
	require.NoError(t, err)
	require.Equal(t,
		[]int{len(collect(t, db.Records(ctx))), len(stored), len(clusters), singles, len(changes)},
		[]int{int(stats.Records), int(stats.Records), int(stats.Clusters), int(stats.Singles), int(stats.LastChange)})
}

func TestAddReportsWhatItDid(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.5))
	mustAdd(t, db, textRecord("a", "red fox den"), textRecord("b", "blue whale"))
	results := mustAdd(t, db, textRecord("a", "red fox den"), textRecord("b", "red fox"), textRecord("c", "owl"))
	var got []string
	for _, r := range results {
		got = append(got, fmt.Sprint(r.ID, " ", r.Outcome, " ", r.Cluster, " ", r.ClusterSize))
	}
	require.Equal(t, []string{"a unchanged 1 2", "b updated 1 2", "c added 3 1"}, got)

	before := db.Counters().BytesWritten
	mustAdd(t, db, textRecord("c", "owl"))
	require.Equal(t, before, db.Counters().BytesWritten, "an add that changes nothing writes nothing")
	requireConsistent(t, db)
}

func TestRefusedRecordsChangeNothing(t *testing.T) {
	good := textRecord("good", "fine")
	for name, c := range map[string]struct {
		bad  engine.Record
		want error
	}{
		"no id":          {textRecord("", "x"), engine.ErrInvalid},
		"not UTF-8":      {textRecord("x", "\xff"), engine.ErrInvalid},
		"repeated field": {engine.Record{ID: "x", Fields: []engine.Field{{Name: "a"}, {Name: "a"}}}, engine.ErrInvalid},
		"repeated id":    {textRecord("good", "again"), engine.ErrRepeatedID},
		"long id":        {textRecord(strings.Repeat("x", engine.MaxNameBytes+1), "x"), engine.ErrLimit},
		"long value":     {textRecord("x", strings.Repeat("x", engine.MaxRecordBytes+1)), engine.ErrLimit},
	} {
		t.Run(name, func(t *testing.T) {
			db := openStore(t, t.TempDir(), engine.Options{})
			_, addErr := db.Add(t.Context(), good, c.bad)
			_, importErr := db.Import(t.Context(), streamOf([]engine.Record{good, c.bad}), engine.ImportOptions{})
			for _, err := range []error{addErr, importErr} {
				var refused *engine.RecordError
				require.ErrorIs(t, err, c.want)
				require.ErrorAs(t, err, &refused)
				require.Equal(t, 1, refused.Index)
			}
			require.Empty(t, collect(t, db.Records(t.Context())))
			require.Empty(t, db.Columns())
		})
	}
}

func TestClusterIDsAreStable(t *testing.T) {
	dir := t.TempDir()
	db := openStore(t, dir, jaccardAt(0.5))
	mustAdd(t, db, textRecord("small", "p q r s"))
	mustAdd(t, db, textRecord("a", "a b c d"), textRecord("b", "a b c d e"), textRecord("c", "a b c d f"))
	small, large := clusterOf(t, db, "small"), clusterOf(t, db, "a")

	mustDelete(t, db, "a")
	require.Equal(t, large, clusterOf(t, db, "b"), "the id outlives its first member")

	mustAdd(t, db, textRecord("small", "a b c d"))
	require.Equal(t, large, clusterOf(t, db, "small"), "the larger part keeps the id in a merge")

	require.NoError(t, db.Close())
	db = openStore(t, dir, engine.Options{})
	successor, err := db.Cluster(t.Context(), small)
	require.NoError(t, err)
	require.Equal(t, large, successor.ID)
	require.Len(t, successor.Members, 3)

	mustAdd(t, db, textRecord("small", "p q r s"))
	require.Equal(t, large, clusterOf(t, db, "b"), "the larger part keeps the id in a split")
	fresh := clusterOf(t, db, "small")
	require.Greater(t, fresh, large, "a retired id is not used again")

	mustDelete(t, db, "small")
	_, err = db.Cluster(t.Context(), fresh)
	require.ErrorIs(t, err, engine.ErrNotFound)
	requireConsistent(t, db)
}

func TestOneEdgeDoesNotChainTwoEntities(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.5))
	for i := range 3 {
		mustAdd(t, db, textRecord(fmt.Sprint("l", i), "a b c d"), textRecord(fmt.Sprint("r", i), "w x y z"))
	}
	mustAdd(t, db, textRecord("bridge", "a b c d w x y z"))
	require.NotEqual(t, clusterOf(t, db, "l0"), clusterOf(t, db, "r0"))
}

func TestLargeClustersGrowMergeAndThaw(t *testing.T) {
	for name, options := range map[string]engine.Options{"auto": {}, "jaccard": jaccardAt(0.8)} {
		t.Run(name, func(t *testing.T) {
			db := openStore(t, t.TempDir(), options)
			crowd, _ := somePeople(t, 300, 1)
			copies := func(from, to int) (records []engine.Record, ids []string) {
				for i := from; i < to; i++ {
					ids = append(ids, fmt.Sprint("copy", i))
					records = append(records, engine.Record{ID: ids[i-from], Fields: crowd[0].Fields})
				}
				return records, ids
			}
			first, ids := copies(0, 700)
			mustAdd(t, db, append(crowd, first...)...)
			id := clusterOf(t, db, "copy0")
			more, _ := copies(700, 760)
			for _, r := range more {
				require.Equal(t, id, mustAdd(t, db, r)[0].Cluster)
			}
			require.NoError(t, db.Recluster(t.Context(), engine.Tuning{}))
			require.NoError(t, db.Unlink(t.Context(), keyOf("copy3"), keyOf("copy4")))
			require.NotEqual(t, clusterOf(t, db, "copy3"), clusterOf(t, db, "copy4"))
			requireConsistent(t, db)

			mustAdd(t, db, engine.Record{ID: "copy759", Fields: crowd[1].Fields})
			require.NotEqual(t, id, clusterOf(t, db, "copy759"))
			mustDelete(t, db, ids[:600]...)
			mustDelete(t, db, ids[600:]...)
			c, err := db.Cluster(t.Context(), id)
			require.NoError(t, err)
			require.GreaterOrEqual(t, len(c.Members), 60)
			requireConsistent(t, db)
		})
	}
}

func TestRandomEditsStayConsistent(t *testing.T) {
	vote := jaccardAt(0.5)
	vote.Policy = engine.Vote
	for name, options := range map[string]engine.Options{"auto": {}, "jaccard": jaccardAt(0.5), "vote": vote} {
		t.Run(name, func(t *testing.T) {
			dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 2))
			people, _ := somePeople(t, 600, 2)
			db, want := openStore(t, dir, options), map[string][]engine.Field{}
			for step := range 60 {
				var (
					records []engine.Record
					ids     []string
				)
				for _, at := range rng.Perm(500)[:1+rng.IntN(1<<rng.IntN(7))] {
					records = append(records, engine.Record{ID: people[at].ID, Fields: people[at+rng.IntN(4)/3].Fields})
					if want[people[at].ID] != nil {
						ids = append(ids, people[at].ID)
					}
				}
				if step%3 == 2 {
					mustDelete(t, db, ids...)
					for _, id := range ids {
						delete(want, id)
					}
					continue
				}
				mustAdd(t, db, records...)
				for _, r := range records {
					want[r.ID] = r.Fields
				}
				if step%10 == 0 {
					require.NoError(t, db.Close())
					db = openStore(t, dir, engine.Options{})
				}
			}
			got := map[string][]engine.Field{}
			for _, m := range collect(t, db.Records(t.Context())) {
				got[m.ID] = m.Fields
			}
			require.Equal(t, want, got)
			requireConsistent(t, db)
		})
	}
}

func TestGrowingAgreesWithLoading(t *testing.T) {
	people, entities := somePeople(t, 600, 3)
	loaded, grown := openStore(t, t.TempDir(), engine.Options{}), openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, loaded, people...)
	require.Greater(t, score.Pairwise(labelsOf(t, loaded), entities).F1, 0.95)
	if testing.Short() {
		return
	}
	for _, at := range rand.New(rand.NewPCG(3, 4)).Perm(len(people)) {
		mustAdd(t, grown, people[at])
	}
	require.GreaterOrEqual(t, score.Pairwise(labelsOf(t, grown), labelsOf(t, loaded)).F1, 0.98)
	requireConsistent(t, grown)
}

func TestImportInBatches(t *testing.T) {
	people, entities := somePeople(t, 3000, 4)
	importWith := func(threads int) (*engine.DB, []engine.Member) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		db, commits := openStore(t, t.TempDir(), engine.Options{Memory: 3 << 20}), 0
		mustAdd(t, db, textRecord(people[0].ID, "an input with an update is not staged"))
		summary, err := db.Import(t.Context(), streamOf(people), engine.ImportOptions{Progress: func(_, _ int) { commits++ }})
		require.NoError(t, err)
		require.Equal(t, engine.Summary{Added: len(people) - 1, Updated: 1}, summary)
		require.Greater(t, commits, 2)
		return db, collect(t, db.Records(t.Context()))
	}
	db, one := importWith(1)
	_, many := importWith(4)
	require.Equal(t, one, many, "the number of threads changes nothing")
	require.Greater(t, score.Pairwise(labelsOf(t, db), entities).F1, 0.95)
	requireConsistent(t, db)

	summary, err := db.Import(t.Context(), streamOf(people), engine.ImportOptions{})
	require.NoError(t, err)
	require.Equal(t, engine.Summary{Unchanged: len(people)}, summary)
	require.Equal(t, one, collect(t, db.Records(t.Context())))

	var repeated *engine.RecordError
	_, err = db.Import(t.Context(), streamOf(append(slices.Clone(people), people[2500])), engine.ImportOptions{})
	require.ErrorAs(t, err, &repeated)
	require.Equal(t, [2]int{2500, 3000}, [2]int{repeated.Earlier, repeated.Index})
}

func TestInterruptedImportLeavesAPrefix(t *testing.T) {
	people, _ := somePeople(t, 1500, 5)
	options := jaccardAt(0.8) // a set measure commits in batches
	options.Memory = 1 << 20
	db := openStore(t, t.TempDir(), options)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first, err := db.Import(ctx, streamOf(people), engine.ImportOptions{Progress: func(done, _ int) {
		if done > 0 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	require.Positive(t, first.Added)
	require.Len(t, labelsOf(t, db), first.Added)

	rest, err := db.Import(t.Context(), streamOf(people), engine.ImportOptions{})
	require.NoError(t, err)
	require.Equal(t, engine.Summary{Added: len(people) - first.Added, Unchanged: first.Added}, rest)

	broken := errors.New("broken input")
	_, err = db.Import(t.Context(), func(yield func(engine.Record, error) bool) {
		_ = yield(textRecord("new", "x"), nil) && yield(engine.Record{}, broken)
	}, engine.ImportOptions{})
	require.ErrorIs(t, err, broken)
	require.Len(t, labelsOf(t, db), len(people))
}

func TestARefitIsSpreadOverWritesAndHidesNoRecord(t *testing.T) {
	people, _ := somePeople(t, 4500, 6)
	dir := t.TempDir()
	db := openStore(t, dir, engine.Options{})
	mustAdd(t, db, people[:4200]...)
	before := labelsOf(t, db)
	pending := func() uint64 {
		stats, err := db.Stats(t.Context())
		require.NoError(t, err)
		return stats.RefitPending
	}
	next := 4200
	for ; pending() == 0; next++ {
		mustAdd(t, db, people[next])
	}
	require.Greater(t, pending(), uint64(3000))

	require.NoError(t, db.Close())
	db = openStore(t, dir, engine.Options{})
	matches, err := db.Match(t.Context(), people[4199], engine.MatchOptions{})
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(matches, func(m engine.Match) bool { return m.ID == "4199" }))
	for ; pending() > 0; next++ {
		mustAdd(t, db, people[next])
	}
	moved := 0
	for i, id := range labelsOf(t, db)[:4200] {
		if id != before[i] {
			moved++
		}
	}
	require.Less(t, moved, 42)
	requireConsistent(t, db)
}

// copiesOf returns n records with the same fields, named x0 and on.
func copiesOf(fields []engine.Field, n int) []engine.Record {
	records := make([]engine.Record, n)
	for i := range records {
		records[i] = engine.Record{ID: fmt.Sprint("x", i), Fields: fields}
	}
	return records
}

func TestCopiesStayTogetherAndAreAllMatched(t *testing.T) {
	people, _ := somePeople(t, 300, 8)
	db := openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, db, append(people, copiesOf(people[0].Fields, 12)...)...)
	matches, err := db.Match(t.Context(), people[0], engine.MatchOptions{K: 50})
	require.NoError(t, err)
	require.Len(t, slices.DeleteFunc(matches, func(m engine.Match) bool { return m.ID[0] != 'x' }), 12)

	mustDelete(t, db, "x2", "x3", "x4")
	require.Equal(t, clusterOf(t, db, "x0"), clusterOf(t, db, "x11"))
	mustAdd(t, db, engine.Record{ID: "x7", Fields: people[1].Fields}, engine.Record{ID: "x8", Fields: people[1].Fields})
	require.Equal(t, clusterOf(t, db, "x0"), clusterOf(t, db, "x11"))
}

func TestALargeClustersVetoGoesWithItsHolder(t *testing.T) {
	people, _ := somePeople(t, 300, 9)
	taxed := func(id, tax string) engine.Record {
		return engine.Record{ID: id, Fields: append(slices.Clone(people[0].Fields), engine.Field{Name: "tax", Value: tax})}
	}
	db := openStore(t, t.TempDir(), engine.Options{Veto: []string{"tax"}})
	mustAdd(t, db, append(append(people, taxed("holder", "GB4417")), copiesOf(people[0].Fields, 300)...)...)
	id := clusterOf(t, db, "x0")
	require.Equal(t, id, clusterOf(t, db, "holder"))
	require.NotEqual(t, id, mustAdd(t, db, taxed("rival", "FR9020"))[0].Cluster)
	mustDelete(t, db, "holder", "rival")
	require.Equal(t, id, mustAdd(t, db, taxed("heir", "DE5568"))[0].Cluster)
}

func TestImportFitsTheNewValuesOfUpdatedRecords(t *testing.T) {
	people, _ := somePeople(t, 1200, 10)
	db := openStore(t, t.TempDir(), engine.Options{Memory: 1 << 20})
	var stubs []engine.Record
	for _, r := range people {
		stubs = append(stubs, engine.Record{ID: r.ID, Fields: r.Fields[:1]})
	}
	mustAdd(t, db, stubs...)
	_, err := db.Import(t.Context(), streamOf(people), engine.ImportOptions{})
	require.NoError(t, err)
	model, err := db.Model(t.Context())
	require.NoError(t, err)
	require.Greater(t, model.Columns[1].Filled, 0.8)
}
