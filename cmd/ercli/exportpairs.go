package main

import (
	"context"
	"strconv"

	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func writePairs(ctx context.Context, db remote.Store, out *exportWriter) error {
	if err := out.start(append(table.Strings("left", "right"), table.Column{Name: "score", Type: table.Real})); err != nil {
		return err
	}
	for pair, err := range db.Pairs(ctx) {
		if err == nil {
			err = out.write([]string{pair.Left.String(), pair.Right.String(), strconv.FormatFloat(pair.Score, 'f', -1, 64)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
