package search

import (
	"context"
	"slices"
	"strings"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/transaction"
)

// SetLogCapacity sets how many queries the log keeps. Zero deletes it.
func (service *Service) SetLogCapacity(ctx context.Context, capacity int) error {
	return service.lockAndEditTables(ctx, func(tx *mvcc.Tx, c *hfq.Catalogue) error {
		log := c.Log
		log.Capacity = capacity
		return log.Write(tx.Storage, nil)
	})
}

// DescribeLog returns the log's capacity and its length, unflushed queries included.
func (service *Service) DescribeLog(v *transaction.View) (capacity, queryCount int, err error) {
	log, err := hfq.OpenLog(v)
	service.mu.Lock()
	defer service.mu.Unlock()
	return log.Capacity, min(log.Len()+len(service.unloggedQueries), log.Capacity), err
}

// logQueries buffers queries for the log. A search never waits for the write
// lock and never fails because of the log: queries that cannot be written are lost.
func (service *Service) logQueries(log hfq.Log, queries [][]string) {
	const flushCount = 256
	if log.Capacity == 0 || service.db.ReadOnly {
		return
	}
	service.mu.Lock()
	buffer := service.unloggedQueries
	for _, query := range queries[max(0, len(queries)-log.Capacity):] {
		query, size := slices.Clone(query), 0
		for i, value := range query {
			query[i], size = strings.Clone(value), size+len(value)
		}
		if size <= hfq.MaxLoggedBytes {
			buffer = append(buffer, query)
		}
	}
	service.unloggedQueries = buffer[max(0, len(buffer)-max(log.Capacity, flushCount)):]
	service.mu.Unlock()
	if len(buffer) >= flushCount {
		select {
		case service.db.WriteLock <- struct{}{}:
			_ = par.Guard(func() error { return service.FlushQueryLog(context.Background()) })
			<-service.db.WriteLock
		default:
		}
	}
}

// FlushQueryLog writes the buffered queries. The caller must hold the write lock.
func (service *Service) FlushQueryLog(ctx context.Context) error {
	service.mu.Lock()
	queries := service.unloggedQueries
	service.unloggedQueries = nil
	service.mu.Unlock()
	if len(queries) == 0 {
		return nil
	}
	return service.editTables(ctx, func(tx *mvcc.Tx, c *hfq.Catalogue) error { return c.Log.Write(tx.Storage, queries) })
}
