package normalize

import (
	"bytes"
	"slices"
	"strconv"
)

var ordinalEndings = []string{"st", "nd", "rd", "th"}

// addWords adds the tokens of free text, with abbreviations expanded. It returns
// a bit for each token that starts a phrase.
func (pr *Profiler) addWords(r Role) (phraseStarts uint64) {
	if r == RolePlace || r == RoleCategory {
		if words := pr.Vocab.Find(Hash32(pr.Plain)).Region; words != nil {
			pr.addPhrase(words)
			return 0
		}
	}
	segments, first := pr.Segments, len(pr.draft.Tokens)
	if r == RoleName {
		segments = pr.withoutLegalForm(segments)
	}
	for i := 0; i < len(segments); {
		if segments[i].startsPhrase {
			phraseStarts |= 1 << (len(pr.draft.Tokens) - first)
			segments[i].startsPhrase = false // addQuantity may use only the start of the segment
		}
		i += pr.addNextWord(segments, i, r)
	}
	return phraseStarts
}

// addNextWord adds the word or number at segments[index], and returns the number of segments used.
func (pr *Profiler) addNextWord(segments []Segment, index int, r Role) int {
	p, rest, n := segments[index], segments[index:], 1
	if p.Has == HasWide {
		return pr.addGrams(rest, r)
	}
	if pr.Has&HasDigit != 0 {
		if n, ok := pr.addNumericWord(rest, r); ok {
			return n
		}
	}
	if index > 0 && p.size() == 3 && pr.isRedundantWord(rest) {
		return 1
	}
	if index > 0 && p.size() <= 2 {
		endsName := r == RoleName && len(rest) == 1 && p.Separator == ' '
		if value := RomanValue(pr.Bytes(p)); value > 0 && (endsName || pr.lookUp(segments[index-1]).Traits&IsSerialWord != 0) { // Part I
			pr.scratch = strconv.AppendInt(pr.scratch[:0], int64(value), 10)
			pr.addToken(pr.scratch, ClassNumber)
			return 1
		}
	}
	if len(rest) > 1 && rest[1].Separator != ' ' {
		if n = countInitials(rest); n == 1 {
			n = pr.countCodeSegments(rest)
		}
	}
	pr.addWord(joinSegments(rest[:n]), r, index > 0 && segments[index-1].Has == HasDigit)
	return n
}

// isRedundantWord reports whether segments start with "and", which is often an
// ampersand, or with an article moved to the end of a title, as in "Lantern, The".
func (pr *Profiler) isRedundantWord(segments []Segment) bool {
	word := string(pr.Bytes(segments[0]))
	return word == "and" || word == "the" && segments[0].Separator == ',' && (len(segments) == 1 || segments[1].startsPhrase)
}

// addWord adds a segment as one token, or as a number and the word attached to it.
func (pr *Profiler) addWord(p Segment, r Role, afterNumber bool) {
	p.End = min(p.End, p.Offset+maxTokenSize)
	text := pr.Bytes(p)
	if p.Has&HasDigit == 0 {
		hash := Hash32(text)
		pr.addAlphabeticWord(p, hash, pr.Vocab.Find(hash), r, afterNumber)
		return
	}
	if len(text) <= 3 && text[0] == 'v' && leadingDigits(text[1:]) == len(text)-1 && r != RoleAddress { // v2 is 2
		text = text[1:]
	}
	digits := leadingDigits(text)
	switch rest := text[digits:]; {
	case len(rest) == 0, digits > 0 && slices.Contains(ordinalEndings, string(rest)):
		pr.addToken(TrimZeros(text[:digits]), ClassNumber)
	case digits > 0 && digits <= 4 && len(rest) >= 4 && r != RoleAddress && !slices.ContainsFunc(rest, IsDigit): // 24port, but not 7D
		pr.addToken(TrimZeros(text[:digits]), ClassNumber)
		pr.addWord(Segment{Offset: p.Offset + int32(digits), End: p.End, Has: HasLower}, r, true)
	default:
		pr.addToken(text, ClassCode)
	}
}

// addAlphabeticWord adds a segment without digits, given its hash and its entry in the vocabulary.
func (pr *Profiler) addAlphabeticWord(p Segment, hash uint32, e *Entry, r Role, afterNumber bool) {
	text := pr.Bytes(p)
	switch text = text[:min(len(text), maxTokenSize)]; {
	case e.Traits&IsAttribute != 0 && (len(text) > 2 || r == RoleAddress):
		if e.expansion != nil {
			text = e.expansion
		}
		pr.addToken(text, ClassAttribute)
	case e.Traits&IsSize != 0 && r != RoleAddress && r != RoleText && !afterNumber:
		pr.addHashed(text, hash|ClassAttribute)
	case r == RoleAddress && len(text) > 6 && bytes.HasSuffix(text, []byte("str")):
		pr.scratch = append(append(pr.scratch[:0], text...), "asse"...)
		pr.addToken(pr.scratch, ClassWord)
	case e.Region != nil && p.Has == HasUpper && pr.Has&HasLower != 0 && !afterNumber && p.Offset > 0 && (r != RoleAddress || e.expansion == nil):
		pr.addPhrase(e.Region)
	case e.expansion != nil && IsDigit(e.expansion[0]):
		pr.addToken(e.expansion, ClassNumber)
	case e.expansion != nil && (len(text) > 1 || r == RoleAddress) && (string(text) != "in" || r == RoleName):
		pr.addToken(e.expansion, ClassCommon)
	case e.Traits&IsCommon != 0 && len(text) > 1:
		pr.addHashed(text, hash|ClassCommon)
	default:
		pr.addHashed(text, hash)
	}
}

// lookUp returns the vocabulary's entry for a segment of the scanned value.
func (pr *Profiler) lookUp(p Segment) *Entry { return pr.Vocab.Find(Hash32(pr.Bytes(p))) }

// IsUnitWord reports whether a segment of the scanned value is a word such as "apt" or "suite".
func (pr *Profiler) IsUnitWord(p Segment) bool {
	return p.Has&HasDigit == 0 && pr.lookUp(p).Traits&IsUnit != 0
}

func (pr *Profiler) addPhrase(words [][]byte) {
	for _, word := range words {
		if e := pr.Vocab.Find(Hash32(word)); e.Traits&IsAttribute != 0 {
			pr.addToken(word, ClassAttribute)
		} else if e.Traits&IsCommon != 0 {
			pr.addToken(word, ClassCommon)
		} else {
			pr.addToken(word, ClassWord)
		}
	}
}

// addGrams adds the character bigrams of the spaceless segments at the start of segments, and returns
// the number of segments used.
func (pr *Profiler) addGrams(segments []Segment, r Role) int {
	n := 1
	for n < len(segments) && segments[n].Has == HasWide {
		n++
	}
	text := pr.Plain[segments[0].Offset:segments[n-1].End]
	if r == RoleName {
		text = pr.WithoutWideForm(text)
	}
	text = pr.withoutDivisions(text)
	d := &pr.draft
	before := len(d.Tokens)
	pr.addToken(text[:min(4, len(text))], ClassGram)
	for i := 4; i < len(text) && len(d.Tokens) > before && len(d.Text) < 3*maxRecordText; i += 2 {
		d.Text = append(d.Text, text[i], text[i+1])
		d.Tokens = append(d.Tokens, Token{Hash: Hash32(text[i-2:i+2]) | ClassGram, Offset: uint16(len(d.Text) - 4), Size: 4})
	}
	return n
}

// withoutDivisions drops the character for a city or a province where it may follow the name of one.
func (pr *Profiler) withoutDivisions(text []byte) []byte {
	pr.scratch = append(pr.scratch[:0], text[:min(4, len(text))]...)
	for i := 4; i+2 <= len(text); i += 2 {
		if !slices.Contains(pr.Vocab.divisions, string(text[i:i+2])) {
			pr.scratch = append(pr.scratch, text[i:i+2]...)
		}
	}
	return pr.scratch
}

// WithoutWideForm drops a legal form from either end of spaceless text.
func (pr *Profiler) WithoutWideForm(text []byte) []byte {
	for _, form := range pr.Vocab.wideForms {
		if len(text) > len(form) {
			text = bytes.TrimSuffix(bytes.TrimPrefix(text, []byte(form)), []byte(form))
		}
	}
	return text
}

// withoutLegalForm drops Ltd, S.A. and the like from the ends of a name, and a leading "the".
func (pr *Profiler) withoutLegalForm(segments []Segment) []Segment {
	legal := func(from, to int) bool {
		return pr.Vocab.Find(Hash32(pr.Plain[segments[from].Offset:segments[to-1].End])).Traits&IsLegalForm != 0
	}
	isWeight := func(i int) bool { return segments[i-1].Has == HasDigit && string(pr.Bytes(segments[i])) == "kg" } // not a Kommanditgesellschaft
	for k := min(4, len(segments)-1); k > 0; k-- {
		if n := len(segments); k < n && segments[n-k].Separator != '-' && legal(n-k, n) && !isWeight(n-k) {
			segments = segments[:n-k]
			k = min(4, len(segments)-1) + 1
		}
	}
	if n := len(segments); n > 1 && string(pr.Bytes(segments[n-1])) == "and" {
		segments = segments[:n-1]
	}
	if len(segments) > 1 && (string(pr.Bytes(segments[0])) == "the" || (segments[0].End-segments[0].Offset > 2 || segments[0].Has == HasWide) && legal(0, 1)) {
		segments = segments[1:]
	}
	return segments
}
