package review

import (
	"cmp"
	"slices"
)

// topK keeps the limit items of highest priority. Ties go to the earlier item.
type topK[T any] struct {
	limit int
	items []prioritised[T]
	// Once full, only a priority above cutoff is admitted.
	full   bool
	cutoff float64
}

type prioritised[T any] struct {
	item     T
	priority float64
}

func (t *topK[T]) add(item T, priority float64) {
	if t.limit == 0 || t.full && priority <= t.cutoff {
		return
	}
	if t.items = append(t.items, prioritised[T]{item, priority}); len(t.items) == 2*t.limit {
		t.trim()
		t.full, t.cutoff = true, t.items[t.limit-1].priority
	}
}

func (t *topK[T]) trim() {
	slices.SortStableFunc(t.items, func(a, b prioritised[T]) int { return cmp.Compare(b.priority, a.priority) })
	t.items = t.items[:min(len(t.items), t.limit)]
}

// sorted returns the items by descending priority.
func (t *topK[T]) sorted() []T {
	t.trim()
	items := make([]T, len(t.items))
	for i, each := range t.items {
		items[i] = each.item
	}
	return items
}
