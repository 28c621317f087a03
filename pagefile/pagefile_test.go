package pagefile

import (
	"encoding/hex"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/codec"
)

func create(t *testing.T, cacheBytes int64) *File {
	fs := vfs.NewMem()
	require.NoError(t, Create(fs, "pages", MinPageSize))
	f, err := Open("pages", Options{FS: fs, CacheBytes: cacheBytes})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

// commit frees some pages and writes one, while a reader holds commit oldest.
func commit(t *testing.T, f *File, number, oldest uint64, free ...Ref) (Ref, []byte) {
	tx := f.Begin(number, func() uint64 { return oldest })
	for _, r := range free {
		tx.Free(r)
	}
	r, err := tx.Write([]byte{byte(number)})
	require.NoError(t, err)
	state, err := tx.Sync()
	require.NoError(t, err)
	tx.Committed()
	return r, state
}

func TestAFreedPageWaitsForItsReaders(t *testing.T) {
	f := create(t, 1<<20)
	first, _ := commit(t, f, 1, 0)
	second, _ := commit(t, f, 2, 1, first)
	third, state := commit(t, f, 3, 1)
	require.Equal(t, []uint32{1, 2, 3}, []uint32{first.Page, second.Page, third.Page})

	require.NoError(t, f.Restore(state, 3))
	fourth, _ := commit(t, f, 4, 2)
	require.EqualValues(t, 4, fourth.Page, "after a reopening, any older reader holds every free page")
	fifth, _ := commit(t, f, 5, 4)
	require.Equal(t, first.Page, fifth.Page)

	_, err := f.Read(first)
	require.ErrorContains(t, err, "from commit 5, but its pointer from commit 1")
}

func TestAnAbortedTransactionLeavesNoTrace(t *testing.T) {
	f := create(t, 1<<20)
	kept, _ := commit(t, f, 1, 0)
	tx := f.Begin(2, func() uint64 { return 1 })
	tx.Free(kept)
	dropped, err := tx.Write([]byte("dropped"))
	require.NoError(t, err)

	again, state := commit(t, f, 2, 1)
	require.Equal(t, dropped, again)
	payload, err := f.Read(again)
	require.NoError(t, err)
	require.Equal(t, []byte{2}, payload)
	require.Equal(t, []byte{3}, state, "three pages, none free")
}

func TestMisuseFailsTheTransaction(t *testing.T) {
	f := create(t, 0)
	r, _ := commit(t, f, 1, 0)
	tx := f.Begin(2, func() uint64 { return 1 })
	_, err := tx.Write(make([]byte, f.PayloadSize()+1))
	require.ErrorContains(t, err, "do not fit")
	require.ErrorContains(t, tx.Place(r, nil), "in use")
	tx.Free(r)
	tx.Free(r)
	_, err = tx.Sync()
	require.ErrorIs(t, err, codec.ErrCorrupt)
}

func TestEveryFlippedByteIsNamed(t *testing.T) {
	f := create(t, 0)
	r, _ := commit(t, f, 1, 0)
	for at := range MinPageSize {
		page := encodePage(MinPageSize, r, []byte{1})
		page[at] ^= 0x10
		_, err := f.file.WriteAt(page, MinPageSize)
		require.NoError(t, err)
		_, err = f.Read(r)
		damage, _ := errors.AsType[*codec.CorruptError](err)
		require.Equal(t, &codec.CorruptError{File: "pages", Page: 1, Offset: MinPageSize, Reason: "the checksum does not match"}, damage)
	}
	_, reason := decodePage(2, encodePage(MinPageSize, r, nil))
	require.NotEmpty(t, reason, "a page in the wrong place")
}

func TestOnlyCacheMissesAreCounted(t *testing.T) {
	for cacheBytes, want := range map[int64]uint64{0: 6, MinPageSize: 2, 2 * MinPageSize: 0} {
		f := create(t, cacheBytes)
		a, _ := commit(t, f, 1, 0)
		b, _ := commit(t, f, 2, 1)
		before := f.counters.Reads.Load()
		for _, r := range []Ref{a, a, a, b, b, b} {
			_, err := f.Read(r)
			require.NoError(t, err)
		}
		require.Equal(t, want, f.counters.Reads.Load()-before)
		require.EqualValues(t, 2, f.counters.Writes.Load())
	}
}

// These are the bytes that docs/format/pages.md explains.
func TestHeaderBytes(t *testing.T) {
	require.Equal(t, "20b14e49"+"10000000"+"0000000000000000"+"6572646270616765"+"01000000"+"00100000", hex.EncodeToString(encodeFileHeader(DefaultPageSize)[:fileHeaderSize]))
}

func FuzzPage(f *testing.F) {
	f.Add(encodeFileHeader(MinPageSize))
	f.Add(encodePage(32, Ref{Commit: 7}, []byte("payload")))
	f.Fuzz(func(t *testing.T, b []byte) {
		if size, reason := decodeFileHeader(b); reason == "" {
			require.NoError(t, CheckPageSize(size))
		}
		if page, reason := decodePage(0, b); reason == "" {
			require.Equal(t, b[headerSize:][:len(page.Payload)], page.Payload)
		}
	})
}

func FuzzAllocation(f *testing.F) {
	f.Add([]byte{9, 2, 3})
	f.Add([]byte{2, 5})
	f.Fuzz(func(t *testing.T, b []byte) {
		if a, err := DecodeAllocation(b); err == nil {
			require.EqualValues(t, a.Count-1, a.Used().GetCardinality()+a.Free.GetCardinality())
		}
	})
}
