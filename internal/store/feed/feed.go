// Package feed stores the numbered list of what has happened to clusters. It
// holds record numbers and cluster ids, and no user text.
package feed

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// Kind says what an event reports. The values are stored.
type Kind byte

// The kinds of event. The engine's ChangeKind describes them.
const (
	Created Kind = iota
	Joined
	Merged
	Split
	Moved
	Updated
	Deleted
	Retired
	// skip is not an event, and takes no number. It starts a row whose events do not
	// follow the previous one, numbered Other, consecutively.
	skip
	kinds
)

// Event is one entry of the feed.
type Event struct {
	Kind    Kind
	Cluster uint64
	// Other is the cluster that the records came from, or a retired one's successor.
	Other uint64
	Nums  []uint32
}

// Events share rows of about this size, each keyed by the number of its last.
const rowBytes = 8 << 10

// Writer appends one transaction's events.
type Writer struct {
	run  *kv.Run
	row  []byte
	last uint64
	// forkTx is the transaction, until the first event has checked it for a fork.
	forkTx *transaction.Tx
	err    error
}

// The first event of a fork skips minSkip numbers, which its source may have
// issued, and up to maxRandomSkip more, so that two restores of one backup differ.
const minSkip, maxRandomSkip = 1 << 32, 1 << 38

func computeSkip() uint64 { return minSkip + rand.Uint64N(maxRandomSkip) }

// NewWriter continues a feed whose newest event is numbered last.
func NewWriter(tx *transaction.Tx, last uint64) *Writer {
	return &Writer{run: tx.Write.Run(kv.Feed), last: last, forkTx: tx}
}

// Append gives e the next number. Its Nums must ascend.
func (w *Writer) Append(e Event) {
	if w.forkTx != nil {
		var isFork bool
		if isFork, w.err = w.forkTx.TakeForkMarker(); isFork {
			w.row = appendEvent(w.row, Event{Kind: skip, Other: w.last})
			w.last += computeSkip()
		}
		w.forkTx = nil
	}
	w.row = appendEvent(w.row, e)
	w.last++
	if len(w.row) >= rowBytes {
		w.flush()
	}
}

func appendEvent(row []byte, e Event) []byte {
	row = binary.AppendUvarint(append(row, byte(e.Kind)), e.Cluster)
	return codec.AppendIDs(binary.AppendUvarint(row, e.Other), e.Nums)
}

func (w *Writer) flush() {
	if len(w.row) > 0 {
		w.run.Set(w.last, w.row)
		w.row = w.row[:0]
	}
}

// Close returns the number of the newest event.
func (w *Writer) Close() (uint64, error) {
	w.flush()
	return w.last, cmp.Or(w.err, w.run.Close())
}

// decodeRow returns the events of the row whose key is last, the number of the
// first, and the number of the event that precedes it.
func decodeRow(last uint64, row []byte) (first, previous uint64, events []Event, err error) {
	if events, err = Decode(row); err != nil {
		return 0, 0, nil, err
	}
	previous = last - uint64(len(events))
	if events[0].Kind == skip {
		previous, events = events[0].Other, events[1:]
	}
	if first = last + 1 - uint64(len(events)); uint64(len(events)) > last || previous >= first {
		return 0, 0, nil, codec.Corruptf("the row of change %d starts at an impossible number", last)
	}
	return first, previous, events, nil
}

// Decode returns the events of one stored row.
func Decode(row []byte) ([]Event, error) {
	var events []Event
	d := codec.NewDecoder(row)
	for first := true; first || d.Len() > 0; first = false {
		e := Event{Kind: Kind(d.Byte()), Cluster: d.Uvarint(), Other: d.Uvarint(), Nums: d.IDs(nil)}
		if e.Kind >= kinds || e.Kind == skip && (!first || d.Len() == 0) {
			d.Fail("the change feed has an unknown kind of event")
		}
		events = append(events, e)
	}
	return events, d.Err()
}
