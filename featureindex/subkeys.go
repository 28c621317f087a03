package featureindex

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/transaction"
)

// Set is a record's tokens, ascending and not empty. A higher number is taken
// for a rarer token; that order affects only speed, but must never change.
type Set struct {
	Num    uint32
	Tokens []uint32
}

// Scheme decides under which subkeys a set is posted and looked up. It is one
// of Adaptive, Significant and MinHash.
type Scheme interface {
	// roots appends the keys of a set that depend on no split mark.
	roots(dst []key, owner int, tokens []uint32, rule setsim.Rule) []key
}

// key is one subkey of one set.
type key struct {
	hash  uint64
	owner int32 // which of the sets in hand it belongs to
	// reach is the most tokens that the owner shares with a set that is found
	// through this key and no earlier one.
	reach int32
	// depth is the number of tokens in an adaptive key, and 0 for a key that
	// ignores split marks.
	depth uint8
	// room is how many tokens longer the key may grow.
	room uint8
}

// extend hashes a subkey with one more number.
func extend(hash, next uint64) uint64 {
	var b [16]byte
	binary.LittleEndian.PutUint64(b[:], hash)
	binary.LittleEndian.PutUint64(b[8:], next)
	return xxhash.Sum64(b[:])
}

// Subkeys is an index of token sets.
type Subkeys struct {
	Postings Postings
	Scheme   Scheme
	// Rule is the loosest that the index can answer.
	Rule setsim.Rule
	// DropBits shortens every code, so that tests can force collisions.
	DropBits uint8
}

func (s Subkeys) code(k key) uint64 { return Code(k.hash) >> s.DropBits << s.DropBits }

func (s Subkeys) group(keys []key) (*Groups, error) {
	codes := make([]uint64, len(keys))
	for i, k := range keys {
		codes[i] = s.code(k)
	}
	return Group(codes)
}

// Draft is the index as of one commit, with the changes that Apply has made to
// it in memory.
type Draft struct {
	index Subkeys
	view  *transaction.View
	held  map[uint64]*heldBucket
}

type heldBucket struct {
	Bucket
	dirty bool
}

// Open returns a draft with no changes.
func (s Subkeys) Open(v *transaction.View) *Draft { return &Draft{index: s, view: v} }

// buckets returns the bucket of each ascending code. It does not change d. Those
// that it has to read it looks for in known first, and adds to it if not nil.
func (d *Draft) buckets(codes []uint64, known map[uint64]Bucket) ([]*heldBucket, error) {
	found := make([]*heldBucket, len(codes))
	var missing []uint64
	for i, code := range codes {
		if found[i] = d.held[code]; found[i] != nil {
			continue
		}
		if b, ok := known[code]; ok {
			found[i] = &heldBucket{Bucket: b}
		} else {
			missing = append(missing, code)
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	read := make([]heldBucket, len(missing))
	for i, next := 0, 0; next < len(read); i++ {
		if found[i] == nil {
			found[i] = &read[next]
			next++
		}
	}
	err := d.index.Postings.Read(d.view, missing, func(_, i int, b Bucket) error {
		read[i].Bucket = Bucket{IDs: append([]uint32(nil), b.IDs...), Split: b.Split}
		return nil
	})
	for i := 0; i < len(read) && known != nil && err == nil; i++ {
		known[missing[i]] = read[i].Bucket
	}
	return found, err
}

// Probe is a bucket that a query has to look through.
type Probe struct {
	Code uint64
	// IDs ascend, and must not be changed.
	IDs []uint32
	// Reach bounds the overlap of interest: a member that shares more tokens
	// with the query is in another of its probes too.
	Reach int
}

// maxQueryKeys is how many longer keys a query follows before a scan is taken
// to be cheaper.
const maxQueryKeys = 1 << 13

// Probes returns the buckets that hold each query's candidates under a rule no
// looser than the index's. Where scan is set the query has too many keys, and
// the caller must compare it with every set. known, if not nil, saves buckets
// from one call for the next. Calls that do not share it may run side by side.
func (d *Draft) Probes(queries [][]uint32, rule setsim.Rule, known map[uint64]Bucket) (probes [][]Probe, scan []bool, err error) {
	probes, scan = make([][]Probe, len(queries)), make([]bool, len(queries))
	spent := make([]int, len(queries))
	var keys, next []key
	for i, tokens := range queries {
		if len(tokens) > 0 {
			keys = d.index.Scheme.roots(keys, i, tokens, rule)
		}
	}
	for ; len(keys) > 0; keys, next = next, keys[:0] {
		groups, err := d.index.group(keys)
		if err != nil {
			return nil, nil, err
		}
		buckets, err := d.buckets(groups.Codes, known)
		if err != nil {
			return nil, nil, err
		}
		for i, b := range buckets {
			for _, at := range groups.Positions(i) {
				k := keys[at]
				if len(b.IDs) > 0 {
					probes[k.owner] = append(probes[k.owner], Probe{Code: groups.Codes[i], IDs: b.IDs, Reach: int(k.reach)})
				}
				if b.Split && k.depth > 0 && k.depth < maxDepth && !scan[k.owner] {
					before := len(next)
					next = k.queryChildren(next, queries[k.owner], rule)
					spent[k.owner] += len(next) - before
					scan[k.owner] = spent[k.owner] > maxQueryKeys
				}
			}
		}
		next = slices.DeleteFunc(next, func(k key) bool { return scan[k.owner] })
	}
	for i := range probes {
		if scan[i] {
			probes[i] = nil
		}
	}
	return probes, scan, nil
}

// Flush adds the draft's changes to the transaction whose view it was opened on.
func (d *Draft) Flush(tx *transaction.Tx) error {
	var codes []uint64
	var buckets []*heldBucket
	for code, b := range d.held {
		if b.dirty {
			codes, buckets = append(codes, code), append(buckets, b)
		}
	}
	groups, err := Group(codes)
	if err != nil {
		return err
	}
	return d.index.Postings.Update(tx, groups.Codes, func(_, i int, b *Bucket) error {
		held := buckets[groups.Positions(i)[0]]
		b.IDs, b.Split = append(b.IDs[:0], held.IDs...), held.Split
		return nil
	})
}

// rootsOf returns the first keys of every set, in the sets' order.
func (s Subkeys) rootsOf(sets []Set) ([]key, error) {
	const grain = 1024
	parts := make([][]key, (len(sets)+grain-1)/grain)
	err := par.Ranges(len(sets), grain, func(_, lo, hi int) error {
		var keys []key
		for i := lo; i < hi; i++ {
			keys = s.Scheme.roots(keys, i, sets[i].Tokens, s.Rule)
		}
		parts[lo/grain] = keys
		return nil
	})
	return slices.Concat(parts...), err
}
