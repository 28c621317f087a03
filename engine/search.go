package engine

import (
	"cmp"
	"context"
	"iter"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/search"
)

// SearchOptions hold for one search. The zero value works. Any of them may
// differ from the store's settings: the answers are exact all the same, but
// may take a scan of the records.
type SearchOptions struct {
	// Measure is Jaccard, Cosine or Dice. It defaults to the store's, or to
	// Jaccard for a store under Auto. Tokens defaults to the store's.
	Measure Measure
	Tokens  string
	// Threshold is the least similarity. If it is zero and K is not, any shared
	// token will do. If both are zero it is the store's, or 0.8 under Auto.
	Threshold float64
	// K is the most records to return for a query. Zero is all that match.
	K int
	// Columns, if any, are the stored columns to compare, in place of those that
	// the store compares.
	Columns []string
	// Filter, one of Filters, forces a scan with that filter unless it is "auto".
	Filter string
	// NoTables leaves the similarity tables unused, to measure what they save.
	NoTables bool
	// Routes, if not nil, is added to as queries are answered.
	Routes *Routes
}

// Routes counts queries by how they were answered, in its int fields Table, Index and Scan.
type Routes = search.Routes

// Hit is a stored record that answers a query, which is counted from 0.
type Hit struct {
	Query int `json:"query"`
	Key
	Similarity float64 `json:"similarity"`
}

// Search returns, exactly, the stored records whose tokens are similar to those
// of a text: best first, and ties to the earlier record.
func (db *DB) Search(ctx context.Context, text string, options SearchOptions) ([]Match, error) {
	if err := db.core.UpgradeIfWritable(ctx); err != nil {
		return nil, err
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]Match, error) {
		plan, err := db.searches.NewPlan(ctx, s, search.Options(options), 1)
		if err != nil {
			return nil, err
		}
		results, err := plan.Run([][]string{{text}})
		if err != nil || len(results[0]) == 0 {
			return nil, err
		}
		matches, err := readMatches(s, results, s.FetchRows)
		if err != nil {
			return nil, err
		}
		return matches[0], nil
	})
}

// SearchAll is Search for many queries, at a lower cost for each. It goes
// through them in order, over one commit, and holds the hits of only a block
// of them at a time.
func (db *DB) SearchAll(ctx context.Context, queries Texts, options SearchOptions) iter.Seq2[Hit, error] {
	// Blocks grow while their hits stay few, since a scan may read the whole store for each.
	const minBlockQueries, maxBlockQueries, targetHits = 64, 1 << 16, 1 << 20
	return func(yield func(Hit, error) bool) {
		if err := db.core.UpgradeIfWritable(ctx); err != nil {
			yield(Hit{}, err)
			return
		}
		var plan *search.Plan
		size := max(minBlockQueries, targetHits/cmp.Or(options.K, targetHits))
		db.core.Stream(ctx, 0, func(s mvcc.Snapshot, cursor uint64) (hits []Hit, _ uint64, err error) {
			if plan == nil {
				if plan, err = db.searches.NewPlan(ctx, s, search.Options(options), queries.Len()); err == nil {
					err = queries.validate()
				}
			}
			next := int(cursor)
			for err == nil && len(hits) == 0 && next < queries.Len() {
				block := queries.items(next, next+min(size, maxBlockQueries, queries.Len()-next))
				hits, err = findHits(s, plan, block, next)
				next, size = next+len(block), max(1, len(block)*8*(targetHits/8)/max(len(hits), targetHits/8))
			}
			return hits, uint64(next), err
		})(yield)
	}
}

// findHits answers a block of queries, which are numbered from firstQuery.
func findHits(s mvcc.Snapshot, plan *search.Plan, queries [][]string, firstQuery int) ([]Hit, error) {
	results, err := plan.Run(queries)
	if err != nil {
		return nil, err
	}
	var hits []Hit
	var recordNumbers []uint32
	for i, neighbours := range results {
		for _, n := range neighbours {
			hits, recordNumbers = append(hits, Hit{Query: firstQuery + i, Similarity: n.Similarity}), append(recordNumbers, n.Num)
		}
	}
	rows, err := s.FetchRows(recordNumbers)
	for i, row := range rows {
		hits[i].Key = Key(s.Schema.KeyOf(row))
	}
	return hits, err
}

// Find returns up to limit records in which each word of text starts a word of
// the id or of any value, whatever their case and accents. A record whose id is
// text comes first, then those that have every word whole, then the rest, each
// in arrival order. Find uses no index: at worst it reads every record.
func (db *DB) Find(ctx context.Context, text string, limit int) ([]Member, error) {
	if err := validateExampleCount(limit); err != nil {
		return nil, err
	}
	if len(text) > MaxNameBytes {
		return nil, errdefs.LimitExceeded("bytes of text to find", MaxNameBytes)
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]Member, error) {
		if s.RecordCount == 0 {
			return nil, nil
		}
		recordNumbers, err := search.FindText(ctx, s.Snapshot, text, limit)
		if err != nil {
			return nil, err
		}
		return readMembers(s, recordNumbers)
	})
}
