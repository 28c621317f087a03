package search

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"weak"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// segment is consecutive records, indexed in memory for one comparison.
type segment struct {
	Comparison
	changeCount uint64 // the store's, which identifies its records
	columns     []int

	recordNumbers []uint32
	sets          *join.Collection
	searchers     *sync.Pool // of *join.Searcher
}

// estimateSegmentBytes returns the memory that a record takes in a segment.
func estimateSegmentBytes(rowBytes int) int64 { return 100 + 3*int64(rowBytes) }

// isScanCheaper reports whether loading the records into memory costs less than
// running queryCount queries through the index.
func isScanCheaper(s catalog.Snapshot, queryCount int) bool {
	const recordsPerQuery, minQueries, longRowBytes = 4, 4096, 300
	return queryCount > minQueries && uint64(queryCount)*recordsPerQuery > s.RecordCount &&
		int64(s.RecordCount)*estimateSegmentBytes(longRowBytes) < int64(s.Memory)
}

// scanSegments visits all records in order, in parts that would take about
// maxBytes in a segment. It visits at least one part, and the last may be empty.
func scanSegments(ctx context.Context, s catalog.Snapshot, maxBytes int64, visit func(recordNumbers []uint32, rows []record.Row, isOnly bool) error) error {
	const readRecords = 1024
	var (
		recordNumbers []uint32
		rows          []record.Row
		usedBytes     int64
	)
	for from, isFirst := uint32(1), true; ; {
		readNumbers, readRows, err := record.Scan(s.View, from, readRecords)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if len(readNumbers) == 0 {
			return visit(recordNumbers, rows, isFirst)
		}
		for _, row := range readRows {
			usedBytes += estimateSegmentBytes(len(row))
		}
		recordNumbers, rows = append(recordNumbers, readNumbers...), append(rows, readRows...)
		if from = recordNumbers[len(recordNumbers)-1] + 1; usedBytes >= maxBytes {
			if err := visit(recordNumbers, rows, false); err != nil {
				return err
			}
			recordNumbers, rows, usedBytes, isFirst = nil, nil, 0, false
		}
	}
}

// answerFromScan answers every query: a few by streaming the records, and more
// from as many records at a time as fit in memory.
func (p *Plan) answerFromScan(b *queryBlock) error {
	defer func() { b.unanswered = nil }()
	if err := p.reuseLastScan(); err != nil {
		return err
	}
	if p.fullSegment != nil {
		return p.searchSegment(p.fullSegment, b)
	}
	if p.shouldStream(len(b.unanswered)) {
		for _, index := range b.unanswered {
			var err error
			if b.results[index], err = p.streamQuery(b.queries[index]); err != nil {
				return err
			}
		}
		return nil
	}
	return scanSegments(p.ctx, p.snapshot, p.snapshot.Memory.BatchBytes(), func(recordNumbers []uint32, rows []record.Row, isOnly bool) error {
		sets, err := join.Load(p.ctx, p.Tokens, selectTexts(p.snapshot.Schema, rows, p.columns))
		if err != nil {
			return err
		}
		g, err := p.newSegment(recordNumbers, sets, isOnly)
		if err != nil {
			return err
		}
		return p.searchSegment(g, b)
	})
}

// reuseLastScan sets p.fullSegment from an earlier search's scan of the same tokens.
func (p *Plan) reuseLastScan() error {
	p.service.mu.Lock()
	g := p.service.lastScan.Value()
	p.service.mu.Unlock()
	switch {
	case p.fullSegment != nil || g == nil || g.changeCount != p.snapshot.ChangeCount || g.Tokens != p.Tokens || !slices.Equal(g.columns, p.columns):
	case g.Comparison == p.Comparison:
		p.fullSegment = g
	default:
		_, err := p.newSegment(g.recordNumbers, g.sets, true)
		return err
	}
	return nil
}

func (p *Plan) newSegment(recordNumbers []uint32, sets *join.Collection, isFull bool) (*segment, error) {
	index, err := sets.NewIndex(p.Rule, p.Filter)
	if err != nil {
		return nil, err
	}
	g := &segment{p.Comparison, p.snapshot.ChangeCount, p.columns, recordNumbers, sets, &sync.Pool{New: func() any { return index.NewSearcher() }}}
	if isFull {
		p.fullSegment = g
		p.service.mu.Lock()
		defer p.service.mu.Unlock()
		p.service.lastScan = weak.Make(g)
	}
	return g, nil
}

// searchSegment merges a segment's results into those of the segments before it.
func (p *Plan) searchSegment(g *segment, b *queryBlock) error {
	return par.Ranges(len(b.unanswered), 16, func(_, lo, hi int) error {
		encoder, searcher := g.sets.NewEncoder(), g.searchers.Get().(*join.Searcher)
		for _, index := range b.unanswered[lo:hi] {
			results := b.results[index]
			for _, hit := range searcher.Search(encoder.Encode(b.queries[index]), p.k) {
				results = append(results, resolver.Neighbour{Num: g.recordNumbers[hit.Item], Similarity: hit.Similarity})
			}
			if len(b.results[index]) > 0 {
				results = selectBest(results, p.k)
			}
			b.results[index] = results
		}
		g.searchers.Put(searcher)
		return p.ctx.Err()
	})
}
