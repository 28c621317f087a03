package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// Record returns a stored record, or ErrNotFound.
func (db *DB) Record(ctx context.Context, key Key) (Member, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Member, error) {
		recordNumbers, rows, err := s.LookUp(catalog.Key(key))
		if err != nil {
			return Member{}, err
		}
		members, err := decodeMembers(s, recordNumbers, rows)
		if err != nil {
			return Member{}, err
		}
		return members[0], nil
	})
}

// Resolve returns the key of the stored record that "[SOURCE:]ID" addresses. A
// bare id will do if only one source has it; otherwise the error is ErrAmbiguous.
func (db *DB) Resolve(ctx context.Context, address string) (Key, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Key, error) {
		keys, err := selectStoredKeys(s, append(s.Schema.ParseAddress(address), catalog.Key{ID: address}))
		if len(keys) == 0 && err == nil {
			keys, err = selectStoredKeys(s, s.Schema.KeysWithID(address))
		}
		switch {
		case err != nil:
			return Key{}, err
		case len(keys) == 0:
			return Key{}, fmt.Errorf("record %q: %w", address, ErrNotFound)
		case len(keys) > 1:
			return Key{}, fmt.Errorf("%w: %q could be %q or %q; write it as SOURCE:ID", ErrAmbiguous, address, keys[0], keys[1])
		}
		return keys[0], nil
	})
}

func selectStoredKeys(s mvcc.Snapshot, keys []catalog.Key) (stored []Key, err error) {
	err = s.FindKeys(len(keys), func(i int) catalog.Key { return keys[i] }, func(i int, _ uint32, _ record.Row) {
		stored = append(stored, Key(keys[i]))
	})
	return stored, err
}

// Records iterates over every record, in arrival order.
func (db *DB) Records(ctx context.Context) iter.Seq2[Member, error] {
	return db.core.Stream(ctx, 1, func(s mvcc.Snapshot, cursor uint64) ([]Member, uint64, error) {
		recordNumbers, rows, err := record.Scan(s.View, uint32(cursor), computeBlockRecords(s.Schema))
		if err != nil || len(recordNumbers) == 0 {
			return nil, 0, err
		}
		members, err := decodeMembers(s, recordNumbers, rows)
		return members, uint64(recordNumbers[len(recordNumbers)-1]) + 1, err
	})
}

// computeBlockRecords returns how many records an iterator decodes at a time.
func computeBlockRecords(schema *catalog.Schema) int { return 1 + (1<<15)/(schema.Width()+1) }

// Cluster returns a cluster. For a retired id it returns the cluster that the
// members went to, under its own id, or ErrNotFound if they were all deleted.
func (db *DB) Cluster(ctx context.Context, id ClusterID) (Cluster, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Cluster, error) {
		liveID, recordNumbers, err := findLiveCluster(s, id)
		if err != nil {
			return Cluster{}, err
		}
		members, err := readMembers(s, recordNumbers)
		return Cluster{ID: liveID, Members: members}, err
	})
}

// findLiveCluster follows id's successors to a live cluster, and returns its id and members.
func findLiveCluster(s mvcc.Snapshot, id ClusterID) (ClusterID, []uint32, error) {
	for current, steps := uint64(id), uint64(0); steps <= s.LastID; steps++ {
		found, err := membership.Fetch(s.View, []uint64{current})
		switch {
		case err != nil:
			return 0, nil, err
		case found[0].Successor != 0:
			current = found[0].Successor
		case found[0].Size() == 0:
			return 0, nil, fmt.Errorf("cluster %d: %w", id, ErrNotFound)
		default:
			return ClusterID(current), found[0].Members(), nil
		}
	}
	return 0, nil, codec.Corruptf("the successors of cluster %d form a cycle", id)
}

// Clusters iterates over every cluster, single records included, oldest first.
func (db *DB) Clusters(ctx context.Context) iter.Seq2[Cluster, error] {
	return db.core.Stream(ctx, 1, func(s mvcc.Snapshot, firstID uint64) ([]Cluster, uint64, error) {
		block, err := readClusterBlock(s, firstID)
		if err != nil {
			return nil, 0, err
		}
		members, err := decodeMembers(s, block.recordNumbers, block.rows)
		if err != nil {
			return nil, 0, err
		}
		clusters := make([]Cluster, len(block.ids))
		for i, id := range block.ids {
			clusters[i] = Cluster{id, slices.Clip(members[block.starts[i]:block.starts[i+1]])}
		}
		return clusters, block.nextID, nil
	})
}

// clusterBlock is consecutive live clusters. The members of cluster ids[i] are
// those from starts[i] up to starts[i+1].
type clusterBlock struct {
	ids           []ClusterID
	starts        []int
	recordNumbers []uint32
	rows          []record.Row
	nextID        uint64
}

func readClusterBlock(s mvcc.Snapshot, firstID uint64) (clusterBlock, error) {
	block := clusterBlock{starts: []int{0}, nextID: firstID}
	err := membership.Scan(s.View, firstID, func(c membership.Cluster) (bool, error) {
		if block.nextID = c.ID + 1; c.Size() > 0 {
			block.ids, block.recordNumbers = append(block.ids, ClusterID(c.ID)), append(block.recordNumbers, c.Members()...)
			block.starts = append(block.starts, len(block.recordNumbers))
		}
		return len(block.recordNumbers) < computeBlockRecords(s.Schema), nil
	})
	if err == nil {
		block.rows, err = s.FetchRows(block.recordNumbers)
	}
	return block, err
}

// Columns returns the names of the fields that records have had, in order of
// first arrival.
func (db *DB) Columns() []string { return slices.Clone(db.core.Latest().Schema.Columns.List) }
