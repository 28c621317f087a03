package pipeline

import (
	"cmp"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/membership"
)

// runComponents sorts the records and the edges by the earliest record of their
// connected component. A record has recordNumber<<32 as its value and, if it has
// spilled, itself as the payload. An edge has earlier<<32|later, and its score.
func (j *job) runComponents(edges *extsort.Sorter) (*extsort.Sorter, error) {
	j.progress.startStage(Components, edges.ItemCount()+int(j.endNumber))
	roots := j.forest
	j.forest = nil
	for _, pair := range j.policy.Decisions.Pairs() {
		if pair.Same {
			roots.Union(int32(pair.A), int32(pair.B))
		}
	}
	for i, parent := range roots {
		roots[i] = roots[parent] // a parent is below its child, so it points to the root already
	}
	components := j.newSorter(uint64(j.endNumber))
	err := j.forEachPartition(edges, components, func(worker int, p *extsort.Partition) error {
		for _, edge := range p.Items {
			components.Add(worker, uint64(roots[edge.Key]), edge.Key<<32|edge.Value>>32, []uint64{uint64(uint32(edge.Value))})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = par.RangesContext(j.ctx, len(j.records.chunks), 1, func(worker, index, _ int) error {
		c := j.records.chunks[index]
		words, err := j.records.blocks.Get(c.block)
		if err != nil {
			return err
		}
		for recordNumber := c.first; recordNumber < c.end; recordNumber++ {
			if payload := c.find(words, recordNumber); len(payload) > 0 {
				if c.block.Cached != nil {
					payload = nil
				}
				components.Add(worker, uint64(roots[recordNumber]), uint64(recordNumber)<<32, payload)
			}
		}
		j.progress.advance(int(c.end - c.first))
		return components.Err(worker)
	})
	return components, cmp.Or(err, components.Flush(), j.records.blocks.CloseFile())
}

// runCluster applies the linkage policy to each component. A cluster row has its
// earliest record as the key, and its length in bytes as the value.
func (j *job) runCluster(components *extsort.Sorter) (assignment membership.Assignment, rows *extsort.Sorter, err error) {
	j.progress.startStage(Cluster, components.ItemCount())
	defer j.records.free()
	assignment = membership.NewAssignment(j.endNumber)
	rows = j.newSorter(uint64(j.endNumber))
	err = j.forEachPartition(components, rows, func(worker int, p *extsort.Partition) error {
		var (
			emitRow func(earliest uint32, row []byte)
			payload []uint64
			text    []byte
		)
		if j.storesResult {
			emitRow = func(earliest uint32, row []byte) {
				payload, text = extsort.Extend[byte](payload[:0], len(row))
				rows.Add(worker, uint64(earliest), uint64(copy(text, row)), payload)
			}
		}
		recordNumbers, records, edges := j.decodeComponents(p)
		policy := j.policy
		policy.Scorer, policy.FindEqualValues = j.workers[worker].NewScorer(recordNumbers, records), j.newEqualValueFinder(worker, records)
		return membership.ClusterComponents(recordNumbers, edges, policy, assignment, emitRow)
	})
	return assignment, rows, cmp.Or(err, rows.Flush())
}

// decodeComponents returns the records of a partition, by ascending number, and its edges.
func (j *job) decodeComponents(p *extsort.Partition) (recordNumbers []uint32, records []resolver.ParsedRecord, edges []membership.Edge) {
	members := make([]uint64, 0, len(p.Items)) // recordNumber<<32|itemIndex
	for _, items := range p.Groups() {
		extsort.SortByValue(items) // a cluster row lists its edges in this order
	}
	edges = make([]membership.Edge, 0, len(p.Items))
	for i, item := range p.Items {
		if later := uint32(item.Value); later != 0 {
			edges = append(edges, membership.Edge{A: uint32(item.Value >> 32), B: later, Score: math.Float32frombits(uint32(p.Payload(item)[0]))})
		} else {
			members = append(members, item.Value|uint64(i))
		}
	}
	slices.Sort(members)
	recordNumbers, records = make([]uint32, len(members)), make([]resolver.ParsedRecord, len(members))
	for i, member := range members {
		recordNumbers[i] = uint32(member >> 32)
		packed := packedRecord(p.Payload(p.Items[uint32(member)]))
		if len(packed) == 0 {
			packed = j.records.findCached(recordNumbers[i])
		}
		records[i] = packed.unpack()
	}
	return recordNumbers, records, edges
}

// loadClusters gives the clusters their ids, and writes them with the slots and the feed.
func (j *job) loadClusters(assignment membership.Assignment, rows *extsort.Sorter) error {
	tx := j.tx
	j.progress.startStage(Commit, rows.ItemCount())
	replacement, err := tx.Members.BeginReplacement(tx.Storage, assignment, tx.NextRecord(), j.policy, &tx.Next.Totals)
	if err != nil {
		return err
	}
	findID := func(earliest uint64) uint64 { return replacement.FindID(uint32(earliest)) }
	if tx.RecordCount > 0 { // inherited ids are in another order than the earliest records
		j.progress.extend(rows.ItemCount())
		byID := j.newSorter(tx.Next.LastID + 1)
		err := j.forEachPartition(rows, byID, func(worker int, p *extsort.Partition) error {
			for _, item := range p.Items {
				byID.Add(worker, replacement.FindID(uint32(item.Key)), item.Value, p.Payload(item))
			}
			return nil
		})
		if err := cmp.Or(err, byID.Flush()); err != nil {
			return err
		}
		rows, findID = byID, func(id uint64) uint64 { return id }
	}
	return replacement.Write(func(put func(id uint64, row []byte)) (err error) {
		for index := 0; index < rows.PartitionCount() && err == nil; index++ {
			err = rows.Read(index, func(p *extsort.Partition) error {
				for _, item := range p.Items {
					put(findID(item.Key), extsort.View[byte](p.Payload(item))[:item.Value])
				}
				j.progress.advance(len(p.Items))
				return j.ctx.Err()
			})
		}
		return err
	})
}
