package compare

// editor computes edit distances.
type editor struct{ positions [256]uint64 }

// distance counts insertions, deletions, substitutions and swaps of neighbours,
// by Hyyrö's bit-parallel method. Differences that span more than 64 bytes in
// both strings count as wholly different.
func (e *editor) distance(a, b []byte) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	for len(a) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) == 0 || len(b) == 1 || len(a) > 64 {
		return len(b)
	}
	for i, c := range a {
		e.positions[c] |= 1 << (i & 63)
	}
	d, top := len(a), uint(len(a)-1)&63
	plus, minus, diagonal, previous := ^uint64(0), uint64(0), uint64(0), uint64(0)
	for _, c := range b {
		equal := e.positions[c]
		diagonal = (^diagonal&equal)<<1&previous | ((equal&plus + plus) ^ plus) | equal | minus
		up, down := minus|^(diagonal|plus), diagonal&plus
		d += int(up>>top&1) - int(down>>top&1)
		up = up<<1 | 1
		plus, minus, previous = down<<1|^(diagonal|up), diagonal&up, equal
	}
	for _, c := range a {
		e.positions[c] = 0
	}
	return d
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// consonantCodes gives letters that sound alike one code, and vowels none.
const consonantCodes = "\x00bkt\x00fk\x00\x00jklmn\x00bkrst\x00f\x00s\x00s"

// phoneticCode packs the consonant sounds of a Latin word into a number.
func phoneticCode(word []byte) uint64 {
	var code uint64
	var last byte
	for i, c := range word {
		if c-'a' >= 26 {
			return 0
		}
		sound := consonantCodes[c-'a']
		if i+1 < len(word) {
			switch next := word[i+1]; {
			case c == 'p' && next == 'h':
				sound = 'f'
			case c == 'c' && (next == 'e' || next == 'i' || next == 'y'):
				sound = 's'
			case c == 'g' && (next == 'e' || next == 'i' || next == 'y'):
				sound = 'j'
			case c == 'g' && next == 'h' && i > 0:
				sound = 0
			}
		}
		if sound != 0 && sound != last {
			code = code<<5 | uint64(sound&31)
		}
		last = sound
	}
	return code
}
