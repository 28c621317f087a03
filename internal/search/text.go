package search

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// FindText returns the numbers of up to limit records in which each word of text
// is a prefix of a word. Records whose key is text come first, then those that
// have every word in full, then the rest, each in ascending order.
func FindText(ctx context.Context, s catalog.Snapshot, text string, limit int) ([]uint32, error) {
	var all textHits
	keys := append(s.Schema.ParseAddress(text), s.Schema.KeysWithID(strings.TrimSpace(text))...)
	err := s.FindKeys(len(keys), func(i int) catalog.Key { return keys[i] }, func(_ int, recordNumber uint32, _ record.Row) {
		all.exact = append(all.exact, recordNumber)
	})
	if err != nil {
		return nil, err
	}
	// The records are read in rounds, so a common word ends the scan early.
	const chunkRecords, roundChunks = 1 << 12, 16
	words, keyHits := bytes.Fields(textnorm.AppendWords(nil, text)), slices.Clone(all.exact)
	for from := uint64(1); from <= s.LastRecord && len(all.exact) < limit && len(words) > 0; from += chunkRecords * roundChunks {
		var round [roundChunks]textHits
		err := par.RangesContext(ctx, roundChunks, 1, func(_, i, _ int) error {
			lo := from + uint64(i)*chunkRecords
			return round[i].scanRange(s.View, lo, lo+chunkRecords, words, keyHits)
		})
		if err != nil {
			return nil, err
		}
		for _, h := range round {
			all.exact = append(all.exact, h.exact...)
			all.prefix = append(all.prefix, h.prefix[:min(len(h.prefix), limit-len(all.prefix))]...)
		}
	}
	recordNumbers := slices.Concat(all.exact, all.prefix)
	return recordNumbers[:min(len(recordNumbers), limit)], nil
}

// textHits is the records that have every word in full, and those that have some only as a prefix.
type textHits struct{ exact, prefix []uint32 }

// scanRange appends the hits among the records numbered in [lo, hi) that are not in excluded.
func (h *textHits) scanRange(v *transaction.View, lo, hi uint64, words [][]byte, excluded []uint32) error {
	var text []byte
	return v.KV.Scan(kv.Records, lo, func(recordNumber uint64, row []byte) (bool, error) {
		if recordNumber >= hi {
			return false, nil
		}
		// Most rows are ASCII and lack a word, which a prefilter sees without decoding.
		var ascii bool
		text, ascii = appendWithLowerCaseBit(text[:0], row)
		if ascii && bytes.IndexByte(row, '\'') < 0 && slices.ContainsFunc(words, func(word []byte) bool { return !bytes.Contains(text, word) }) {
			return true, nil
		}
		text = text[:0]
		if !record.Texts(row, func(value []byte) { text = appendSearchWords(text, value) }) {
			return false, codec.Corruptf("record %d is malformed", recordNumber)
		}
		list := &h.exact
		for _, word := range words {
			isPrefix, isExact := findWord(text, word)
			if !isPrefix {
				return true, nil
			}
			if !isExact {
				list = &h.prefix
			}
		}
		if !slices.Contains(excluded, uint32(recordNumber)) {
			*list = append(*list, uint32(recordNumber))
		}
		return true, nil
	})
}

// appendSearchWords appends the words of value, and again without its apostrophes,
// so that both "brien" and "obrien" find O'Brien.
func appendSearchWords(text, value []byte) []byte {
	const apostrophes = "'’ʼʻ`´"
	if text = textnorm.AppendWords(text, value); !bytes.ContainsAny(value, apostrophes) {
		return text
	}
	return textnorm.AppendWords(text, bytes.Join(bytes.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(apostrophes, r) }), nil))
}

// appendWithLowerCaseBit appends b with bit 0x20 set in each byte, which lowers
// ASCII letters and leaves digits unchanged. It reports whether all of b is ASCII.
func appendWithLowerCaseBit(dst, b []byte) (_ []byte, ascii bool) {
	const eachByte = 0x0101010101010101
	var seen uint64
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b)
		dst, seen = binary.LittleEndian.AppendUint64(dst, word|0x20*eachByte), seen|word
	}
	for _, c := range b {
		dst, seen = append(dst, c|0x20), seen|uint64(c)
	}
	return dst, seen&(utf8.RuneSelf*eachByte) == 0
}

// findWord looks for a word in the output of textnorm.AppendWords. Any non-ASCII
// character counts as a word boundary, for the scripts that use no spaces.
func findWord(text, word []byte) (isPrefix, isExact bool) {
	isBoundary := func(offset int) bool { return offset < 0 || text[offset] == ' ' || text[offset] >= utf8.RuneSelf }
	for offset := 0; !isExact; offset++ {
		next := bytes.Index(text[offset:], word)
		if next < 0 {
			break
		}
		if offset += next; isBoundary(offset-1) || word[0] >= utf8.RuneSelf {
			isPrefix, isExact = true, isBoundary(offset+len(word))
		}
	}
	return isPrefix, isExact
}
