package engine

import (
	"context"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/search"
)

// LearnOptions steer LearnTables. The zero value works.
type LearnOptions struct {
	// Measure, Tokens and Threshold are those of the searches to speed up, with
	// the defaults of SearchOptions. The tables serve other thresholds too.
	Measure   Measure
	Tokens    string
	Threshold float64

	// Method is "dbsm" (the default), "dbran", "dbscan" or "brute".
	Method string
	// Two queries are friends from a similarity of Friends, 0.5 by default. One
	// with more than MinFriends friends, 5 by default, is of high frequency. A
	// negative MinFriends asks for just one friend.
	Friends    float64
	MinFriends int

	// Tables is the most tables to keep, and Rows the rows of each. Budget bounds
	// their bytes together, also as records arrive. Zero is the default of each.
	Tables, Rows int
	Budget       int64
}

// The defaults and limits of LearnOptions.
const (
	DefaultFriends     = search.DefaultFriends
	DefaultMinFriends  = search.DefaultMinFriends
	DefaultTables      = search.DefaultTables
	DefaultTableRows   = int(hfq.DefaultRows)
	DefaultTableBudget = search.DefaultTableBudget
	MaxTables          = hfq.MaxTables
	MaxTableRows       = int(hfq.MaxRows)
	// MaxLoggedQueries bounds the query log, and the queries that are learned
	// from: of more, an evenly spaced sample is taken.
	MaxLoggedQueries = hfq.MaxQueries
)

// Table is the similarity table of one high-frequency query. It lists records
// by their similarity to that query, which tells a search for a similar query
// where all its answers lie.
type Table struct {
	ID      int     `json:"id"`
	Measure Measure `json:"measure"`
	// Query is the query's tokens, of the kind that Tokens names.
	Query  []string `json:"query"`
	Tokens string   `json:"tokens"`
	// Queries counts the past queries that it stood for.
	Queries int `json:"queries"`
	// The table holds the Records whose similarity to the query is above Floor.
	Floor   float64 `json:"floor"`
	Records int     `json:"records"`
	// Bytes is an upper bound, which is what counts against the budget.
	Bytes int `json:"bytes"`
}

// LearnTables replaces the store's similarity tables by those for the
// high-frequency queries among past ones. With no queries given it learns from
// the query log. Writes keep the tables current, and a search uses one only
// when that is the least work. Answers never change.
//
// Writes wait while it runs, and it holds every record's tokens in memory.
func (db *DB) LearnTables(ctx context.Context, queries Texts, options LearnOptions) ([]Table, error) {
	if err := queries.validate(); err != nil {
		return nil, err
	}
	if err := db.searches.LearnTables(ctx, queries.items(0, queries.Len()), search.LearnOptions(options)); err != nil {
		return nil, err
	}
	return db.Tables(context.WithoutCancel(ctx))
}

// Tables describes the store's similarity tables, the most useful first.
func (db *DB) Tables(ctx context.Context) ([]Table, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]Table, error) {
		c, err := db.searches.OpenTables(s.View)
		if err != nil {
			return nil, err
		}
		tables := make([]Table, c.Len())
		for i, t := range c.Tables() {
			tables[i] = Table{t.ID, Measure(c.Measure.String()), t.Tokens, c.Tokens.String(), t.Queries, t.Floor, t.Records, t.Bytes}
		}
		return tables, nil
	})
}

// DropTables removes the similarity tables with the given ids, or all of them
// if none is given. Their queries stay in the files until Compact.
func (db *DB) DropTables(ctx context.Context, ids ...int) error {
	return db.searches.DropTables(ctx, ids)
}

// QueryLog describes a store's log of its latest searches.
type QueryLog struct {
	// Capacity is how many queries it keeps. Zero is off.
	Capacity int `json:"capacity"`
	Queries  int `json:"queries"`
}

// SetQueryLog makes the store keep the text of its latest queries, up to
// capacity of them, for LearnTables. The log is off until then. A capacity of
// zero turns it off and deletes it; the text stays in the files until Compact.
//
// Queries are written some hundreds at a time and at Close, so a crash may lose
// the last. A store opened read-only logs nothing, nor is a query over 16 KiB logged.
func (db *DB) SetQueryLog(ctx context.Context, capacity int) error {
	if capacity < 0 || capacity > MaxLoggedQueries {
		return errdefs.Optionsf("the query log keeps from 0 to %d queries, not %d", MaxLoggedQueries, capacity)
	}
	return db.searches.SetLogCapacity(ctx, capacity)
}

// QueryLog describes the query log.
func (db *DB) QueryLog(ctx context.Context) (QueryLog, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (QueryLog, error) {
		capacity, queryCount, err := db.searches.DescribeLog(s.View)
		return QueryLog{capacity, queryCount}, err
	})
}
