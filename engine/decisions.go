package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/review"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// Decision is a user's ruling on two records, or the detachment of one. It holds
// through later writes and refits, until it is withdrawn or one of its records is deleted.
type Decision struct {
	Left Key `json:"left"`
	// Right is zero if Detached is set.
	Right    Key    `json:"right,omitzero"`
	Same     bool   `json:"same"`
	Detached bool   `json:"detached,omitempty"`
	Author   string `json:"author,omitempty"`
	// Time is zero for a decision that was stored in format 1.
	Time time.Time `json:"time,omitzero"`
}

// DecisionRequest asks for its Decision, in which Author and Time are optional. A
// zero Time means now; set it to restore a decision as it was.
type DecisionRequest struct {
	Decision
	// Withdraw removes the decision on the records instead. Same is then ignored.
	Withdraw bool
	// Replace allows the request to replace the opposite decision on the same two
	// records, or to withdraw one that names another Author than the request does.
	Replace bool
	// IfTime, if not nil, is the Time of the decision that the caller last saw on
	// these records, or zero for none. If that has changed, the request fails with
	// ErrStaleDecision, so an undo never removes someone else's decision.
	IfTime *time.Time
}

// DecisionResult is what a DecisionRequest did.
type DecisionResult struct {
	// Changed is false if the store agreed with the request already.
	Changed bool `json:"changed"`
	// Previous and Current are the decision on the records before and after, if any.
	Previous *Decision `json:"previous,omitempty"`
	Current  *Decision `json:"current,omitempty"`
	// Moves lists every record whose cluster changed.
	Moves []Move `json:"moves"`
	// Exclusions lists the members of two linked clusters that are not in the merged one.
	Exclusions []Exclusion `json:"exclusions"`
}

// Move is records that went from one cluster to another.
type Move struct {
	Records []Key     `json:"records"`
	From    ClusterID `json:"from"`
	To      ClusterID `json:"to"`
}

// Exclusion is a record that a veto, link-only or a decision keeps out of a merged cluster.
type Exclusion struct {
	Record Key    `json:"record"`
	Reason string `json:"reason"`
}

// Link merges the clusters of two records, whatever their score. If a veto,
// link-only or another decision forbids a full merge, the two records share a
// cluster all the same, and the members that conflict stay out. A decision that
// contradicts others is rejected with ErrContradiction.
func (db *DB) Link(ctx context.Context, a, b Key) error {
	_, err := db.Decide(ctx, DecisionRequest{Left: a, Right: b, Same: true})
	return err
}

// Unlink keeps two records in different clusters. Scores decide where the other
// members go; use Detach to say which record is the wrong one.
func (db *DB) Unlink(ctx context.Context, a, b Key) error {
	_, err := db.Decide(ctx, DecisionRequest{Left: a, Right: b})
	return err
}

// Detach removes one record from its cluster and keeps it out, even after the
// other members are deleted. No other record moves.
func (db *DB) Detach(ctx context.Context, key Key) error {
	_, err := db.Decide(ctx, DecisionRequest{Left: key, Detached: true})
	return err
}

// Forget withdraws the decision on two records, or returns ErrNotFound. The
// clusters that a link merged separate again, under their earlier ids.
func (db *DB) Forget(ctx context.Context, a, b Key) error {
	_, err := db.Decide(ctx, DecisionRequest{Left: a, Right: b, Withdraw: true})
	return err
}

// Decide makes, replaces or withdraws one decision in one commit, and reports
// which records moved. It never refits the model, so nothing else moves; the next
// refit learns from the decision.
func (db *DB) Decide(ctx context.Context, request DecisionRequest) (result DecisionResult, err error) {
	result = DecisionResult{Moves: []Move{}, Exclusions: []Exclusion{}}
	err = db.core.WithWriteLock(ctx, func() error {
		var (
			resolved   review.Request
			lastChange uint64
			candidates *roaring.Bitmap // for the merged cluster
		)
		err := db.core.Transact(ctx, false, func(tx *mvcc.Tx) error {
			requests, err := resolveRequests(tx, []DecisionRequest{request})
			if err != nil {
				return err
			}
			resolved, lastChange = requests[0], tx.LastEvent
			if resolved.Same && !resolved.Withdraw {
				if candidates, err = tx.Members.ListClusterMembers(tx.View, []uint32{resolved.A, resolved.B}); err != nil {
					return err
				}
			}
			if result.Previous, err = readDecision(mvcc.Snapshot{Snapshot: tx.Snapshot}, resolved.A, resolved.B); err != nil {
				return err
			}
			changeCount, err := db.applyDecisions(tx, requests)
			result.Changed = changeCount > 0
			return err
		})
		if rejected, ok := errors.AsType[*review.RequestError](err); ok {
			return rejected.Err
		} else if err != nil {
			return err
		}
		// The decision is durable, so a cancellation must not hide it.
		return db.describeDecision(context.WithoutCancel(ctx), &result, resolved, lastChange, candidates)
	})
	return result, err
}

// describeDecision completes result after the commit that followed change number lastChange.
func (db *DB) describeDecision(ctx context.Context, result *DecisionResult, r review.Request, lastChange uint64, candidates *roaring.Bitmap) error {
	for c, err := range db.Changes(ctx, lastChange) {
		if err != nil {
			return err
		}
		if c.From != 0 {
			result.Moves = append(result.Moves, Move{c.Records, c.From, c.Cluster})
		}
	}
	return db.core.View(ctx, func(s mvcc.Snapshot) (err error) {
		if result.Current, err = readDecision(s, r.A, r.B); err != nil || candidates == nil {
			return err
		}
		exclusions, err := review.ListExclusions(s.Snapshot, r.A, candidates)
		for _, e := range exclusions {
			result.Exclusions = append(result.Exclusions, Exclusion{Key(e.Key), e.Reason})
		}
		return err
	})
}

// resolveRequests validates requests and looks up their records.
func resolveRequests(tx *mvcc.Tx, requests []DecisionRequest) ([]review.Request, error) {
	if tx.Policy == Vote {
		return nil, errdefs.Optionsf("the vote policy takes no decisions")
	}
	keyAt := func(i int) catalog.Key {
		if r := &requests[i/2]; i%2 == 1 && !r.Detached {
			return catalog.Key(r.Right)
		}
		return catalog.Key(requests[i/2].Left)
	}
	recordNumbers := make([]uint32, 2*len(requests))
	if err := tx.FindKeys(len(recordNumbers), keyAt, func(i int, recordNumber uint32, _ record.Row) { recordNumbers[i] = recordNumber }); err != nil {
		return nil, err
	}
	if i := slices.Index(recordNumbers, 0); i >= 0 {
		return nil, &review.RequestError{Index: i / 2, Err: fmt.Errorf("record %q: %w", keyAt(i), ErrNotFound)}
	}
	resolved := make([]review.Request, len(requests))
	for i, r := range requests {
		if err := r.validate(); err != nil {
			return nil, &review.RequestError{Index: i, Err: err}
		}
		pair := recordNumbers[2*i:][:2]
		resolved[i] = review.Request{
			A: slices.Min(pair), B: slices.Max(pair), Same: r.Same, Author: r.Author, Time: toMicroseconds(r.Time), Withdraw: r.Withdraw, Replace: r.Replace,
		}
		if r.IfTime != nil {
			resolved[i].IfTime = new(toMicroseconds(*r.IfTime))
		}
	}
	return resolved, nil
}

func (r DecisionRequest) validate() error {
	const maxClockSkew = 24 * time.Hour
	switch {
	case r.Detached && (r.Same || r.Right != Key{}):
		return errdefs.Optionsf("a detachment takes neither Right nor Same")
	case !r.Detached && r.Left == r.Right:
		return fmt.Errorf("%w: both ids are of the record %q", ErrContradiction, r.Left)
	case len(r.Author) > MaxNameBytes:
		return errdefs.LimitExceeded("bytes in an author's name", MaxNameBytes)
	case !utf8.ValidString(r.Author):
		return errdefs.Optionsf("the author %q is not UTF-8", r.Author)
	case !r.Time.IsZero() && (r.Time.UnixMicro() <= 0 || time.Until(r.Time) > maxClockSkew):
		return errdefs.Optionsf("the decision's time %s is before 1970 or in the future", r.Time.Format(time.RFC3339))
	}
	return nil
}

func toMicroseconds(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func fromMicroseconds(microseconds int64) time.Time {
	if microseconds == 0 {
		return time.Time{}
	}
	return time.UnixMicro(microseconds).UTC()
}

// applyDecisions stores the decisions of requests, repairs their clusters, and
// returns how many changed. It returns mvcc.ErrNoChange if none did.
func (db *DB) applyDecisions(tx *mvcc.Tx, requests []review.Request) (changeCount int, err error) {
	b := &resolver.Batch{}
	if b.Decided, b.Withdrawn, err = review.StoreDecisions(tx.Tx, requests); err != nil {
		return 0, err
	}
	if changeCount = max(len(b.Decided), len(b.Withdrawn)); changeCount == 0 {
		return 0, mvcc.ErrNoChange
	}
	tx.Next.ChangeCount += uint64(changeCount * resolver.ComputeDecisionWeight(tx.RecordCount))
	if b.Changes, err = listEdgelessRecords(tx, b.Withdrawn); err != nil {
		return 0, err
	}
	return changeCount, db.applyBatch(tx, b, 0)
}

// listEdgelessRecords returns a change that reindexes each record that a withdrawn
// link of format 1 held in a large cluster, where it lost the edges to its duplicates.
func listEdgelessRecords(tx *mvcc.Tx, withdrawn []*membership.Decision) (changes []record.Change, err error) {
	var recordNumbers []uint32
	for _, d := range withdrawn {
		if d.Same && !d.MergesClusters() {
			recordNumbers = append(recordNumbers, d.A, d.B)
		}
	}
	recordNumbers = nummap.Distinct(recordNumbers)
	slots, err := tx.Members.Slots.Gather(tx.View, recordNumbers, nil)
	if err != nil {
		return nil, err
	}
	rows, err := tx.FetchRows(recordNumbers)
	for i, row := range rows {
		if slots[i].Size() == membership.SizeUnknown {
			changes = append(changes, record.Change{Num: recordNumbers[i], Old: row, New: row})
		}
	}
	return changes, err
}

// Decisions lists the decisions in force, by the arrival of their records.
func (db *DB) Decisions(ctx context.Context) ([]Decision, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]Decision, error) { return readDecisions(s, s.Decisions.All()) })
}

func readDecisions(s mvcc.Snapshot, stored []*membership.Decision) ([]Decision, error) {
	var recordNumbers []uint32
	for _, d := range stored {
		recordNumbers = append(recordNumbers, d.A, d.B)
	}
	keys, err := readKeys(s, recordNumbers)
	if err != nil {
		return nil, err
	}
	decisions := make([]Decision, len(stored))
	for i, d := range stored {
		decisions[i] = Decision{Left: keys[2*i], Same: d.Same, Detached: d.IsDetachment(), Author: d.Author, Time: fromMicroseconds(d.Time)}
		if !d.IsDetachment() {
			decisions[i].Right = keys[2*i+1]
		}
	}
	return decisions, nil
}

// readDecision returns the decision on two records, or nil.
func readDecision(s mvcc.Snapshot, a, b uint32) (*Decision, error) {
	stored := s.Decisions.Between(a, b)
	if stored == nil {
		return nil, nil
	}
	decisions, err := readDecisions(s, []*membership.Decision{stored})
	if err != nil {
		return nil, err
	}
	return &decisions[0], nil
}

// Conflict is two records that have one value in a must-match column, but that a
// veto, link-only or a decision keeps in different clusters.
type Conflict struct {
	Left   Key    `json:"left"`
	Right  Key    `json:"right"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
}

// Conflicts returns up to limit conflicts, one for each further cluster that a
// must-match value is in. It reads every cluster.
func (db *DB) Conflicts(ctx context.Context, limit int) ([]Conflict, error) {
	if err := validateExampleCount(limit); err != nil {
		return nil, err
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]Conflict, error) {
		found, err := review.FindConflicts(ctx, s, limit)
		conflicts := make([]Conflict, len(found))
		for i, c := range found {
			conflicts[i] = Conflict{Key(c.Left), Key(c.Right), c.Column, c.Value, c.Reason}
		}
		return conflicts, err
	})
}
