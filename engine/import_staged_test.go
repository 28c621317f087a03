package engine_test

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// importStaged imports records, and fails unless that is a staged load.
func importStaged(t *testing.T, db *engine.DB, records []engine.Record) engine.Summary {
	t.Helper()
	var (
		stages    []string
		fractions []float64
	)
	summary, err := db.Import(t.Context(), streamOf(records), engine.ImportOptions{StageProgress: func(stage string, fraction float64) {
		stages, fractions = append(stages, stage), append(fractions, fraction)
	}})
	require.NoError(t, err)
	require.Equal(t, []string{"fit", "keys", "candidates", "rank", "score", "components", "cluster", "load"}, slices.Compact(stages))
	require.True(t, slices.IsSorted(fractions))
	require.InDelta(t, 1, fractions[len(fractions)-1], 1e-9)
	return summary
}

func requireSameContents(t *testing.T, expected, actual *engine.DB) {
	t.Helper()
	require.NoError(t, actual.Check(t.Context()))
	require.Equal(t, collect(t, expected.Records(t.Context())), collect(t, actual.Records(t.Context())))
	require.Equal(t, collect(t, expected.Changes(t.Context(), 0)), collect(t, actual.Changes(t.Context(), 0)))
}

func requirePreviewEquals(t *testing.T, expected, empty *engine.DB, records []engine.Record) {
	t.Helper()
	preview, err := empty.Preview(t.Context(), streamOf(records), engine.ImportOptions{})
	require.NoError(t, err)
	require.Equal(t, collect(t, expected.Records(t.Context())), collect(t, preview.Records(t.Context())))
	stats, err := expected.Stats(t.Context())
	require.NoError(t, err)
	require.Equal(t, engine.Stats{Records: stats.Records, Clusters: stats.Clusters, Singles: stats.Singles}, preview.Stats)
	require.NoError(t, preview.Close())
	require.Empty(t, labelsOf(t, empty))

	_, err = expected.Preview(t.Context(), streamOf(records), engine.ImportOptions{})
	require.ErrorIs(t, err, engine.ErrOptions)
}

// generateSkewedPeople returns people with enough copies of one to overflow a
// bucket's window and to form a cluster that keeps no edges.
func generateSkewedPeople(t *testing.T, count int) []engine.Record {
	people, _ := somePeople(t, count, 11)
	for i := 0; i < len(people); i += len(people) / 300 {
		people[i].Fields = people[0].Fields
	}
	return people
}

func TestStagedLoadEqualsOneAddForAnyMemoryAndThreadCount(t *testing.T) {
	people := generateSkewedPeople(t, 1200)
	withSources := slices.Clone(people)
	for i := range withSources {
		withSources[i].Source = strconv.Itoa(i % 3)
	}
	withNumbers := slices.Clone(people)
	for i, r := range people {
		withNumbers[i].Fields = append(slices.Clone(r.Fields), engine.Field{Name: "number", Value: "C" + strconv.Itoa(1+i%1009)})
	}
	compareFirstFields := func(a, b engine.Record) float64 {
		if a.Fields[0] == b.Fields[0] {
			return 0.1
		}
		return 1
	}
	for name, c := range map[string]struct {
		options engine.Options
		records []engine.Record
	}{
		"default":    {engine.Options{}, people},
		"link-only":  {engine.Options{LinkOnly: true}, withSources},
		"veto":       {engine.Options{Veto: []string{people[0].Fields[2].Name}, NoInline: true}, people},
		"must-match": {engine.Options{MustMatch: []string{"number"}}, withNumbers},
		"distance":   {engine.Options{Distance: compareFirstFields}, people},
		"one":        {engine.Options{}, people[:1]},
	} {
		t.Run(name, func(t *testing.T) {
			expected := openStore(t, t.TempDir(), c.options)
			mustAdd(t, expected, c.records...)
			for threadCount, memory := range map[int]int64{1: 1 << 30, 3: 1 << 20} {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threadCount))
				c.options.Memory = memory
				db := openStore(t, t.TempDir(), c.options)
				requirePreviewEquals(t, expected, db, c.records)
				require.Equal(t, engine.Summary{Added: len(c.records)}, importStaged(t, db, c.records))
				requireSameContents(t, expected, db)
			}
		})
	}
}

func TestPreviewOfNoRecords(t *testing.T) {
	preview, err := openStore(t, t.TempDir(), engine.Options{}).Preview(t.Context(), streamOf(nil), engine.ImportOptions{})
	require.NoError(t, err)
	require.Empty(t, collect(t, preview.Records(t.Context())))
	require.NoError(t, preview.Close())
}

func TestStagedLoadOfManyPartitionsEqualsOneAdd(t *testing.T) {
	if testing.Short() {
		t.Skip("loads 40,000 records three times")
	}
	people := generateSkewedPeople(t, 40_000)
	expected := openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, expected, people[:39_990]...)
	expectedResults := mustAdd(t, expected, people[39_990:]...)
	for _, memory := range []int64{1 << 30, 8 << 20} {
		db := openStore(t, t.TempDir(), engine.Options{Memory: memory})
		importStaged(t, db, people[:39_990])
		require.Equal(t, expectedResults, mustAdd(t, db, people[39_990:]...), "later writes find the same postings")
		requireSameContents(t, expected, db)
	}
}

// A store this small reindexes every record in each write, so Add resolves all of them too.
func TestLargeAddInheritsIDsAndKeepsDecisionsAsAddDoes(t *testing.T) {
	people, _ := somePeople(t, 1200, 12)
	prepare := func(options engine.Options) *engine.DB {
		db := openStore(t, t.TempDir(), options)
		mustAdd(t, db, people[:500]...)
		mustDelete(t, db, people[0].ID, people[250].ID, people[499].ID)
		require.NoError(t, db.Link(t.Context(), people[1].Key(), people[400].Key()))
		clusters := collect(t, db.Clusters(t.Context()))
		pair := clusters[slices.IndexFunc(clusters[10:], func(c engine.Cluster) bool { return len(c.Members) == 2 })+10].Members
		require.NoError(t, db.Unlink(t.Context(), pair[0].Key(), pair[1].Key()))
		return db
	}
	expected := prepare(engine.Options{})
	mustAdd(t, expected, people[450:]...)
	for _, memory := range []int64{1 << 30, 2 << 20} {
		db := prepare(engine.Options{Memory: memory, NoInline: true})
		require.Equal(t, engine.Summary{Added: 701, Unchanged: 49}, importStaged(t, db, people[450:]))
		requireSameContents(t, expected, db)
	}
}

func TestReclusterDoesNotDependOnMemory(t *testing.T) {
	people := generateSkewedPeople(t, 1200)
	recluster := func(memory int64) *engine.DB {
		db := openStore(t, t.TempDir(), engine.Options{Memory: memory})
		importStaged(t, db, people)
		before := collect(t, db.Records(t.Context()))
		require.NoError(t, db.Recluster(t.Context(), engine.Tuning{}))
		require.Equal(t, before, collect(t, db.Records(t.Context())), "the same model gives the same clusters and ids")
		require.NoError(t, db.Recluster(t.Context(), engine.Tuning{Ignore: []string{people[0].Fields[0].Name, people[0].Fields[1].Name}}))
		require.NotEqual(t, before, collect(t, db.Records(t.Context())))
		requireConsistent(t, db)
		return db
	}
	requireSameContents(t, recluster(1<<30), recluster(1<<20))
}

// The size in a slot must agree with the row, which has no block here.
func TestReclusterKeepsLinkedClustersJustAboveTheBlockSize(t *testing.T) {
	people, _ := somePeople(t, 600, 14)
	records := []engine.Record{}
	for i := range 252 {
		records = append(records, engine.Record{ID: "copy" + strconv.Itoa(i), Fields: people[i%2].Fields})
	}
	isUnrelated := func(r engine.Record) bool {
		return r.Fields[0] != people[0].Fields[0] && r.Fields[0] != people[1].Fields[0] && r.Fields[1] != people[0].Fields[1] && r.Fields[1] != people[1].Fields[1]
	}
	for _, r := range people {
		if isUnrelated(r) {
			records = append(records, r)
		}
	}
	db := openStore(t, t.TempDir(), engine.Options{})
	importStaged(t, db, records)
	require.NoError(t, db.Link(t.Context(), keyOf("copy0"), keyOf("copy1")))
	require.NoError(t, db.Recluster(t.Context(), engine.Tuning{}))
	member, err := db.Record(t.Context(), keyOf("copy0"))
	require.NoError(t, err)
	require.Equal(t, 252, member.ClusterSize)
	require.NoError(t, db.Check(t.Context()))
}

func TestInterruptedStagedLoadLeavesNoRecordOrFile(t *testing.T) {
	people, _ := somePeople(t, 1200, 13)
	dir := t.TempDir()
	db := openStore(t, dir, engine.Options{Memory: 1 << 20})
	listTemporaryFiles := func() []string {
		names, _ := filepath.Glob(filepath.Join(dir, "*", "*.ingest"))
		return names
	}
	for _, lastStage := range []string{"keys", "rank", "score", "cluster", "load"} {
		ctx, cancel := context.WithCancel(t.Context())
		var spilled []string
		summary, err := db.Import(ctx, streamOf(people), engine.ImportOptions{StageProgress: func(stage string, _ float64) {
			if spilled = append(spilled, listTemporaryFiles()...); stage == lastStage {
				cancel()
			}
		}})
		cancel()
		require.ErrorIs(t, err, context.Canceled, lastStage)
		require.True(t, lastStage == "keys" || len(spilled) > 0, "nothing spilled before %s", lastStage)
		require.Zero(t, summary)
		require.Empty(t, labelsOf(t, db))
		require.Empty(t, listTemporaryFiles())
	}
	require.Equal(t, engine.Summary{Added: len(people)}, importStaged(t, db, people))
	requireConsistent(t, db)
}
