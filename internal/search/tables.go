package search

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// The defaults of LearnOptions.
const (
	DefaultFriends     = 0.5
	DefaultMinFriends  = 5
	DefaultTables      = 128
	DefaultTableBudget = 4 << 20
)

// LearnOptions is engine.LearnOptions, which documents the fields.
type LearnOptions struct {
	Measure      catalog.Measure
	Tokens       string
	Threshold    float64
	Method       string
	Friends      float64
	MinFriends   int
	Tables, Rows int
	Budget       int64
}

// OpenTables returns the similarity tables of a view.
func (service *Service) OpenTables(v *transaction.View) (*hfq.Catalogue, error) {
	return service.tableCache.Open(v)
}

// HasTables reports whether a view has any similarity table.
func (service *Service) HasTables(v *transaction.View) (bool, error) {
	c, err := service.OpenTables(v)
	return err == nil && c.Len() > 0, err
}

// LearnTables replaces the similarity tables with those learnt from queries, or
// from the query log if there are none.
func (service *Service) LearnTables(ctx context.Context, queries [][]string, options LearnOptions) error {
	return service.lockAndEditTables(ctx, func(tx *mvcc.Tx, c *hfq.Catalogue) error {
		training, err := parseLearnOptions(tx, options)
		if err != nil {
			return err
		}
		if training.Queries = queries; len(queries) == 0 {
			if training.Queries, err = c.Log.Queries(tx.View); err != nil {
				return err
			}
		}
		if len(training.Queries) == 0 {
			return fmt.Errorf("no queries were given and the query log is empty: %w", errdefs.ErrNotFound)
		}
		err = scanSegments(ctx, tx.Snapshot, math.MaxInt64, func(recordNumbers []uint32, rows []record.Row, _ bool) (err error) {
			training.Nums = recordNumbers
			training.Records, err = join.Load(ctx, training.Tokens, selectTexts(tx.Schema, rows, tx.ComparedColumns()))
			return err
		})
		if err != nil {
			return err
		}
		service.tableBenefit.balance.Store(0)
		return c.Learn(ctx, tx.Storage, training)
	})
}

// parseLearnOptions validates o, and returns a training set without queries or records.
func parseLearnOptions(tx *mvcc.Tx, o LearnOptions) (hfq.Lesson, error) {
	measure, threshold := selectDefaults(tx.Settings)
	c, err := ParseComparison(cmp.Or(o.Measure, measure), cmp.Or(o.Threshold, threshold), cmp.Or(o.Tokens, tx.Tokens), "")
	if err != nil {
		return hfq.Lesson{}, err
	}
	method, methodErr := hfq.ParseMethod(cmp.Or(o.Method, string(hfq.DBSM)))
	friends, friendsErr := setsim.ThresholdOf(cmp.Or(o.Friends, DefaultFriends))
	switch {
	case methodErr != nil:
		return hfq.Lesson{}, errdefs.Optionsf("%v", methodErr)
	case friendsErr != nil:
		return hfq.Lesson{}, errdefs.Optionsf("friends: %v", friendsErr)
	case o.Tables < 0 || o.Tables > hfq.MaxTables || o.Rows < 0 || o.Rows > int(hfq.MaxRows):
		return hfq.Lesson{}, errdefs.Optionsf("there can be from 1 to %d tables, of 1 to %d rows", hfq.MaxTables, int(hfq.MaxRows))
	case o.Budget != 0 && o.Budget < hfq.MinBudget:
		return hfq.Lesson{}, errdefs.Optionsf("the budget is %d bytes, but one table needs %d", o.Budget, hfq.MinBudget)
	}
	// Each record in a table is one that a write may have to move. Only a short
	// list of candidates beats an index; a long one still beats a scan.
	depth := 64
	if tx.Resolver.SearchIndex(c.Rule.Measure, c.Tokens) == nil || c.Rule.Threshold.Float() < tx.IndexThreshold {
		depth = int(min(max(tx.RecordCount/64, 256), 4096))
	}
	return hfq.Lesson{
		Measure: c.Rule.Measure, Tokens: c.Tokens, Rows: cmp.Or(hfq.Rows(o.Rows), hfq.DefaultRows),
		Options: hfq.Options{
			Method: method, Friends: friends, MinFriends: max(cmp.Or(o.MinFriends, DefaultMinFriends), 0), Max: cmp.Or(o.Tables, DefaultTables),
			Threshold: c.Rule.Threshold, Patience: hfq.DefaultPatience, Lean: true,
		},
		Budget: cmp.Or(o.Budget, DefaultTableBudget), Depth: depth,
	}, nil
}

// DropTables removes the similarity tables with the given ids, or all if ids is empty.
func (service *Service) DropTables(ctx context.Context, ids []int) error {
	return service.lockAndEditTables(ctx, func(tx *mvcc.Tx, c *hfq.Catalogue) error {
		for _, id := range ids {
			if !slices.ContainsFunc(c.Tables(), func(table hfq.Table) bool { return table.ID == id }) {
				return fmt.Errorf("similarity table %d: %w", id, errdefs.ErrNotFound)
			}
		}
		return c.Drop(tx.Storage, ids)
	})
}

// lockAndEditTables takes the write lock, flushes the query log and calls editTables.
func (service *Service) lockAndEditTables(ctx context.Context, edit func(*mvcc.Tx, *hfq.Catalogue) error) error {
	return service.db.WithWriteLock(ctx, func() error {
		if err := service.FlushQueryLog(ctx); err != nil {
			return err
		}
		return service.editTables(ctx, edit)
	})
}

// editTables is Transact for a caller that needs the catalogue of tables.
func (service *Service) editTables(ctx context.Context, edit func(*mvcc.Tx, *hfq.Catalogue) error) error {
	return service.db.Transact(ctx, false, func(tx *mvcc.Tx) error {
		c, err := service.OpenTables(tx.View)
		if err != nil {
			return err
		}
		return edit(tx, c)
	})
}

// DropStaleTables drops the tables if tx changes which columns are compared,
// since that changes every similarity.
func (service *Service) DropStaleTables(tx *catalog.Tx) error {
	c, err := service.OpenTables(tx.View)
	if err != nil || catalog.FormatNameSet(tx.Ignore) == catalog.FormatNameSet(tx.Next.Ignore) {
		return err
	}
	return c.Drop(tx.Storage, nil)
}

// ResetTables records that the similarity tables are empty, after their buckets
// have been discarded. UpdateTables then fills them again.
func (service *Service) ResetTables(tx *catalog.Tx) error {
	c, err := service.OpenTables(tx.View)
	if err == nil {
		c.ResetCounts(tx.Storage)
	}
	return err
}

// UpdateTables applies a batch to the similarity tables.
func (service *Service) UpdateTables(tx *catalog.Tx, b *resolver.Batch) error {
	c, err := service.OpenTables(tx.View)
	if err != nil || c.Len() == 0 {
		return err
	}
	var (
		oldNumbers, newNumbers []uint32
		oldRows, newRows       []record.Row
	)
	for _, change := range b.Changes {
		if oldNumbers, oldRows = append(oldNumbers, change.Num), append(oldRows, change.Old); change.New != "" {
			newNumbers, newRows = append(newNumbers, change.Num), append(newRows, change.New)
		}
	}
	newNumbers, newRows = append(newNumbers, b.Numbers[len(b.Reindexed):]...), append(newRows, b.Added...)
	return c.Apply(tx.Storage, toTableRecords(tx.Next, oldNumbers, oldRows), toTableRecords(tx.Next, newNumbers, newRows))
}

func toTableRecords(s *catalog.State, recordNumbers []uint32, rows []record.Row) hfq.Records {
	return hfq.Records{Values: selectTexts(s.Schema, rows, s.ComparedColumns()), Nums: recordNumbers}
}

// CheckTables verifies the similarity tables against the records, and the query log.
func CheckTables(ctx context.Context, s catalog.Snapshot) error {
	c, err := new(hfq.Cache).Open(s.View)
	if err != nil {
		return err
	}
	if _, err := c.Log.Queries(s.View); err != nil {
		return err
	}
	return c.Check(s.View, func(visit func(hfq.Records) error) error {
		return scanSegments(ctx, s, s.Memory.BatchBytes(), func(recordNumbers []uint32, rows []record.Row, _ bool) error {
			return visit(toTableRecords(s.State, recordNumbers, rows))
		})
	})
}

// EraseQueries empties the query log, and drops the tables whose query has a
// token that no record has. The caller must hold the write lock.
func (service *Service) EraseQueries(ctx context.Context) error {
	if err := service.FlushQueryLog(ctx); err != nil {
		return err
	}
	var log hfq.Log
	err := service.editTables(ctx, func(tx *mvcc.Tx, c *hfq.Catalogue) error {
		log = c.Log
		ids, err := findTablesWithUnusedTokens(ctx, tx.Snapshot, c)
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			return mvcc.ErrNoChange
		}
		return c.Drop(tx.Storage, ids)
	})
	if err != nil || log.Len() == 0 {
		return err
	}
	return service.db.Transact(ctx, false, func(tx *mvcc.Tx) error { return log.Clear(tx.Storage) })
}

func findTablesWithUnusedTokens(ctx context.Context, s catalog.Snapshot, c *hfq.Catalogue) (ids []int, err error) {
	if c.Len() == 0 {
		return nil, nil
	}
	unused := map[string]bool{}
	for _, table := range c.Tables() {
		for _, token := range table.Tokens {
			unused[token] = true
		}
	}
	splitter := c.Tokens.NewSplitter()
	err = s.ScanBatches(ctx, func(_ []uint32, rows []record.Row) error {
		for i := 0; i < len(rows) && len(unused) > 0; i++ {
			for _, value := range s.ComparedValues(rows[i]) {
				splitter.Each(value, func(token []byte) { delete(unused, string(token)) })
			}
		}
		return nil
	})
	for _, table := range c.Tables() {
		if slices.ContainsFunc(table.Tokens, func(token string) bool { return unused[token] }) {
			ids = append(ids, table.ID)
		}
	}
	return ids, err
}
