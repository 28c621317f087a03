package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/review"
	"github.com/erdb/erdb/internal/table"
)

// pairEvaluation is the accuracy of clusters on labelled pairs.
type pairEvaluation struct {
	Pairs    int           `json:"pairs"`
	LeftOut  int           `json:"left_out"`
	Pairwise score.Measure `json:"pairwise"`
	review.Accuracy
}

// evalPairs scores the clusters in the table result against the labelled pairs in truth.
func (a *app) evalPairs(ctx context.Context, result, truth *table.Table, f *evalFlags) error {
	source := f.source
	for _, name := range []string{"source", fileSourceColumn} {
		source = cmp.Or(source, when(textnorm.FindColumn(result.Columns, name) >= 0, name))
	}
	clusters, err := readLabels(ctx, result, f.id, source, "", "cluster_id", "entity")
	if err != nil {
		return err
	}
	pairs, err := readPairs(ctx, truth)
	if err != nil {
		return err
	}
	if source != "" {
		clusters.indexBareIDs()
	}
	var (
		e           pairEvaluation
		counts      = map[[2]bool]int{} // by prediction and label
		matchByPair = map[[2]int]bool{}
	)
	for _, row := range pairs.rows {
		left, hasLeft := clusters.index[row.left]
		right, hasRight := clusters.index[row.right]
		pair := [2]int{min(left, right), max(left, right)}
		switch match, seen := matchByPair[pair]; {
		case pair[0] == ambiguousIndex:
			return truth.Errorf(row.line, "several sources have the id %q; write it as SOURCE:ID", cmp.Or(when(left == ambiguousIndex, row.left), row.right))
		case (!hasLeft || !hasRight) && f.partial:
			e.LeftOut++
		case !hasLeft || !hasRight:
			return truth.Errorf(row.line, "the id %q is not in %s; add --partial to score only the pairs that are", cmp.Or(when(!hasLeft, row.left), row.right), result.Name)
		case left == right:
			return truth.Errorf(row.line, "both ids are of the record %q", row.left)
		case seen && match != row.match:
			return truth.Errorf(row.line, "%q and %q are given as both the same and different", row.left, row.right)
		case !seen:
			matchByPair[pair] = row.match
			counts[[2]bool{clusters.rows[left].label == clusters.rows[right].label, row.match}]++
		}
	}
	if e.Pairs = len(matchByPair); e.Pairs == 0 {
		return errors.New("there is no labelled pair to score")
	}
	e.Accuracy = review.ComputeAccuracy(counts[[2]bool{true, true}], counts[[2]bool{true, false}], counts[[2]bool{false, true}])
	e.Pairwise = score.Measure{Precision: e.Precision.Value, Recall: e.Recall.Value, F1: e.F1}
	return a.report(e, func(p *page) {
		p.table(append([]table.Column{{}}, accuracyColumns...), [][]string{append([]string{"pairwise"}, formatAccuracy(e.Accuracy)...)})
		p.linef("Of %s, %s wrongly share a cluster and %s wrongly do not.", count(e.Pairs, "labelled pair"), number(e.FalsePositives), number(e.FalseNegatives))
		if e.LeftOut > 0 {
			p.linef("Left out %s with an id that %s lacks.", count(e.LeftOut, "pair"), result.Name)
		}
	})
}

// ambiguousIndex is the index of an id that several sources have.
const ambiguousIndex = -1

// indexBareIDs lets an id without its source address a row.
func (l *labels) indexBareIDs() {
	bare := map[string]int{}
	for i, row := range l.rows {
		_, id, _ := strings.Cut(row.address, ":")
		if _, repeated := bare[id]; repeated {
			i = ambiguousIndex
		}
		bare[id] = i
	}
	for id, i := range bare {
		if _, isAddress := l.index[id]; !isAddress {
			l.index[id] = i
		}
	}
}
