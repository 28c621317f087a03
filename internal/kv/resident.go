package kv

import (
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/erdb/erdb/internal/base/par"
)

// A point read in Pebble takes some ten microseconds even from its cache, and a
// small write makes about twenty. So a table that is read that way often enough
// is copied into memory, in the background, if the budget has room for it all.

const (
	// A table is copied once it has had a point read for every bytesPerRead of
	// it. Those reads have then cost about a sixth of what the copy does.
	bytesPerRead = 32 << 10
	// leastReads keeps a short session from copying anything.
	leastReads = 256
	// changeBytes is what a changed row takes beside its value.
	changeBytes = 96
	// The copy is given up, and may be made again, when the changed rows take
	// spareChangeBytes more than it does.
	spareChangeBytes = 16 << 20
)

// resident is a table in memory: an image of one commit, and the latest version
// of each row that has changed since.
type resident struct {
	since    uint64
	image    atomic.Pointer[image] // nil while it is being made
	unwanted atomic.Bool

	mu      sync.RWMutex
	changes map[uint64]change

	imageBytes, changedBytes int64 // guarded by residents.mu
}

type change struct {
	commit uint64
	value  []byte // nil if deleted
}

// get returns a row's value at a commit, if that is known here.
func (r *resident) get(commit, key uint64) (value []byte, known bool) {
	r.mu.RLock()
	c, changed := r.changes[key]
	r.mu.RUnlock()
	if changed {
		return c.value, c.commit <= commit
	}
	return r.image.Load().get(key), true
}

// residents is the tables of a DB that are in memory.
type residents struct {
	budget  int64
	tables  [math.MaxUint8 + 1]residence
	loaders sync.WaitGroup

	mu     sync.Mutex
	commit uint64 // counts this DB's commits
	used   int64
	barred bool
}

type residence struct {
	atomic.Pointer[resident]
	reads, wanted atomic.Int64 // point reads so far, and at which to think again
}

// inMemory returns the resident table that can serve a snapshot. If there is
// none it counts the reads that Pebble will have to make.
func (s *Snapshot) inMemory(t Table, reads int) *resident {
	all := &s.db.residents
	if all.budget == 0 || t.isArray() {
		return nil
	}
	home := &all.tables[t]
	if r := home.Load(); r != nil {
		if r.since > s.commit || r.image.Load() == nil {
			return nil
		}
		return r
	}
	if home.reads.Add(int64(reads)) >= max(home.wanted.Load(), leastReads) {
		all.consider(s, t)
	}
	return nil
}

// consider starts to copy a table from s, if that is due and s is the newest.
func (all *residents) consider(s *Snapshot, t Table) {
	all.mu.Lock()
	defer all.mu.Unlock()
	home := &all.tables[t]
	if all.barred || s.commit != all.commit || home.Load() != nil {
		return
	}
	onDisk, err := s.db.pebble.EstimateDiskUsage(putKey(new([keySize]byte), t, 0), putKey(new([keySize]byte), t, math.MaxUint64))
	size, reads := int64(onDisk), home.reads.Load()
	if reads < size/bytesPerRead {
		home.wanted.Store(size / bytesPerRead)
		return
	}
	if err != nil || all.used+size+size/4 > all.budget {
		home.wanted.Store(2 * reads)
		return
	}
	r := &resident{since: s.commit, changes: map[uint64]change{}, imageBytes: size + size/4}
	home.Store(r)
	all.used += r.imageBytes
	s.holders.Add(1)
	all.loaders.Go(func() {
		defer s.Close()
		all.load(s, t, r, size)
	})
}

// load makes a resident's image. If it cannot, reads stay with Pebble, and meet
// any error for themselves.
func (all *residents) load(s *Snapshot, t Table, r *resident, size int64) {
	m, whole := &image{data: make([]byte, 0, size)}, true
	err := par.Guard(func() error {
		return s.Scan(t, 0, func(key uint64, value []byte) (bool, error) {
			m.add(key, value)
			whole = !r.unwanted.Load() && m.size() <= all.budget && len(m.rows) < math.MaxInt32
			return whole, nil
		})
	})
	m.index()
	all.mu.Lock()
	defer all.mu.Unlock()
	if r.unwanted.Load() {
		return
	}
	all.used, r.imageBytes = all.used-r.imageBytes+m.size(), m.size()
	if err != nil || !whole || all.used > all.budget {
		reads := all.tables[t].reads.Load()
		all.evict(t)
		all.tables[t].wanted.Store(4 * reads)
		return
	}
	r.image.Store(m)
}

// evict forgets a table. Readers that have it already are not affected. The caller holds mu.
func (all *residents) evict(t Table) {
	home := &all.tables[t]
	home.reads.Store(0)
	home.wanted.Store(0)
	if r := home.Swap(nil); r != nil {
		r.unwanted.Store(true)
		all.used -= r.imageBytes + r.changedBytes
	}
}

// bar evicts every table, and says whether any may be copied from now on. A
// bulk commit needs the memory, and does not report its rows.
func (all *residents) bar(barred bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.barred = barred
	for t := range all.tables {
		all.evict(Table(t))
	}
}

// note brings the resident tables up to a commit, before any snapshot can show it.
func (all *residents) note(runs []*Run) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.commit++
	for _, run := range runs {
		r := all.tables[run.table].Load()
		if r == nil {
			continue
		}
		growth, ok := r.apply(run.batch, all.commit)
		r.changedBytes, all.used = r.changedBytes+growth, all.used+growth
		if !ok || all.used > all.budget || r.changedBytes > r.imageBytes+spareChangeBytes {
			all.evict(run.table)
		}
	}
}

func (r *resident) apply(batch *pebble.Batch, commit uint64) (growth int64, ok bool) {
	if batch == nil {
		return 0, false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for rows := batch.Reader(); ; {
		kind, key, value, more, err := rows.Next()
		if !more {
			return growth, err == nil
		}
		c, number := change{commit: commit}, binary.BigEndian.Uint64(key[1:])
		if kind == pebble.InternalKeyKindSet {
			c.value = append(make([]byte, 0, len(value)), value...)
		}
		was, had := r.changes[number]
		if growth += int64(len(c.value) - len(was.value)); !had {
			growth += changeBytes
		}
		r.changes[number] = c
	}
}

func (all *residents) lastCommit() uint64 {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.commit
}
