package delta

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/store/feed"
)

// Net reduces a range of the feed to the records that it names and the cluster
// that each was in before it. The zero value is an empty range.
type Net struct {
	// Affected has the records that an event names, and Deleted those of them that are gone.
	Affected, Deleted roaring.Bitmap
	// Previous has the cluster of each affected record that existed before the range.
	Previous map[uint32]uint64
}

// Apply extends the range by the next event.
func (n *Net) Apply(e feed.Event) {
	var previous uint64
	switch e.Kind {
	case feed.Merged, feed.Split, feed.Moved:
		previous = e.Other
	case feed.Updated:
		previous = e.Cluster
	case feed.Deleted:
		previous = e.Cluster
		n.Deleted.AddMany(e.Nums)
	}
	for _, recordNumber := range e.Nums {
		if !n.Affected.CheckedAdd(recordNumber) || previous == 0 {
			continue
		}
		if n.Previous == nil {
			n.Previous = map[uint32]uint64{}
		}
		n.Previous[recordNumber] = previous
	}
}
