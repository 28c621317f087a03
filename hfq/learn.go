package hfq

import (
	"context"
	"slices"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/transaction"
)

// Lesson is what tables are learned from.
type Lesson struct {
	Settings
	Options Options
	// Records is every record of the store, cut by Settings.Tokens, and Nums
	// gives their numbers, ascending.
	Records *join.Collection
	Nums    []uint32
	Queries [][]string
	// Budget bounds the bytes of all the tables, now and as records arrive.
	Budget int64
	// Depth is the most records that a new table takes.
	Depth int
}

// MinBudget is the least space in which a table is worth having.
const MinBudget = 1 << 10

// Learn replaces the tables by those for the lesson's high-frequency queries.
func (c *Catalogue) Learn(ctx context.Context, tx *transaction.Tx, l Lesson) error {
	data, err := NewData(l.Records, l.Measure)
	if err != nil {
		return err
	}
	queries, spelling := number(l.Records, l.Tokens, sample(l.Queries))
	l.Options.Rows = l.Rows
	pivots, err := data.Choose(ctx, queries, l.Options)
	if err != nil {
		return err
	}
	if err := c.Drop(tx, nil); err != nil {
		return err
	}
	pivots = pivots[:min(int64(len(pivots)), MaxTables, l.Budget/MinBudget)]
	s := &definitions{Settings: l.Settings, allowance: int(min(l.Budget/int64(max(len(pivots), 1)), maxAllowance))}
	var extents []extent
	searcher := data.index.NewSearcher()
	for _, pivot := range pivots {
		if err := ctx.Err(); err != nil {
			return err
		}
		p := definition{id: len(s.pivots) + 1, queries: pivot.Queries}
		for _, t := range pivot.Tokens {
			p.tokens = append(p.tokens, spelling[t])
		}
		slices.Sort(p.tokens)
		e, rows := l.topRows(searcher.Search(data.Query(pivot.Tokens), l.Depth+1))
		if e.fit(p, s.allowance); e.floor == int(l.Rows) {
			continue // not even its top row fits
		}
		for row := e.floor; row < len(rows); row++ {
			if slices.Sort(rows[row]); len(rows[row]) > 0 {
				if err := tx.BucketWrite.Put(bucketstore.Tables, bucketKey(p.id, row), rows[row]); err != nil {
					return err
				}
			}
		}
		s.pivots, extents = append(s.pivots, p), append(extents, e)
	}
	define(tx, s, extents)
	return nil
}

// topRows sorts a pivot's best records into rows. If there are more than Depth,
// the last one's row may be incomplete, so the floor is above it.
func (l *Lesson) topRows(best []join.Hit) (extent, [][]uint32) {
	e, rows := extent{counts: make(Counts, l.Rows)}, make([][]uint32, l.Rows)
	if len(best) > l.Depth {
		e.floor = l.Rows.Of(best[l.Depth].Similarity) + 1
	}
	for _, h := range best {
		if row := l.Rows.Of(h.Similarity); row >= e.floor {
			rows[row] = append(rows[row], l.Nums[h.Item])
			e.counts[row]++
		}
	}
	return e, rows
}

// number turns queries into the sets that Data takes, and spells their tokens.
func number(records *join.Collection, scheme token.Scheme, queries [][]string) (sets [][]uint32, spelling map[uint32]string) {
	numbers, spelling := map[string]uint32{}, map[uint32]string{}
	splitter := scheme.NewSplitter()
	for _, values := range queries {
		var set []uint32
		for _, value := range values {
			splitter.Each(value, func(t []byte) {
				n, known := numbers[string(t)]
				if !known {
					text := string(t)
					if n, known = records.Number(text); !known {
						n = uint32(records.Vocabulary() + len(numbers))
					}
					numbers[text], spelling[n] = n, text
				}
				set = append(set, n)
			})
		}
		slices.Sort(set)
		sets = append(sets, slices.Compact(set))
	}
	return sets, spelling
}
