package feed

import (
	"errors"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// Discard drops every event and issues no number that a follower may hold, so
// that all must resynchronise. It returns the new last number.
func Discard(tx *transaction.Tx, last uint64) (uint64, error) {
	_, err := tx.TakeForkMarker()
	last += computeSkip()
	return last, errors.Join(err, Trim(tx, last))
}

// Trim drops the events numbered up to through.
func Trim(tx *transaction.Tx, through uint64) error {
	w := &Writer{run: tx.Write.Run(kv.Feed), last: through}
	err := tx.KV.Scan(kv.Feed, 0, func(last uint64, row []byte) (bool, error) {
		if last <= through {
			w.run.Delete(last)
			return true, nil
		}
		first, _, events, err := decodeRow(last, row)
		if err == nil && first <= through {
			for _, e := range events[through+1-first:] {
				w.Append(e)
			}
		}
		return false, err
	})
	_, closeErr := w.Close()
	return errors.Join(err, closeErr)
}

// Extent is the numbers of the events that a feed holds. Both are 0 if it is empty,
// and First is 1 if none has been trimmed.
type Extent struct {
	First, Last uint64
	// Gap says that some between them are missing.
	Gap bool
}

// Replay calls place for each record of each event in turn, with the cluster
// that the event leaves it in, or 0 if it is deleted.
func Replay(v *transaction.View, place func(num uint32, cluster uint64) error) (Extent, error) {
	return scanEvents(v, func(_ uint64, e Event) error {
		if e.Kind == Deleted {
			e.Cluster = 0
		}
		for _, recordNumber := range e.Nums {
			if err := place(recordNumber, e.Cluster); err != nil {
				return err
			}
		}
		return nil
	})
}

// scanEvents visits every event with its number, in order.
func scanEvents(v *transaction.View, visit func(number uint64, e Event) error) (x Extent, err error) {
	err = v.KV.Scan(kv.Feed, 0, func(last uint64, row []byte) (bool, error) {
		first, previous, events, err := decodeRow(last, row)
		if x.Last == 0 {
			x.First = previous + 1
		} else if previous != x.Last {
			x.Gap = true
		}
		x.Last = last
		for i := 0; i < len(events) && err == nil; i++ {
			err = visit(first+uint64(i), events[i])
		}
		return true, err
	})
	return x, err
}
