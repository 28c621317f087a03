package normalize

import (
	"encoding/binary"
	"iter"
	"math"
	"unsafe"

	"github.com/erdb/erdb/internal/match/scalar"
)

// Profile is a row prepared for comparison. It is one pointer-free block: a
// header, the veto marks, the cells, their tokens, their text and the surrogates.
type Profile []uint64

type header struct {
	Source                                     uint32
	markCount, cellCount, tokenCount, textSize uint16
	Generation                                 uint8 // senior, junior and so on; 0 if unstated
	Sex                                        Sex   // by a title; 0 if unstated
	BirthOrder                                 uint8 // among the newborns of one birth, from 1; 0 if unstated
	surrogateCount                             uint8
}

// Cell is a field's normalised value. Blank fields have none.
type Cell struct {
	Hash        uint32
	Field       uint16
	Offset, End uint16 // its text: the tokens end to end
	FirstToken  uint16 // its tokens
	TokenCount  uint8
	Bits        Quarters
	TokenBits   uint16 // the sum of its tokens' bits
}

// Token is a word of a cell. The low bits of its hash are its class.
type Token struct {
	Hash   uint32
	Offset uint16
	Size   uint8
	Bits   Quarters
}

// Token classes.
const (
	ClassWord   = iota
	ClassCommon // a word that the lexicon lists as uninformative
	ClassNumber
	ClassCode // letters and digits
	ClassGram // two characters of a spaceless script
	ClassOpaque
	ClassAttribute // a colour, size or side
	ClassQuantity  // a number with its unit; see ParseQuantity
	ClassMask      = 7
)

// Class returns the token's class, such as ClassWord.
func (t Token) Class() uint32 { return t.Hash & ClassMask }

// IsNumeric reports whether the token is a number, a code or a quantity.
func (t Token) IsNumeric() bool {
	return (1<<ClassNumber|1<<ClassCode|1<<ClassQuantity)>>t.Class()&1 != 0
}

// Quarters is information content, in quarters of a bit.
type Quarters uint8

// ToQuarters rounds bits to a non-zero Quarters.
func ToQuarters(bits float64) Quarters { return Quarters(min(max(bits*4+0.5, 1), 255)) }

// Bits returns q in bits.
func (q Quarters) Bits() float32 { return float32(q) / 4 }

// Record is a view of a Profile, or a profile being built.
type Record struct {
	header
	Marks        []uint64
	Cells        []Cell
	Tokens       []Token
	Text         []byte
	Surrogates   []Surrogate
	PrefetchSink uint32 // receives prefetching reads, so that the compiler keeps them
}

const headerWords, cellWords = 2, 2

// view reinterprets words as n values of a pointer-free type that fit in them.
func view[T any](words []uint64, n int) []T {
	if n == 0 {
		return nil // words may be too short for even one T
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), n)
}

// Open makes r a view of p.
func (r *Record) Open(p Profile) {
	r.header = view[header](p, 1)[0]
	h := &r.header
	r.Marks, p = p[headerWords:][:h.markCount], p[headerWords+int(h.markCount):]
	r.Cells, p = view[Cell](p, int(h.cellCount)), p[cellWords*int(h.cellCount):]
	r.Tokens, p = view[Token](p, int(h.tokenCount)), p[h.tokenCount:]
	r.Text = view[byte](p, int(h.textSize))
	r.Surrogates = view[Surrogate](p[len(p)-int(h.surrogateCount):], int(h.surrogateCount))
}

// Digest is a hash of the row's compared values.
func (p Profile) Digest() uint32 {
	var r Record
	r.Open(p)
	return uint32(r.Digest())
}

// Digest is a hash of the record's cells.
func (r *Record) Digest() (digest uint64) {
	for i := range r.Cells {
		digest = scalar.Mix(digest + uint64(r.Cells[i].Hash))
	}
	return digest
}

// TextOf returns the text of c: its tokens, concatenated.
func (r *Record) TextOf(c *Cell) []byte { return r.Text[c.Offset:c.End] }

// TokensOf returns the tokens of c.
func (r *Record) TokensOf(c *Cell) []Token { return r.Tokens[c.FirstToken:][:c.TokenCount] }

// TokenText returns the text of t.
func (r *Record) TokenText(t Token) []byte { return r.Text[t.Offset:][:t.Size] }

// Payload returns the ith uint64 stored after the text of a cell. A numeric cell has two numbers, a
// name has a bit for each token that starts a phrase, and an address has its parts.
func (r *Record) Payload(c *Cell, i int) uint64 {
	return binary.LittleEndian.Uint64(r.Text[int(c.End)+8*i:])
}

// Number returns the ith value of a numeric cell, or NaN.
func (r *Record) Number(c *Cell, i int) float64 { return math.Float64frombits(r.Payload(c, i)) }

// Find returns the cell of a field, or nil if the field is blank.
func (r *Record) Find(field int) *Cell {
	for i := range r.Cells {
		if int(r.Cells[i].Field) == field {
			return &r.Cells[i]
		}
	}
	return nil
}

// CommonFields yields the cells of each field that both records fill.
func CommonFields(a, b *Record) iter.Seq2[*Cell, *Cell] {
	return func(yield func(x, y *Cell) bool) {
		others := b.Cells
		for i := range a.Cells {
			x := &a.Cells[i]
			for len(others) > 0 && others[0].Field < x.Field {
				others = others[1:]
			}
			if len(others) > 0 && others[0].Field == x.Field && !yield(x, &others[0]) {
				return
			}
		}
	}
}

// TokenAt returns the token at byte offset at in a cell's text, or the last token.
func (r *Record) TokenAt(c *Cell, at int) Token {
	at = min(at+int(c.Offset), int(c.End)-1)
	for _, t := range r.TokensOf(c) {
		if at < int(t.Offset)+int(t.Size) {
			return t
		}
	}
	return Token{}
}

// IsTypoSensitive reports whether one edit would make the token another valid one: it is a number, a
// code, a spaceless character or a word of at most short bytes.
func (t Token) IsTypoSensitive(short uint8) bool {
	return t.Class() >= ClassNumber && t.Class() != ClassAttribute || t.Size > 0 && t.Size <= short
}

// IsContentWord reports whether a word is more than an article or a preposition.
func (t Token) IsContentWord() bool {
	return t.Class() == ClassWord || t.Class() == ClassCommon && t.Size > 4
}
