package main

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages under the next size bytes of heap, which
// makes a large batch's scattered reads cheaper. Go has no setting for that, but
// it reuses address space, and the advice outlives these untouched blocks.
func preferHugePages(size int64) {
	const block = 32 << 20
	var blocks [][]byte
	for ; size > 0; size -= block {
		blocks = append(blocks, make([]byte, block))
		_ = unix.Madvise(blocks[len(blocks)-1], unix.MADV_HUGEPAGE) // it is only advice
	}
	runtime.KeepAlive(blocks)
	runtime.GC()
}
