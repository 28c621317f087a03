package mtree

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/pagefile"
)

// Objects are points of a plane, or sets of bits, in their first two bytes. The
// rest is padding that makes their sizes uneven.
func euclid(a, b []byte) float64 {
	return math.Hypot(float64(a[0])-float64(b[0]), float64(a[1])-float64(b[1]))
}

func jaccard(a, b []byte) float64 {
	x, y := uint(a[0])<<8|uint(a[1]), uint(b[0])<<8|uint(b[1])
	return float64(bits.OnesCount(x^y)) / float64(max(1, bits.OnesCount(x|y)))
}

// rig is a tree in a page file that is closed and opened at every commit.
type rig struct {
	*Tree
	t             *testing.T
	fs            vfs.FS
	counters      pagefile.Counters
	reads, writes int // calls that reached the file
	commit        uint64
	allocation    []byte
	objects       map[uint32][]byte
}

func newRig(t *testing.T, metric Metric, split Split) *rig {
	r := &rig{t: t, objects: map[uint32][]byte{}}
	r.fs = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch op.Kind {
		case errorfs.OpFileReadAt:
			r.reads++
		case errorfs.OpFileWriteAt:
			r.writes++
		}
		return nil
	}))
	require.NoError(t, pagefile.Create(r.fs, "pages", pagefile.MinPageSize))
	r.open(pagefile.Ref{}, metric, split)
	return r
}

func (r *rig) open(root pagefile.Ref, metric Metric, split Split) {
	file, err := pagefile.Open("pages", pagefile.Options{FS: r.fs, Counters: &r.counters})
	require.NoError(r.t, err)
	require.NoError(r.t, file.Restore(r.allocation, r.commit))
	r.Tree = Open(file, root, metric, split)
}

func (r *rig) reopen() {
	r.commit++
	tx := r.file.Begin(r.commit, func() uint64 { return r.commit - 1 })
	root, err := r.Flush(tx)
	require.NoError(r.t, err)
	allocation, err := tx.Sync()
	require.NoError(r.t, err)
	if tx.Committed(); allocation != nil {
		r.allocation = allocation
	}
	require.NoError(r.t, r.file.Close())
	r.open(root, r.metric, r.split)
}

// check returns the tree's pages.
func (r *rig) check() (pages []uint32) {
	held := map[uint32][]byte{}
	require.NoError(r.t, r.Check(func(ref pagefile.Ref) error {
		pages = append(pages, ref.Page)
		return nil
	}, func(id uint32, object []byte) error {
		require.NotContains(r.t, held, id)
		held[id] = object
		return nil
	}))
	require.True(r.t, maps.EqualFunc(r.objects, held, slices.Equal))
	return pages
}

func (r *rig) bruteForce(query []byte, radius float64) (found []Match) {
	for id, object := range r.objects {
		if d := r.metric(query, object); d <= radius {
			found = append(found, Match{id, d})
		}
	}
	slices.SortFunc(found, compareMatches)
	return found
}

func (r *rig) randomObject(rng *rand.Rand) []byte {
	object := make([]byte, []int{2, 2, 9, MaxObject(r.file.PayloadSize())}[rng.IntN(4)])
	if rng.IntN(8) > 0 { // the others are all the same
		object[0], object[1] = byte(rng.Uint32()), byte(rng.Uint32())
	}
	return object
}

func TestAgreesWithBruteForce(t *testing.T) {
	for name, metric := range map[string]Metric{"plane": euclid, "sets": jaccard} {
		for _, split := range []Split{MinMaxRadius, Random} {
			t.Run(fmt.Sprint(name, split), func(t *testing.T) {
				r, rng, next := newRig(t, metric, split), rand.New(rand.NewPCG(7, uint64(split))), uint32(0)
				for round := 0; round < 12 || len(r.objects) > 0; round++ {
					for i := 0; i < 80 && round < 12; i++ {
						next++
						r.objects[next] = r.randomObject(rng)
						require.NoError(t, r.Insert(next, r.objects[next]))
					}
					ids := slices.Sorted(maps.Keys(r.objects))
					for _, i := range rng.Perm(len(ids))[:min(len(ids), 10+4*round)] {
						for _, there := range []bool{true, false} {
							found, err := r.Delete(ids[i], r.objects[ids[i]])
							require.NoError(t, err)
							require.Equal(t, there, found)
						}
						delete(r.objects, ids[i])
					}
					if r.check(); round%3 > 0 || len(r.objects) == 0 {
						r.reopen()
						allocation, err := pagefile.DecodeAllocation(r.allocation)
						require.NoError(t, err)
						require.ElementsMatch(t, allocation.Used().ToArray(), r.check(), "no page leaks")
					}
					for range 6 {
						query, k := r.randomObject(rng), 1+rng.IntN(12)
						radius := metric(query, r.randomObject(rng)) / float64(1+rng.IntN(3))
						found, err := r.Range(query, radius)
						require.NoError(t, err)
						require.Equal(t, r.bruteForce(query, radius), found)
						found, err = r.Nearest(query, k, math.Inf(1))
						require.NoError(t, err)
						require.Equal(t, r.bruteForce(query, math.Inf(1))[:min(k, len(r.objects))], found)
					}
				}
				require.True(t, r.empty())
			})
		}
	}
}

func TestPrunesAndCountsWhatReachesTheFile(t *testing.T) {
	distances := 0
	r := newRig(t, func(a, b []byte) float64 { distances++; return euclid(a, b) }, MinMaxRadius)
	rng := rand.New(rand.NewPCG(1, 1))
	for id := range uint32(4000) {
		r.objects[id] = []byte{byte(rng.Uint32()), byte(rng.Uint32())}
		require.NoError(t, r.Insert(id, r.objects[id]))
	}
	r.reopen()
	pages := len(r.check())
	root, err := r.read(r.root, anyLevel, new(node))
	require.NoError(t, err)

	distances, r.reads, r.writes = 0, 0, 0
	reads, writes := r.counters.Reads.Load(), r.counters.Writes.Load()
	_, err = r.Range([]byte{100, 100}, 4)
	require.NoError(t, err)
	require.EqualValues(t, r.reads, r.counters.Reads.Load()-reads)
	require.Greater(t, r.reads, root.level)
	require.Less(t, r.reads, pages/8, "covering radii prune")
	require.Less(t, distances, r.reads*len(r.objects)/pages/2, "stored distances prune")

	r.Keep(r.reads)
	for _, want := range []int{2 * r.reads, 2 * r.reads} {
		_, err = r.Range([]byte{100, 100}, 4)
		require.NoError(t, err)
		require.Equal(t, want, r.reads, "kept pages are read once")
	}

	require.NoError(t, r.Insert(4000, []byte{9, 9}))
	r.reopen()
	require.EqualValues(t, r.writes, r.counters.Writes.Load()-writes)
	require.Equal(t, root.level+1, r.writes, "an insert writes one path")
}

func TestRefusesAnObjectTooLarge(t *testing.T) {
	r := newRig(t, euclid, Random)
	require.ErrorIs(t, r.Insert(1, make([]byte, MaxObject(r.file.PayloadSize())+1)), ErrTooLarge)
	require.True(t, r.empty())
}

func TestCheckFindsBrokenInvariants(t *testing.T) {
	for reason, damage := range map[string]func(*entry){
		"outside a covering radius": func(e *entry) { e.radius /= 2 },
		"wrong distance":            func(e *entry) { e.node.entries[0].toParent++ },
	} {
		r := newRig(t, euclid, MinMaxRadius)
		for id := range uint32(100) {
			require.NoError(t, r.Insert(id, []byte{byte(id), byte(id * id)}))
		}
		damage(&r.root.node.entries[0])
		err := r.Check(nil, func(uint32, []byte) error { return nil })
		require.ErrorIs(t, err, codec.ErrCorrupt)
		require.ErrorContains(t, err, reason)
	}
}

func FuzzNode(f *testing.F) {
	f.Add((&node{entries: []entry{{id: 7, toParent: 0.5, object: []byte{1, 2}}}}).encode())
	f.Add((&node{level: 2, entries: []entry{{radius: 1, ref: pagefile.Ref{Page: 3, Commit: 4}, object: []byte{1}}}}).encode())
	f.Add([]byte{nodeTag, 0, 255, 255})
	f.Fuzz(func(t *testing.T, page []byte) {
		var n, again node
		if err := n.decode(page, anyLevel); err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
			return
		}
		require.NoError(t, again.decode(n.encode(), n.level))
		require.Equal(t, n, again)
	})
}
