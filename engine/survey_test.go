package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func TestSurveyAgreesWithTheClusters(t *testing.T) {
	db := openStore(t, t.TempDir(), engine.Options{})
	records, _ := somePeople(t, 600, 3)
	for i := range 300 { // too many for their cluster to keep its edges
		records = append(records, engine.Record{ID: fmt.Sprint("copy", i), Fields: records[0].Fields})
	}
	mustAdd(t, db, records...)
	survey, err := db.Survey(t.Context(), 7)
	require.NoError(t, err)

	clusters := collect(t, db.Clusters(t.Context()))
	total, next := uint64(0), 1
	for _, bin := range survey.Sizes {
		want := engine.SizeBin{From: next, To: bin.To}
		for _, c := range clusters {
			if n := len(c.Members); n >= bin.From && n <= bin.To {
				want.Clusters, want.Records = want.Clusters+1, want.Records+uint64(n)
			}
		}
		assert.Equal(t, want, bin)
		total, next = total+bin.Records, bin.To+1
	}
	assert.EqualValues(t, len(records), total)
	slices.SortStableFunc(clusters, func(a, b engine.Cluster) int { return len(b.Members) - len(a.Members) })
	require.Len(t, survey.Largest, 7)
	for i, o := range survey.Largest {
		assert.Equal(t, clusters[i].ID, o.Cluster)
	}

	// A short list is the head of a long one.
	all, err := db.Doubts(t.Context(), engine.MaxExamples)
	require.NoError(t, err)
	require.Greater(t, len(all), 14)
	assert.Equal(t, all[:7], survey.Doubts)
	asked := map[[2]engine.ClusterID]bool{}
	for _, d := range all {
		left, right := clusterOf(t, db, d.Left.ID), clusterOf(t, db, d.Right.ID)
		assert.Equal(t, left == right, d.Together)
		pair := [2]engine.ClusterID{min(left, right), max(left, right)}
		assert.False(t, asked[pair], "clusters %v are asked about twice", pair)
		asked[pair] = true
	}
}

func TestDoubtsAreTheWeakestUndecidedLinks(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.5))
	mustAdd(t, db,
		textRecord("a1", "a b c d"), textRecord("a2", "a b c d"), textRecord("a3", "a b c x"), // 3/5 to both
		textRecord("b1", "k l m n o"), textRecord("b2", "k l m n"), // 4/5
		textRecord("c1", "p q"), textRecord("c2", "p q"), textRecord("d", "z"))
	doubts := func() (pairs []string) {
		found, err := db.Doubts(t.Context(), 10)
		require.NoError(t, err)
		for _, d := range found {
			pairs = append(pairs, fmt.Sprint(d.Left, " ", d.Right, " ", d.Score))
		}
		return pairs
	}
	assert.Equal(t, []string{"a1 a3 0.6", "b1 b2 0.8"}, doubts())

	survey, err := db.Survey(t.Context(), 10)
	require.NoError(t, err)
	assert.Equal(t, engine.ScoreBin{From: 0.6, To: 0.65, Together: 2}, survey.Scores[12])
	assert.Equal(t, engine.ScoreBin{From: 0.95, To: 1, Together: 2}, survey.Scores[19])
	require.Len(t, survey.Weakest, 2)
	assert.Equal(t, engine.Outline{Cluster: 1, Size: 3, Link: &survey.Doubts[0]}, survey.Weakest[0])

	require.NoError(t, db.Unlink(t.Context(), keyOf("a2"), keyOf("a3")))
	assert.Equal(t, []string{"b1 b2 0.8"}, doubts(), "one answer settles a1 and a3 too")
	require.NoError(t, db.Link(t.Context(), keyOf("b1"), keyOf("b2")))
	assert.Empty(t, doubts())
	survey, err = db.Survey(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, engine.ScoreBin{From: 0.6, To: 0.65, Apart: 2}, survey.Scores[12])
}

func TestFind(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.9))
	mustAdd(t, db, textRecord("1", "Joanna Leeson"), textRecord("2", "Annabel Lee"), textRecord("3", "LEE, Ann"),
		textRecord("4", "Zoë Müller-Ødegård"), textRecord("5", "北京大学 ΟΔΌΣ"), textRecord("lee", "flat 3"))
	for text, want := range map[string][]string{
		"ann lee":     {"3", "2"},
		"lee":         {"lee", "2", "3", "1"},
		"3":           {"3", "lee"},
		"zoe MULLER":  {"4"},
		"ødeg":        {"4"},
		"京大":          {"5"},
		"οδος":        {"5"},
		"nna":         nil,
		"ann nowhere": nil,
		" - ":         nil,
	} {
		found, err := db.Find(t.Context(), text, 10)
		require.NoError(t, err)
		var ids []string
		for _, m := range found {
			ids = append(ids, m.ID)
		}
		assert.Equal(t, want, ids, text)
	}
}

func TestFindReadsEverySpanOnce(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(1))
	records := make([]engine.Record, 4200)
	for i := range records {
		records[i] = textRecord(strconv.Itoa(i), fmt.Sprint("word n", i))
	}
	mustAdd(t, db, records...)
	found, err := db.Find(t.Context(), "wor", engine.MaxExamples)
	require.NoError(t, err)
	require.Len(t, found, len(records))
	assert.Equal(t, "4199", found[4199].ID)
}
