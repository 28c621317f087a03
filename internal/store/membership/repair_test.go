package membership

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

// fixture is a store whose records match exactly when they have the same entity.
// It is its own Scorer.
type fixture struct {
	t         *testing.T
	storage   *transaction.Store
	members   *Store
	totals    Totals
	decisions Decisions
	// entities is indexed by record number. It is 0 for a number that is not in use.
	entities []int
}

func newFixture(t *testing.T) *fixture {
	storage, err := transaction.Open("store", transaction.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, storage.Close()) })
	return &fixture{t: t, storage: storage, members: New(1 << 20), decisions: Decisions{}, entities: []int{0}}
}

func (f *fixture) Load([]uint32) error                 { return nil }
func (f *fixture) Digest(int, uint32) uint32           { return 0 }
func (f *fixture) Node(int, uint32) cluster.Node       { return cluster.Node{} }
func (f *fixture) Indirect(_ int, a, b uint32) float32 { return f.Score(0, a, b) }

func (f *fixture) Score(_ int, a, b uint32) float32 {
	if f.entities[a] == f.entities[b] {
		return 0.99
	}
	return 0
}

func (f *fixture) nextRecord() uint32 { return uint32(len(f.entities)) }

func (f *fixture) liveRecords() *roaring.Bitmap {
	live := roaring.New()
	for recordNumber, entity := range f.entities {
		if entity != 0 {
			live.AddInt(recordNumber)
		}
	}
	return live
}

func (f *fixture) view() *transaction.View {
	v, err := f.storage.View()
	require.NoError(f.t, err)
	f.t.Cleanup(v.Release)
	return v
}

func (f *fixture) check() error {
	return f.members.Check(f.t.Context(), f.view(), f.liveRecords(), f.nextRecord(), f.totals, f.decisions)
}

// commit adds records of the entities in added, and repairs the clusters. Like a
// real index, it gives each new or updated record edges to only a few duplicates.
func (f *fixture) commit(c Change, added ...int) {
	const maxEdges = 3
	c.First, c.Reindexed = f.nextRecord(), c.Updated
	f.entities = append(f.entities, added...)
	c.End = f.nextRecord()
	for _, recordNumber := range c.Deleted {
		f.entities[recordNumber] = 0
	}
	for a := range c.End {
		if a < c.First && !slices.Contains(c.Updated, a) {
			continue
		}
		limit, edgeCount := max(a, c.First), 0
		for b := uint32(1); b < limit && edgeCount < maxEdges; b++ {
			if b != a && f.entities[a] == f.entities[b] {
				c.Edges, edgeCount = append(c.Edges, Edge{a, b, f.Score(0, a, b)}), edgeCount+1
			}
		}
	}
	tx, err := f.storage.Begin(false)
	require.NoError(f.t, err)
	defer tx.Abort()
	f.decisions, err = f.decisions.Edit(tx, c.Decided, nil)
	require.NoError(f.t, err)
	f.decisions, err = f.members.UpdateDecisions(tx, f.decisions, &c)
	require.NoError(f.t, err)
	edit, err := f.members.Repair(tx, c, Policy{Threshold: 0.5, Decisions: f.decisions, Scorer: f}, &f.totals)
	require.NoError(f.t, err)
	require.NoError(f.t, tx.Commit(edit.Publish))
	require.NoError(f.t, f.check())
}

func (f *fixture) add(entities ...int) { f.commit(Change{}, entities...) }

func (f *fixture) remove(recordNumbers ...uint32) { f.commit(Change{Deleted: recordNumbers}) }

func (f *fixture) update(recordNumber uint32, entity int) {
	f.entities[recordNumber] = entity
	f.commit(Change{Updated: []uint32{recordNumber}})
}

func (f *fixture) decide(d Decision) {
	d.Time = f.decisions.LatestTime() + 1
	f.commit(Change{Decided: []*Decision{&d}})
}

func (f *fixture) clusterIDs(recordNumbers ...uint32) (ids []uint64) {
	slots, _, err := f.members.Locate(f.view(), recordNumbers)
	require.NoError(f.t, err)
	for _, slot := range slots {
		ids = append(ids, slot.Cluster())
	}
	return ids
}

func (f *fixture) fetchCluster(id uint64) *Cluster {
	clusters, err := Fetch(f.view(), []uint64{id})
	require.NoError(f.t, err)
	return &clusters[0]
}

// requireClustersAreEntities compares the partition with the true one.
func (f *fixture) requireClustersAreEntities() {
	f.t.Helper()
	live := f.liveRecords().ToArray()
	clusterByEntity, entityByCluster := map[int]uint64{}, map[uint64]int{}
	for i, id := range f.clusterIDs(live...) {
		entity := f.entities[live[i]]
		clusterByEntity[entity], entityByCluster[id] = cmp.Or(clusterByEntity[entity], id), cmp.Or(entityByCluster[id], entity)
		if clusterByEntity[entity] != id || entityByCluster[id] != entity {
			f.t.Fatalf("record %d of entity %d is in cluster %d; entities are %v", live[i], entity, id, f.entities)
		}
	}
	require.Len(f.t, clusterByEntity, int(f.totals.Clusters))
}

func TestRandomChangesGiveTrueClusters(t *testing.T) {
	for seed := range uint64(5) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		pickEntity := func() int { return 1 + random.IntN(12) }
		for range 150 {
			live := f.liveRecords().ToArray()
			switch operation := random.IntN(4); {
			case len(live) == 0 || operation == 0:
				f.add(pickEntity(), pickEntity(), pickEntity())
			case operation == 1:
				f.update(live[random.IntN(len(live))], pickEntity())
			default:
				f.remove(live[random.IntN(len(live))])
			}
			f.requireClustersAreEntities()
		}
	}
}

func TestLargerPartKeepsClusterID(t *testing.T) {
	f := newFixture(t)
	f.add(1, 2, 2, 2)
	before := f.clusterIDs(1, 2)
	single, triple := before[0], before[1]

	f.update(1, 2)
	require.Equal(t, []uint64{triple, triple}, f.clusterIDs(1, 2))
	require.Equal(t, triple, f.fetchCluster(single).Successor)

	f.update(1, 3)
	require.Equal(t, []uint64{f.totals.LastID, triple}, f.clusterIDs(1, 2))
	require.NotContains(t, before, f.totals.LastID, "a retired id is never issued again")

	lastEvent := f.totals.LastEvent
	f.remove(2, 3, 4)
	require.Zero(t, f.fetchCluster(triple).Size())
	reader, err := feed.NewReader(f.view(), lastEvent, f.totals.LastEvent)
	require.NoError(t, err)
	_, events, err := reader.Read()
	require.NoError(t, err)
	require.Len(t, events, 2)
	require.Equal(t, []feed.Kind{feed.Deleted, feed.Retired}, []feed.Kind{events[0].Kind, events[1].Kind})
	require.Equal(t, []uint32{2, 3, 4}, events[0].Nums)
}

func TestLargeClusterDropsAndRegainsEdges(t *testing.T) {
	f := newFixture(t)
	f.add(slices.Repeat([]int{1}, largeAbove)...)
	id := f.clusterIDs(1)[0]
	require.NotEmpty(t, f.fetchCluster(id).Edges)

	f.add(slices.Repeat([]int{1}, 50)...)
	require.Empty(t, f.fetchCluster(id).Edges)
	_, sizes, err := f.members.Locate(f.view(), []uint32{1, largeAbove + 50})
	require.NoError(t, err)
	require.Equal(t, []int{largeAbove + 50, largeAbove + 50}, sizes)

	f.update(7, 2)
	f.add(1, 2)
	f.requireClustersAreEntities()

	members := f.fetchCluster(id).Members()
	f.remove(members[:len(members)-thawAt]...)
	require.Equal(t, thawAt, f.fetchCluster(id).Size())
	require.NotEmpty(t, f.fetchCluster(id).Edges)
	f.requireClustersAreEntities()
}

func TestDecisionsHoldUntilTheirRecordIsDeleted(t *testing.T) {
	f := newFixture(t)
	f.add(1, 2, 3, 3)
	f.decide(Decision{A: 1, B: 2, Same: true})
	f.decide(Decision{A: 3, B: 4})
	f.add(1, 2, 3)
	ids := f.clusterIDs(1, 2, 3, 4)
	require.Equal(t, ids[0], ids[1])
	require.NotEqual(t, ids[2], ids[3])

	stored, err := ReadDecisions(f.view())
	require.NoError(t, err)
	require.Equal(t, f.decisions.Pairs(), stored.Pairs())
	require.Equal(t, []uint32{1, 2}, stored.Linked(2))

	f.remove(1, 3)
	require.Zero(t, f.decisions.Count())
	f.requireClustersAreEntities()
}

// deleteTables deletes every row of some tables, and empties the cache of slots.
func (f *fixture) deleteTables(tables ...kv.Table) {
	tx, err := f.storage.Begin(false)
	require.NoError(f.t, err)
	defer tx.Abort()
	for _, table := range tables {
		run := tx.Write.Run(table)
		err := tx.KV.Scan(table, 0, func(key uint64, _ []byte) (bool, error) { run.Delete(key); return true, nil })
		require.NoError(f.t, errors.Join(err, run.Close()))
	}
	require.NoError(f.t, tx.Commit(nil))
	f.members = New(0)
}

func TestRestoreRecoversClusterIDsFromAnyOneTable(t *testing.T) {
	for _, lost := range [][]kv.Table{{kv.Memberships, kv.Clusters}, {kv.Clusters, kv.Feed}, {kv.Memberships, kv.Feed}} {
		f := newFixture(t)
		f.add(1, 2, 1, 3, 2)
		f.update(4, 1)
		f.remove(1)
		expected := f.clusterIDs(2, 3, 4, 5)
		f.deleteTables(lost...)
		require.ErrorIs(t, f.check(), codec.ErrCorrupt, lost)

		tx, err := f.storage.Begin(true)
		require.NoError(t, err)
		restored, err := f.members.Restore(tx, f.liveRecords(), f.nextRecord(), &f.totals)
		require.NoError(t, errors.Join(err, tx.Commit(nil)), lost)
		require.Zero(t, restored.Unplaced, lost)
		require.Equal(t, expected, f.clusterIDs(2, 3, 4, 5), lost)
		require.NoError(t, f.check(), lost)
	}
}

func TestCheckComparesWithRecordsAndTotals(t *testing.T) {
	for name, corrupt := range map[string]func(f *fixture){
		"a deleted record has a slot": func(f *fixture) { f.entities[1] = 0 },
		"a record has no slot":        func(f *fixture) { f.entities = append(f.entities, 1) },
		"a wrong cluster count":       func(f *fixture) { f.totals.Clusters++ },
		"a wrong last event":          func(f *fixture) { f.totals.LastEvent++ },
	} {
		f := newFixture(t)
		f.add(1, 1, 2)
		corrupt(f)
		require.ErrorIs(t, f.check(), codec.ErrCorrupt, name)
	}
}
