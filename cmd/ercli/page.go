package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) inspectPage(ctx context.Context, db remote.Store, text string) error {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return usagef("a page is a number from 0, not %q", text)
	}
	stored, err := db.Page(ctx, uint32(n))
	if err != nil {
		return err
	}
	return a.report(stored, func(p *page) {
		used := stored.Kind != engine.PageFree
		p.facts([][2]string{
			{"Page", fmt.Sprintf("%d, in a file of %s of %s", stored.Number, count(stored.Pages, "page"), count(stored.Size, "byte"))},
			{"Kind", string(stored.Kind)},
			{"Commit", when(used, strconv.FormatUint(stored.Commit, 10))},
			{"Checksum", when(used, "good")},
			{"Payload", when(used, count(len(stored.Payload), "byte"))},
		}...)
		var rows [][]string
		for _, s := range stored.Slots {
			rows = append(rows, []string{strconv.Itoa(s.Offset), strconv.Itoa(s.Size), s.Owner, fmt.Sprintf("%010x", s.Key), when(!s.Live, "dead")})
		}
		if len(rows) > 0 {
			p.linef("")
			p.table(table.Strings("offset", "bytes", "owner", "key", "state"), rows)
		}
		if used {
			p.linef("")
		}
		for line := range strings.Lines(hex.Dump(stored.Payload)) {
			p.linef("%s", strings.TrimSuffix(line, "\n"))
		}
	})
}
