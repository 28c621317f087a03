package transaction

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// Allocation returns the page file's length and free pages as of this view.
func (v *View) Allocation() (pagefile.Allocation, error) {
	row, err := v.KV.Meta(kv.MetaPages)
	if err != nil {
		return pagefile.Allocation{}, err
	}
	return pagefile.DecodeAllocation(row)
}

// OtherPages returns the pages that are in use but hold no buckets.
func (v *View) OtherPages() (*roaring.Bitmap, error) {
	a, err := v.Allocation()
	if err != nil {
		return nil, err
	}
	pages := a.Used()
	return pages, v.Buckets.Pages(func(ref pagefile.Ref, _ int) error {
		if !pages.CheckedRemove(ref.Page) {
			return v.Pages.Corrupt(ref.Page, "the page holds buckets but is free")
		}
		return nil
	})
}

// Check verifies the root, every sstable block and every page in use, all from
// the disk, and then the buckets. It passes each outcome to report, which ends
// the check by returning an error.
func (v *View) Check(ctx context.Context, report func(error) error) error {
	_, err := v.instance.folder.readRoot(true)
	if err := report(err); err != nil {
		return err
	}
	if err := v.instance.rows.CheckFiles(ctx, report); err != nil {
		return err
	}
	a, err := v.Allocation()
	if err != nil {
		return report(err)
	}
	pages := a.Used()
	pages.Add(0)
	for number := range roaring.Values(pages) {
		page, err := v.Pages.Load(number)
		if err == nil && page.Commit > v.Commit {
			err = v.Pages.Corrupt(number, fmt.Sprintf("the page is from commit %d, but the store is at %d", page.Commit, v.Commit))
		}
		if err := report(err); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if _, err := v.OtherPages(); err != nil {
		return report(err)
	}
	return report(v.Buckets.Check(ctx))
}
