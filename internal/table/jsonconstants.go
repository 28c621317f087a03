package table

import (
	"bytes"

	"golang.org/x/text/transform"
)

// nonFiniteConstants maps what Python and JavaScript tools write for non-finite
// numbers to valid JSON.
var nonFiniteConstants = [...]struct{ literal, replacement string }{
	{"NaN", "null"}, {"Infinity", `"Infinity"`}, {"-Infinity", `"-Infinity"`},
}

// A nonFiniteTransformer replaces nonFiniteConstants outside JSON strings.
type nonFiniteTransformer struct{ inString, escaped bool }

func (t *nonFiniteTransformer) Reset() { *t = nonFiniteTransformer{} }

func (t *nonFiniteTransformer) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
nextByte:
	for nSrc < len(src) {
		if nDst+len(`"-Infinity"`) > len(dst) {
			return nDst, nSrc, transform.ErrShortDst
		}
		c := src[nSrc]
		switch {
		case t.escaped:
			t.escaped = false
		case c == '"':
			t.inString = !t.inString
		case t.inString:
			t.escaped = c == '\\'
		case c == 'N' || c == 'I' || c == '-':
			if len(src)-nSrc < len("-Infinity") && !atEOF {
				return nDst, nSrc, transform.ErrShortSrc
			}
			for _, constant := range nonFiniteConstants {
				if bytes.HasPrefix(src[nSrc:], []byte(constant.literal)) {
					nDst, nSrc = nDst+copy(dst[nDst:], constant.replacement), nSrc+len(constant.literal)
					continue nextByte
				}
			}
		}
		dst[nDst] = c
		nDst, nSrc = nDst+1, nSrc+1
	}
	return nDst, nSrc, nil
}
