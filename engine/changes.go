package engine

import (
	"cmp"
	"context"
	"iter"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/store/record"
)

// ChangeKind says what a Change reports.
type ChangeKind string

// The kinds of change. The first five put their Records in their Cluster.
const (
	// ChangeCreated is a new cluster of new records.
	ChangeCreated ChangeKind = "created"
	// ChangeJoined is new records in an existing cluster.
	ChangeJoined ChangeKind = "joined"
	// ChangeMerged is the records of From, which retires, in an existing cluster.
	ChangeMerged ChangeKind = "merged"
	// ChangeSplit is a new cluster of records that were in From.
	ChangeSplit ChangeKind = "split"
	// ChangeMoved is some records of From in an existing cluster.
	ChangeMoved ChangeKind = "moved"
	// ChangeUpdated is new values for records. If they move, a later change says so.
	ChangeUpdated ChangeKind = "updated"
	// ChangeDeleted is records that have left the store.
	ChangeDeleted ChangeKind = "deleted"
	// ChangeRetired is a cluster that has no members left.
	ChangeRetired ChangeKind = "retired"
)

var changeKinds = [...]ChangeKind{
	feed.Created: ChangeCreated, feed.Joined: ChangeJoined, feed.Merged: ChangeMerged, feed.Split: ChangeSplit,
	feed.Moved: ChangeMoved, feed.Updated: ChangeUpdated, feed.Deleted: ChangeDeleted, feed.Retired: ChangeRetired,
}

// Change is one entry of the feed. Replaying the feed gives every record's cluster.
type Change struct {
	// Seq counts from 1. It has no gaps, except that the first change in a backup or
	// a rebuilt store skips far ahead. It is below 2^53.
	Seq     uint64     `json:"seq"`
	Kind    ChangeKind `json:"kind"`
	Cluster ClusterID  `json:"cluster_id"`
	From    ClusterID  `json:"from,omitempty"`
	// Successor is where most members of a retired cluster went, unless all were deleted.
	Successor ClusterID `json:"successor,omitempty"`
	// Records leaves out those that Compact has erased.
	Records []Key `json:"records,omitempty"`

	cursor uint64 // 0 if it is Seq
}

// Cursor is the since with which Changes resumes after c. It equals Seq, except
// partway through a replay that spans an erased record: Changes rejects such a Seq,
// because it cannot tell that the caller has never seen the record.
func (c Change) Cursor() uint64 { return cmp.Or(c.cursor, c.Seq) }

// Changes iterates over the changes that follow since, which is 0 or the Seq or
// Cursor of a change, up to the newest when it starts. It fails with ErrTrimmed if
// they would not bring the caller up to date: some have been dropped, since is from
// before a restore, or a record that existed at since has been deleted and erased.
func (db *DB) Changes(ctx context.Context, since uint64) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		var reader *feed.Reader
		db.core.Stream(ctx, 0, func(s mvcc.Snapshot, _ uint64) (changes []Change, _ uint64, err error) {
			if reader == nil {
				if reader, err = feed.NewReader(s.View, since, s.LastEvent); err != nil {
					return nil, 0, err
				}
			}
			first, events, err := reader.Read()
			if err != nil {
				return nil, 0, err
			}
			changes, err = decodeEvents(s, first, events)
			for i, c := range changes {
				if cursor := reader.GetCursor(c.Seq); cursor != c.Seq {
					changes[i].cursor = cursor
				}
			}
			return changes, 0, err
		})(yield)
	}
}

func decodeEvents(s mvcc.Snapshot, first uint64, events []feed.Event) ([]Change, error) {
	var recordNumbers, deleted []uint32
	for _, e := range events {
		recordNumbers = append(recordNumbers, e.Nums...)
	}
	rows, err := s.FetchWith(record.Fetch, recordNumbers)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		if row == "" {
			deleted = append(deleted, recordNumbers[i])
		}
	}
	tombstones, err := s.FetchWith(record.FetchDeleted, deleted)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(events))
	for i, e := range events {
		c := Change{Seq: first + uint64(i), Kind: changeKinds[e.Kind], Cluster: ClusterID(e.Cluster), From: ClusterID(e.Other)}
		if e.Kind == feed.Retired {
			c.From, c.Successor = 0, c.From
		}
		for _, row := range rows[:len(e.Nums)] {
			if row == "" {
				row, tombstones = tombstones[0], tombstones[1:]
			}
			if row != "" {
				c.Records = append(c.Records, Key(s.Schema.KeyOf(row)))
			}
		}
		changes[i], rows = c, rows[len(e.Nums):]
	}
	return changes, nil
}
