package feed

import (
	"errors"
	"fmt"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// ErrTrimmed is a position from which the feed cannot bring a follower up to date.
var ErrTrimmed = errors.New("the change feed cannot continue from that number")

func newTrimmedError(format string, args ...any) error {
	return fmt.Errorf("%w: %s; resynchronise from an export and the store's last change", ErrTrimmed, fmt.Sprintf(format, args...))
}

func newUnknownPositionError(position uint64) error {
	return newTrimmedError("this store never issued %d; it may have been restored from a backup", position)
}

// Reader reads the events of one view that follow a position.
type Reader struct {
	view           *transaction.View
	position, last uint64
	stale          staleRanges
}

// NewReader starts after since, which is an event number, a cursor or 0. last is
// the number of the newest event. It and Read return ErrTrimmed if the events
// would not bring a follower at since up to date.
func NewReader(v *transaction.View, since, last uint64) (r *Reader, err error) {
	r = &Reader{view: v, position: since, last: last}
	if since == last {
		return r, nil
	}
	if r.stale, err = loadStaleRanges(v); err != nil {
		return nil, err
	}
	switch {
	case since/minCursor == 1:
		if r.position = r.stale.decodeCursor(since); !r.stale.contains(r.position) {
			return nil, newTrimmedError("a compaction has erased records since cursor %d was issued", since)
		}
	case since > last:
		return nil, newUnknownPositionError(since)
	case r.stale.contains(since):
		return nil, newTrimmedError("a record that existed at change %d has since been deleted and erased", since)
	}
	return r, nil
}

// Read returns the next few hundred events, which are numbered consecutively
// from first. It returns none at the end.
func (r *Reader) Read() (first uint64, events []Event, err error) {
	const minEventCount = 512
	if r.position >= r.last {
		return 0, nil, nil
	}
	err = r.view.KV.Scan(kv.Feed, r.position+1, func(last uint64, row []byte) (bool, error) {
		start, previous, more, err := decodeRow(last, row)
		switch {
		case err != nil:
			return false, err
		case len(events) > 0 && previous != r.position:
			return false, codec.Corruptf("the change feed has a gap before number %d", last)
		case len(events) > 0 && start != previous+1:
			return false, nil // the numbers skip, so the row belongs to the next call
		case previous > r.position:
			return false, newTrimmedError("it has been trimmed, and holds only the changes after number %d", previous)
		case previous < r.position && r.position < start:
			return false, newUnknownPositionError(r.position)
		case len(events) == 0:
			first = max(start, r.position+1)
			more = more[first-start:]
		}
		events, r.position = append(events, more...), last
		return len(events) < minEventCount, nil
	})
	if err == nil && len(events) == 0 {
		err = newTrimmedError("it has been trimmed, and holds only the changes after number %d", r.last)
	}
	return first, events, err
}

// GetCursor returns the since with which a follower resumes after the event with this number.
func (r *Reader) GetCursor(number uint64) uint64 {
	if r.stale.contains(number) {
		return r.stale.encodeCursor(number)
	}
	return number
}
