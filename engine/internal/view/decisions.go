package view

import (
	"context"
	"errors"
	"slices"

	"github.com/erdb/erdb/engine"
)

// pageSize is the number of records or decisions on one page of a list.
const pageSize = 100

// pager is the position of a page in a list.
type pager struct {
	// Route is the list's address without the page number.
	Route string
	// First and Last count the page's items from 1. Previous and Next are 0 where there is no such page.
	First, Last, Total, Previous, Next int
}

// selectPage returns page number page of items, counting from 1, or the last page if there are fewer.
func selectPage[T any](items []T, route string, page int) ([]T, pager) {
	page = max(1, min(page, (len(items)+pageSize-1)/pageSize))
	p := pager{Route: route, First: (page-1)*pageSize + 1, Last: min(page*pageSize, len(items)), Total: len(items), Previous: page - 1}
	if p.Last < p.Total {
		p.Next = page + 1
	}
	return items[p.First-1 : p.Last], p
}

// Decisions is one page of the decisions in force.
type Decisions struct {
	Rows  []decisionRow
	Pager pager
}

// decisionRow has enough of each record to recognise it by.
type decisionRow struct {
	engine.Decision
	LeftGist, RightGist string
	LeftCluster         engine.ClusterID
}

func (Decisions) template() string { return "decisions" }

// Decisions shows one page of them, newest first.
func (s Store) Decisions(ctx context.Context, page int) (v Decisions, err error) {
	all, err := s.DB.Decisions(ctx)
	if err != nil {
		return v, err
	}
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b engine.Decision) int { return b.Time.Compare(a.Time) })
	all, v.Pager = selectPage(all, "decisions", page)
	for _, d := range all {
		var right engine.Member
		left, err := s.DB.Record(ctx, d.Left)
		if err == nil && !d.Detached {
			right, err = s.DB.Record(ctx, d.Right)
		}
		if err == nil {
			v.Rows = append(v.Rows, decisionRow{d, gist(left), gist(right), left.Cluster})
		} else if !errors.Is(err, engine.ErrNotFound) { // deleted a moment ago
			return v, err
		}
	}
	return v, nil
}
