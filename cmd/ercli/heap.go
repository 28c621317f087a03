package main

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"

	"github.com/erdb/erdb/internal/base/memory"
)

// largeInput is the bytes of input from which huge pages pay.
const largeInput = 16 << 20

// getMemoryBudget returns --memory or its default, in bytes.
func (a *app) getMemoryBudget() int64 { return cmp.Or(int64(a.memory), memory.GetDefaultBudget()) }

// prepareHeap readies the process to load the files at paths. These are a
// program's choices, which a library must not make for its host.
func prepareHeap(budget int64, paths []string) {
	size := int64(0)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	if size >= largeInput {
		preferHugePages(min(budget, 16*size))
	}
	limitHeap(budget / 5 * 2)
}

// minHeapLimit is the heap size below which more frequent collections save too
// little to be worth their cost, unless the container is smaller still.
const minHeapLimit = 128 << 20

// heapLimit is the soft limit in bytes, or 0 before limitHeap is called.
var heapLimit atomic.Int64

// limitHeap keeps the heap, which left alone grows to twice what is live, under
// limit. GOMEMLIMIT overrides it.
func limitHeap(limit int64) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	if previous := heapLimit.Swap(max(limit, min(minHeapLimit, memory.GetDefaultBudget()))); previous == 0 {
		updateMemoryLimitAfterEachGC(struct{}{})
	} else {
		updateMemoryLimit()
	}
}

// updateMemoryLimit gives the runtime heapLimit or, if more than that is live,
// a limit above the live size, so that the collector cannot thrash.
func updateMemoryLimit() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(heapLimit.Load(), int64(live[0].Value.Uint64()/8*9)+48<<20))
}

func updateMemoryLimitAfterEachGC(struct{}) {
	updateMemoryLimit()
	runtime.AddCleanup(new([32]byte), updateMemoryLimitAfterEachGC, struct{}{})
}
