package engine

import (
	"cmp"
	"context"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// MatchOptions hold for one call. The zero value works.
type MatchOptions struct {
	// Threshold is the least score to return. Zero is the store's.
	Threshold float64
	// K is the most matches to return. Zero is 10.
	K int
}

// Match returns the stored records that are likely duplicates of r, best first,
// without storing it. r needs no id. Under Auto it may be partial, such as a phone
// number alone, and then matches the records that it identifies.
//
// Field names ignore case, spaces, hyphens and underscores. Under Auto a query
// none of whose fields names a column is ErrInvalid.
func (db *DB) Match(ctx context.Context, r Record, options MatchOptions) ([]Match, error) {
	matches, err := db.MatchAll(ctx, []Record{r}, options)
	if err != nil {
		return nil, err
	}
	return matches[0], nil
}

// MatchAll is Match for many records, at a lower cost for each.
func (db *DB) MatchAll(ctx context.Context, records []Record, options MatchOptions) ([][]Match, error) {
	switch {
	case len(records) > MaxCallRecords:
		return nil, errdefs.LimitExceeded("records in one call", MaxCallRecords)
	case !(options.Threshold >= 0 && options.Threshold <= 1) || options.K < 0:
		return nil, errdefs.Optionsf("the threshold must be from 0 to 1, and k must not be negative")
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([][]Match, error) {
		var arena record.Arena
		e, queries := newEncoder(s.State, s.Resolver), make([]record.Row, len(records))
		speller := newQuerySpeller(mvcc.Version{State: s.State, Resolver: s.Resolver})
		for i, r := range records {
			r, err := speller.spell(r)
			if err != nil {
				return nil, &RecordError{Index: i, Err: err}
			}
			row, err := e.encode(r, true)
			if err != nil {
				return nil, &RecordError{Index: i, Err: err}
			}
			queries[i] = arena.Keep(row)
		}
		if s.RecordCount == 0 {
			return make([][]Match, len(queries)), nil
		}
		threshold, err := s.Resolver.Threshold(s.Settings)
		if err != nil {
			return nil, err
		}
		// With the encoder's schema, fields that the store has never seen count as
		// tokens and reach a distance function.
		results, fetchRows, err := s.Resolver.Match(s.WithSchema(e.schema), queries, cmp.Or(options.Threshold, threshold), cmp.Or(options.K, catalog.DefaultK))
		if err != nil {
			return nil, err
		}
		return readMatches(s, results, fetchRows)
	})
}
