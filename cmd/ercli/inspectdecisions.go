package main

import (
	"cmp"
	"context"
	"time"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) inspectDecisions(ctx context.Context, db remote.Store, _ string) error {
	decisions, err := db.Decisions(ctx)
	if err != nil {
		return err
	}
	return a.report(append([]engine.Decision{}, decisions...), func(p *page) {
		var rows [][]string
		for _, d := range decisions {
			verdict := cmp.Or(when(d.Same, "same"), when(d.Detached, "detached"), "different")
			rows = append(rows, []string{d.Left.String(), d.Right.String(), verdict, when(!d.Time.IsZero(), d.Time.Format(time.RFC3339)), d.Author})
		}
		p.table(table.Strings("left", "right", "decision", "time", "author"), rows)
	})
}

func (a *app) inspectConflicts(ctx context.Context, db remote.Store, _ string) error {
	conflicts, err := db.Conflicts(ctx, engine.MaxExamples)
	if err != nil {
		return err
	}
	return a.report(conflicts, func(p *page) {
		if len(conflicts) == 0 {
			p.linef("No must-match value is in more than one cluster.")
			return
		}
		for _, c := range conflicts {
			p.linef("%s and %s have the %s %q, but %s.", c.Left, c.Right, c.Column, c.Value, c.Reason)
		}
		if len(conflicts) == engine.MaxExamples {
			p.linef("These are the first %s.", number(len(conflicts)))
		}
	})
}
