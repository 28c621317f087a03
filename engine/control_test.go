package engine_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/erdb/erdb/engine"
)

func customer(id string, values ...string) engine.Record {
	r := engine.Record{ID: id}
	for i, value := range values {
		r.Fields = append(r.Fields, engine.Field{Name: []string{"name", "phone", "city", "account"}[i], Value: value})
	}
	return r
}

func TestDecisionsLastAndRefuseContradictions(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	db := openStore(t, dir, engine.Options{})
	mustAdd(t, db,
		customer("a", "Ines Carvalho", "555 0101 234"), customer("twin", "Ines Carvalho", "555 0101 234"),
		customer("b", "Piotr Zielinski", "555 0777 811"), customer("c", "Hana Mori", "555 0456 902"))
	require.Equal(t, clusterOf(t, db, "a"), clusterOf(t, db, "twin"))
	require.NoError(t, db.Unlink(ctx, keyOf("a"), keyOf("twin")))
	require.NoError(t, db.Link(ctx, keyOf("a"), keyOf("b")))
	require.NoError(t, db.Link(ctx, keyOf("b"), keyOf("c")))
	require.ErrorIs(t, db.Link(ctx, keyOf("c"), keyOf("twin")), engine.ErrContradiction)
	require.ErrorIs(t, db.Unlink(ctx, keyOf("a"), keyOf("c")), engine.ErrContradiction)
	require.ErrorIs(t, db.Link(ctx, keyOf("a"), keyOf("nobody")), engine.ErrNotFound)

	require.NoError(t, db.Close())
	db = openStore(t, dir, engine.Options{})
	mustAdd(t, db, customer("third", "Ines Carvalho", "555 0101 234"), customer("b", "Piotr Z.", "555 0777 811"))
	require.NoError(t, db.Recluster(ctx, engine.Tuning{}))
	require.NotEqual(t, clusterOf(t, db, "a"), clusterOf(t, db, "twin"))
	require.Equal(t, clusterOf(t, db, "a"), clusterOf(t, db, "c"))
	x, err := db.Explain(ctx, keyOf("a"), keyOf("twin"))
	require.NoError(t, err)
	require.Equal(t, "different", x.Decision)

	mustDelete(t, db, "b")
	require.NotEqual(t, clusterOf(t, db, "a"), clusterOf(t, db, "c"), "a decision goes with its record")
	decisions, err := db.Decisions(ctx)
	require.NoError(t, err)
	require.Equal(t, []engine.Decision{{Left: keyOf("a"), Right: keyOf("twin"), Time: x.Time}}, decisions)
	require.NoError(t, db.Forget(ctx, keyOf("twin"), keyOf("a")))
	require.NoError(t, db.Recluster(ctx, engine.Tuning{}))
	require.Equal(t, clusterOf(t, db, "a"), clusterOf(t, db, "twin"))
	requireConsistent(t, db)
}

func TestLinkOnlyKeepsOneRecordOfASource(t *testing.T) {
	for _, options := range []engine.Options{{}, jaccardAt(0.5)} {
		options.LinkOnly = true
		ctx, db := t.Context(), openStore(t, t.TempDir(), options)
		from := func(source, id string) engine.Record {
			r := customer(id, "Ines Carvalho", "555 0101 234")
			r.Source = source
			return r
		}
		mustAdd(t, db, from("crm", "1"), from("crm", "2"))
		mustAdd(t, db, from("shop", "1"))
		require.Len(t, collect(t, db.Clusters(ctx)), 2)
		require.ErrorIs(t, db.Link(ctx, from("crm", "1").Key(), from("crm", "2").Key()), engine.ErrContradiction)

		_, err := db.Resolve(ctx, "1")
		require.ErrorIs(t, err, engine.ErrAmbiguous)
		for address, want := range map[string]engine.Key{"2": {Source: "crm", ID: "2"}, "shop:1": {Source: "shop", ID: "1"}} {
			key, err := db.Resolve(ctx, address)
			require.NoError(t, err)
			require.Equal(t, want, key)
		}
	}
}

func TestVetoAndIgnore(t *testing.T) {
	db := openStore(t, t.TempDir(), engine.Options{Veto: []string{"account"}})
	for i, account := range []string{"gold", "", "silver"} {
		mustAdd(t, db, customer(fmt.Sprint(i), "Ines Carvalho", "555 0101 234", "Porto", account))
	}
	require.NotEqual(t, clusterOf(t, db, "0"), clusterOf(t, db, "2"), "a blank must not bridge a veto")
	require.NoError(t, db.Recluster(t.Context(), engine.Tuning{Veto: []string{}, Ignore: []string{"account"}}))
	require.Equal(t, clusterOf(t, db, "0"), clusterOf(t, db, "2"))
	require.ErrorIs(t, db.Recluster(t.Context(), engine.Tuning{Ignore: []string{"typo"}}), engine.ErrOptions)
}

func TestReclusterMovesASetThreshold(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.9))
	mustAdd(t, db, textRecord("a", "a b c d e f"), textRecord("b", "a b c d x y"), textRecord("c", "a b c d e f"))
	for _, step := range []struct {
		threshold float64
		clusters  int
	}{{0.9, 2}, {0.5, 1}, {0.7, 2}} {
		require.NoError(t, db.Recluster(t.Context(), engine.Tuning{Threshold: step.threshold}))
		require.Len(t, collect(t, db.Clusters(t.Context())), step.clusters)
		require.Equal(t, engine.ClusterID(1), clusterOf(t, db, "a"))
	}
}

func TestHostDistance(t *testing.T) {
	dir := t.TempDir()
	db := openStore(t, dir, engine.Options{Distance: func(a, b engine.Record) float64 {
		switch {
		case a.Get("city") == "panic" || b.Get("city") == "panic":
			panic("the host's fault")
		case a.Get("city") != b.Get("city"):
			return math.NaN()
		}
		return 0.25
	}})
	mustAdd(t, db, customer("a", "Ines Carvalho", "555 0101 234", "Porto"), customer("b", "Ines Carvalho", "555 0101 234", "Faro"),
		customer("c", "Ines Carvalho", "", "Porto"))
	require.Equal(t, clusterOf(t, db, "a"), clusterOf(t, db, "c"))
	require.NotEqual(t, clusterOf(t, db, "a"), clusterOf(t, db, "b"))
	_, err := db.Add(t.Context(), customer("d", "Ines Carvalho", "555 0101 234", "panic"))
	require.ErrorContains(t, err, "the host's fault")
	requireConsistent(t, db)

	require.NoError(t, db.Close())
	db = openStore(t, dir, engine.Options{})
	_, err = db.Add(t.Context(), customer("e", "Hana Mori"))
	require.ErrorIs(t, err, engine.ErrOptions)
}

func TestSettingsAreFixedByTheFirstRecord(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	_, err := engine.Open(dir, engine.Options{Index: engine.MTree})
	require.ErrorIs(t, err, engine.ErrOptions)
	_, err = os.Stat(dir)
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, openStore(t, dir, engine.Options{}).Close())
	require.NoError(t, openStore(t, dir, jaccardAt(0.6)).Close())
	db := openStore(t, dir, engine.Options{})
	require.Equal(t, engine.Jaccard, db.Settings().Measure)
	mustAdd(t, db, textRecord("a", "x"))
	require.NoError(t, db.Close())
	_, err = db.Add(t.Context(), textRecord("b", "y"))
	require.ErrorIs(t, err, engine.ErrClosed)

	for _, other := range []engine.Settings{{Measure: engine.Dice}, {LinkOnly: true}, {Columns: []string{"text"}}, jaccardAt(0.7).Settings} {
		_, err = engine.Open(dir, engine.Options{Settings: other})
		require.ErrorIs(t, err, engine.ErrOptions)
	}
	openStore(t, dir, jaccardAt(0.6))
}

func TestGoldenIsTheCentralRecordWithItsGapsFilled(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.3))
	mustAdd(t, db, customer("1", "Inez Maria Carvalho", "5550101", "Porto"), customer("2", "Ines Maria Carvalho", "5550101", ""),
		customer("3", "Ines Maria Carvalho Dias", "5550101", "Faro"), customer("4", "Ines Maria Carvalho", "", "Faro", "x y"))
	golden := collect(t, db.Golden(t.Context()))
	require.Len(t, golden, 1)
	require.Equal(t, customer("2", "Ines Maria Carvalho", "5550101", "Faro", "x y"), golden[0].Record)
}

func TestExplanationAddsUp(t *testing.T) {
	people, _ := somePeople(t, 200, 7)
	db := openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, db, people...)
	for _, c := range collect(t, db.Clusters(t.Context()))[:20] {
		x, err := db.Explain(t.Context(), c.Members[0].Key(), keyOf("199"))
		require.NoError(t, err)
		bits := x.Prior
		for _, e := range x.Evidence {
			bits += e.Weight
		}
		require.InDelta(t, x.Score, 1/(1+math.Exp2(-bits)), 1e-3)
		require.Equal(t, c.ID == clusterOf(t, db, "199"), x.Together)
	}
}

func TestConcurrentWritersWithTheirOwnColumns(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.8))
	var writers errgroup.Group
	for w := range 8 {
		writers.Go(func() error {
			for i := range 20 {
				id := fmt.Sprint(w, "-", i)
				results, err := db.Add(t.Context(), engine.Record{ID: id, Source: fmt.Sprint("s", w), Fields: []engine.Field{
					{Name: fmt.Sprint("c", w, "-", i/5), Value: "value " + id},
				}}, textRecord("shared", id))
				if err != nil || results[0].ID != id || results[0].Outcome != engine.Added {
					return fmt.Errorf("%v: %w", results, err)
				}
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait())
	members := collect(t, db.Records(t.Context()))
	require.Len(t, members, 161)
	for _, m := range members {
		if w, i, found := strings.Cut(m.ID, "-"); found {
			var n int
			_, err := fmt.Sscan(i, &n)
			require.NoError(t, err)
			require.Equal(t, "s"+w+" value "+m.ID, m.Source+" "+m.Get(fmt.Sprint("c", w, "-", n/5)))
		}
	}
	requireConsistent(t, db)
}
