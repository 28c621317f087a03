package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/pagefile"
)

// PageKind says what a page of the page file holds.
type PageKind string

// The kinds of page.
const (
	PageHeader  PageKind = "header"
	PageFree    PageKind = "free"
	PageBuckets PageKind = "buckets"
	PageNode    PageKind = "tree node"
)

// Page describes one page of the page file.
type Page struct {
	Number uint32   `json:"number"`
	Kind   PageKind `json:"kind"`
	// Pages is how many the file has, and Size the bytes in each.
	Pages uint32 `json:"pages"`
	Size  int    `json:"size"`
	// Commit is the one that wrote the page. A free page has none, and no payload.
	Commit  uint64     `json:"commit"`
	Payload []byte     `json:"payload,omitempty"`
	Slots   []PageSlot `json:"slots,omitempty"`
}

// PageSlot is a bucket's bitmap, or a part of it, in a page's payload.
type PageSlot struct {
	// Owner is "index" or "similarity table".
	Owner  string `json:"owner"`
	Key    uint64 `json:"key"`
	Offset int    `json:"offset"`
	Size   int    `json:"size"`
	// Live is false once the bucket has been rewritten elsewhere or deleted.
	Live bool `json:"live"`
}

var slotOwners = map[bucketstore.Space]string{bucketstore.Subkeys: "index", bucketstore.Tables: "similarity table"}

// Page reads a page from disk and verifies its checksum. They count from 0.
func (db *DB) Page(ctx context.Context, number uint32) (Page, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Page, error) {
		a, err := s.View.Allocation()
		if err != nil {
			return Page{}, err
		}
		if number >= a.Count {
			return Page{}, fmt.Errorf("page %d: %w; the last is page %d", number, ErrNotFound, a.Count-1)
		}
		p := Page{Number: number, Kind: PageFree, Pages: a.Count, Size: s.View.Pages.PageSize()}
		if a.Free.Contains(number) {
			return p, nil
		}
		stored, err := s.View.Pages.Load(number)
		if err != nil {
			return Page{}, err
		}
		p.Commit, p.Payload = stored.Commit, slices.Clone(stored.Payload)
		switch buckets, err := s.View.Buckets.Holds(number); {
		case err != nil:
			return Page{}, err
		case number == 0:
			p.Kind = PageHeader
		case !buckets:
			p.Kind = PageNode
		default:
			p.Kind = PageBuckets
			slots, err := s.View.Buckets.Slots(pagefile.Ref{Page: number, Commit: stored.Commit})
			for _, slot := range slots {
				p.Slots = append(p.Slots, PageSlot{slotOwners[slot.Space], slot.Key, slot.Offset, slot.Size, slot.Live})
			}
			return p, err
		}
		return p, nil
	})
}
