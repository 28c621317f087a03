package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/erdb/erdb/engine"
)

// Store builds the views of one store.
type Store struct {
	DB *engine.DB
	// Live makes links and controls, for a page that has a server behind it.
	Live bool
}

// Cluster is a cluster's records and the evidence among them.
type Cluster struct {
	ID engine.ClusterID
	// Asked is the retired id that led here, if any.
	Asked engine.ClusterID
	Size  int
	Table table
	// Link is the weakest link, where that is known.
	Link *engine.Doubt
	// Pairs are some of the AllPairs that the records make, the weakest first.
	Pairs    []Pair
	AllPairs int
	// Open unfolds the cluster and its first pair.
	Open bool
	// Pager is set for a cluster on a page of its own.
	Pager pager
}

func (Cluster) template() string { return "cluster-page" }

// room is how much of a cluster a page shows. A page number above 0 selects that
// page of the records in place of a sample.
type room struct{ records, pairs, page int }

// Cluster shows one page of a cluster's records, counting from 1.
func (s Store) Cluster(ctx context.Context, id engine.ClusterID, page int) (Cluster, error) {
	c, err := s.cluster(ctx, id, room{records: pageSize, pairs: 15, page: page})
	c.Open = true
	return c, err
}

// cluster shows the records in focus and, if the rest do not fit, the surest and
// the least sure of them.
func (s Store) cluster(ctx context.Context, id engine.ClusterID, fit room, focus ...engine.Key) (Cluster, error) {
	stored, err := s.DB.Cluster(ctx, id)
	if err != nil {
		return Cluster{}, err
	}
	n := len(stored.Members)
	c := Cluster{ID: stored.ID, Size: n, AllPairs: n * (n - 1) / 2}
	if id != stored.ID {
		c.Asked = id
	}
	if fit.page > 0 {
		var members []engine.Member
		members, c.Pager = selectPage(stored.Members, fmt.Sprint("cluster/", c.ID), fit.page)
		c.Table = newTable(members, false, s.Live, nil)
	} else {
		c.Table = newTable(pick(stored.Members, fit.records, focus), false, s.Live, focus)
		c.Table.MoreRows = n - len(c.Table.Rows)
	}
	if fit.pairs == 0 {
		return c, nil
	}
	const compared = 8 // records, all of whose pairs are scored
	var pairs []engine.Explanation
	some := pick(stored.Members, min(compared, fit.records), focus)
	for i, left := range some {
		for _, right := range some[i+1:] {
			x, err := s.DB.Explain(ctx, left.Key(), right.Key())
			if err == nil {
				pairs = append(pairs, x)
			} else if !errors.Is(err, engine.ErrNotFound) { // deleted a moment ago
				return Cluster{}, err
			}
		}
	}
	inFocus := func(x engine.Explanation) bool {
		return slices.Contains(focus, x.Left.Key()) && slices.Contains(focus, x.Right.Key())
	}
	slices.SortStableFunc(pairs, func(a, b engine.Explanation) int {
		return cmp.Or(trueFirst(inFocus(a), inFocus(b)), cmp.Compare(a.Score, b.Score))
	})
	for _, x := range pairs[:min(len(pairs), fit.pairs)] {
		c.Pairs = append(c.Pairs, newPair(x, s.Live))
	}
	return c, nil
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// pick returns n members in arrival order: those in focus, then equally many of
// the least and the most confident.
func pick(members []engine.Member, n int, focus []engine.Key) []engine.Member {
	if len(members) <= n {
		return members
	}
	order := make([]int, len(members))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := members[i], members[j]
		return cmp.Or(trueFirst(slices.Contains(focus, a.Key()), slices.Contains(focus, b.Key())), cmp.Compare(a.Confidence, b.Confidence))
	})
	order = slices.Concat(order[:n-n/2], order[len(order)-n/2:])
	slices.Sort(order)
	picked := make([]engine.Member, n)
	for i, at := range order {
		picked[i] = members[at]
	}
	return picked
}

// Question is a pair to decide on, with the clusters that it is in.
type Question struct {
	Pair
	Clusters []Cluster
}

// Merges reports whether "same" would merge clusters, and not just two records.
func (q Question) Merges() bool {
	return !q.Together && max(q.Left.ClusterSize, q.Right.ClusterSize) > 1
}

func (Question) template() string { return "question" }

// Question shows an explanation for a person to answer.
func (s Store) Question(ctx context.Context, x engine.Explanation) (Question, error) {
	q := Question{Pair: newPair(x, s.Live)}
	if x.Left.ClusterSize <= 2 && !q.Merges() {
		return q, nil
	}
	for _, id := range slices.Compact([]engine.ClusterID{x.Left.Cluster, x.Right.Cluster}) {
		c, err := s.cluster(ctx, id, room{records: 8}, x.Left.Key(), x.Right.Key())
		if err != nil {
			return q, err
		}
		q.Clusters = append(q.Clusters, c)
	}
	return q, nil
}

// Found is the records that have some typed words.
type Found struct {
	Table table
	More  bool
}

func (Found) template() string { return "found" }

// Find shows the first records that DB.Find returns.
func (s Store) Find(ctx context.Context, text string) (Found, error) {
	const shown = 50
	members, err := s.DB.Find(ctx, text, shown+1)
	return Found{newTable(members[:min(len(members), shown)], true, s.Live, nil), len(members) > shown}, err
}
