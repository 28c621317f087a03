package setindex

import (
	"encoding/binary"
	"math"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/pagefile"
)

// state is the index's row of the Meta table.
type state struct {
	tokens, groups uint32 // the last numbers given
	root           pagefile.Ref
	side           byte // which of subkeyTables is in use
}

func (s state) encode() []byte {
	b := []byte{s.side}
	for _, field := range []uint64{uint64(s.tokens), uint64(s.groups), uint64(s.root.Page), s.root.Commit} {
		b = binary.AppendUvarint(b, field)
	}
	return b
}

func decodeState(value []byte) (state, error) {
	if value == nil {
		return state{}, nil
	}
	d := codec.NewDecoder(value)
	s := state{side: d.Byte(), tokens: d.Uvarint32(), groups: d.Uvarint32(), root: pagefile.Ref{Page: d.Uvarint32(), Commit: d.Uvarint()}}
	if s.side > 1 {
		d.Fail("the set index names a table that it does not have")
	}
	return s, d.Finish()
}

// row is a record's set.
type row struct {
	tokens []uint32
	num    uint32
	// group names the list of a leader's followers. It is 0 if it never had any.
	group  uint32
	leader bool
	// gone marks a row that a session has deleted.
	gone bool
}

func (r *row) set() featureindex.Set { return featureindex.Set{Num: r.num, Tokens: r.tokens} }

func (r *row) appendTo(b []byte) []byte {
	role := uint64(0)
	if r.leader {
		role = 1 + uint64(r.group)
	}
	return codec.AppendGaps(binary.AppendUvarint(b, role), r.tokens)
}

// decodeRow appends the row's tokens to arena, and returns that too.
func decodeRow(num uint32, value []byte, arena []uint32) (row, []uint32, error) {
	d := codec.NewDecoder(value)
	role, start := d.Uvarint(), len(arena)
	arena = d.Gaps(arena)
	r := row{num: num, tokens: arena[start:len(arena):len(arena)], leader: role > 0, group: uint32(max(role, 1) - 1)}
	if role > math.MaxUint32 || r.leader && len(r.tokens) == 0 {
		d.Fail("a token set is malformed")
	}
	return r, arena, d.Err()
}

// changes is the rows that a session has written.
type changes struct {
	// tail holds consecutive numbers, which is what a batch of new records has.
	tail   []row
	others map[uint32]*row
}

func (c *changes) at(num uint32) *row {
	if len(c.tail) > 0 && num-c.tail[0].num < uint32(len(c.tail)) {
		return &c.tail[num-c.tail[0].num]
	}
	return c.others[num]
}

// reader is the index as of one commit, and with a session's changes if it is
// part of one. Only Session.Apply and number change it.
type reader struct {
	*Index
	view    *transaction.View
	state   state
	finder  finder
	changed changes
	// followers holds the changes to each group's list.
	followers map[uint32]*followerChanges
	// storedGroups is the last group that can have rows in the store.
	storedGroups uint32
}

// finder is an index of the leaders' sets.
type finder interface {
	apply(removed, added []featureindex.Set) error
	// find offers each query its matches. Calls may run side by side.
	find(queries []*query, m *memo) error
	// flush adds the changes to tx, and to the reader's state.
	flush(tx *transaction.Tx) error
	// check verifies that the index holds the leaders, and nothing else.
	check() error
}

func (x *Index) open(v *transaction.View) (*reader, error) {
	value, err := v.KV.Meta(kv.MetaSets)
	if err != nil {
		return nil, err
	}
	r := &reader{Index: x, view: v}
	if r.state, err = decodeState(value); err != nil {
		return nil, err
	}
	r.storedGroups = r.state.groups
	if x.scheme == nil {
		r.finder = newTreeFinder(r)
	} else {
		r.finder = &subkeyFinder{reader: r, draft: x.subkeysIn(r.state.side).Open(v)}
	}
	return r, nil
}

// readGrain is how many rows one goroutine reads at a time.
const readGrain = 2048

// rows returns the rows of ascending, distinct numbers, all of which must exist.
func (r *reader) rows(nums []uint32) ([]row, error) {
	rows := make([]row, len(nums))
	return rows, par.Ranges(len(nums), readGrain, func(_, lo, hi int) error {
		var keys []uint64
		var places []int
		for i := lo; i < hi; i++ {
			switch changed := r.changed.at(nums[i]); {
			case changed == nil:
				keys, places = append(keys, uint64(nums[i])), append(places, i)
			case changed.gone:
				return errNoSet(nums[i])
			default:
				rows[i] = *changed
			}
		}
		if len(keys) == 0 {
			return nil
		}
		arena := make([]uint32, 0, 12*len(keys))
		return r.view.KV.GetMany(kv.Sets, keys, func(i int, value []byte) (err error) {
			if value == nil {
				return errNoSet(uint32(keys[i]))
			}
			rows[places[i]], arena, err = decodeRow(uint32(keys[i]), value, arena)
			return err
		})
	})
}

// sets is rows for a subkey index.
func (r *reader) sets(nums []uint32) ([]featureindex.Set, error) {
	rows, err := r.rows(nums)
	sets := make([]featureindex.Set, len(rows))
	for i := range rows {
		sets[i] = rows[i].set()
	}
	return sets, err
}

func errNoSet(num uint32) error { return codec.Corruptf("record %d has no token set", num) }

// scanStored visits the committed rows in order. A row is valid during the call.
func (r *reader) scanStored(from uint32, visit func(*row) error) error {
	var stored row
	var arena []uint32
	return r.view.KV.Scan(kv.Sets, uint64(from), func(num uint64, value []byte) (_ bool, err error) {
		if stored, arena, err = decodeRow(uint32(num), value, arena[:0]); err != nil {
			return false, err
		}
		return true, visit(&stored)
	})
}

// scanLeaders visits every leader, in no order. A row is valid during the call.
func (r *reader) scanLeaders(visit func(*row)) error {
	for i := range r.changed.tail {
		if r.changed.tail[i].leader {
			visit(&r.changed.tail[i])
		}
	}
	for _, changed := range r.changed.others {
		if changed.leader {
			visit(changed)
		}
	}
	return r.scanStored(0, func(stored *row) error {
		if stored.leader && r.changed.at(stored.num) == nil {
			visit(stored)
		}
		return nil
	})
}
