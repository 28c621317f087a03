package review

import (
	"fmt"
	"slices"
	"time"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
)

// Request asks for a decision on records A and B, or with Withdraw for none.
// engine.DecisionRequest documents the other fields. A Time of 0 means now.
type Request struct {
	membership.Decision
	Withdraw, Replace bool
	IfTime            *int64
}

// RequestError is the rejection of one of several requests.
type RequestError struct {
	Index int
	Err   error
}

func (e *RequestError) Error() string { return e.Err.Error() }

func (e *RequestError) Unwrap() error { return e.Err }

// StoreDecisions validates requests, writes their decisions to tx, and returns the
// decisions added and withdrawn. After an error tx must be aborted.
func StoreDecisions(tx *catalog.Tx, requests []Request) (added, withdrawn []*membership.Decision, err error) {
	// Times are distinct and ascending, because they order the links.
	now := max(time.Now().UnixMicro(), tx.Decisions.LatestTime()+1)
	indexByPair := map[[2]uint32]int{}
	for i, r := range requests {
		if earlier, repeated := indexByPair[[2]uint32{r.A, r.B}]; repeated {
			if requests[earlier].Same != r.Same {
				return nil, nil, &RequestError{i, newContradiction(tx.Snapshot, "%q and %q are given as both the same and different", r.A, r.B)}
			}
			continue
		}
		if indexByPair[[2]uint32{r.A, r.B}] = i; r.Time == 0 {
			r.Time = now + int64(i)
		}
		current := tx.Decisions.Between(r.A, r.B)
		next, err := planDecision(tx.Snapshot, r, current)
		if err != nil {
			return nil, nil, &RequestError{i, err}
		}
		if next != current && next != nil {
			added = append(added, next)
		}
		if next != current && current != nil {
			withdrawn = append(withdrawn, current)
		}
	}
	if tx.Next.Decisions, err = tx.Decisions.Edit(tx.Storage, added, withdrawn); err != nil {
		return nil, nil, err
	}
	// The last request that a contradiction involves is the one to report.
	validator := &validator{Snapshot: tx.NextSnapshot(), validated: map[uint32]bool{}}
	for _, d := range slices.Backward(added) {
		if violated, err := validator.validate(d); err != nil {
			index, isRequested := indexByPair[violated]
			if !isRequested {
				index = indexByPair[[2]uint32{d.A, d.B}]
			}
			return nil, nil, &RequestError{index, err}
		}
	}
	return added, withdrawn, nil
}

// planDecision returns the decision that a request puts in place of current. It
// returns current itself if nothing needs to change.
func planDecision(s catalog.Snapshot, r Request, current *membership.Decision) (*membership.Decision, error) {
	switch {
	case r.IfTime != nil && (current == nil && *r.IfTime != 0 || current != nil && *r.IfTime != current.Time):
		return nil, fmt.Errorf("%w: %s", errdefs.ErrStaleDecision, describeCurrent(current))
	case r.Withdraw && current == nil && r.IsDetachment():
		return nil, formatError(s, errdefs.ErrNotFound, "record %q is not detached", r.A)
	case r.Withdraw && current == nil:
		return nil, formatError(s, errdefs.ErrNotFound, "there is no decision on %q and %q", r.A, r.B)
	case r.Withdraw && !r.Replace && r.Author != "" && current.Author != "" && current.Author != r.Author:
		return nil, fmt.Errorf("%w: %s, so %q must ask to replace it", errdefs.ErrContradiction, describeCurrent(current), r.Author)
	case r.Withdraw:
		return nil, nil
	case r.IsDetachment():
		return planDetachment(s, r.Decision, current)
	case current == nil:
	case current.Same == r.Same && (!r.Same || current.MergesClusters()):
		return current, nil
	case current.Same && !r.Same && !r.Replace:
		return nil, newContradiction(s, "%q and %q were linked earlier; replace or forget that decision", r.A, r.B)
	case !current.Same && !r.Replace:
		return nil, newContradiction(s, "%q and %q were unlinked earlier; replace or forget that decision", r.A, r.B)
	}
	if r.Same {
		return planLink(s, r.Decision)
	}
	return &r.Decision, nil
}

func describeCurrent(d *membership.Decision) string {
	if d == nil {
		return "it has been withdrawn"
	}
	verdict := "different"
	if d.IsDetachment() {
		verdict = "detached"
	} else if d.Same {
		verdict = "same"
	}
	if d.Author == "" {
		return fmt.Sprintf("it is %q", verdict)
	}
	return fmt.Sprintf("it is %q, by %q", verdict, d.Author)
}

func planLink(s catalog.Snapshot, d membership.Decision) (*membership.Decision, error) {
	for _, recordNumber := range []uint32{d.A, d.B} {
		detachment := s.Decisions.Between(recordNumber, recordNumber)
		if detachment == nil {
			continue
		}
		members, err := s.Members.ListClusterMembers(s.View, []uint32{d.Other(recordNumber)})
		if err != nil {
			return nil, err
		}
		if members.Intersects(detachment.Excluded) {
			return nil, newContradiction(s, "%q was detached from the cluster of %q; forget that decision first", recordNumber, d.Other(recordNumber))
		}
	}
	slots, err := s.Members.Slots.Gather(s.View, []uint32{d.A, d.B}, nil)
	if err != nil {
		return nil, err
	}
	d.FormerIDs = [2]uint64{slots[0].Cluster(), slots[1].Cluster()}
	return &d, nil
}

func planDetachment(s catalog.Snapshot, d membership.Decision, current *membership.Decision) (_ *membership.Decision, err error) {
	for _, other := range s.Decisions[d.A] {
		if other.Same {
			return nil, newContradiction(s, "%q is linked to %q; forget that link first", d.A, other.Other(d.A))
		}
	}
	if d.Excluded, err = s.Members.ListClusterMembers(s.View, []uint32{d.A}); err != nil {
		return nil, err
	}
	if d.Excluded.Remove(d.A); d.Excluded.IsEmpty() {
		return current, nil
	}
	if current != nil {
		d.Excluded.Or(current.Excluded)
	}
	d.Excluded.RunOptimize()
	return &d, nil
}

// formatError wraps kind in a message whose arguments are the keys of some records.
func formatError(s catalog.Snapshot, kind error, format string, recordNumbers ...uint32) error {
	text, err := formatWithKeys(s, format, recordNumbers...)
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: %s", kind, text)
}

func formatWithKeys(s catalog.Snapshot, format string, recordNumbers ...uint32) (string, error) {
	rows, err := s.FetchRows(recordNumbers)
	keys := make([]any, len(rows))
	for i, row := range rows {
		keys[i] = s.Schema.KeyOf(row)
	}
	return fmt.Sprintf(format, keys...), err
}

func newContradiction(s catalog.Snapshot, format string, recordNumbers ...uint32) error {
	return formatError(s, errdefs.ErrContradiction, format, recordNumbers...)
}

// validator checks that the decisions of its snapshot can all hold.
type validator struct {
	catalog.Snapshot
	// validated has the records of each set of linked records that has been checked.
	validated map[uint32]bool
}

// validate checks the set of linked records that d.A is in. With an error it
// returns the records of the cannot-link that is violated, if one is.
func (v *validator) validate(d *membership.Decision) (violated [2]uint32, err error) {
	if v.validated[d.A] {
		return violated, nil
	}
	linked := v.Decisions.Linked(d.A)
	for _, recordNumber := range linked {
		v.validated[recordNumber] = true
	}
	for _, recordNumber := range linked {
		for _, other := range v.Decisions[recordNumber] {
			switch {
			case other.IsDetachment():
				if index := slices.IndexFunc(linked, other.Excluded.Contains); index >= 0 {
					return violated, newContradiction(v.Snapshot, "%q was detached from %q and they would share a cluster; forget that decision first", recordNumber, linked[index])
				}
			case other.Same || !nummap.Has(linked, other.Other(recordNumber)):
			case other == d:
				return [2]uint32{d.A, d.B}, newContradiction(v.Snapshot, "%q and %q are linked through other records; forget one of those links first", d.A, d.B)
			default:
				return [2]uint32{other.A, other.B}, newContradiction(v.Snapshot, "%q and %q were unlinked earlier and would share a cluster; forget that decision first", other.A, other.B)
			}
		}
	}
	if v.LinkOnly {
		err = v.validateSources(linked)
	}
	return violated, err
}

func (v *validator) validateSources(linked []uint32) error {
	rows, err := v.FetchRows(linked)
	recordBySource := map[uint32]uint32{}
	for i, row := range rows {
		source, _ := row.Key()
		if other, found := recordBySource[source]; found && source != 0 {
			return newContradiction(v.Snapshot, "%q and %q would share a cluster, but they have one source and the store is link-only", other, linked[i])
		}
		recordBySource[source] = linked[i]
	}
	return err
}
