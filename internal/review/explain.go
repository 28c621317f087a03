package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// Explanation says why two records are, or are not, in one cluster.
// engine.Explanation documents the fields.
type Explanation struct {
	resolver.Comparison
	Threshold        float64
	Decision, Reason string
	Implied          bool
}

// separationReasons says why two records whose score reaches the threshold are in different clusters.
var separationReasons = [...]string{
	resolver.Candidates:  "Their score reaches the threshold, but their clusters as a whole do not match, or each has a better match.",
	resolver.NoSharedKey: "Their score reaches the threshold, but they are not candidates for each other: they share no index key.",
	resolver.Outranked:   "Their score reaches the threshold, but they are not candidates for each other: the index ranks them too low among the records that share their keys.",
}

// Explain compares two stored records, given by their numbers and rows.
func Explain(s mvcc.Snapshot, recordNumbers []uint32, rows []record.Row, sameCluster bool) (x Explanation, err error) {
	if x.Comparison, err = s.Resolver.Explain(s.Snapshot, rows[0], rows[1]); err != nil {
		return x, err
	}
	if x.Threshold, err = s.Resolver.Threshold(s.Settings); err != nil {
		return x, err
	}
	if x.Reason, err = x.explainConstraints(s, recordNumbers, rows, sameCluster); x.Reason != "" || err != nil {
		return x, err
	}
	leftSource, rightSource := s.Schema.KeyOf(rows[0]).Source, s.Schema.KeyOf(rows[1]).Source
	vetoes := findVetoes(s.State, rows[0], rows[1])
	switch reachesThreshold := float32(x.Score) >= float32(x.Threshold); {
	case sameCluster && reachesThreshold:
		x.Reason = "Their score reaches the threshold."
	case sameCluster:
		x.Reason = "Their own score is below the threshold, but the other members of their cluster link them."
	case s.LinkOnly && leftSource != "" && leftSource == rightSource:
		x.Reason = "They have one source, and the store is link-only."
	case len(vetoes) > 0:
		x.Reason = fmt.Sprintf("They differ in %s, which forbids a match.", strings.Join(vetoes, " and "))
	case reachesThreshold:
		candidacy, err := resolver.FindCandidacy(s.Snapshot, s.Resolver, recordNumbers, rows)
		x.Reason = separationReasons[candidacy]
		return x, err
	default:
		x.Reason = "Their score is below the threshold."
	}
	return x, nil
}

// explainConstraints returns the reason if a decision or a must-match column is
// one, or "". It sets x.Decision and x.Implied.
func (x *Explanation) explainConstraints(s mvcc.Snapshot, recordNumbers []uint32, rows []record.Row, sameCluster bool) (string, error) {
	a, b := recordNumbers[0], recordNumbers[1]
	if a == b {
		return "They are one record.", nil
	}
	column, decision := "", s.Decisions.Between(a, b)
	if mustMatch := resolver.NewMustMatch(s.State, s.Resolver); mustMatch != nil {
		if groups := mustMatch.GroupRows(rows); len(groups) > 0 {
			column = s.Schema.Columns.List[groups[0].Column]
		}
	}
	if decision != nil {
		x.Decision = "different"
	}
	x.Implied = decision == nil
	switch {
	case decision != nil && decision.Same:
		x.Decision = "same"
		return "They were linked by a decision.", nil
	case column != "" && sameCluster:
		return fmt.Sprintf("They have the same %s, which is a must-match column.", column), nil
	case column != "":
		reason, err := explainConflict(s.Snapshot, a, b)
		return fmt.Sprintf("They have the same %s, which is a must-match column, but %s.", column, reason), err
	case decision != nil:
		return "They were unlinked by a decision.", nil
	case len(s.Decisions)+len(s.MustMatch) == 0:
	case nummap.Has(s.Decisions.Linked(a), b):
		return "Decisions link them through other records.", nil
	case sameCluster:
		if merged, err := haveDifferentBaseClusters(s.Snapshot, a, b); merged || err != nil {
			if len(s.MustMatch) > 0 {
				return "A link or a must-match value merged their clusters.", err
			}
			return "A link merged their clusters.", err
		}
	default:
		if reason, err := explainSeparation(s.Snapshot, a, b, true); reason != "" || err != nil {
			return fmt.Sprintf("Their clusters cannot merge: %s.", reason), err
		}
	}
	x.Implied = false
	return "", nil
}

// haveDifferentBaseClusters reports whether scores alone would separate two records of one cluster.
func haveDifferentBaseClusters(s catalog.Snapshot, a, b uint32) (bool, error) {
	slots, err := s.Members.Slots.Gather(s.View, []uint32{a}, nil)
	if err != nil {
		return false, err
	}
	clusters, err := membership.Fetch(s.View, []uint64{slots[0].Cluster()})
	return err == nil && clusters[0].BaseIDOf(a) != clusters[0].BaseIDOf(b), err
}

// findVetoes returns the veto columns in which both rows have a value and the values differ.
func findVetoes(s *catalog.State, leftRow, rightRow record.Row) []string {
	left, right := leftRow.Values(nil, s.Schema.Width()), rightRow.Values(nil, s.Schema.Width())
	return slices.DeleteFunc(slices.Clone(s.Veto), func(name string) bool {
		i, found := s.Schema.Columns.Number(name)
		return !found || left[i] == "" || right[i] == "" || strings.EqualFold(left[i], right[i])
	})
}
