package search

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/record"
)

// A streaming scan compares one query with each record as it is read, in memory
// that depends only on the number of results. Building a segment costs about as
// much as maxStreamedQueries such scans.
const (
	maxStreamedQueries = 8
	// A store with fewer records makes a segment that is small and worth caching.
	minStreamedRecords = 1 << 13
	// streamChunkRecords is the range of record numbers that a worker takes at a time.
	streamChunkRecords = 1 << 14
)

// shouldStream reports whether queryCount queries are best answered by streaming scans.
func (p *Plan) shouldStream(queryCount int) bool {
	return queryCount <= maxStreamedQueries && p.Filter == join.Auto && p.snapshot.RecordCount >= minStreamedRecords
}

// streamQuery returns the results of one query, best first.
func (p *Plan) streamQuery(values []string) ([]resolver.Neighbour, error) {
	query := newQueryTokens(p.Tokens, values)
	if len(query.indexes) == 0 {
		return nil, nil
	}
	workers := make([]*streamWorker, par.Workers())
	err := par.RangesContext(p.ctx, int(p.snapshot.NextRecord()), streamChunkRecords, func(worker, lo, hi int) error {
		if workers[worker] == nil {
			workers[worker] = p.newStreamWorker(query)
		}
		return p.snapshot.View.KV.Scan(kv.Records, uint64(lo), func(recordNumber uint64, row []byte) (bool, error) {
			if recordNumber >= uint64(hi) {
				return false, nil
			}
			return true, workers[worker].compare(uint32(recordNumber), row)
		})
	})
	var results []resolver.Neighbour
	for _, w := range workers {
		if w != nil {
			results = append(results, w.results...)
		}
	}
	return selectBest(results, p.k), err
}

// selectBest sorts results best first, with ties to the earlier record, and
// keeps the first k, or all if k is 0.
func selectBest(results []resolver.Neighbour, k int) []resolver.Neighbour {
	slices.SortFunc(results, func(a, b resolver.Neighbour) int {
		return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.Num, b.Num))
	})
	return results[:min(len(results), cmp.Or(k, len(results)))]
}

// queryTokens is the distinct tokens of a query.
type queryTokens struct {
	indexes map[string]int
	// prefilter spares most other tokens the map lookup.
	prefilter [1 << 12]bool
}

func computePrefilterIndex(text []byte) int {
	return (int(text[0])<<7 ^ int(text[len(text)-1])<<3 ^ int(text[len(text)/2])*37 ^ len(text)) & (1<<12 - 1)
}

func newQueryTokens(scheme token.Scheme, values []string) *queryTokens {
	q, splitter := &queryTokens{indexes: map[string]int{}}, scheme.NewSplitter()
	for _, value := range values {
		splitter.Each(value, func(text []byte) {
			if _, found := q.indexes[string(text)]; !found {
				q.indexes[string(text)], q.prefilter[computePrefilterIndex(text)] = len(q.indexes), true
			}
		})
	}
	return q
}

// streamWorker is the state of one goroutine of a streaming scan.
type streamWorker struct {
	plan       *Plan
	query      *queryTokens
	splitter   *token.Splitter
	isCompared []bool   // by column
	lastMatch  []uint32 // by query token: the last record that had it
	minOverlap int

	// The tokens of the current record that are not the query's, repeats included.
	otherText   []byte
	otherTokens []hashedToken

	results []resolver.Neighbour
	// minSimilarity is that of the k-th result, once there have been k.
	minSimilarity float64
}

type hashedToken struct {
	token.Span
	hash uint64
}

func (p *Plan) newStreamWorker(query *queryTokens) *streamWorker {
	w := &streamWorker{
		plan: p, query: query, splitter: p.Tokens.NewSplitter(), isCompared: make([]bool, p.snapshot.Schema.Width()),
		lastMatch: make([]uint32, len(query.indexes)), minOverlap: p.Rule.MinOverlap(len(query.indexes)),
	}
	for _, column := range p.columns {
		w.isCompared[column] = true
	}
	return w
}

// compare adds a stored row to the results if it matches. A worker's record numbers must ascend.
func (w *streamWorker) compare(recordNumber uint32, row []byte) error {
	overlap, column := 0, -1 // the id precedes the columns
	w.otherText, w.otherTokens = w.otherText[:0], w.otherTokens[:0]
	valid := record.Texts(row, func(value []byte) {
		if len(value) > 0 && column >= 0 && column < len(w.isCompared) && w.isCompared[column] {
			overlap += w.addValue(recordNumber, value)
		}
		column++
	})
	if !valid {
		return codec.Corruptf("record %d is malformed", recordNumber)
	}
	// The similarity is at most that of a record with no other tokens.
	rule, querySize := w.plan.Rule, len(w.lastMatch)
	if overlap < w.minOverlap || rule.Measure.Similarity(overlap, querySize, overlap) <= w.minSimilarity {
		return nil
	}
	size := overlap + w.countOtherTokens()
	similarity := rule.Measure.Similarity(overlap, querySize, size)
	if similarity <= w.minSimilarity || !rule.Matches(overlap, querySize, size) {
		return nil
	}
	w.results = append(w.results, resolver.Neighbour{Num: recordNumber, Similarity: similarity})
	if k := w.plan.k; k > 0 && len(w.results)/2 >= k {
		w.results = selectBest(w.results, k)
		w.minSimilarity = w.results[k-1].Similarity
	}
	return nil
}

// addValue returns how many query tokens a non-empty value adds to its record's
// overlap, and appends its other tokens to w.otherTokens.
func (w *streamWorker) addValue(recordNumber uint32, value []byte) (overlap int) {
	// Split neither modifies nor retains its argument.
	normalized, spans := w.splitter.Split(unsafe.String(&value[0], len(value)))
	offset := len(w.otherText)
	w.otherText = append(w.otherText, normalized...)
	for _, span := range spans {
		if text := normalized[span.Start:span.End]; w.query.prefilter[computePrefilterIndex(text)] {
			if index, found := w.query.indexes[string(text)]; found {
				if w.lastMatch[index] != recordNumber {
					w.lastMatch[index] = recordNumber
					overlap++
				}
				continue
			}
		}
		w.otherTokens = append(w.otherTokens, hashedToken{Start: offset + span.Start, End: offset + span.End})
	}
	return overlap
}

// countOtherTokens returns the number of distinct tokens in w.otherTokens.
func (w *streamWorker) countOtherTokens() int {
	getText := func(t hashedToken) []byte { return w.otherText[t.Start:t.End] }
	for i, t := range w.otherTokens {
		w.otherTokens[i].hash = xxhash.Sum64(getText(t))
	}
	compare := func(a, b hashedToken) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return bytes.Compare(getText(a), getText(b))
	}
	slices.SortFunc(w.otherTokens, compare)
	return len(slices.CompactFunc(w.otherTokens, func(a, b hashedToken) bool { return compare(a, b) == 0 }))
}
