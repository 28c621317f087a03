package pipeline

import (
	"cmp"
	"slices"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
)

// runRank selects each record's candidates. A pair has its later record as the key
// and the earlier one as the value, and occurs twice if each selected the other.
func (j *job) runRank(windows windowStream, signatures []match.Signature) (*extsort.Sorter, error) {
	j.progress.startStage(Rank, windows.ItemCount())
	pairs, index := j.newSorter(uint64(j.endNumber)), j.staged.KeyIndex()
	rankers := make([]*blockRanker, par.Workers())
	err := j.forEachPartition(windows.Sorter, pairs, func(worker int, p *extsort.Partition) error {
		if rankers[worker] == nil {
			rankers[worker] = &blockRanker{job: j, worker: worker, index: index, allSignatures: signatures, pairs: pairs}
		}
		for block, items := range p.Groups() {
			rankers[worker].rankBlock(uint32(block)<<windows.blockShift, 1<<windows.blockShift, p, items)
		}
		return nil
	})
	return pairs, cmp.Or(err, pairs.Flush())
}

// window is the members of one bucket that one record sees.
type window struct {
	codeIndex uint32
	// The members are those from lo up to hi in the payload of the block's item at itemIndex.
	itemIndex uint32
	lo, hi    uint16
}

// blockRanker runs the Rank stage on one worker.
type blockRanker struct {
	*job
	worker        int
	index         featureindex.Keyed
	allSignatures []match.Signature
	pairs         *extsort.Sorter

	// The windows of the block's i-th record are those from starts[i] up to starts[i+1].
	windows []window
	starts  []uint32

	members, candidates []uint32
	signatures          []match.Signature
	buckets             []match.Bucket
}

// gatherCount is how many signatures are loaded together, so that their cache misses overlap.
const gatherCount = 256

// rankBlock ranks the recordCount records numbered from first on.
func (r *blockRanker) rankBlock(first uint32, recordCount int, p *extsort.Partition, items []extsort.Item) {
	r.groupWindows(first, recordCount, p, items)
	for lo, hi := 0, 0; lo < recordCount; lo = hi {
		for r.members = r.members[:0]; hi < recordCount && len(r.members) < gatherCount; hi++ {
			windows := r.windows[r.starts[hi]:r.starts[hi+1]]
			// Rank adds up floats, so it needs the buckets in the order that Add has them.
			slices.SortFunc(windows, func(a, b window) int { return cmp.Compare(a.codeIndex, b.codeIndex) })
			for _, w := range windows {
				r.members = append(r.members, extsort.View[uint32](p.Payload(items[w.itemIndex]))[w.lo:w.hi]...)
			}
		}
		signatures := slices.Grow(r.signatures[:0], len(r.members))[:len(r.members)]
		for i, member := range r.members {
			signatures[i] = r.allSignatures[member]
		}
		r.signatures = signatures
		for i, offset := lo, 0; i < hi; i++ {
			r.buckets = r.buckets[:0]
			for _, w := range r.windows[r.starts[i]:r.starts[i+1]] {
				size := int(w.hi - w.lo)
				r.buckets = append(r.buckets, match.Bucket{Members: r.members[offset:][:size], Signatures: signatures[offset:][:size]})
				offset += size
			}
			if len(r.buckets) > 0 {
				r.rankRecord(first + uint32(i))
			}
		}
	}
}

func (r *blockRanker) rankRecord(recordNumber uint32) {
	r.candidates = r.workers[r.worker].Rank(recordNumber, r.allSignatures[recordNumber], r.buckets, r.candidates[:0])
	for _, candidate := range r.candidates {
		r.pairs.Add(r.worker, uint64(max(recordNumber, candidate)), uint64(min(recordNumber, candidate)), nil)
	}
}

// groupWindows fills r.windows and r.starts by a counting sort on the record.
func (r *blockRanker) groupWindows(first uint32, recordCount int, p *extsort.Partition, items []extsort.Item) {
	starts := slices.Grow(r.starts[:0], recordCount+2)[:recordCount+2]
	clear(starts)
	for _, item := range items {
		h := decodeWindowHeader(item.Value)
		for _, member := range extsort.View[uint32](p.Payload(item))[h.ownOffset:][:h.ownCount] {
			starts[member-first+2]++
		}
	}
	for i := range recordCount {
		starts[i+2] += starts[i+1]
	}
	windowCount := int(starts[recordCount+1])
	r.starts, r.windows = starts, slices.Grow(r.windows[:0], windowCount)[:windowCount]
	for itemIndex, item := range items {
		h, values := decodeWindowHeader(item.Value), extsort.View[uint32](p.Payload(item))
		for i, member := range values[h.ownOffset:][:h.ownCount] {
			lo, hi := r.index.FindWindow(h.ownOffset+i, h.runLength)
			r.windows[starts[member-first+1]] = window{values[h.runLength+i], uint32(itemIndex), uint16(lo), uint16(hi)}
			starts[member-first+1]++
		}
	}
}
