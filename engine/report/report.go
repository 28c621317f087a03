// Package report describes a store in one HTML file: its totals, cluster sizes
// and scores, what each column is worth, and the largest and least certain
// clusters with their evidence.
package report

import (
	"context"
	"io"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/internal/view"
)

// Write writes the report under a title, which may be empty. The file has no
// script and loads nothing. It quotes some records, and its size does not grow
// with the store. The same store always gives the same bytes.
func Write(ctx context.Context, w io.Writer, db *engine.DB, title string) error {
	overview, err := view.Store{DB: db}.Overview(ctx)
	if err != nil {
		return err
	}
	page, err := view.Render(view.Report{Title: title, Overview: overview})
	if err == nil {
		_, err = w.Write(page)
	}
	return err
}
