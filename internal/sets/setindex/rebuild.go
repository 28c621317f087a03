package setindex

import (
	"errors"
	"slices"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// Subkeys depend on the threshold, so a lower one needs them all made again. A
// store has two tables for them: the new keys go to the spare one over many
// commits, while searches go on using the other, and one commit swaps the two.

var subkeyTables = [2]featureindex.Postings{
	{Table: kv.Subkeys, Meta: kv.MetaSubkeys},
	{Table: kv.OtherSubkeys, Meta: kv.MetaOtherSubkeys},
}

// subkeysIn is the index in one of the two tables.
func (x *Index) subkeysIn(side byte) featureindex.Subkeys {
	s := featureindex.Subkeys{Postings: subkeyTables[side], Scheme: x.scheme, Rule: x.config.Rule, DropBits: x.config.dropBits}
	if !x.config.NoInline {
		s.Postings.Inline = featureindex.DefaultInline
	}
	return s
}

// Transact commits what do writes.
type Transact func(do func(tx *transaction.Tx) error) error

// Rebuild prepares a store for x, whose threshold is not the one that the store
// was indexed for. No record may change until Adopt, and nothing is lost if it
// stops early.
func (x *Index) Rebuild(transact Transact) error {
	if x.scheme == nil {
		return nil
	}
	if err := x.Sweep(transact); err != nil {
		return err
	}
	for from, more := uint32(0), true; more; {
		err := transact(func(tx *transaction.Tx) error {
			r, err := x.open(tx.View)
			if err != nil {
				return err
			}
			var sets []featureindex.Set
			keys := 0
			err = r.scanStored(from, func(stored *row) error {
				if from = stored.num; len(sets) == x.config.step || keys > batchKeys {
					return errEnough
				}
				if stored.leader {
					sets = append(sets, featureindex.Set{Num: stored.num, Tokens: slices.Clone(stored.tokens)})
					keys += x.significantKeys(len(stored.tokens))
				}
				return x.fits(len(stored.tokens))
			})
			if more = errors.Is(err, errEnough); err != nil && !more {
				return err
			}
			draft := x.subkeysIn(1 - r.state.side).Open(tx.View)
			if err := draft.Apply(nil, sets, r.sets); err != nil {
				return err
			}
			return draft.Flush(tx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("enough for one commit")

// Adopt puts what Rebuild prepared into use. From this commit on, only x serves
// the store. It cannot share a transaction with a Session.
func (x *Index) Adopt(tx *transaction.Tx) error {
	r, err := x.open(tx.View)
	if err == nil {
		r.state.side = 1 - r.state.side
		tx.Write.SetMeta(kv.MetaSets, r.state.encode())
	}
	return err
}

// Sweep frees the subkeys that Adopt has retired, or an unfinished Rebuild left.
func (x *Index) Sweep(transact Transact) error {
	for more := true; more; {
		err := transact(func(tx *transaction.Tx) error {
			r, err := x.open(tx.View)
			if err != nil {
				return err
			}
			spare := x.subkeysIn(1 - r.state.side).Postings
			var codes []uint64
			err = spare.Scan(tx.View, func(code uint64, _ featureindex.Bucket) error {
				if codes = append(codes, code); len(codes) == 32*x.config.step {
					return errEnough
				}
				return nil
			})
			if more = errors.Is(err, errEnough); err != nil && !more {
				return err
			}
			return spare.Update(tx, codes, func(_, _ int, b *featureindex.Bucket) error {
				b.IDs, b.Split = b.IDs[:0], false
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
