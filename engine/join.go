package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/search"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
)

// Texts is a list of items to join or to search for. The tokens of an item's
// values together form its set. An item with no tokens matches nothing.
type Texts struct {
	// Values holds Width values for each item in turn. A zero Width is 1.
	Values []string
	Width  int
}

// Len is the number of items.
func (t Texts) Len() int { return len(t.Values) / max(t.Width, 1) }

func (t Texts) at(i int) []string {
	width := max(t.Width, 1)
	return t.Values[i*width:][:width:width]
}

// items returns the values of each item from lo up to hi.
func (t Texts) items(lo, hi int) [][]string {
	items := make([][]string, hi-lo)
	for i := range items {
		items[i] = t.at(lo + i)
	}
	return items
}

func (t Texts) validate() error {
	if t.Width < 0 || len(t.Values)%max(t.Width, 1) != 0 {
		return errdefs.Optionsf("%d values are not a whole number of items of width %d", len(t.Values), t.Width)
	}
	return nil
}

func (t Texts) list() join.Texts {
	return join.Texts{Len: t.Len(), At: func(i int, dst []string) []string { return append(dst, t.at(i)...) }}
}

// Filters lists the ways to find candidates in memory. They give the same
// answers; "auto" is the fastest, and the others are there to compare it with.
func Filters() []string { return append([]string(nil), join.FilterNames...) }

// JoinOptions say which pairs a join finds. The zero value works.
type JoinOptions struct {
	// Measure is Jaccard, the default, Cosine or Dice.
	Measure Measure
	// Threshold is the least similarity, taken as its shortest decimal, so a pair
	// at exactly 4/5 matches at 0.8. Zero is 0.8.
	Threshold float64
	// Tokens is as in Settings, and Filter is one of Filters.
	Tokens, Filter string
}

// Pair is two matching items, counted from 0. In a self-join Left is the earlier.
type Pair = join.Pair

// JoinStats describes a finished join.
type JoinStats struct {
	// Candidates counts the pairs that passed the filters. Identical items count once.
	Pairs, Candidates int64
	// Load is the time spent on tokenising and ordering, and Join all the rest.
	Load, Join time.Duration
}

// Join finds, exactly, every pair of items whose similarity reaches the
// threshold. It needs no store, works in memory and uses every core.
//
// It calls visit once for each pair, on the caller's goroutine, and holds few
// pairs at a time. Their order is not that of the input, but is the same on
// every run. An error from visit ends the join. A nil visit only counts.
func Join(ctx context.Context, texts Texts, options JoinOptions, visit func(Pair) error) (JoinStats, error) {
	if err := texts.validate(); err != nil {
		return JoinStats{}, err
	}
	return options.run(ctx, visit, func(tokens token.Scheme) (*join.Collection, error) {
		return join.Load(ctx, tokens, texts.list())
	})
}

// JoinTwo is Join for the pairs of an item of left and an item of right.
func JoinTwo(ctx context.Context, left, right Texts, options JoinOptions, visit func(Pair) error) (JoinStats, error) {
	if err := cmp.Or(left.validate(), right.validate()); err != nil {
		return JoinStats{}, err
	}
	return options.run(ctx, visit, func(tokens token.Scheme) (*join.Collection, error) {
		return join.LoadTwo(ctx, tokens, left.list(), right.list())
	})
}

// Validate returns the error that a join would give for the options.
func (o JoinOptions) Validate() error {
	_, err := o.parse()
	return err
}

func (o JoinOptions) parse() (search.Comparison, error) {
	return search.ParseComparison(cmp.Or(o.Measure, Jaccard), cmp.Or(o.Threshold, catalog.DefaultSetThreshold), o.Tokens, o.Filter)
}

func (o JoinOptions) run(ctx context.Context, visit func(Pair) error, load func(token.Scheme) (*join.Collection, error)) (JoinStats, error) {
	c, err := o.parse()
	if err != nil {
		return JoinStats{}, err
	}
	start := time.Now()
	sets, err := load(c.Tokens)
	if err != nil {
		return JoinStats{}, err
	}
	loaded := time.Now()
	stats, err := sets.Join(ctx, c.Rule, c.Filter, visit)
	return JoinStats{stats.Pairs, stats.Candidates, loaded.Sub(start), time.Since(loaded)}, err
}
