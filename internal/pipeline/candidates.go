package pipeline

import (
	"cmp"
	"errors"
	"math/bits"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/store/record"
)

// windowStream is the output of the Candidates stage. It has an item for each
// bucket and each block of record numbers that has members in it. One for each
// member would repeat a window of a large bucket up to match.Window times.
//
// The key is recordNumber>>blockShift. The payload, as uint32s, is the run of the
// bucket that covers the windows of the block's members, and then the code index
// of each of those members. The value is a windowHeader.
type windowStream struct {
	*extsort.Sorter
	blockShift int
}

// windowHeader locates the block's own members in the run.
type windowHeader struct{ runLength, ownOffset, ownCount int }

func (h windowHeader) encode() uint64 {
	return uint64(h.runLength)<<32 | uint64(h.ownOffset)<<16 | uint64(h.ownCount)
}

func decodeWindowHeader(value uint64) windowHeader {
	return windowHeader{int(value >> 32), int(uint16(value >> 16)), int(uint16(value))}
}

// computeBlockShift sizes a block so that its windows fit in a worker's memory even if all are full.
func (j *job) computeBlockShift() int {
	const minShift, maxShift, maxBytesPerRecord = 4, 12, 8 << 10
	blockRecords := min(int64(j.tx.Memory)/16/maxBytesPerRecord, int64(j.endNumber)/8) / int64(par.Workers())
	return min(max(bits.Len64(uint64(blockRecords)), minShift), maxShift)
}

// runCandidates groups the postings into buckets. It stores them, with the id
// index and the signatures, and emits their windows.
func (j *job) runCandidates(keys keysOutput) (windowStream, error) {
	j.progress.startStage(Candidates, keys.postings.PartitionCount()+keys.ids.PartitionCount()+keys.values.PartitionCount())
	out := windowStream{blockShift: j.computeBlockShift()}
	out.Sorter = j.newSorter(uint64(j.endNumber)>>out.blockShift + 1)
	index := j.staged.KeyIndex()
	var emit func(worker int, b *bucket)
	if !j.indexOnly {
		emit = func(worker int, b *bucket) { out.addBucket(worker, index, b) }
	}
	err := par.All(j.tx.Storage.Write.Bulk(),
		func() error { return j.scanBuckets(keys.postings, index, emit) },
		func() error { return j.scanValues(keys.values) },
		func() error {
			if !j.storesResult {
				return nil
			}
			return errors.Join(j.scanBuckets(keys.ids, record.IDs, nil), j.staged.StoreSignatures(j.tx.Tx, keys.signatures))
		})
	return out, cmp.Or(err, out.Flush())
}

// bucket is the postings of one code, and scratch space.
type bucket struct {
	members, codeIndexes []uint32
	payload              []uint64
}

// fill sets the bucket from its postings. A record whose codes collide is a member once.
func (b *bucket) fill(postings []extsort.Item) {
	extsort.SortByValue(postings)
	b.members, b.codeIndexes = b.members[:0], b.codeIndexes[:0]
	for i, posting := range postings {
		if i == 0 || posting.Value>>32 != postings[i-1].Value>>32 {
			b.members, b.codeIndexes = append(b.members, uint32(posting.Value>>32)), append(b.codeIndexes, uint32(posting.Value))
		}
	}
}

// scanBuckets rewrites index from its postings, if the job stores its result, and
// passes each bucket of several members to emit, if that is not nil.
func (j *job) scanBuckets(postings *extsort.Sorter, index featureindex.Keyed, emit func(worker int, b *bucket)) (err error) {
	var rewrite *featureindex.Rewrite
	if j.storesResult {
		if rewrite, err = index.BeginRewrite(j.tx.Storage, postings.ItemCount()); err != nil {
			return err
		}
		defer rewrite.Finish()
	}
	// Each range of codes becomes at least one sstable, so a small table has few.
	const minRangePartitions = 8
	rangePartitions := max(postings.PartitionCount()/featureindex.MaxRewriteRanges, minRangePartitions)
	err = par.Ranges(postings.PartitionCount(), rangePartitions, func(worker, lo, hi int) (err error) {
		var (
			b      bucket
			writer *featureindex.RangeWriter
		)
		if rewrite != nil {
			writer = rewrite.NewRangeWriter()
			defer func() { err = cmp.Or(err, writer.Close()) }()
		}
		scanPartition := func(p *extsort.Partition) error {
			for code, items := range p.Groups() {
				if b.fill(items); emit != nil && len(b.members) > 1 {
					emit(worker, &b)
				}
				if writer != nil {
					if err := writer.Add(code, b.members); err != nil {
						return err
					}
				}
			}
			return j.ctx.Err()
		}
		for partition := lo; partition < hi && err == nil; partition++ {
			err = postings.Read(partition, scanPartition)
			j.progress.advance(1)
		}
		return err
	})
	return errors.Join(err, postings.Close())
}

func (s windowStream) addBucket(worker int, index featureindex.Keyed, b *bucket) {
	for first, end := 0, 0; first < len(b.members); first = end {
		block := b.members[first] >> s.blockShift
		for end < len(b.members) && b.members[end]>>s.blockShift == block {
			end++
		}
		lo, _ := index.FindWindow(first, len(b.members))
		_, hi := index.FindWindow(end-1, len(b.members))
		header := windowHeader{runLength: hi - lo, ownOffset: first - lo, ownCount: end - first}
		var values []uint32
		b.payload, values = extsort.Extend[uint32](b.payload[:0], header.runLength+header.ownCount)
		copy(values[copy(values, b.members[lo:hi]):], b.codeIndexes[first:end])
		s.Add(worker, uint64(block), header.encode(), b.payload)
	}
}
