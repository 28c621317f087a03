package normalize

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// AddressPart is the function of a number or letter in an address, where a label states it.
type AddressPart uint8

// The parts of an address.
const (
	AddressUnlabelled AddressPart = iota // a house, block or street number, or a postcode
	AddressUnit
	AddressFloor
	AddressBox
	AddressPartCount
)

// AddressPartOf returns the part of the token at index in an address cell. The
// cell's payload has two bits for each of its first 32 tokens.
func (r *Record) AddressPartOf(c *Cell, index int) AddressPart {
	return AddressPart(r.Payload(c, 0) >> (2 * index) & 3)
}

// addAddress adds the tokens of the scanned address, and returns the cell's payload.
func (pr *Profiler) addAddress() (parts uint64) {
	d, segments := &pr.draft, pr.Segments
	first, part := len(d.Tokens), AddressUnlabelled
	for i := 0; i < len(segments); {
		p, index := segments[i], len(d.Tokens)
		if p.Separator == '#' && part == AddressUnlabelled {
			part = AddressUnit
		}
		switch {
		case p.Has == HasWide:
			i += pr.addWideAddress(segments, i)
		case p.Has&HasDigit != 0:
			i += pr.addAddressNumber(segments[i:])
		case p.size() == 1 && (part == AddressUnit || len(segments) == 1): // flat B
			pr.addToken(pr.Bytes(p), ClassCode)
			i++
		default:
			n := countInitials(segments[i:])
			p.End, i = segments[i+n-1].End, i+n
			hash := Hash32(pr.Bytes(p))
			e := pr.Vocab.Find(hash)
			if label, ok := pr.readAddressLabel(e, segments[i:], first); ok {
				part = label
				continue
			}
			pr.addAlphabeticWord(p, hash, e, RoleAddress, i > n && segments[i-n-1].Has == HasDigit)
		}
		if index < len(d.Tokens) && d.Tokens[index].IsNumeric() {
			if part == AddressUnlabelled && d.Tokens[index].Size <= 2 && pr.isFloorSuffix(segments[i:]) {
				part, i = AddressFloor, i+1
			}
			if parts |= uint64(part) << (2 * (index - first)); part == AddressFloor {
				pr.addToken([]byte("floor"), ClassCommon)
			}
		}
		part = AddressUnlabelled
	}
	return parts
}

// boxPrefixes are the words that may precede "box".
var boxPrefixes = []string{"p", "o", "po", "gpo", "post", "office"}

// readAddressLabel reports whether the word with entry e is a label for the
// first of the following segments, and returns the part that it states.
// firstToken is the index of the cell's first token.
func (pr *Profiler) readAddressLabel(e *Entry, following []Segment, firstToken int) (AddressPart, bool) {
	if len(following) == 0 || e.Traits&(IsUnit|IsFloor|IsBox|IsNumberLabel) == 0 {
		return AddressUnlabelled, false
	}
	switch next := following[0]; {
	case e.Traits&IsUnit != 0:
		return AddressUnit, true
	case next.Has&HasDigit == 0:
		return AddressUnlabelled, false
	case e.Traits&IsFloor != 0:
		return AddressFloor, next.size() <= 3 // FL 33602 is a state and a postcode
	case e.Traits&IsBox != 0:
		d := &pr.draft
		for n := len(d.Tokens); n > firstToken && slices.Contains(boxPrefixes, string(d.TokenText(d.Tokens[n-1]))); n-- {
			d.Text, d.Tokens = d.Text[:d.Tokens[n-1].Offset], d.Tokens[:n-1]
		}
		pr.addToken([]byte("box"), ClassCommon)
		return AddressBox, true
	}
	return AddressUnlabelled, true
}

// isFloorSuffix reports whether segments start with a floor word that labels the
// number before it, as in "2nd floor", and not one after it.
func (pr *Profiler) isFloorSuffix(segments []Segment) bool {
	if len(segments) == 0 || segments[0].startsPhrase || !slices.Contains(pr.Vocab.floorInitials, pr.Plain[segments[0].Offset]) {
		return false
	}
	return pr.lookUp(segments[0]).Traits&IsFloor != 0 &&
		(len(segments) == 1 || segments[1].Has&HasDigit == 0 || segments[1].startsPhrase || segments[1].size() > 3)
}

// addAddressNumber adds the number that segments start with as one token, with
// any fraction or suffix, and returns the number of segments used.
func (pr *Profiler) addAddressNumber(segments []Segment) int {
	p, n := segments[0], 1
	if p.Has == HasDigit && len(segments) > 1 {
		if fraction, suffix, ok := pr.readFraction(segments[1:]); ok && len(suffix) == 0 && !segments[1].startsPhrase && segments[1].Separator != '/' {
			pr.scratch = strconv.AppendFloat(pr.scratch[:0], parseDigitRun(pr.Bytes(p))+fraction, 'g', 8, 64)
			pr.addToken(pr.scratch, ClassCode)
			return 3
		}
		if n = max(pr.countPhoneSegments(segments), 1); n == 1 && p.size() <= 4 && pr.isHouseSuffix(segments[1:]) {
			n = 2
		}
	}
	pr.addWord(joinSegments(segments[:n]), RoleAddress, false)
	return n
}

// isHouseSuffix reports whether segments start with the suffix of a house or unit
// number, as in "19 A" and "12 bis", and not with an abbreviated word, as in "19 N Elm".
func (pr *Profiler) isHouseSuffix(segments []Segment) bool {
	p := segments[0]
	if p.size() > 3 || p.Has&^HasLetter != 0 || p.startsPhrase || p.Separator == '#' {
		return false
	}
	word, endsPhrase := pr.Bytes(p), len(segments) == 1 || segments[1].startsPhrase
	switch {
	case len(word) > 1:
		return string(word) == "bis" || string(word) == "ter" && !endsPhrase
	case p.Separator == '-' || p.Separator == '/':
		return true
	case endsPhrase:
		return strings.IndexByte("nsew", word[0]) < 0
	}
	return word[0] <= 'c' && segments[1].Has&HasDigit == 0 && segments[1].size() > 1
}

// addWideAddress adds the spaceless text at segments[index], and returns the number
// of segments used. A counter after a number, as in 3丁目, is a separator in other spellings.
func (pr *Profiler) addWideAddress(segments []Segment, index int) int {
	if p := &segments[index]; index > 0 && p.Separator == 0 && segments[index-1].Has&HasDigit != 0 {
		for {
			i := slices.IndexFunc(pr.Vocab.addressCounters, func(counter string) bool { return bytes.HasPrefix(pr.Bytes(*p), []byte(counter)) })
			if i < 0 {
				break
			}
			p.Offset += int32(len(pr.Vocab.addressCounters[i]))
		}
		if p.size() <= 2 { // at most one character, such as a dash
			return 1
		}
	}
	return pr.addGrams(segments[index:], RoleAddress)
}
