package match

import (
	"github.com/erdb/erdb/internal/match/blocking"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/neural"
	"github.com/erdb/erdb/internal/match/normalize"
)

// Worker runs the per-record and per-pair steps of a model. It is scratch space for one goroutine.
type Worker struct {
	m        *Model
	profiler *normalize.Profiler
	keyer    *blocking.Keyer
	ranker   *blocking.Ranker
	scorer   *classify.Scorer
	record   normalize.Record
	levels   []fieldLevel // storage for observations
}

// NewWorker returns a worker for the model.
func (m *Model) NewWorker() *Worker {
	return &Worker{
		m: m, profiler: normalize.NewProfiler(&m.Schema), keyer: blocking.NewKeyer(&m.Schema, &m.plan),
		ranker: blocking.NewRanker(&m.Schema, &m.plan), scorer: classify.NewScorer(&m.Model),
	}
}

// Reset lets the worker reuse its memory. It invalidates the profiles that the worker made.
func (w *Worker) Reset() { w.profiler.Reset() }

// Profile prepares a row. The result holds no reference to it.
func (w *Worker) Profile(r Row) Profile { return w.profiler.Profile(r) }

// Marks appends the profile's mark in each veto column, for cluster.Node.
func (w *Worker) Marks(p Profile, dst []uint64) []uint64 {
	w.record.Open(p)
	return append(dst, w.record.Marks...)
}

// Keys appends the profile's distinct blocking keys, and returns its signature.
func (w *Worker) Keys(p Profile, dst []uint64) ([]uint64, Signature) { return w.keyer.Keys(p, dst) }

// Rank appends the members of the buckets that are worth scoring against the record self.
func (w *Worker) Rank(self uint32, sig Signature, buckets []Bucket, dst []uint32) []uint32 {
	return w.ranker.Rank(self, sig, buckets, dst)
}

// Score is the probability that two rows describe the same entity. See [classify.Scorer.Score].
func (w *Worker) Score(a, b Profile) float32 { return w.scorer.Score(a, b) }

// Indirect is the probability for two rows that each match a third. See [classify.Scorer.Indirect].
func (w *Worker) Indirect(a, b Profile) float32 { return w.scorer.Indirect(a, b) }

// Describe returns the classifier's features for a pair and its similarity from
// 0 to 1, or nil if the pair has no field in common or may not match. The
// features are valid until the next call.
func (w *Worker) Describe(a, b Profile) ([]neural.Input, float32) {
	if w.scorer.Compare(a, b); len(w.scorer.Pair.Outcomes) == 0 || w.scorer.Pair.Conflict {
		return nil, 0
	}
	return w.scorer.Describe(w.scorer.Summarize()), w.scorer.MeasureSimilarity()
}
