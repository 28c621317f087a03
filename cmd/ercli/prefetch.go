package main

import (
	"iter"
	"sync"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/base/par"
)

// recordBlock is consecutive records, and the error that follows them, if any.
type recordBlock struct {
	records    []engine.Record
	fields     []engine.Field
	valueBytes int
	err        error
}

// add copies a record, and reports whether the block has capacity for another.
func (b *recordBlock) add(r engine.Record) bool {
	const maxFields, maxValueBytes = 8 << 10, 256 << 10
	start := len(b.fields)
	b.fields = append(b.fields, r.Fields...)
	for _, f := range r.Fields {
		b.valueBytes += len(f.Value)
	}
	r.Fields = b.fields[start:]
	b.records = append(b.records, r)
	return len(b.fields)+len(b.records) < maxFields && b.valueBytes < maxValueBytes
}

// prefetchRecords reads records on another goroutine, so that parsing a file
// overlaps with validating its records. Each record is valid until the next.
func prefetchRecords(records iter.Seq2[engine.Record, error]) iter.Seq2[engine.Record, error] {
	const blockCount = 4
	return func(yield func(engine.Record, error) bool) {
		filled, idle := make(chan *recordBlock, blockCount), make(chan *recordBlock, blockCount)
		for range blockCount {
			idle <- new(recordBlock)
		}
		var reader sync.WaitGroup
		defer reader.Wait()
		defer close(idle)
		reader.Go(func() { fillRecordBlocks(records, idle, filled) })
		for block := range filled {
			for _, r := range block.records {
				if !yield(r, nil) {
					return
				}
			}
			if block.err != nil {
				yield(engine.Record{}, block.err)
				return
			}
			*block = recordBlock{records: block.records[:0], fields: block.fields[:0]}
			idle <- block
		}
	}
}

// fillRecordBlocks moves blocks from idle to filled until records ends or idle is closed.
func fillRecordBlocks(records iter.Seq2[engine.Record, error], idle <-chan *recordBlock, filled chan<- *recordBlock) {
	defer close(filled)
	block := <-idle
	err := par.Guard(func() error {
		for r, err := range records {
			if err != nil {
				return err
			}
			if !block.add(r) {
				filled <- block
				if block = <-idle; block == nil {
					break
				}
			}
		}
		return nil
	})
	if block != nil {
		block.err = err
		filled <- block
	}
}
