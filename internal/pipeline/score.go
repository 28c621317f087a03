package pipeline

import (
	"cmp"
	"math"
	"runtime"

	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/store/membership"
)

// runScore joins each pair with its two records, and keeps the pairs that reach the
// policy's floor. The first pass reads the later record in order. If the earlier
// one has spilled, the later one travels to a second pass, sorted by the earlier.
// An edge has its earlier record as the key, and later<<32|score as the value.
func (j *job) runScore(pairs *extsort.Sorter) (*extsort.Sorter, error) {
	edges, deferred := j.newSorter(uint64(j.endNumber)), j.newSorter(uint64(j.endNumber))
	scorers := make([]*pairScorer, par.Workers())
	for worker := range scorers {
		scorers[worker] = &pairScorer{job: j, worker: worker, output: edges, cursor: recordCursor{store: j.records}}
	}
	j.progress.startStage(Score, pairs.ItemCount())
	err := j.forEachPartition(pairs, deferred, func(worker int, p *extsort.Partition) error { return scorers[worker].scoreByLater(p, deferred) })
	if err := cmp.Or(err, deferred.Flush()); err != nil {
		return nil, err
	}
	err = j.forEachPartition(deferred, edges, func(worker int, p *extsort.Partition) error { return scorers[worker].scoreByEarlier(p) })
	return edges, cmp.Or(err, edges.Flush())
}

// pairScorer runs the Score stage on one worker.
type pairScorer struct {
	*job
	worker  int
	output  *extsort.Sorter
	cursor  recordCursor
	pending []joinedPair
	edges   []membership.Edge // of the current partition
}

type joinedPair struct {
	earlier, later             uint32
	earlierRecord, laterRecord packedRecord
}

// prefetchCount is how many pairs have their records loaded together, so that the cache misses overlap.
const prefetchCount = 32

func (s *pairScorer) scoreByLater(p *extsort.Partition, deferred *extsort.Sorter) error {
	deferredCount := 0
	for later, items := range p.Groups() {
		laterRecord, err := s.cursor.read(uint32(later))
		if err != nil {
			return err
		}
		extsort.SortByValue(items)
		for i, item := range items {
			pair := joinedPair{earlier: uint32(item.Value), later: uint32(later), laterRecord: laterRecord}
			switch {
			case i > 0 && item.Value == items[i-1].Value:
			case s.cursor.contains(pair.earlier):
				pair.earlierRecord = s.cursor.chunk.find(s.cursor.words, pair.earlier)
				s.enqueue(pair)
			case s.records.findChunk(pair.earlier).block.Cached != nil:
				s.enqueue(pair)
			default:
				deferred.Add(s.worker, item.Value, later, laterRecord)
				deferredCount++
			}
		}
	}
	s.progress.extend(deferredCount)
	s.finishPartition()
	return nil
}

func (s *pairScorer) scoreByEarlier(p *extsort.Partition) error {
	for _, item := range p.Items {
		earlierRecord, err := s.cursor.read(uint32(item.Key))
		if err != nil {
			return err
		}
		s.enqueue(joinedPair{uint32(item.Key), uint32(item.Value), earlierRecord, p.Payload(item)})
	}
	s.finishPartition()
	return nil
}

// enqueue schedules a pair. Its earlierRecord may be nil if that record is cached.
func (s *pairScorer) enqueue(pair joinedPair) {
	if s.pending = append(s.pending, pair); len(s.pending) == prefetchCount {
		s.scorePending()
	}
}

func (s *pairScorer) scorePending() {
	for i := range s.pending {
		if pair := &s.pending[i]; pair.earlierRecord == nil {
			pair.earlierRecord = s.records.findCached(pair.earlier)
		}
	}
	sum := uint64(0)
	for i := range s.pending {
		sum += s.pending[i].earlierRecord.prefetch() + s.pending[i].laterRecord.prefetch()
	}
	runtime.KeepAlive(sum)
	w, floor := s.workers[s.worker], s.policy.Floor()
	for _, pair := range s.pending {
		if score := w.Score(pair.earlierRecord.unpack(), pair.laterRecord.unpack()); score > 0 && score >= floor {
			s.edges = append(s.edges, membership.Edge{A: pair.earlier, B: pair.later, Score: score})
		}
	}
	s.pending = s.pending[:0]
}

// prefetch reads a word of each of the record's first cache lines, and returns their sum.
func (r packedRecord) prefetch() (sum uint64) {
	const cacheLineWords, maxWords = 8, 96
	for i := min(len(r), maxWords) - 1; i >= 0; i -= cacheLineWords {
		sum += r[i]
	}
	return sum + r[0]
}

// finishPartition emits the partition's edges, and joins their components.
func (s *pairScorer) finishPartition() {
	s.scorePending()
	for _, e := range s.edges {
		s.output.Add(s.worker, uint64(e.A), uint64(e.B)<<32|uint64(math.Float32bits(e.Score)), nil)
	}
	s.forestMu.Lock()
	defer s.forestMu.Unlock()
	for _, e := range s.edges {
		s.forest.Union(int32(e.A), int32(e.B))
	}
	s.edges = s.edges[:0]
}
