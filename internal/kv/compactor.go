package kv

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// compactor decides when Pebble may compact: one job at a time, and none while
// paused or after a failure, which Pebble would retry in a tight loop.
type compactor struct {
	db      pebble.DBForCompaction
	allowed func() bool
	paused  atomic.Bool

	running  sync.Mutex
	wake     chan struct{}
	finished chan struct{}
	stop     chan struct{}
	stopOnce sync.Once
	loop     sync.WaitGroup
}

func newCompactor(allowed func() bool) *compactor {
	c := &compactor{
		allowed:  allowed,
		wake:     make(chan struct{}, 1),
		finished: make(chan struct{}, 1),
		stop:     make(chan struct{}),
	}
	c.paused.Store(true)
	return c
}

func (c *compactor) start() {
	c.loop.Go(func() {
		for {
			select {
			case <-c.stop:
				return
			case <-c.wake:
				for !c.paused.Load() && c.runOne() {
					continue
				}
			}
		}
	})
}

// runOne runs the compaction that Pebble has waiting, and says if there was one.
func (c *compactor) runOne() bool {
	c.running.Lock()
	defer c.running.Unlock()
	if !c.allowed() || !c.db.Schedule(c) {
		return false
	}
	<-c.finished
	return true
}

func (c *compactor) setPaused(paused bool) {
	if c.paused.Swap(paused) && !paused {
		c.signal()
	}
}

func (c *compactor) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// The methods of pebble.CompactionScheduler. Every request is refused and then
// granted from the loop.

func (c *compactor) Register(_ int, db pebble.DBForCompaction) { c.db = db }
func (c *compactor) UpdateGetAllowedWithoutPermission()        {}

func (c *compactor) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	c.signal()
	return false, nil
}

func (c *compactor) Unregister() {
	c.paused.Store(true)
	c.stopOnce.Do(func() { close(c.stop) })
	c.loop.Wait()
}

// The methods of pebble.CompactionGrantHandle.

func (c *compactor) Started()                                          {}
func (c *compactor) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (c *compactor) CumulativeStats(pebble.CompactionGrantHandleStats) {}
func (c *compactor) Done()                                             { c.finished <- struct{}{} }
