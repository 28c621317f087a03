package resolver

import (
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// worker is one goroutine's scratch buffers under one model.
type worker struct {
	*segment.Worker
	values              []string
	keys                []uint64
	buckets             []match.Bucket
	members, stored     []uint32
	storedIndexes       []int32
	signatures, fetched []match.Signature
	pairs               []pair
	marks               []uint64
	comparisonCount     uint64
	cache               profileCache
	_                   [64]byte // prevents false sharing between workers
}

// profileCache holds the profiles of stored records, by scorer index. A large
// batch compares too many to keep, so they are computed on demand and evicted.
type profileCache struct {
	profiles map[int32]segment.Profile
	words    []uint64
}

// maxCacheWords is the profile cache size, in uint64 words, above which a worker evicts all entries.
const maxCacheWords = 64 << 10

func (c *profileCache) evictAll() {
	clear(c.profiles)
	c.words = c.words[:0]
}

// scorer holds the records that one call compares under one model. Its input,
// the batch or the queries, has the first indexes, and the stored records that
// it has loaded follow. It is the membership.Scorer of a write.
type scorer struct {
	catalog.Snapshot
	resolver *learned
	model    *model
	workers  []*worker
	indexes  nummap.Map // of the stored records
	// The last addedCount records of input are new, and have the store's highest numbers.
	addedCount    int
	input, loaded []record.Row
	profiles      *chunkedLists[uint64] // of input
	// cancelled, if not nil, is the Done channel of a transaction. Once it is closed
	// the transaction cannot commit, so the remaining pairs score 0 without a comparison.
	cancelled <-chan struct{}
}

func (r *learned) newScorer(s catalog.Snapshot, m *model) *scorer {
	return &scorer{Snapshot: s, resolver: r, model: m, workers: make([]*worker, par.Workers())}
}

func (s *scorer) worker(index int) *worker {
	if s.workers[index] == nil {
		w, ok := s.model.idleWorkers.Get().(*worker)
		if !ok {
			w = &worker{Worker: s.model.NewWorker(), cache: profileCache{profiles: map[int32]segment.Profile{}}}
		}
		s.workers[index] = w
	}
	return s.workers[index]
}

// close returns the workers to the model's pool, unless a large input has grown their buffers.
func (s *scorer) close() {
	const maxPooledInput = 4096
	for _, w := range s.workers {
		if w == nil {
			continue
		}
		s.resolver.env.comparisonCount.Add(w.comparisonCount)
		if w.comparisonCount, w.marks = 0, w.marks[:0]; len(s.input) <= maxPooledInput {
			w.cache.evictAll()
			s.model.idleWorkers.Put(w)
		}
	}
}

func toMatchRow(row record.Row, scratch []string, width int) match.Row {
	source, _ := row.Key()
	return match.Row{Values: row.Values(slices.Grow(scratch[:0], width), width), Source: source}
}

func (s *scorer) rowAt(index int32) record.Row {
	if int(index) < len(s.input) {
		return s.input[index]
	}
	return s.loaded[int(index)-len(s.input)]
}

func (s *scorer) appendProfile(words []uint64, w *worker, row record.Row) []uint64 {
	decoded := toMatchRow(row, w.values, s.Schema.Width())
	w.values = decoded.Values
	return w.AppendProfile(words, decoded)
}

// profilesAt returns the profiles at two indexes. They are valid until the worker's next call.
func (s *scorer) profilesAt(w *worker, a, b int32) (x, y segment.Profile) {
	cache := &w.cache
	if len(cache.words) > maxCacheWords {
		cache.evictAll()
	}
	profileAt := func(index int32) segment.Profile {
		if int(index) < len(s.input) {
			return s.profiles.at(index)
		}
		profile, cached := cache.profiles[index]
		if !cached {
			start := len(cache.words)
			cache.words = s.appendProfile(cache.words, w, s.rowAt(index))
			profile = cache.words[start:]
			cache.profiles[index] = profile
		}
		return profile
	}
	return profileAt(a), profileAt(b)
}

func (s *scorer) profileOf(workerIndex int, recordNumber uint32) segment.Profile {
	index := s.indexOf(recordNumber)
	profile, _ := s.profilesAt(s.worker(workerIndex), index, index)
	return profile
}

// indexOf returns a record's index in the scorer, or -1.
func (s *scorer) indexOf(recordNumber uint32) int32 {
	if fromEnd := int64(s.NextRecord()) - int64(recordNumber); fromEnd > 0 && fromEnd <= int64(s.addedCount) {
		return int32(len(s.input) - int(fromEnd))
	}
	return s.indexes.Get(recordNumber)
}

// assignIndexes gives records consecutive indexes from first.
func (s *scorer) assignIndexes(recordNumbers []uint32, first int) {
	s.indexes.Reserve(len(recordNumbers), s.NextRecord())
	for i, recordNumber := range recordNumbers {
		s.indexes.Set(recordNumber, first+i)
	}
}

// Load implements membership.Scorer.
func (s *scorer) Load(recordNumbers []uint32) error {
	return s.loadWith(record.FetchLive, recordNumbers)
}

// loadWith fetches the records that the scorer does not have yet.
func (s *scorer) loadWith(fetch record.Fetcher, recordNumbers []uint32) error {
	var missing []uint32
	for _, recordNumber := range recordNumbers {
		if s.indexOf(recordNumber) < 0 && recordNumber < s.NextRecord() {
			missing = append(missing, recordNumber)
		}
	}
	missing = nummap.Distinct(missing)
	if len(missing) == 0 {
		return nil
	}
	rows, err := fetch(s.View, missing)
	if err != nil {
		return err
	}
	s.assignIndexes(missing, len(s.input)+len(s.loaded))
	if s.loaded == nil {
		s.loaded = rows
	} else {
		s.loaded = slices.Concat(s.loaded, rows)
	}
	return nil
}

func (s *scorer) isCancelled() bool {
	select {
	case <-s.cancelled:
		return true
	default:
		return false
	}
}

// scoreAt compares the records at two indexes. It returns 0 if record b is absent.
func (s *scorer) scoreAt(w *worker, a, b int32) float32 {
	if b < 0 || int(b) >= len(s.input) && s.rowAt(b) == "" || s.isCancelled() {
		return 0
	}
	w.comparisonCount++
	if s.HostDistance {
		return float32(s.resolver.env.hostScore(s.Schema, s.rowAt(a), s.rowAt(b)))
	}
	return w.Score(s.profilesAt(w, a, b))
}

// Score implements membership.Scorer.
func (s *scorer) Score(workerIndex int, a, b uint32) float32 {
	return s.scoreAt(s.worker(workerIndex), s.indexOf(a), s.indexOf(b))
}

// Indirect implements membership.Scorer.
func (s *scorer) Indirect(workerIndex int, a, b uint32) float32 {
	if s.isCancelled() {
		return 0
	}
	w := s.worker(workerIndex)
	w.comparisonCount++
	return w.Indirect(s.profilesAt(w, s.indexOf(a), s.indexOf(b)))
}

// Digest implements membership.Scorer.
func (s *scorer) Digest(workerIndex int, recordNumber uint32) uint32 {
	return s.worker(workerIndex).Digest(s.profileOf(workerIndex, recordNumber))
}

// Node implements membership.Scorer.
func (s *scorer) Node(workerIndex int, recordNumber uint32) (n cluster.Node) {
	if s.LinkOnly {
		n.Source, _ = s.rowAt(s.indexOf(recordNumber)).Key()
	}
	if len(s.Veto) > 0 {
		w := s.worker(workerIndex)
		start := len(w.marks)
		w.marks = w.Marks(s.profileOf(workerIndex, recordNumber), w.marks)
		n.Marks = slices.Clip(w.marks[start:])
	}
	return n
}
