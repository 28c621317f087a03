package segment

import (
	"iter"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Profile is a row prepared for comparison. Under a model of one segment it is a
// match.Profile. Otherwise it has one for each of the row's segments, after a word
// with the segment's index in its high half and the profile's length in its low half.
type Profile []uint64

// parts yields the segments and profiles of a model with several segments.
func (p Profile) parts() iter.Seq2[int, match.Profile] {
	return func(yield func(int, match.Profile) bool) {
		for len(p) > 0 {
			end := 1 + int(uint32(p[0]))
			if !yield(int(p[0]>>32), match.Profile(p[1:end])) {
				return
			}
			p = p[end:]
		}
	}
}

const (
	// segmentBits is the number of high bits of a signature that hold its row's first segment, if there are several.
	segmentBits  = 4
	segmentShift = 64 - segmentBits
	// crossSegmentScore is what Indirect gives rows with no segment in common.
	crossSegmentScore = -0.3
)

// Worker runs the per-record and per-pair steps of a model, as match.Worker does. It is scratch space for one goroutine.
type Worker struct {
	model   *Model
	router  router
	workers []*match.Worker // by segment
	// only is the worker of a model with one segment, or nil.
	only         *match.Worker
	pairSegments [2][]int // scratch buffers of openPair
}

// NewWorker returns a worker for the model.
func (m *Model) NewWorker() *Worker {
	w := &Worker{model: m, router: router{plan: &m.plan}}
	for _, s := range m.segments {
		w.workers = append(w.workers, s.NewWorker())
	}
	if len(w.workers) == 1 {
		w.only = w.workers[0]
	}
	return w
}

// AppendProfile appends the Profile of a row to dst.
func (w *Worker) AppendProfile(dst []uint64, row match.Row) []uint64 {
	if w.only != nil {
		return append(dst, w.profileIn(0, row)...)
	}
	for _, index := range w.router.route(row) {
		profile := w.profileIn(index, row)
		dst = append(append(dst, uint64(index)<<32|uint64(len(profile))), profile...)
	}
	return dst
}

// profileIn returns the profile of a row in one segment. It is valid until the next call.
func (w *Worker) profileIn(index int, row match.Row) match.Profile {
	w.workers[index].Reset()
	return w.workers[index].Profile(w.router.apply(&w.model.segments[index].group.Mapping, row))
}

// openFirst returns the worker and the profile of a row's first segment.
func (w *Worker) openFirst(p Profile) (*match.Worker, match.Profile) {
	if w.only != nil {
		return w.only, match.Profile(p)
	}
	return w.workers[p[0]>>32], match.Profile(p[1:][:uint32(p[0])])
}

// Digest is a hash of the row's compared values.
func (w *Worker) Digest(p Profile) uint32 {
	_, profile := w.openFirst(p)
	return profile.Digest()
}

// Marks appends the profile's mark in each veto column.
func (w *Worker) Marks(p Profile, dst []uint64) []uint64 {
	worker, profile := w.openFirst(p)
	return worker.Marks(profile, dst)
}

// Keys appends the profile's distinct blocking keys, and returns its signature. No two segments share a key.
func (w *Worker) Keys(p Profile, dst []uint64) (keys []uint64, signature match.Signature) {
	if w.only != nil {
		return w.only.Keys(match.Profile(p), dst)
	}
	for index, profile := range p.parts() {
		start := len(dst)
		var s match.Signature
		dst, s = w.workers[index].Keys(profile, dst)
		saltKeys(dst[start:], index)
		if index == int(p[0]>>32) {
			signature = match.Signature{s[0], s[1]&(1<<segmentShift-1) | uint64(index)<<segmentShift}
		}
	}
	return dst, signature
}

// saltKeys makes keys particular to the segment at index.
func saltKeys(keys []uint64, index int) {
	for i, key := range keys {
		keys[i] = scalar.Mix(key + uint64(index))
	}
}

// LookupKeys appends the lookup keys of a partial query in each of its segments.
func (w *Worker) LookupKeys(query Profile, dst []uint64) []uint64 {
	if w.only != nil {
		return w.only.LookupKeys(match.Profile(query), dst)
	}
	for index, profile := range query.parts() {
		start := len(dst)
		dst = w.workers[index].LookupKeys(profile, dst)
		saltKeys(dst[start:], index)
	}
	return dst
}

// MeasureLookup is match.Worker.MeasureLookup in the pair's segment, or 0 if it has none.
func (w *Worker) MeasureLookup(query, stored Profile) float32 {
	if worker, x, y := w.openPair(query, stored); worker != nil {
		return worker.MeasureLookup(x, y)
	}
	return 0
}

// Rank appends the members of the buckets that are worth scoring against the record self. Keys gave its signature.
func (w *Worker) Rank(self uint32, signature match.Signature, buckets []match.Bucket, dst []uint32) []uint32 {
	if w.only != nil {
		return w.only.Rank(self, signature, buckets, dst)
	}
	return w.workers[signature[1]>>segmentShift].Rank(self, signature, buckets, dst)
}

// openPair returns the worker that scores a pair and the profiles for it, or nil if they share no segment.
func (w *Worker) openPair(a, b Profile) (worker *match.Worker, x, y match.Profile) {
	if w.only != nil || a[0]>>32 == b[0]>>32 {
		worker, x = w.openFirst(a)
		_, y = w.openFirst(b)
		return worker, x, y
	}
	pair := [2]Profile{a, b}
	for side, p := range pair {
		w.pairSegments[side] = w.pairSegments[side][:0]
		for index := range p.parts() {
			w.pairSegments[side] = append(w.pairSegments[side], index)
		}
	}
	chosen := chooseSegment(w.pairSegments[0], w.pairSegments[1])
	if chosen < 0 {
		return nil, nil, nil
	}
	var profiles [2]match.Profile
	for side, p := range pair {
		for index, profile := range p.parts() {
			if index == chosen {
				profiles[side] = profile
			}
		}
	}
	return w.workers[chosen], profiles[0], profiles[1]
}

// Score is the probability that two rows describe the same entity.
func (w *Worker) Score(a, b Profile) float32 {
	if worker, x, y := w.openPair(a, b); worker != nil {
		return worker.Score(x, y)
	}
	return 0
}

// Indirect is the probability for two rows that each match a third.
func (w *Worker) Indirect(a, b Profile) float32 {
	if worker, x, y := w.openPair(a, b); worker != nil {
		return worker.Indirect(x, y)
	}
	return crossSegmentScore
}
