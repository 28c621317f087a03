package compare

import (
	"bytes"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// matchRun matches a token on one side with a run of the other side's tokens that
// it concatenates or abbreviates. It reports whether there is one, starting at y.
func (cp *Comparer) matchRun(side int, x, y *unmatchedToken) bool {
	own, other := cp.record(side), cp.record(1-side)
	token, run := own.Tokens[x.index], other.Tokens[y.index:y.last]
	word := own.TokenText(token)
	if len(word) < 2 || len(run) < 2 {
		return false
	}
	n, quality := countConcatenated(token, word, other, run)
	if n == 0 && !token.IsNumeric() {
		if n, quality = countAbbreviated(word, other, run), qualityAbbreviated; n > 0 && cp.model.Fields[x.field].Role == normalize.RoleName {
			cp.Pair.HasAcronym = true
		}
	}
	if n == 0 {
		return false
	}
	cp.Pair.found[side][x.index] = max(cp.Pair.found[side][x.index], quality)
	for i, found := 0, cp.Pair.found[1-side][y.index:]; i < n; i++ {
		found[i] = max(found[i], quality)
	}
	return true
}

// maxCodeSuffix is the number of letters that may follow a model number to give its colour or market.
const maxCodeSuffix = 3

// countConcatenated returns the number of tokens at the start of run that spell
// word, the text of token, or 0. A model number may end inside the last of them.
func countConcatenated(token normalize.Token, word []byte, r *normalize.Record, run []normalize.Token) (int, Quality) {
	text := r.Text[run[0].Offset:]
	if len(word) <= int(run[0].Size) || !bytes.HasPrefix(text, word) || token.Class() == normalize.ClassNumber && len(word) <= 3 {
		return 0, 0
	}
	for i, t := range run {
		switch end := int(t.Offset-run[0].Offset) + int(t.Size); {
		case end == len(word):
			return i + 1, qualityRespaced
		case end > len(word):
			if token.Class() == normalize.ClassCode && end-len(word) <= maxCodeSuffix && countDigits(text[len(word):end]) == 0 && countDigits(r.TokenText(t)) > 0 {
				return i + 1, qualityAbbreviated
			}
			return 0, 0
		}
	}
	return 0, 0
}

// countAbbreviated returns the number of tokens at the start of run whose initials
// are acronym, or 0. Short function words may lack an initial. The last letter may
// stand for a legal form, which normalisation removes, as in BBC.
func countAbbreviated(acronym []byte, r *normalize.Record, run []normalize.Token) int {
	if len(acronym) > normalize.MaxAcronymSize {
		return 0
	}
	letters := 0
	for i, t := range run {
		if r.Text[t.Offset] == acronym[letters] {
			if letters++; letters == len(acronym) {
				return i + 1
			}
		} else if t.Class() != normalize.ClassCommon || t.Size > 3 {
			return 0
		}
	}
	if letters >= 2 && letters == len(acronym)-1 && strings.IndexByte("cil", acronym[letters]) >= 0 {
		return len(run)
	}
	return 0
}

func countDigits(text []byte) (n int) {
	for _, c := range text {
		if normalize.IsDigit(c) {
			n++
		}
	}
	return n
}

// gradeWords grades two different tokens. differingLetters is the number of letters that only one has.
func (cp *Comparer) gradeWords(p, q normalize.Token, sameField bool, differingLetters int) Quality {
	s, t := cp.A.TokenText(p), cp.B.TokenText(q)
	switch {
	case p.Class() == normalize.ClassCode || q.Class() == normalize.ClassCode:
	case p.Class() == normalize.ClassQuantity:
		return gradeQuantity(s, q, t)
	case q.Class() == normalize.ClassQuantity:
		return gradeQuantity(t, p, s)
	case p.Class() == normalize.ClassNumber && len(t) <= 2 && isRomanNumeral(t, s), q.Class() == normalize.ClassNumber && len(s) <= 2 && isRomanNumeral(s, t):
		return qualityRespaced
	}
	if len(s) > len(t) {
		s, t = t, s
	}
	if p.Class() == normalize.ClassCode || q.Class() == normalize.ClassCode {
		return cp.gradeCodes(s, t, min(p.Bits, q.Bits).Bits())
	}
	if p.Class() == normalize.ClassAttribute && q.Class() == normalize.ClassAttribute {
		return qualityAbbreviated * Quality(scalar.Indicator(len(s) == 1 && len(t) > 4 && s[0] == t[0])) // M is medium
	}
	if p.Class() == normalize.ClassNumber || q.Class() == normalize.ClassNumber {
		return 0
	}
	quality := cp.gradeSpellings(s, t, sameField, differingLetters)
	if quality > 0 && len(s) >= 4 && s[0] == t[0] && cp.areDistinctRegions(p.Hash, q.Hash) {
		return 0
	}
	return quality
}

// areFormsOfOneName reports whether one token is a formal given name and the other a nickname for it.
func (cp *Comparer) areFormsOfOneName(p, q normalize.Token) bool {
	e := cp.Vocab.Find(p.Hash &^ normalize.ClassMask)
	if len(e.NameGroups) == 0 {
		return false
	}
	f := cp.Vocab.Find(q.Hash &^ normalize.ClassMask)
	return slices.Contains(e.NameGroups, f.FormalGroup) || slices.Contains(f.NameGroups, e.FormalGroup)
}

// gradeSpellings grades two different words as a typo or an abbreviation. s is the shorter.
func (cp *Comparer) gradeSpellings(s, t []byte, sameField bool, differingLetters int) Quality {
	if len(t)-len(s) <= 2 && len(t) >= 4 && differingLetters <= 4 {
		if d := cp.editor.distance(s, t); d == 1 {
			return qualityTypo
		} else if d == 2 && len(t) >= 7 && s[0] == t[0] {
			return qualityAbbreviated
		}
	}
	if s[0] != t[0] || !sameField {
		return 0
	}
	switch prefix := commonPrefix(s, t); {
	case prefix == len(s) && cp.Vocab.Find(normalize.Hash32(s)).Traits&normalize.IsParticle != 0: // San is not short for Santiago
	case prefix == len(s) && prefix >= 3:
		return qualityAbbreviated
	case prefix == len(s) && (prefix == 1 || len(t) > 3), prefix >= 4 && 3*prefix >= 2*len(s):
		return qualityWeak
	case len(s) >= 3 && s[len(s)-1] == t[len(t)-1] && isContraction(s, t):
		return qualityWeak
	}
	return 0
}

// isContraction reports whether short is long with letters left out.
func isContraction(short, long []byte) bool {
	for _, c := range long {
		if len(short) > 0 && c == short[0] {
			short = short[1:]
		}
	}
	return len(short) == 0
}

// gradeQuantity grades the text of a quantity against another token.
func gradeQuantity(text []byte, other normalize.Token, otherText []byte) Quality {
	switch other.Class() {
	case normalize.ClassQuantity:
		if normalize.ParseQuantity(text).Equals(normalize.ParseQuantity(otherText)) {
			return qualityRespaced
		}
	case normalize.ClassNumber:
		if number, _, _ := normalize.ParseNumber(otherText, true); normalize.ParseQuantity(text).HasNumeral(number) {
			return qualityAbbreviated
		}
	}
	return 0
}

// isRomanNumeral reports whether word is number in Roman numerals.
func isRomanNumeral(word, number []byte) bool {
	value, ok := parseCounter(number)
	return ok && value > 0 && int(value) == normalize.RomanValue(word)
}

// gradeCodes grades two different tokens of which one is a code, and records them in Pair.Codes.
func (cp *Comparer) gradeCodes(short, long []byte, bits float32) Quality {
	codes := &cp.Pair.Codes
	switch {
	case extendsCode(short, long):
		codes.Extended = max(codes.Extended, bits*float32(len(short))/float32(len(long)))
		return qualityAbbreviated
	case len(short) >= 3 && len(long)-len(short) <= 3:
		if d := cp.editor.distance(short, long); 3*d <= len(long) {
			codes.Sibling = max(codes.Sibling, bits*(1-float32(d)/float32(len(long))))
			if prefix := commonPrefix(short, long); d == 1 && (prefix == len(short) || !normalize.IsDigit(short[prefix]) || !normalize.IsDigit(long[prefix])) {
				return qualityWeak
			}
		}
	}
	return 0
}

// extendsCode reports whether long is the model number short with a series prefix,
// a suffix or inner letters added. One more digit in a number makes another model.
func extendsCode(short, long []byte) bool {
	start := bytes.Index(long, short)
	if start < 0 {
		return len(short) >= 4 && len(long)-len(short) <= 4 && short[0] == long[0] && countDigits(short) == countDigits(long) && isContraction(short, long)
	}
	splitsNumber := func(i int) bool {
		return i > 0 && i < len(long) && normalize.IsDigit(long[i-1]) && normalize.IsDigit(long[i])
	}
	if splitsNumber(start) || splitsNumber(start+len(short)) {
		return false
	}
	digits := countDigits(short)
	return len(short) >= 4 || digits > 0 && digits < len(short) && start >= 3 && countDigits(long[:start]) == 0 // F5 in DMCF5
}
