package blocking

import (
	"math"
	"math/bits"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Window is the number of members of a bucket that a record is ranked against: the newest ones or, in
// a large batch, those nearest to it.
const Window = 128

// Bucket is the records that share one key, ascending, with their signatures.
type Bucket struct {
	Members    []uint32
	Signatures []Signature
}

// Ranker selects the candidates to score. It is scratch space for one goroutine.
type Ranker struct {
	schema     *normalize.Schema
	plan       *Plan
	index      []uint16 // open addressing: one more than an index into candidates
	candidates []candidate
	best       []candidate
}

// NewRanker returns a Ranker for a schema and its plan.
func NewRanker(schema *normalize.Schema, plan *Plan) *Ranker {
	return &Ranker{schema: schema, plan: plan}
}

// candidate is a record that shares a bucket with the record being ranked.
type candidate struct {
	recordNumber uint32
	score        float32
	sig          Signature
}

// ranksBelow breaks ties by signature, so that the result does not depend on insertion order.
func (a candidate) ranksBelow(b candidate) bool {
	return a.score < b.score || a.score == b.score && a.sig[1] < b.sig[1]
}

// bucketScores[n] is the blocking score for sharing a bucket of n members.
var bucketScores = func() (t [2*Window + 2]float32) {
	for n := range t {
		t[n] = float32(0.16 / math.Sqrt(float64(max(n, 2))))
	}
	return t
}()

// signatureSimilarity is about 0 for the signatures of unrelated records and 1 for equal ones.
func signatureSimilarity(a, b Signature) float32 {
	a[0], b[0] = a[0]>>sourceBits, b[0]>>sourceBits
	x, y := float32(bits.OnesCount64(a[0])+bits.OnesCount64(a[1])), float32(bits.OnesCount64(b[0])+bits.OnesCount64(b[1]))
	both, chance := float32(bits.OnesCount64(a[0]&b[0])+bits.OnesCount64(a[1]&b[1])), x*y/(128-sourceBits)
	return (both - chance + 0.1) / (0.7*min(x, y) + 0.3*max(x, y) - chance + 0.1)
}

// Rank appends to dst the members of the buckets that have the highest blocking scores for the record
// self. The score is the signature similarity plus a term for each shared bucket.
func (r *Ranker) Rank(self uint32, sig Signature, buckets []Bucket, dst []uint32) []uint32 {
	p := r.plan
	r.collectCandidates(self, sig, buckets)
	keep, floor := p.MaxCandidates, p.interpolate(0.28-0.12*scalar.Indicator(r.schema.LinkOnly), 0.4)
	if r.schema.RowCount <= MaxAllPairsRows {
		keep, floor = MaxAllPairsRows, -1
	}
	r.best = r.best[:0]
	for _, c := range r.candidates {
		if c.score >= floor {
			r.insertIfBest(c, self, keep)
		}
	}
	for _, c := range r.best {
		dst = append(dst, c.recordNumber)
	}
	if count := p.interpolateCount(3, 0); count > 0 && len(r.best) == keep {
		dst = r.appendExploratory(dst, self, sig, floor, count)
	}
	return dst
}

// appendExploratory adds a pseudo-random count of the candidates that r.best has no
// capacity for. The best candidates of a large entity's records lie in groups
// that were written alike, and only weaker ones connect those groups.
func (r *Ranker) appendExploratory(dst []uint32, self uint32, sig Signature, floor float32, count int) []uint32 {
	last := r.best[len(r.best)-1]
	r.best = r.best[:0]
	for _, c := range r.candidates {
		if c.score >= floor && c.ranksBelow(last) {
			c.score *= c.score * float32(scalar.Mix(sig[1]+c.sig[1])>>40)
			r.insertIfBest(c, self, count)
		}
	}
	for _, c := range r.best {
		dst = append(dst, c.recordNumber)
	}
	return dst
}

// collectCandidates stores the distinct members of the buckets in r.candidates.
func (r *Ranker) collectCandidates(self uint32, sig Signature, buckets []Bucket) {
	total := 0
	for i := range buckets {
		total += len(buckets[i].Members)
	}
	size := 1 << bits.Len(uint(2*min(total, 1<<14)))
	if cap(r.index) < size {
		r.index = make([]uint16, size)
	}
	index, shift := r.index[:size], 32-bits.Len(uint(size-1))
	clear(index)
	r.candidates = r.candidates[:0]
	source, minimum := uint16(sig[0]), r.plan.interpolate(0.05, 0.2)
	// In a small table few records share a bucket by chance.
	bucketWeight, maxTrustedSize := r.plan.interpolate(2, 1), r.plan.interpolateCount(48, 0)
	for _, b := range buckets {
		near := bucketWeight * bucketScores[min(len(b.Members), len(bucketScores)-1)]
		for i, n := range b.Members {
			other := b.Signatures[i]
			if n == self || source != 0 && uint16(other[0]) == source {
				continue
			}
			at := int(uint64(n*0x9e3779b1) >> shift)
			for index[at] != 0 && r.candidates[index[at]-1].recordNumber != n {
				at = (at + 1) & (size - 1)
			}
			if index[at] != 0 {
				r.candidates[index[at]-1].score += near
			} else if score := signatureSimilarity(sig, other); (score >= minimum || len(b.Members) <= maxTrustedSize) && len(r.candidates) < 1<<14 {
				r.candidates = append(r.candidates, candidate{n, score + near, other})
				index[at] = uint16(len(r.candidates))
			}
		}
	}
}

// insertIfBest inserts c into r.best if it ranks among the first keep. Of the records with one
// signature, only the two nearest on each side of self are kept: enough to connect all copies, without
// displacing an entity's other spellings.
func (r *Ranker) insertIfBest(c candidate, self uint32, keep int) {
	gap := func(n uint32) uint32 { return max(n, self) - min(n, self) }
	if len(r.best) == keep && c.ranksBelow(r.best[keep-1]) {
		return
	}
	copies, furthest := 0, 0
	for i := range r.best {
		if r.best[i].sig == c.sig && r.best[i].recordNumber < self == (c.recordNumber < self) {
			if copies++; copies == 1 || gap(r.best[i].recordNumber) > gap(r.best[furthest].recordNumber) {
				furthest = i
			}
		}
	}
	if copies >= 2 && keep < MaxAllPairsRows {
		if old := r.best[furthest]; c.score < old.score || c.score == old.score && gap(c.recordNumber) >= gap(old.recordNumber) {
			return
		}
		r.best = append(r.best[:furthest], r.best[furthest+1:]...)
	}
	if len(r.best) < keep {
		r.best = append(r.best, c)
	}
	i := len(r.best) - 1
	for ; i > 0 && r.best[i-1].ranksBelow(c); i-- {
		r.best[i] = r.best[i-1]
	}
	r.best[i] = c
}
