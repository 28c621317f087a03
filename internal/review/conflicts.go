package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// obstacleFinder says what keeps records out of one cluster.
type obstacleFinder struct {
	catalog.Snapshot
	members *roaring.Bitmap
	// samples has a member for each source and for each value of a veto column.
	samples []record.Row
}

func newObstacleFinder(s catalog.Snapshot, member uint32) (*obstacleFinder, error) {
	members, err := s.Members.ListClusterMembers(s.View, []uint32{member})
	f := &obstacleFinder{Snapshot: s, members: members}
	if err != nil || !s.LinkOnly && len(s.Veto) == 0 {
		return f, err
	}
	rows, err := s.FetchRows(members.ToArray())
	if f.samples = rows; s.LinkOnly {
		return f, err
	}
	seen := map[string]bool{}
	f.samples = slices.DeleteFunc(rows, func(row record.Row) bool {
		var key strings.Builder
		for column, value := range row.Values(nil, s.Schema.Width()) {
			if slices.Contains(s.Veto, s.Schema.Columns.List[column]) {
				key.WriteString(value + "\x00")
			}
		}
		isRepeated := seen[key.String()]
		seen[key.String()] = true
		return isRepeated
	})
	return f, err
}

// findDecision describes a decision that keeps a record out, or returns "".
func (f *obstacleFinder) findDecision(recordNumber uint32) (string, error) {
	for _, d := range f.Decisions[recordNumber] {
		switch other := d.Other(recordNumber); {
		case d.IsDetachment() && (d.Excluded.IsEmpty() || d.Excluded.Intersects(f.members)):
			return formatWithKeys(f.Snapshot, "%s was detached by a decision", recordNumber)
		case !d.IsDetachment() && !d.Same && f.members.Contains(other):
			return formatWithKeys(f.Snapshot, "%s and %s were unlinked by a decision", recordNumber, other)
		}
	}
	return "", nil
}

// findObstacle describes the decision, source or veto that keeps a record out, or returns "".
func (f *obstacleFinder) findObstacle(recordNumber uint32, row record.Row) (string, error) {
	if reason, err := f.findDecision(recordNumber); reason != "" || err != nil {
		return reason, err
	}
	key := f.Schema.KeyOf(row)
	for _, sample := range f.samples {
		other := f.Schema.KeyOf(sample)
		if f.LinkOnly && key.Source != "" && key.Source == other.Source {
			return fmt.Sprintf("%s and %s have one source, and the store is link-only", key, other), nil
		}
		if vetoes := findVetoes(f.State, row, sample); len(vetoes) > 0 {
			return fmt.Sprintf("%s and %s differ in the veto column %s", key, other, vetoes[0]), nil
		}
	}
	return "", nil
}

// Exclusion is a record that a link could not bring into the merged cluster.
type Exclusion struct {
	Key    catalog.Key
	Reason string
}

// ListExclusions explains each record of candidates that is not in the cluster of member.
func ListExclusions(s catalog.Snapshot, member uint32, candidates *roaring.Bitmap) ([]Exclusion, error) {
	members, err := s.Members.ListClusterMembers(s.View, []uint32{member})
	if err != nil {
		return nil, err
	}
	recordNumbers := roaring.AndNot(candidates, members).ToArray()
	if len(recordNumbers) == 0 {
		return nil, nil
	}
	f, err := newObstacleFinder(s, member)
	if err != nil {
		return nil, err
	}
	rows, err := s.FetchRows(recordNumbers)
	if err != nil {
		return nil, err
	}
	exclusions := make([]Exclusion, len(rows))
	for i, row := range rows {
		exclusions[i].Key = s.Schema.KeyOf(row)
		if exclusions[i].Reason, err = f.findObstacle(recordNumbers[i], row); err != nil {
			return nil, err
		}
		if exclusions[i].Reason == "" {
			exclusions[i].Reason, err = f.findIndirectObstacle(recordNumbers[i], exclusions[i].Key)
		}
		if err != nil {
			return nil, err
		}
	}
	return exclusions, nil
}

// findIndirectObstacle describes what keeps a record out when findObstacle finds nothing.
func (f *obstacleFinder) findIndirectObstacle(recordNumber uint32, key catalog.Key) (string, error) {
	for iterator := f.members.Iterator(); iterator.HasNext(); {
		if member := iterator.Next(); f.Decisions.Excludes(member, recordNumber) {
			return formatWithKeys(f.Snapshot, "%s was detached from %s by a decision", member, recordNumber)
		}
	}
	return fmt.Sprintf("%s stays with other records that cannot join", key), nil
}

// explainSeparation says what keeps the clusters of two records from merging, or
// returns "". With decisionsOnly it ignores sources and vetoes.
func explainSeparation(s catalog.Snapshot, a, b uint32, decisionsOnly bool) (string, error) {
	// A detachment is stored under its own record, so both directions are needed.
	for _, ends := range [2][2]uint32{{a, b}, {b, a}} {
		members, err := s.Members.ListClusterMembers(s.View, ends[:1])
		if err != nil {
			return "", err
		}
		f, recordNumbers := &obstacleFinder{Snapshot: s}, append([]uint32{ends[0]}, members.ToArray()...)
		rows := make([]record.Row, len(recordNumbers))
		if decisionsOnly {
			f.members, err = s.Members.ListClusterMembers(s.View, ends[1:])
		} else if f, err = newObstacleFinder(s, ends[1]); err == nil {
			rows, err = s.FetchRows(recordNumbers)
		}
		reason := ""
		for i := 0; i < len(rows) && reason == "" && err == nil; i++ {
			if decisionsOnly {
				reason, err = f.findDecision(recordNumbers[i])
			} else {
				reason, err = f.findObstacle(recordNumbers[i], rows[i])
			}
		}
		if reason != "" || err != nil {
			return reason, err
		}
	}
	return "", nil
}

// Conflict is two records of different clusters that have one value in a must-match column.
type Conflict struct {
	Left, Right           catalog.Key
	Column, Value, Reason string
}

// FindConflicts returns up to limit conflicts: one for each further cluster that a value is in.
func FindConflicts(ctx context.Context, s mvcc.Snapshot, limit int) (conflicts []Conflict, err error) {
	mustMatch := resolver.NewMustMatch(s.State, s.Resolver)
	if mustMatch == nil {
		return nil, nil
	}
	err = membership.Scan(s.View, 1, func(c membership.Cluster) (bool, error) {
		// Of related clusters, the one with the earliest record lists all the others.
		if len(c.Related) == 0 || c.Related[0] < c.First(1)[0] {
			return true, ctx.Err()
		}
		members, err := s.Members.ListClusterMembers(s.View, slices.Concat(c.First(1), c.Related))
		if err == nil {
			conflicts, err = appendConflicts(conflicts, s.Snapshot, mustMatch, members.ToArray(), limit)
		}
		return len(conflicts) < limit, err
	})
	return conflicts, err
}

func appendConflicts(conflicts []Conflict, s catalog.Snapshot, mustMatch *resolver.MustMatch, recordNumbers []uint32, limit int) ([]Conflict, error) {
	rows, err := s.FetchRows(recordNumbers)
	if err != nil {
		return nil, err
	}
	slots, err := s.Members.Slots.Gather(s.View, recordNumbers, nil)
	if err != nil {
		return nil, err
	}
	for _, group := range mustMatch.GroupRows(rows) {
		first := group.Indexes[0]
		seen := map[uint64]bool{slots[first].Cluster(): true}
		for _, index := range group.Indexes {
			if seen[slots[index].Cluster()] || len(conflicts) >= limit {
				continue
			}
			seen[slots[index].Cluster()] = true
			reason, err := explainConflict(s, recordNumbers[first], recordNumbers[index])
			if err != nil {
				return nil, err
			}
			conflicts = append(conflicts, Conflict{
				Left: s.Schema.KeyOf(rows[first]), Right: s.Schema.KeyOf(rows[index]), Reason: reason,
				Column: s.Schema.Columns.List[group.Column], Value: rows[first].Values(nil, group.Column+1)[group.Column],
			})
		}
	}
	return conflicts, nil
}

// explainConflict says why two records with one must-match value are in different clusters.
func explainConflict(s catalog.Snapshot, a, b uint32) (string, error) {
	reason, err := explainSeparation(s, a, b, false)
	if reason == "" {
		reason = "a decision on another record, or a reindex in progress, separates them"
	}
	return reason, err
}
