package record

import (
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// IDs maps the code of a key to the records that may have it.
var IDs = featureindex.Keyed{Table: kv.RecordIDs, Meta: kv.MetaRecordIDs, Inline: featureindex.Unpaged}

// Hash is the hash of a record's key.
func Hash(source uint32, id string) uint64 {
	return xxhash.Sum64String(id) + uint64(source)*0x9e3779b97f4a7c15
}

// IDCode is the code of a key in IDs.
func IDCode(source uint32, id string) uint64 { return featureindex.Code(Hash(source, id)) }

func keep(a *Arena, num uint64, stored []byte) (Row, error) {
	if num > math.MaxUint32 || !Valid(stored) {
		return "", codec.Corruptf("record %d is malformed", num)
	}
	return a.Keep(stored), nil
}

// Fetcher is Fetch or one of its variants.
type Fetcher func(v *transaction.View, nums []uint32) ([]Row, error)

// Fetch returns the rows of ascending, distinct numbers, "" where there is none.
func Fetch(v *transaction.View, nums []uint32) ([]Row, error) { return fetch(v, kv.Records, nums) }

// FetchLive is Fetch for numbers that the store says are in use.
func FetchLive(v *transaction.View, nums []uint32) ([]Row, error) {
	rows, err := Fetch(v, nums)
	if at := slices.Index(rows, ""); at >= 0 && err == nil {
		return nil, codec.Corruptf("record %d is missing", nums[at])
	}
	return rows, err
}

// FetchDeleted is Fetch for deleted records. Their rows have a key but no
// values, and last until the store is compacted.
func FetchDeleted(v *transaction.View, nums []uint32) ([]Row, error) {
	return fetch(v, kv.Tombstones, nums)
}

func fetch(v *transaction.View, table kv.Table, nums []uint32) ([]Row, error) {
	rows := make([]Row, len(nums))
	return rows, par.Ranges(len(nums), min(max(8, len(nums)/4), 1<<14), func(_, lo, hi int) error {
		keys := make([]uint64, hi-lo)
		for i := range keys {
			keys[i] = uint64(nums[lo+i])
		}
		var arena Arena
		return v.KV.GetMany(table, keys, func(i int, stored []byte) (err error) {
			if stored != nil {
				rows[lo+i], err = keep(&arena, keys[i], stored)
			}
			return err
		})
	})
}

// Scan returns the first limit records numbered from on.
func Scan(v *transaction.View, from uint32, limit int) (nums []uint32, rows []Row, err error) {
	const mostBytes = 64 << 20
	var arena Arena
	size, room := 0, min(limit, 1<<12)
	nums, rows = make([]uint32, 0, room), make([]Row, 0, room)
	err = v.KV.Scan(kv.Records, uint64(from), func(num uint64, stored []byte) (bool, error) {
		row, err := keep(&arena, num, stored)
		nums, rows, size = append(nums, uint32(num)), append(rows, row), size+len(row)
		return len(nums) < limit && size < mostBytes, err
	})
	return nums, rows, err
}

// Find calls visit, in order, with each of n keys that a stored record has.
func Find(v *transaction.View, n int, key func(i int) (source uint32, id string), visit func(i int, num uint32, row Row)) error {
	codes := make([]uint64, n)
	for i := range codes {
		codes[i] = IDCode(key(i))
	}
	all := IDs
	all.Window = math.MaxInt
	holders, err := all.Find(v, codes)
	if err != nil {
		return err
	}
	var nums []uint32
	for i := range n {
		nums = append(nums, holders.Of(i)...)
	}
	nums = nummap.Distinct(nums)
	rows, err := FetchLive(v, nums)
	if err != nil {
		return err
	}
	for i := range n {
		for _, num := range holders.Of(i) {
			at, _ := slices.BinarySearch(nums, num)
			source, id := rows[at].Key()
			if wantSource, wantID := key(i); source == wantSource && id == wantID {
				visit(i, num, rows[at])
			}
		}
	}
	return nil
}

// Change is what one transaction does to a stored record. New is "" for a deletion.
type Change struct {
	Num      uint32
	Old, New Row
}

// Write stores changes, which must ascend by number, and the added rows under
// the numbers from first on.
func Write(tx *transaction.Tx, changes []Change, first uint32, added []Row) error {
	var stored []byte
	keys := featureindex.Keys{Codes: make([]uint64, 0, len(added)), Nums: make([]uint32, 0, len(added))}
	for i, row := range added {
		keys.Codes, keys.Nums = append(keys.Codes, IDCode(row.Key())), append(keys.Nums, first+uint32(i))
	}
	rows, tombstones := tx.Write.Run(kv.Records), tx.Write.Run(kv.Tombstones)
	put := func(num uint32, row Row) {
		stored = append(stored[:0], row...)
		rows.Set(uint64(num), stored)
	}
	for _, c := range changes {
		if c.New != "" {
			put(c.Num, c.New)
			continue
		}
		source, id := c.Old.Key()
		rows.Delete(uint64(c.Num))
		stored = Append(stored[:0], source, id, nil)
		tombstones.Set(uint64(c.Num), stored)
		keys.Codes, keys.Nums = append(keys.Codes, IDCode(source, id)), append(keys.Nums, c.Num)
	}
	for i, row := range added {
		put(first+uint32(i), row)
	}
	for _, run := range []*kv.Run{rows, tombstones} {
		if err := run.Close(); err != nil {
			return err
		}
	}
	_, err := IDs.Replace(tx, keys, len(added))
	return err
}
