package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// newCopies returns count records of one clearly distinct entity, with ids from prefix+"0".
// fields are further names and values.
func newCopies(prefix string, count int, fields ...string) (records []engine.Record) {
	values := map[string][]string{
		"a": {"Margaret Okonkwo", "615 234 8871", "Fairview"},
		"b": {"Piotr Lindqvist", "218 771 9034", "Duluth"},
		"c": {"Hana Mori", "907 456 1902", "Juneau"},
		"d": {"Tobias Anand", "302 118 6645", "Dover"},
	}[prefix[:1]]
	for i := range count {
		r := customer(fmt.Sprint(prefix, i), values...)
		for pair := range slices.Chunk(fields, 2) {
			r.Fields = append(r.Fields, engine.Field{Name: pair[0], Value: pair[1]})
		}
		records = append(records, r)
	}
	return records
}

func readAssignments(t *testing.T, db *engine.DB) map[string]engine.ClusterID {
	t.Helper()
	assignments := map[string]engine.ClusterID{}
	for _, m := range collect(t, db.Records(t.Context())) {
		assignments[m.ID] = m.Cluster
	}
	return assignments
}

// formatClusters lists the ids in each cluster, in order of arrival.
func formatClusters(t *testing.T, db *engine.DB) string {
	t.Helper()
	var clusters []string
	indexByID := map[engine.ClusterID]int{}
	for _, m := range collect(t, db.Records(t.Context())) {
		if index, seen := indexByID[m.Cluster]; seen {
			clusters[index] += " " + m.ID
		} else {
			indexByID[m.Cluster], clusters = len(clusters), append(clusters, m.ID)
		}
	}
	return strings.Join(clusters, " | ")
}

func mustDecide(t *testing.T, db *engine.DB, request engine.DecisionRequest) engine.DecisionResult {
	t.Helper()
	result, err := db.Decide(t.Context(), request)
	require.NoError(t, err)
	require.NoError(t, db.Check(t.Context()))
	return result
}

func newLink(left, right string) engine.DecisionRequest {
	return engine.DecisionRequest{Left: keyOf(left), Right: keyOf(right), Same: true}
}

func getClusterSize(t *testing.T, db *engine.DB, id string) int {
	t.Helper()
	m, err := db.Record(t.Context(), keyOf(id))
	require.NoError(t, err)
	return m.ClusterSize
}

// forEachSize runs test under both kinds of measure, on small and large clusters.
func forEachSize(t *testing.T, test func(t *testing.T, db *engine.DB, aCount, bCount int)) {
	for name, options := range map[string]engine.Options{"auto": {}, "jaccard": jaccardAt(0.6)} {
		for _, sizes := range [][2]int{{3, 3}, {2, 18}, {200, 200}, {300, 3}, {280, 320}} {
			t.Run(fmt.Sprint(name, sizes), func(t *testing.T) {
				db := openStore(t, t.TempDir(), options)
				mustAdd(t, db, slices.Concat(newCopies("a", sizes[0]), newCopies("b", sizes[1]), newCopies("c", 1))...)
				require.Equal(t, sizes, [2]int{getClusterSize(t, db, "a0"), getClusterSize(t, db, "b0")})
				test(t, db, sizes[0], sizes[1])
				require.NoError(t, db.Check(t.Context()))
				requireConsistent(t, db)
			})
		}
	}
}

func TestLinkMergesClustersAndForgetRestoresThem(t *testing.T) {
	forEachSize(t, func(t *testing.T, db *engine.DB, aCount, bCount int) {
		expected := readAssignments(t, db)
		result := mustDecide(t, db, newLink("a1", "b1"))
		require.Len(t, result.Moves, 1)
		require.Len(t, result.Moves[0].Records, min(aCount, bCount))
		require.Empty(t, result.Exclusions)

		mustAdd(t, db, slices.Concat(newCopies("a+", 1), newCopies("b+", 1))...)
		mustDelete(t, db, "a0")
		require.NoError(t, db.Recluster(t.Context(), engine.Tuning{}))
		require.Equal(t, aCount+bCount+1, getClusterSize(t, db, "b0"))

		require.NoError(t, db.Forget(t.Context(), keyOf("b1"), keyOf("a1")))
		expected["a+0"], expected["b+0"] = expected["a0"], expected["b0"]
		delete(expected, "a0")
		require.Equal(t, expected, readAssignments(t, db))

		mustDecide(t, db, newLink("a1", "b1"))
		mustDelete(t, db, "b1")
		delete(expected, "b1")
		require.Equal(t, expected, readAssignments(t, db), "a link ends with its record")
	})
}

func TestForgettingAnUnlinkRestoresTheCluster(t *testing.T) {
	forEachSize(t, func(t *testing.T, db *engine.DB, _, _ int) {
		expected := readAssignments(t, db)
		require.NoError(t, db.Unlink(t.Context(), keyOf("a0"), keyOf("a1")))
		require.NotEqual(t, clusterOf(t, db, "a0"), clusterOf(t, db, "a1"))
		require.NoError(t, db.Forget(t.Context(), keyOf("a0"), keyOf("a1")))
		require.Equal(t, expected, readAssignments(t, db))
	})
}

func TestDetachMovesOneRecordAndOutlastsTheMembers(t *testing.T) {
	forEachSize(t, func(t *testing.T, db *engine.DB, aCount, _ int) {
		before := readAssignments(t, db)
		detach, withdraw := engine.DecisionRequest{Left: keyOf("a0"), Detached: true}, engine.DecisionRequest{Left: keyOf("a0"), Detached: true, Withdraw: true}
		result := mustDecide(t, db, detach)
		require.Equal(t, []engine.Move{{Records: []engine.Key{keyOf("a0")}, From: before["a0"], To: clusterOf(t, db, "a0")}}, result.Moves)
		require.False(t, mustDecide(t, db, detach).Changed)
		require.ErrorIs(t, db.Link(t.Context(), keyOf("a0"), keyOf("a1")), engine.ErrContradiction)
		mustDecide(t, db, withdraw)
		require.Equal(t, before, readAssignments(t, db))

		mustDecide(t, db, detach)
		mustAdd(t, db, newCopies("a+", 2)...)
		var members []string
		for i := 1; i < aCount; i++ {
			members = append(members, fmt.Sprint("a", i))
		}
		mustDelete(t, db, members...)
		require.NoError(t, db.Recluster(t.Context(), engine.Tuning{}))
		require.Equal(t, []int{1, 2}, []int{getClusterSize(t, db, "a0"), getClusterSize(t, db, "a+0")})

		mustAdd(t, db, engine.Record{ID: "a0", Fields: newCopies("c", 1)[0].Fields})
		require.Equal(t, clusterOf(t, db, "c0"), clusterOf(t, db, "a0"), "it may still match other entities")
	})
}

func TestDeletingABridgeSplitsALargeCluster(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.7))
	records := []engine.Record{textRecord("bridge", "a b c d e f g h v w x y")}
	for i := range 150 {
		records = append(records, textRecord(fmt.Sprint("l", i), "a b c d e f g h v w"), textRecord(fmt.Sprint("r", i), "a b c d e f g h x y"))
	}
	mustAdd(t, db, records...)
	require.Equal(t, 301, getClusterSize(t, db, "bridge"))
	mustDelete(t, db, "l0")
	require.Equal(t, 300, getClusterSize(t, db, "bridge"))
	mustDelete(t, db, "bridge")
	require.Equal(t, []int{149, 150}, []int{getClusterSize(t, db, "l1"), getClusterSize(t, db, "r1")})
	require.NoError(t, db.Check(t.Context()))
}

func TestLinkReportsWhoStaysOut(t *testing.T) {
	t.Run("decision", func(t *testing.T) {
		db := openStore(t, t.TempDir(), engine.Options{})
		mustAdd(t, db, slices.Concat(newCopies("a", 4), newCopies("b", 3))...)
		require.NoError(t, db.Unlink(t.Context(), keyOf("a2"), keyOf("b2")))
		result := mustDecide(t, db, newLink("a0", "b0"))
		require.Equal(t, []engine.Exclusion{{Record: keyOf("b2"), Reason: "b2 and a2 were unlinked by a decision"}}, result.Exclusions)
		require.Equal(t, "a0 a1 a2 a3 b0 b1 | b2", formatClusters(t, db))
		mustDelete(t, db, "a2")
		require.Equal(t, "a0 a1 a3 b0 b1 b2", formatClusters(t, db))
	})
	t.Run("veto", func(t *testing.T) {
		db := openStore(t, t.TempDir(), engine.Options{Veto: []string{"tax"}})
		mustAdd(t, db, slices.Concat(newCopies("a", 3, "tax", "GB4417"), newCopies("b", 1), newCopies("b+", 1, "tax", "FR9020"))...)
		result := mustDecide(t, db, newLink("a0", "b0"))
		require.Equal(t, []engine.Exclusion{{Record: keyOf("b+0"), Reason: "b+0 and a0 differ in the veto column tax"}}, result.Exclusions)
		require.Empty(t, mustDecide(t, db, newLink("a1", "b+0")).Exclusions, "a link overrides the veto between its own records")
	})
	t.Run("link-only", func(t *testing.T) {
		db := openStore(t, t.TempDir(), engine.Options{LinkOnly: true})
		records := slices.Concat(newCopies("a", 3), newCopies("b", 2))
		for i, source := range []string{"crm", "shop", "web", "mail", "shop"} {
			records[i].Source = source
		}
		mustAdd(t, db, records...)
		result := mustDecide(t, db, engine.DecisionRequest{Left: records[0].Key(), Right: records[3].Key(), Same: true})
		require.Equal(t, []engine.Exclusion{{Record: records[4].Key(), Reason: "shop:b1 and shop:a1 have one source, and the store is link-only"}}, result.Exclusions)
	})
}

func TestReplacingIsAtomicAndUndoSparesOtherAuthors(t *testing.T) {
	ctx, db := t.Context(), openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, db, slices.Concat(newCopies("a", 2), newCopies("b", 2))...)
	link := newLink("a0", "b0")
	link.Author = "ana"
	first := mustDecide(t, db, link).Current
	require.WithinDuration(t, time.Now(), first.Time, time.Hour)

	unlink := engine.DecisionRequest{Left: keyOf("b0"), Right: keyOf("a0"), Author: "ben"}
	_, err := db.Decide(ctx, unlink)
	require.ErrorIs(t, err, engine.ErrContradiction)
	unlink.Replace = true
	second := mustDecide(t, db, unlink)
	require.Equal(t, first, second.Previous)
	require.Equal(t, "a0 a1 | b0 b1", formatClusters(t, db))

	undo := link
	undo.Withdraw = true
	_, err = db.Decide(ctx, undo)
	require.ErrorIs(t, err, engine.ErrContradiction)
	undo.Replace, undo.IfTime = true, &first.Time
	_, err = db.Decide(ctx, undo)
	require.ErrorIs(t, err, engine.ErrStaleDecision)

	mustDecide(t, db, newLink("a0", "a1"))
	require.NoError(t, db.Unlink(ctx, keyOf("a1"), keyOf("b0")))
	link.Replace = true
	_, err = db.Decide(ctx, link)
	require.ErrorIs(t, err, engine.ErrContradiction)
	decisions, err := db.Decisions(ctx)
	require.NoError(t, err)
	require.Contains(t, decisions, *second.Current, "a rejected replacement leaves the earlier decision")
}

func TestMustMatch(t *testing.T) {
	for name, options := range map[string]engine.Options{"auto": {}, "jaccard": jaccardAt(0.5)} {
		t.Run(name, func(t *testing.T) {
			options.MustMatch = []string{"number"}
			ctx, db := t.Context(), openStore(t, t.TempDir(), options)
			mustAdd(t, db, slices.Concat(newCopies("a", 1), newCopies("a+", 1, "number", "078-05-1120"), newCopies("c", 1, "number", "N/A"), newCopies("d", 1, "number", "n/a"))...)
			mustAdd(t, db, newCopies("b", 2, "number", "78051120")...)
			require.Equal(t, "a0 a+0 b0 b1 | c0 | d0", formatClusters(t, db))

			require.NoError(t, db.Unlink(ctx, keyOf("a+0"), keyOf("b1")))
			require.Equal(t, "a0 a+0 | c0 | d0 | b0 b1", formatClusters(t, db))
			conflicts, err := db.Conflicts(ctx, 10)
			require.NoError(t, err)
			require.Equal(t, []engine.Conflict{{
				Left: keyOf("a+0"), Right: keyOf("b0"), Column: "number", Value: "078-05-1120", Reason: "a+0 and b1 were unlinked by a decision",
			}}, conflicts)

			mustDelete(t, db, "b1")
			require.Equal(t, "a0 a+0 b0 | c0 | d0", formatClusters(t, db))
			require.NoError(t, db.Recluster(ctx, engine.Tuning{MustMatch: []string{}}))
			require.Equal(t, "a0 a+0 | c0 | d0 | b0", formatClusters(t, db))
			require.NoError(t, db.Check(ctx))
			require.NoError(t, db.Recluster(ctx, options.Tuning))
			require.Equal(t, "a0 a+0 b0 | c0 | d0", formatClusters(t, db))
			mustAdd(t, db, newCopies("b", 1, "number", "5512")...)
			require.Equal(t, "a0 a+0 | c0 | d0 | b0", formatClusters(t, db))
			require.NoError(t, db.Check(ctx))
		})
	}
}

func TestQueueSkipsWhatADecisionImplies(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.5))
	mustAdd(t, db, textRecord("1", "a b c d"), textRecord("2", "a b c e"), textRecord("3", "a b c f"))
	require.NoError(t, db.Detach(t.Context(), keyOf("3")))
	mustDecide(t, db, newLink("1", "2"))
	doubts, err := db.Doubts(t.Context(), 10)
	require.NoError(t, err)
	require.Empty(t, doubts)
	x, err := db.Explain(t.Context(), keyOf("1"), keyOf("3"))
	require.NoError(t, err)
	require.True(t, x.Implied)
	require.Equal(t, "Their clusters cannot merge: 3 was detached by a decision.", x.Reason)
}
