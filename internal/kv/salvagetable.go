package kv

import (
	"cmp"
	"math/big"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/erdb/erdb/internal/base/par"
)

// tableSalvage reads an sstable, stepping over its damaged blocks.
type tableSalvage struct {
	reader *sstable.Reader
	iter   sstable.Iterator
	age    uint64 // of an ingested file; otherwise each row has its own
	last   [keySize]byte
	note   func(error)
}

func (t *tableSalvage) Close() error {
	if t.iter == nil {
		return nil
	}
	iter := t.iter
	t.iter = nil
	return iter.Close()
}

// read steps to the next row, or seeks afresh if from is not nil.
func (t *tableSalvage) read(from []byte) (v version, ok bool, err error) {
	err = par.Guard(func() (err error) {
		if from != nil {
			_ = t.Close() // it repeats the error that made it useless
			if t.iter, err = t.reader.NewIter(sstable.NoTransforms, nil, nil, sstable.AssertNoBlobHandles); err != nil {
				return err
			}
		}
		step := t.iter.Next
		if from != nil {
			step = seekWith(t.iter.SeekGE, from)
		}
		row := step()
		if row == nil {
			return t.iter.Error()
		}
		v = version{key: row.K.UserKey, age: cmp.Or(t.age, 2*uint64(row.SeqNum())), deleted: row.Kind() == pebble.InternalKeyKindDelete}
		v.value, _, err = row.Value(nil)
		ok = err == nil
		return err
	})
	return v, ok, err
}

// seekWith binds a seek to its key. Pebble does not export the types involved.
func seekWith[Flags, Row any](seek func([]byte, Flags) Row, key []byte) func() Row {
	var none Flags
	return func() Row { return seek(key, none) }
}

func (t *tableSalvage) next() (version, bool) {
	var from []byte
	if t.iter == nil {
		from = t.last[:]
	}
	v, ok, err := t.read(from)
	if err != nil {
		t.note(err)
		v, ok = t.resume()
	}
	copy(t.last[:], v.key)
	return v, ok
}

// resume finds the first key after the last good one from which a seek works,
// by doubling the distance and then halving it.
func (t *tableSalvage) resume() (version, bool) {
	one := big.NewInt(1)
	end := new(big.Int).Lsh(one, 8*keySize)
	try := func(key *big.Int) (version, bool, error) {
		if key.Cmp(end) >= 0 {
			return version{}, false, nil
		}
		return t.read(key.FillBytes(make([]byte, keySize)))
	}
	bad, good := new(big.Int).SetBytes(t.last[:]), new(big.Int)
	for step := big.NewInt(1); ; step.Lsh(step, 1) {
		if _, _, err := try(good.Add(bad, step)); err == nil {
			break
		}
		bad.Set(good)
	}
	for middle := new(big.Int); middle.Add(bad, good).Rsh(middle, 1).Cmp(bad) > 0; {
		if _, _, err := try(middle); err == nil {
			good.Set(middle)
		} else {
			bad.Set(middle)
		}
	}
	v, ok, _ := try(good)
	return v, ok
}
