package normalize

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// maxValueSize is the number of bytes of a value that are read.
const maxValueSize = 16 << 10

// Segment is a run of letters and digits, or of characters of a spaceless script.
type Segment struct {
	Offset, End int32
	Has         uint8
	// Separator is the byte between it and the previous segment, or zero if they are adjacent. Of several
	// bytes it is the last comma or #, and otherwise a space.
	Separator byte
	// startsPhrase says that a comma, bracket, colon or dash starts a phrase here.
	startsPhrase bool
	// singleSeparator says that exactly one byte separates it from the previous segment.
	singleSeparator bool
}

func (p Segment) size() int { return int(p.End - p.Offset) }

// joinSegments returns one segment that spans all of segments.
func joinSegments(segments []Segment) Segment {
	p := segments[0]
	for _, next := range segments[1:] {
		p.End, p.Has = next.End, p.Has|next.Has
	}
	return p
}

// The character classes in a segment.
const (
	HasLower = 1 << iota
	HasUpper
	HasDigit
	HasWide
	HasLetter = HasLower | HasUpper
)

var byteClass = func() (t [256]uint8) {
	for c := range t {
		switch {
		case c >= textnorm.FirstWide:
			t[c] = HasWide
		case c >= textnorm.FirstLetter, c >= 'a' && c <= 'z':
			t[c] = HasLower
		case c >= 'A' && c <= 'Z':
			t[c] = HasUpper
		case IsDigit(byte(c)):
			t[c] = HasDigit
		}
	}
	return t
}()

// markupStarts has the bytes that show that repair may have work to do.
var markupStarts = [256]bool{';': true, '<': true, '\\': true, '{': true, escape: true}

var phraseDelimiters = [256]bool{',': true, ';': true, ':': true, '(': true, ')': true, '[': true, ']': true, '|': true}

// Scanner splits one value at a time into segments.
type Scanner struct {
	Folded   []byte // the value, with its case and punctuation
	Plain    []byte // its segments in lower case, concatenated
	Segments []Segment
	Has      uint8 // the character classes of all segments
}

// Scan repairs and folds value, and splits it into segments.
func (s *Scanner) Scan(value string) {
	value = value[:min(len(value), maxValueSize)]
	s.Folded = append(s.Folded[:0], value...)
	if s.split() { // most values need no folding, which split detects
		return
	}
	s.Folded = textnorm.AppendFolded(s.Folded[:0], repair(value))
	s.split()
}

// split fills Plain and Segments from Folded, and reports whether that was ASCII without markup.
func (s *Scanner) split() (simple bool) {
	var all byte
	if cap(s.Plain) < len(s.Folded) {
		s.Plain = make([]byte, 2*len(s.Folded))
	}
	in, out := s.Folded, s.Plain[:len(s.Folded)]
	s.Segments, s.Has = s.Segments[:0], 0
	n, before, opens := 0, byte(0), false
	for i := 0; i < len(in); {
		c := in[i]
		class := byteClass[c]
		if class == 0 {
			if markupStarts[c] {
				all = textnorm.FirstLetter
			}
			opens = opens || phraseDelimiters[c] || c == '-' && before != 0
			if before == 0 || c == ',' || c == '#' {
				before = c
			} else if before != ',' && before != '#' {
				before = ' '
			}
			i++
			continue
		}
		start, has, tight := n, class, i > 1 && byteClass[in[i-2]] != 0
		if all |= c; class == HasWide && i+1 == len(in) { // half a character, in text not yet folded
			break
		}
		for ; class == HasWide && i+1 < len(in) && in[i] >= textnorm.FirstWide; i, n = i+2, n+2 {
			out[n], out[n+1] = in[i], in[i+1]
		}
		for ; class != HasWide && i < len(in); i++ {
			c = in[i]
			k := byteClass[c]
			if k&^HasWide == 0 {
				if c == '\'' && has&HasLetter != 0 {
					continue
				}
				break
			}
			has, all = has|k, all|c
			out[n] = c | (k&HasUpper)<<4
			n++
		}
		s.Segments = append(s.Segments, Segment{int32(start), int32(n), has, before, opens, tight})
		s.Has |= has
		before, opens = 0, false
	}
	s.Plain = out[:n]
	return all < textnorm.FirstLetter
}

// Bytes returns the lower-case text of a segment.
func (s *Scanner) Bytes(p Segment) []byte { return s.Plain[p.Offset:p.End] }

// Hash32 hashes text. The result is never zero, and its low bits are free for a token's class.
func Hash32(text []byte) uint32 {
	// Most words fit in two numbers, which one wide product mixes.
	var a, b uint64
	switch le, n := binary.LittleEndian, len(text); {
	case n > 16:
		a = xxhash.Sum64(text)
	case n >= 8:
		a, b = le.Uint64(text), le.Uint64(text[n-8:])
	case n >= 4:
		a, b = uint64(le.Uint32(text)), uint64(le.Uint32(text[n-4:]))
	case n > 0:
		a = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16
	}
	hi, lo := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xbf58476d1ce4e5b9)
	return uint32((hi^lo+uint64(len(text)))*0x94d049bb133111eb>>32)&^ClassMask | 1<<31
}

// Hash64 hashes text.
func Hash64(text []byte) uint64 { return xxhash.Sum64(text) }

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return c-'0' < 10 }

// IsLetter reports whether c is an ASCII letter.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }
