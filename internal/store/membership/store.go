// Package membership stores which records are in which cluster, and repairs the
// clusters around a change.
//
// A cluster keeps the scored edges of its members, so a repair can dissolve the
// few clusters that a change touches and settle them again without searching.
// Scores form base clusters, and decisions and must-match columns then merge and
// split those. A cluster stores the base cluster of each member, so that withdrawing
// a link restores them exactly.
//
// A large base cluster is a block: it keeps no edges and is never dissolved by an
// addition, which bounds the work. A sample of its members stands for it.
package membership

import (
	"encoding/binary"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/column"
	"github.com/erdb/erdb/internal/transaction"
)

// Slot is what is stored for each record: 40 bits of cluster id, 8 of that
// cluster's size, and 16 of confidence. It is zero for a number not in use.
type Slot uint64

const (
	// SizeUnknown is a slot's size when only the cluster's row has the real one.
	SizeUnknown     = 255
	confidenceSteps = 10000
)

func newSlot(cluster uint64, size int, confidence float32) Slot {
	steps := math.Round(float64(min(max(confidence, 0), 1)) * confidenceSteps)
	return Slot(cluster<<24 | uint64(min(size, SizeUnknown))<<16 | uint64(steps))
}

// Cluster is the id of the record's cluster.
func (s Slot) Cluster() uint64 { return uint64(s >> 24) }

// Size is the size of the record's cluster, or SizeUnknown.
func (s Slot) Size() int { return int(uint8(s >> 16)) }

// Confidence is how sure the last repair was of the record's place.
func (s Slot) Confidence() float64 { return float64(uint16(s)) / confidenceSteps }

// Store is the memberships of one open store.
type Store struct{ Slots *column.Array[Slot] }

// New returns a Store that caches at most cacheBytes.
func New(cacheBytes int64) *Store {
	return &Store{Slots: column.New(column.Format[Slot]{
		Table: kv.Memberships, Width: 8,
		Append: func(dst []byte, s Slot) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(s)) },
		Read:   func(b []byte) Slot { return Slot(binary.LittleEndian.Uint64(b)) },
	}, cacheBytes)}
}

// Locate returns the slot and the cluster size of each stored record.
func (s *Store) Locate(v *transaction.View, nums []uint32) (slots []Slot, sizes []int, err error) {
	if slots, err = s.live(v, nums); err != nil {
		return nil, nil, err
	}
	var ids []uint64
	for _, slot := range slots {
		if slot.Size() == SizeUnknown {
			ids = append(ids, slot.Cluster())
		}
	}
	large, err := Fetch(v, nummap.Distinct(ids))
	if err != nil {
		return nil, nil, err
	}
	sizeOf := make(map[uint64]int, len(large))
	for _, c := range large {
		sizeOf[c.ID] = c.Size()
	}
	sizes = make([]int, len(nums))
	for i, slot := range slots {
		if sizes[i] = slot.Size(); sizes[i] == SizeUnknown {
			sizes[i] = sizeOf[slot.Cluster()]
		}
	}
	return slots, sizes, nil
}

func (s *Store) live(v *transaction.View, nums []uint32) ([]Slot, error) {
	slots, err := s.Slots.Gather(v, nums, make([]Slot, 0, len(nums)))
	for i, slot := range slots {
		if slot == 0 {
			return nil, codec.Corruptf("record %d is in no cluster", nums[i])
		}
	}
	return slots, err
}

// ListClusterMembers returns the members of the clusters that some records are in.
func (s *Store) ListClusterMembers(v *transaction.View, recordNumbers []uint32) (*roaring.Bitmap, error) {
	slots, err := s.Slots.Gather(v, recordNumbers, nil)
	if err != nil {
		return nil, err
	}
	var ids []uint64
	for _, slot := range slots {
		ids = append(ids, slot.Cluster())
	}
	clusters, err := Fetch(v, nummap.Distinct(ids))
	members := roaring.New()
	for i := range clusters {
		members.AddMany(clusters[i].Members())
	}
	return members, err
}

// Fetch returns the clusters with ascending, distinct ids. One that is retired
// or was never made has no members.
func Fetch(v *transaction.View, ids []uint64) ([]Cluster, error) {
	clusters := make([]Cluster, len(ids))
	return clusters, par.Ranges(len(ids), min(max(4, len(ids)/4), 1<<14), func(_, lo, hi int) error {
		var a arena
		return v.KV.GetMany(kv.Clusters, ids[lo:hi], func(i int, row []byte) (err error) {
			clusters[lo+i], err = a.decode(ids[lo+i], row)
			return err
		})
	})
}

// Scan calls visit with each stored cluster whose id is from or above, retired
// ones that have a successor included, until it returns false.
func Scan(v *transaction.View, from uint64, visit func(c Cluster) (bool, error)) error {
	var a arena
	return v.KV.Scan(kv.Clusters, from, func(id uint64, row []byte) (bool, error) {
		c, err := a.decode(id, row)
		if err != nil {
			return false, err
		}
		return visit(c)
	})
}
