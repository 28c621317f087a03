package hfq

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/transaction"
)

// fixture is a store that holds only tables. Its records are in a map.
type fixture struct {
	t       *testing.T
	store   *transaction.Store
	cache   Cache
	records map[uint32]string
}

func newFixture(t *testing.T, lines []string) *fixture {
	store, err := transaction.Open("db", transaction.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	f := &fixture{t: t, store: store, records: map[uint32]string{}}
	for i, line := range lines {
		f.records[uint32(i+1)] = line
	}
	return f
}

func (f *fixture) write(do func(*Catalogue, *transaction.Tx) error) {
	tx, err := f.store.Begin(false)
	require.NoError(f.t, err)
	defer tx.Abort()
	c, err := f.cache.Open(tx.View)
	require.NoError(f.t, err)
	require.NoError(f.t, do(c, tx))
	require.NoError(f.t, tx.Commit(nil))
}

func (f *fixture) read(do func(*Catalogue, *transaction.View)) {
	v, err := f.store.View()
	require.NoError(f.t, err)
	defer v.Release()
	c, err := f.cache.Open(v)
	require.NoError(f.t, err)
	do(c, v)
}

func (f *fixture) some(nums []uint32) Records {
	var lines []string
	for _, num := range nums {
		lines = append(lines, f.records[num])
	}
	return Records{join.Lines(lines), nums}
}

func (f *fixture) all() Records { return f.some(slices.Sorted(maps.Keys(f.records))) }

func (f *fixture) collection() *join.Collection {
	records, err := join.Load(f.t.Context(), token.Scheme{}, f.all().Values)
	require.NoError(f.t, err)
	return records
}

func (f *fixture) learn(m setsim.Measure, queries []string, budget int64) {
	f.write(func(c *Catalogue, tx *transaction.Tx) error {
		return c.Learn(f.t.Context(), tx, Lesson{
			Measure: m, Rows: 20,
			Options: Options{Method: DBSM, Friends: half, MinFriends: 3, Max: 6, Threshold: fourFifths, Patience: 1},
			Records: f.collection(), Nums: f.all().Nums, Queries: slices.Collect(slices.Chunk(queries, 1)),
			Budget: budget, Depth: 60,
		})
	})
}

func (f *fixture) check() (err error) {
	f.read(func(c *Catalogue, v *transaction.View) {
		err = c.Check(v, func(visit func(Records) error) error { return visit(f.all()) })
	})
	return err
}

// search compares the covered queries' answers with an index's, and counts them.
func (f *fixture) search(rule setsim.Rule, queries []string) (covered int) {
	records, nums := f.collection(), f.all().Nums
	index, err := records.NewIndex(rule, join.Size)
	require.NoError(f.t, err)
	f.read(func(c *Catalogue, v *transaction.View) {
		if !c.Serves(rule, token.Scheme{}) {
			return
		}
		var plans []Plan
		planner := c.NewPlanner(rule)
		defer planner.Close()
		for query := range slices.Chunk(queries, 1) {
			if p := planner.Plan(query); p.Covered {
				plans = append(plans, p)
			}
		}
		got, err := c.Search(f.t.Context(), v, plans, rule, 5, func(nums []uint32) (join.Texts, error) { return f.some(nums).Values, nil })
		require.NoError(f.t, err)
		for i, p := range plans {
			var want []Match
			for _, h := range index.NewSearcher().Search(records.NewEncoder().Encode(p.Query), 5) {
				want = append(want, Match{nums[h.Item], h.Similarity})
			}
			require.Equal(f.t, want, got[i], "%v %q", rule, p.Query)
		}
		covered = len(plans)
	})
	return covered
}

func TestTablesStayExactAndWithinBudgetThroughWrites(t *testing.T) {
	const budget = 12 << 10
	for _, m := range measures {
		rng := rand.New(rand.NewPCG(2, uint64(m)))
		f, next := newFixture(t, variants(rng, 100)), uint32(101)
		f.learn(m, variants(rng, 80), budget)
		var floors []float64
		covered := 0
		for range 12 {
			// Six records go, four change and sixty arrive.
			nums := f.all().Nums
			rng.Shuffle(len(nums), func(i, j int) { nums[i], nums[j] = nums[j], nums[i] })
			removed, put := f.some(nums[:10]), slices.Clone(nums[6:10])
			for _, num := range nums[:10] {
				delete(f.records, num)
			}
			for range 60 {
				put, next = append(put, next), next+1
			}
			for _, num := range put {
				f.records[num] = variant(rng)
			}
			f.write(func(c *Catalogue, tx *transaction.Tx) error { return c.Apply(tx, removed, f.some(put)) })

			require.NoError(t, f.check())
			covered += f.search(setsim.Rule{Measure: m, Threshold: fourFifths}, variants(rng, 20))
			f.read(func(c *Catalogue, _ *transaction.View) {
				bytes := 0
				for _, table := range c.Tables() {
					bytes += table.Bytes
				}
				require.LessOrEqual(t, bytes, budget)
				floors = append(floors, c.Tables()[0].Floor)
			})
		}
		require.Greater(t, covered, 20, m)
		require.Less(t, floors[0], floors[len(floors)-1], "the budget should have raised the floor")
	}
}

func TestLearnReplacesAndDropRemoves(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	f := newFixture(t, variants(rng, 100))
	ids := func() (ids []int) {
		require.NoError(t, f.check())
		f.read(func(c *Catalogue, _ *transaction.View) {
			for _, table := range c.Tables() {
				ids = append(ids, table.ID)
			}
		})
		return ids
	}
	f.learn(setsim.Jaccard, variants(rng, 80), 1<<20)
	require.Len(t, ids(), 6)
	f.learn(setsim.Dice, variants(rng, 80), 3<<10)
	require.Equal(t, []int{1, 2, 3}, ids())
	require.Zero(t, f.search(setsim.Rule{Measure: setsim.Jaccard, Threshold: fourFifths}, variants(rng, 20)))
	f.write(func(c *Catalogue, tx *transaction.Tx) error { return c.Drop(tx, []int{2}) })
	require.Equal(t, []int{1, 3}, ids())
	f.write(func(c *Catalogue, tx *transaction.Tx) error { return c.Drop(tx, nil) })
	require.Empty(t, ids())
}

func TestCheckFindsDamage(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	f := newFixture(t, variants(rng, 50))
	queries := slices.Repeat([]string{"w0 w1 w2 w3"}, 9)
	f.learn(setsim.Jaccard, queries, 1<<20)
	f.records[99] = queries[0]
	require.ErrorIs(t, f.check(), codec.ErrCorrupt)
	delete(f.records, 99)
	f.write(func(_ *Catalogue, tx *transaction.Tx) error {
		return tx.BucketWrite.Put(bucketstore.Tables, bucketKey(7, 1), []uint32{1})
	})
	require.ErrorIs(t, f.check(), codec.ErrCorrupt)
}

func TestLogKeepsTheLatest(t *testing.T) {
	f := newFixture(t, nil)
	var asked [][]string
	for _, step := range []struct{ capacity, more, kept int }{{0, 2, 0}, {5, 3, 3}, {5, 4, 5}, {5, 9, 5}, {2, 0, 2}, {0, 0, 0}} {
		for range step.more {
			asked = append(asked, []string{fmt.Sprint(len(asked)), ""})
		}
		f.write(func(_ *Catalogue, tx *transaction.Tx) error {
			log, err := OpenLog(tx.View)
			require.NoError(t, err)
			log.Capacity = step.capacity
			return log.Write(tx, asked[len(asked)-step.more:])
		})
		f.read(func(_ *Catalogue, v *transaction.View) {
			log, err := OpenLog(v)
			require.NoError(t, err)
			queries, err := log.Queries(v)
			require.NoError(t, err)
			require.Equal(t, asked[len(asked)-step.kept:], append([][]string{}, queries...))
		})
	}
}

// documented is the example in docs/format/tables.md.
func documented() (pivots, rows []byte) {
	s := &definitions{Rows: 3, allowance: 900, pivots: []definition{{2, 7, []string{"a", "b"}}}}
	return s.encode(), encodeExtents(1, []extent{{1, Counts{0, 4, 1}}})
}

func TestFormatIsAsDocumented(t *testing.T) {
	pivots, rows := documented()
	require.Equal(t, "05776f726473"+"0003840701"+"02070201610162", hex.EncodeToString(pivots))
	require.Equal(t, "01"+"010401010200", hex.EncodeToString(rows))
}

func FuzzDecode(f *testing.F) {
	pivots, rows := documented()
	f.Add(pivots, rows)
	f.Add([]byte{}, []byte{5, 1, 2})
	f.Fuzz(func(t *testing.T, pivots, rows []byte) {
		if log, err := decodeLog(rows); err == nil {
			require.LessOrEqual(t, log.Len(), log.Capacity)
		}
		s, err := decodeDefinitions(pivots)
		if err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
			return
		}
		again, err := decodeDefinitions(s.encode())
		require.NoError(t, err)
		require.Equal(t, s, again)
		d := codec.NewDecoder(rows)
		d.Uvarint()
		if extents, err := decodeExtents(d, s); err == nil {
			for _, e := range extents {
				require.Zero(t, e.counts.In(Span{0, e.floor - 1}))
			}
		}
	})
}
