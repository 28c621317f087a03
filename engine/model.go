package engine

import (
	"context"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
)

// ColumnReport is what the Auto measure believes about one column.
type ColumnReport = match.ColumnReport

// TableReport is what the Auto measure took the records of one type for.
type TableReport = match.TableReport

// ModelReport is what the Auto measure has learnt.
type ModelReport struct {
	// Version counts the fits. It is 0 under a set measure, and in an empty store.
	Version uint64 `json:"version"`
	// Threshold is the score at which records match.
	Threshold float64        `json:"threshold"`
	Tables    []TableReport  `json:"tables,omitempty"`
	Columns   []ColumnReport `json:"columns"`
}

// Model describes the model in use.
func (db *DB) Model(ctx context.Context) (ModelReport, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (ModelReport, error) {
		threshold, err := s.Resolver.Threshold(s.Settings)
		return ModelReport{Version: s.ModelVersion, Threshold: threshold, Tables: resolver.DescribeTables(s.Resolver), Columns: s.Resolver.DescribeColumns()}, err
	})
}
