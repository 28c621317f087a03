package engine

import (
	"context"
	"runtime"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/record"
)

// Outcome says what a write did to a record.
type Outcome string

// The outcomes of Add.
const (
	Added     Outcome = "added"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
)

// outcome is an Outcome in one byte, for the records of a large batch.
type outcome uint8

const (
	added outcome = iota
	updated
	unchanged
)

func (o outcome) named() Outcome { return [...]Outcome{Added, Updated, Unchanged}[o] }

// Result is what Add did with one record, and where it now stands.
type Result struct {
	Key
	Placement
	Outcome Outcome `json:"outcome"`
}

// Add stores records and repairs the clusters around them. A record whose key
// is known replaces the stored one, and keeps its position in arrival order. A
// *RecordError names a record that is rejected.
func (db *DB) Add(ctx context.Context, records ...Record) ([]Result, error) {
	if len(records) > MaxCallRecords {
		return nil, errdefs.LimitExceeded("records in one call; use Import", MaxCallRecords)
	}
	if db.core.ReadOnly {
		return nil, ErrReadOnly
	}
	w, err := db.core.Read(ctx, func(s mvcc.Snapshot) (*queuedWrite, error) { return encodeWrite(s, records) })
	if err != nil {
		return nil, err
	}
	if err := db.submit(ctx, w); err != nil {
		return nil, err
	}
	return w.results, nil
}

func encodeWrite(s mvcc.Snapshot, records []Record) (*queuedWrite, error) {
	var arena record.Arena
	w := &queuedWrite{keys: make([]Key, len(records))}
	e, seen, size := newEncoder(s.State, s.Resolver), make(map[Key]int, len(records)), 0
	for i, r := range records {
		row, err := e.encodeForStorage(r)
		if err != nil {
			return nil, &RecordError{Index: i, Err: err}
		}
		if size += len(row); size > MaxCallBytes {
			return nil, errdefs.LimitExceeded("bytes in one call; use Import", MaxCallBytes)
		}
		w.puts = append(w.puts, arena.Keep(row))
		w.keys[i] = Key(e.schema.KeyOf(w.puts[i]))
		if earlier, repeated := seen[w.keys[i]]; repeated {
			return nil, newRepeatedIDError(w.keys[i], i, earlier)
		}
		seen[w.keys[i]] = i
	}
	w.schema = e.schema
	return w, nil
}

// Delete removes records, with the decisions made about them, and repairs their
// clusters. It returns how many there were: an unknown key is not an error.
// Their bytes stay in the files until Compact.
func (db *DB) Delete(ctx context.Context, keys ...Key) (int, error) {
	if len(keys) > MaxCallRecords {
		return 0, errdefs.LimitExceeded("records in one call", MaxCallRecords)
	}
	w := &queuedWrite{}
	seen := make(map[Key]bool, len(keys))
	for _, key := range keys {
		if !seen[key] {
			seen[key], w.keys = true, append(w.keys, key)
		}
	}
	w.deletes = w.keys
	if err := db.submit(ctx, w); err != nil {
		return 0, err
	}
	return w.deleted, nil
}

// queuedWrite is an Add or a Delete that is waiting for its commit.
type queuedWrite struct {
	edit
	keys []Key

	done    chan struct{}
	err     error
	results []Result
	deleted int
}

// maxGroupRecords bounds the records of the calls that share a commit.
const maxGroupRecords = 256

// submit commits w. Whichever waiting call gets the write lock commits the others
// with its own, so that they share the sync.
func (db *DB) submit(ctx context.Context, w *queuedWrite) error {
	w.done = make(chan struct{})
	db.queueMu.Lock()
	db.queue = append(db.queue, w)
	db.queueMu.Unlock()
	select {
	case <-w.done:
	case db.core.WriteLock <- struct{}{}:
		// The callers that the last commit has just released may be about to join.
		runtime.Gosched()
		if group := db.dequeue(w); len(group) == 1 {
			db.commitGroup(ctx, group)
		} else if len(group) > 1 {
			db.commitGroup(context.WithoutCancel(ctx), group)
		}
		<-db.core.WriteLock
	case <-ctx.Done():
		db.queueMu.Lock()
		waiting := len(db.queue)
		db.queue = slices.DeleteFunc(db.queue, func(q *queuedWrite) bool { return q == w })
		withdrawn := len(db.queue) < waiting
		db.queueMu.Unlock()
		if withdrawn {
			return ctx.Err()
		}
	}
	<-w.done
	return w.err
}

// dequeue removes w from the queue, with the calls that can share its commit.
// It returns none if w has been committed already.
func (db *DB) dequeue(w *queuedWrite) []*queuedWrite {
	db.queueMu.Lock()
	defer db.queueMu.Unlock()
	at := slices.Index(db.queue, w)
	if at < 0 {
		return nil
	}
	db.queue = slices.Delete(db.queue, at, at+1)
	group := []*queuedWrite{w}
	if len(db.queue) == 0 || len(w.keys) >= maxGroupRecords {
		return group
	}
	schema, taken := w.schema, map[Key]bool{}
	addKeys := func(q *queuedWrite) {
		for _, key := range q.keys {
			taken[key] = true
		}
	}
	addKeys(w)
	db.queue = slices.DeleteFunc(db.queue, func(q *queuedWrite) bool {
		if len(taken)+len(q.keys) > maxGroupRecords || q.schema != nil && schema != nil && q.schema != schema ||
			slices.ContainsFunc(q.keys, func(key Key) bool { return taken[key] }) {
			return false
		}
		if addKeys(q); schema == nil {
			schema = q.schema
		}
		group = append(group, q)
		return true
	})
	return group
}

func (db *DB) commitGroup(ctx context.Context, group []*queuedWrite) {
	err := par.Guard(func() error {
		var all edit
		for _, w := range group {
			all.puts, all.deletes = append(all.puts, w.puts...), append(all.deletes, w.deletes...)
			if w.schema != nil {
				all.schema = w.schema
			}
		}
		result, err := db.commitEdit(ctx, all)
		if err != nil {
			return err
		}
		placements, err := db.core.Read(context.WithoutCancel(ctx), func(s mvcc.Snapshot) ([]Placement, error) { return readPlacements(s, result.recordNumbers) })
		if err != nil {
			return err
		}
		put, deleted := 0, 0
		for _, w := range group {
			w.results = make([]Result, len(w.puts))
			for i := range w.puts {
				w.results[i] = Result{w.keys[i], placements[put], result.outcomes[put].named()}
				put++
			}
			for range w.deletes {
				if result.deleted[deleted] {
					w.deleted++
				}
				deleted++
			}
		}
		return nil
	})
	for _, w := range group {
		w.err = err
		close(w.done)
	}
}
