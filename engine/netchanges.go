package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/delta"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/store/record"
)

// NetChange is a record whose cluster differs between two positions in the change feed.
type NetChange struct {
	Key
	// Previous is 0 for a record that was added, and Cluster for one that was deleted.
	Previous ClusterID `json:"previous_cluster_id,omitempty"`
	Cluster  ClusterID `json:"cluster_id,omitempty"`
}

// NetChanges calls visit once for each key that was added, deleted or moved to
// another cluster after the change numbered since: first the stored records in arrival
// order, then the deleted ones. It returns the since of the next call. A key that is
// where it was, whatever happened in between, is left out.
//
// It fails as Changes does, before any call of visit, if the feed cannot give the
// answer. A since of 0 lists every record and needs no feed, so a follower can
// always start again from there. visit must not call Compact.
func (db *DB) NetChanges(ctx context.Context, since uint64, visit func(NetChange) error) (next uint64, err error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (uint64, error) {
		if since == 0 {
			return s.LastEvent, visitAllAsAdded(ctx, s, visit)
		}
		return s.LastEvent, visitNetChanges(ctx, s, since, visit)
	})
}

// netBlockRecords is how many records NetChanges reads at a time.
const netBlockRecords = 8192

func visitAllAsAdded(ctx context.Context, s mvcc.Snapshot, visit func(NetChange) error) error {
	for from := uint32(1); ctx.Err() == nil; {
		recordNumbers, rows, err := record.Scan(s.View, from, netBlockRecords)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := visitLive(s, recordNumbers, rows, func(_ uint32, c NetChange) error { return visit(c) }); err != nil {
			return err
		}
		from = recordNumbers[len(rows)-1] + 1
	}
	return ctx.Err()
}

// visitLive calls visit with the key and the current cluster of each record.
func visitLive(s mvcc.Snapshot, recordNumbers []uint32, rows []record.Row, visit func(recordNumber uint32, c NetChange) error) error {
	placements, err := readPlacements(s, recordNumbers)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = visit(recordNumbers[i], NetChange{Key: Key(s.Schema.KeyOf(rows[i])), Cluster: placements[i].Cluster})
	}
	return err
}

func visitNetChanges(ctx context.Context, s mvcc.Snapshot, since uint64, visit func(NetChange) error) error {
	net, err := replayFeed(ctx, s, since)
	if err != nil {
		return err
	}
	deletedKeys, deletedFrom, err := readDeletions(s, net, since)
	if err != nil {
		return err
	}
	net.Affected.AndNot(&net.Deleted)
	for recordNumbers := range slices.Chunk(net.Affected.ToArray(), netBlockRecords) {
		rows, err := s.FetchRows(recordNumbers)
		if err != nil {
			return err
		}
		err = visitLive(s, recordNumbers, rows, func(recordNumber uint32, c NetChange) error {
			// A key that was deleted and added again has two record numbers.
			c.Previous = cmp.Or(ClusterID(net.Previous[recordNumber]), deletedFrom[c.Key])
			if delete(deletedFrom, c.Key); c.Previous == c.Cluster {
				return nil
			}
			return visit(c)
		})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	for _, key := range deletedKeys {
		if previous := deletedFrom[key]; previous != 0 {
			if err := visit(NetChange{Key: key, Previous: previous}); err != nil {
				return err
			}
		}
	}
	return nil
}

func replayFeed(ctx context.Context, s mvcc.Snapshot, since uint64) (*delta.Net, error) {
	reader, err := feed.NewReader(s.View, since, s.LastEvent)
	if err != nil {
		return nil, err
	}
	net := &delta.Net{}
	for ctx.Err() == nil {
		_, events, err := reader.Read()
		if err != nil || len(events) == 0 {
			return net, err
		}
		for _, e := range events {
			net.Apply(e)
		}
	}
	return nil, ctx.Err()
}

// readDeletions returns the keys of the records that existed before net's range and
// were deleted in it, and the cluster that each was in.
func readDeletions(s mvcc.Snapshot, net *delta.Net, since uint64) (keys []Key, previous map[Key]ClusterID, err error) {
	recordNumbers := slices.DeleteFunc(net.Deleted.ToArray(), func(recordNumber uint32) bool { return net.Previous[recordNumber] == 0 })
	tombstones, err := record.FetchDeleted(s.View, recordNumbers)
	if err != nil {
		return nil, nil, err
	}
	previous = make(map[Key]ClusterID, len(tombstones))
	for i, row := range tombstones {
		if row == "" {
			return nil, nil, fmt.Errorf("%w: compaction has erased the id of a record that was deleted after change %d", ErrTrimmed, since)
		}
		keys = append(keys, Key(s.Schema.KeyOf(row)))
		previous[keys[i]] = ClusterID(net.Previous[recordNumbers[i]])
	}
	return keys, previous, nil
}
