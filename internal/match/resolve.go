package match

import (
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/base/unionfind"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Set is rows held in memory under one model. Fit clusters its sample as a Set,
// by the steps that a store takes for all its records.
type Set struct {
	Model    *Model
	Profiles []Profile
	// Pairs are the candidates, each once with A below B.
	Pairs   []cluster.Edge
	workers []*Worker
}

const chunkSize = 512

// NewSet profiles the rows.
func (m *Model) NewSet(rows []Row) (*Set, error) {
	s := &Set{Model: m, Profiles: make([]Profile, len(rows))}
	for range par.Workers() {
		s.workers = append(s.workers, m.NewWorker())
	}
	return s, s.each(len(rows), func(w *Worker, i int) { s.Profiles[i] = w.Profile(rows[i]) })
}

func (s *Set) each(n int, do func(w *Worker, i int)) error {
	return par.Ranges(n, chunkSize, func(worker, lo, hi int) error {
		for i := lo; i < hi; i++ {
			do(s.workers[worker], i)
		}
		return nil
	})
}

// FindPairs fills Pairs, without scores, and returns the number of keys.
func (s *Set) FindPairs() (int, error) {
	n := len(s.Profiles)
	ends, sigs, blocks := make([]int, n+1), make([]Signature, n), make([][]uint64, (n+chunkSize-1)/chunkSize)
	err := s.each(n, func(w *Worker, i int) {
		block := &blocks[i/chunkSize]
		before := len(*block)
		*block, sigs[i] = w.Keys(s.Profiles[i], *block)
		ends[i+1] = len(*block) - before
	})
	if err != nil {
		return 0, err
	}
	for i := range n {
		ends[i+1] += ends[i]
	}
	keys := slices.Concat(blocks...)
	in := invert(keys, ends, sigs)
	found := make([][]uint64, (n+chunkSize-1)/chunkSize)
	err = par.Ranges(n, chunkSize, func(worker, lo, hi int) error {
		var buckets []Bucket
		var ranked []uint32
		for i := lo; i < hi; i++ {
			buckets = in.buckets(buckets[:0], ends[i], ends[i+1])
			ranked = s.workers[worker].Rank(uint32(i), sigs[i], buckets, ranked[:0])
			for _, j := range ranked {
				found[lo/chunkSize] = append(found[lo/chunkSize], uint64(min(uint32(i), j))<<32|uint64(max(uint32(i), j)))
			}
		}
		return nil
	})
	pairs := slices.Concat(found...)
	slices.Sort(pairs)
	s.Pairs = make([]cluster.Edge, 0, len(pairs))
	for _, p := range slices.Compact(pairs) {
		s.Pairs = append(s.Pairs, cluster.Edge{A: int32(p >> 32), B: int32(uint32(p))})
	}
	return len(keys), err
}

// inverted lists the records under each key, bucket after bucket.
type inverted struct {
	members        []uint32
	sigs           []Signature
	starts         []uint32 // by bucket
	bucket, offset []uint32 // by posting
	prefetchSink   uint32   // see normalize.Record.PrefetchSink
}

// invert takes every record's keys, end to end.
func invert(keys []uint64, ends []int, sigs []Signature) *inverted {
	in := &inverted{
		members: make([]uint32, len(keys)), sigs: make([]Signature, len(keys)),
		bucket: make([]uint32, len(keys)), offset: make([]uint32, len(keys)), starts: make([]uint32, 1, len(keys)+1),
	}
	ids := normalize.NewHashTable(len(keys))
	for k, key := range keys {
		if k%16 == 0 {
			for _, next := range keys[k:min(k+16, len(keys))] {
				in.prefetchSink |= ids.Prefetch(uint32(next>>32) | 1)
			}
		}
		id := ids.At(uint32(key>>32) | 1)
		if *id == 0 {
			*id = uint32(len(in.starts))
			in.starts = append(in.starts, 0)
		}
		in.bucket[k], in.offset[k] = *id-1, in.starts[*id]
		in.starts[*id]++
	}
	for b := range in.starts[1:] {
		in.starts[b+1] += in.starts[b]
	}
	for i, sig := range sigs {
		for k := ends[i]; k < ends[i+1]; k++ {
			in.offset[k] += in.starts[in.bucket[k]]
			in.members[in.offset[k]], in.sigs[in.offset[k]] = uint32(i), sig
		}
	}
	return in
}

// buckets appends the window around each of a record's postings.
func (in *inverted) buckets(dst []Bucket, from, to int) []Bucket {
	for k := from; k < to; k++ {
		lo, hi := int(in.starts[in.bucket[k]]), int(in.starts[in.bucket[k]+1])
		if hi-lo > Window {
			lo = max(lo, min(int(in.offset[k])-Window/2, hi-Window))
			hi = lo + Window
		}
		if hi-lo > 1 {
			dst = append(dst, Bucket{Members: in.members[lo:hi], Signatures: in.sigs[lo:hi]})
		}
	}
	return dst
}

// ScorePairs scores Pairs.
func (s *Set) ScorePairs() error {
	return s.each(len(s.Pairs), func(w *Worker, i int) {
		e := &s.Pairs[i]
		e.Score = w.Score(s.Profiles[e.A], s.Profiles[e.B])
	})
}

// Cluster clusters each connected component of the scored Pairs. A row's label is
// the index of the first row of its cluster.
func (s *Set) Cluster() (labels []int32, confidence []float32, err error) {
	n := len(s.Profiles)
	labels, confidence = make([]int32, n), make([]float32, n)
	linkers := make([]cluster.Linker, len(s.workers))
	for i := range linkers {
		linkers[i].Threshold = float32(s.Model.Threshold())
	}
	regions, local := s.regions(linkers[0].Floor())
	err = par.Ranges(len(regions), chunkSize, func(worker, lo, hi int) error {
		w := s.workers[worker]
		var rows []int32
		g := cluster.Graph{Indirect: func(a, b int32) float32 {
			return w.Indirect(s.Profiles[rows[a]], s.Profiles[rows[b]])
		}}
		for _, region := range regions[lo:hi] {
			rows, g.Nodes, g.Edges = region.rows, g.Nodes[:0], region.edges
			for i, e := range g.Edges {
				g.Edges[i].A, g.Edges[i].B = local[e.A], local[e.B]
			}
			for _, row := range rows {
				w.record.Open(s.Profiles[row])
				g.Nodes = append(g.Nodes, cluster.Node{Marks: w.record.Marks, Source: w.record.Source * uint32(scalar.Indicator(s.Model.LinkOnly))})
			}
			localLabels, localConfidence := linkers[worker].Settle(&g)
			for i, row := range rows {
				labels[row], confidence[row] = rows[localLabels[i]], localConfidence[i]
			}
		}
		return nil
	})
	return labels, confidence, err
}

type region struct {
	rows  []int32
	edges []cluster.Edge
}

// regions returns the components of the pairs that reach floor, and each row's
// index in its component.
func (s *Set) regions(floor float32) (regions []region, local []int32) {
	n := len(s.Profiles)
	forest := unionfind.New(n)
	for _, e := range s.Pairs {
		if e.Score >= floor {
			forest.Union(e.A, e.B)
		}
	}
	index, count := forest.IntoComponents()
	regions, local = make([]region, count), make([]int32, n)
	for i := range int32(n) {
		r := &regions[index[i]]
		local[i], r.rows = int32(len(r.rows)), append(r.rows, i)
	}
	for _, e := range s.Pairs {
		if r := &regions[index[e.A]]; e.Score >= floor {
			r.edges = append(r.edges, e)
		}
	}
	return regions, local
}
