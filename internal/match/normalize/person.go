package normalize

import (
	"bytes"
	"cmp"
	"slices"
)

// The parts of a person's name. Their fields follow those of the columns.
const (
	PartGiven = iota
	PartMiddle
	PartFamily
	PartCount
)

// personName gathers one name from however many columns hold it.
type personName struct {
	text  []byte
	parts [PartCount][]Segment
	words []Segment
	// mayBeNewborn says that some word may be a birth label.
	mayBeNewborn bool
}

// addPerson adds the cells of the name of the row's subject. Columns that hold
// one part come first; a full name supplies what they lack.
func (pr *Profiler) addPerson(r Row) {
	m, n := pr.schema, &pr.name
	if len(m.PersonColumns) == 0 {
		return
	}
	n.text, n.mayBeNewborn = n.text[:0], false
	for i := range n.parts {
		n.parts[i] = n.parts[i][:0]
	}
	for _, column := range m.PersonColumns {
		if !pr.ScanValue(column, ValueAt(r, column)) {
			continue
		}
		switch c := &m.Columns[column]; c.Kind {
		case GivenName:
			n.setIfEmpty(PartGiven, pr.extractNameWords(false))
		case MiddleName:
			n.setIfEmpty(PartMiddle, pr.extractNameWords(false))
		case FamilyName:
			n.setIfEmpty(PartFamily, pr.extractNameWords(false))
		case Category:
			pr.recordAffix(pr.Vocab.Find(Hash32(pr.Plain)))
		default:
			pr.splitName(pr.extractNameWords(true), c.FamilyFirst)
		}
	}
	if given := n.parts[PartGiven]; len(given) > 1 && given[0].End-given[0].Offset > 1 && given[len(given)-1].End-given[len(given)-1].Offset == 1 && !pr.isBirthLabel(given[0]) {
		n.setIfEmpty(PartMiddle, given[len(given)-1:])
		n.parts[PartGiven] = given[:len(given)-1]
	}
	if n.mayBeNewborn {
		pr.recordBirthOrder()
	}
	for part, words := range n.parts {
		c := pr.beginCell(len(m.Columns) + part)
		for _, p := range words {
			pr.addToken(n.text[p.Offset:p.End], ClassOpaque)
		}
		pr.finishCell(c)
	}
	pr.addTransliteration(r)
}

// recordAffix stores the sex of a title, or the generation of a suffix, in the draft.
func (pr *Profiler) recordAffix(e *Entry) {
	pr.draft.Generation, pr.draft.Sex = cmp.Or(e.Generation, pr.draft.Generation), cmp.Or(e.sex, pr.draft.Sex)
}

func (pr *Profiler) isBirthLabel(p Segment) bool {
	return pr.Vocab.Find(Hash32(pr.name.text[p.Offset:p.End])).Traits&IsBirthLabel != 0
}

// withoutWideTitle drops a title from either end of a name in a spaceless script.
func (pr *Profiler) withoutWideTitle(p Segment) Segment {
	for _, title := range pr.Vocab.wideTitles {
		switch text, size := pr.Bytes(p), int32(len(title)); {
		case len(text) <= len(title):
			continue
		case bytes.HasSuffix(text, []byte(title)):
			p.End -= size
		case size > 4 && bytes.HasPrefix(text, []byte(title)):
			p.Offset += size
		default:
			continue
		}
		pr.recordAffix(pr.Vocab.Find(Hash32([]byte(title))))
		break
	}
	return p
}

// confusedDigits maps each digit to the letter that OCR or a typist may have replaced by it.
var confusedDigits = [10]byte{0: 'o', 1: 'l', 5: 's'}

func (n *personName) setIfEmpty(part int, words []Segment) {
	if len(n.parts[part]) == 0 {
		n.parts[part] = append(n.parts[part], words...)
	}
}

// extractNameWords returns the words of the scanned name, without titles or generation.
func (pr *Profiler) extractNameWords(full bool) []Segment {
	n := &pr.name
	base := int32(len(n.text))
	n.text, n.words = append(n.text, pr.Plain...), n.words[:0]
	segments := pr.Segments[:min(len(pr.Segments), 8)]
	bound := false // the previous word forms one name with the next
	for i, p := range segments {
		if i > 1 && segments[i-1].Separator == ',' && len(n.words) < i { // Quist, Dr Ada
			p.Separator = ','
		}
		e := &pr.Vocab.Entries[0]
		if len(segments) > 1 || p.End-p.Offset <= 4 {
			e = pr.lookUp(p)
		}
		isLabel := e.Traits&IsBirthLabel != 0 || startsWithBirthLabel(pr.Bytes(p)) || p.Has&HasDigit != 0 && containsBirthLabel(pr.Bytes(p))
		n.mayBeNewborn = n.mayBeNewborn || isLabel
		switch {
		case e.Generation != 0 && i > 0 && !n.mayBeNewborn:
			pr.recordAffix(e)
		case e.Traits&IsTitle != 0 && e.Traits&(IsGiven|IsSurname) == 0 && (i < len(segments)-1 || i > 1 || len(segments) == 1):
			pr.recordAffix(e)
		case full && e.Traits&IsPlaceholder != 0 && p.End-p.Offset > 3:
		default:
			if p.Has == HasWide {
				p = pr.withoutWideTitle(p)
			}
			p.Offset, p.End = p.Offset+base, p.End+base
			if word := n.text[p.Offset:p.End]; p.Has&HasDigit != 0 && p.Has&HasLetter != 0 && !IsDigit(word[len(word)-1]) && !isLabel {
				for k, c := range word {
					if IsDigit(c) {
						word[k] = cmp.Or(confusedDigits[c-'0'], c)
					}
				}
			}
			if last := len(n.words) - 1; bound && last >= 0 && n.words[last].End == p.Offset && !p.startsPhrase {
				n.words[last].End = p.End
				bound = e.Traits&IsParticle != 0 // Abd al Rahman
				continue
			}
			n.words = append(n.words, p)
			bound = e.Traits&IsBoundPrefix != 0 && (!full || len(segments) > 2)
		}
	}
	return n.words
}

// splitName divides a full name into its parts.
func (pr *Profiler) splitName(words []Segment, familyFirst bool) {
	n := &pr.name
	if len(words) == 0 {
		return
	}
	first, last := words[0], words[len(words)-1]
	if first.Has == HasWide && last.Has == HasWide && last.End-first.Offset >= 4 {
		cut := first.Offset + 2
		if last.End-first.Offset >= 8 {
			cut += 2
		}
		n.setIfEmpty(PartFamily, []Segment{{Offset: first.Offset, End: cut}})
		n.setIfEmpty(PartGiven, []Segment{{Offset: cut, End: last.End}})
		return
	}
	if len(words) == 1 {
		if len(n.parts[PartGiven])+len(n.parts[PartFamily]) == 0 {
			n.setIfEmpty(PartFamily, words)
		}
		return
	}
	family, rest := pr.cutFamily(words, familyFirst)
	given := 1
	for given < len(rest) && (rest[given].Separator == '-' || familyFirst && rest[given].End-rest[given].Offset > 1 && !pr.isPatronymic(rest[given]) || pr.isBirthLabel(rest[0])) {
		given++
	}
	n.setIfEmpty(PartFamily, family)
	n.setIfEmpty(PartGiven, rest[:given])
	n.setIfEmpty(PartMiddle, rest[given:])
}

// cutFamily splits two or more words into the family name and the rest, neither empty.
func (pr *Profiler) cutFamily(words []Segment, familyFirst bool) (family, rest []Segment) {
	for i := 1; i < len(words); i++ {
		if words[i].Separator == ',' {
			return words[:i], words[i:]
		}
	}
	first, last := words[0], words[len(words)-1]
	initialsLast := last.End-last.Offset == 1 && first.End-first.Offset > 1 && pr.Vocab.Find(Hash32(pr.name.text[first.Offset:first.End])).Traits&IsGiven == 0
	if familyFirst && first.End-first.Offset > 1 && (len(words) != 3 || !pr.isPatronymic(words[1])) || initialsLast || len(words) == 3 && pr.isPatronymic(last) && !pr.isPatronymic(words[1]) {
		return words[:1], words[1:]
	}
	cut := len(words) - 1
	for cut > 1 && (words[cut].Separator == '-' || pr.Vocab.Find(Hash32(pr.name.text[words[cut-1].Offset:words[cut-1].End])).Traits&IsParticle != 0) {
		cut--
	}
	return words[cut:], words[:cut]
}

var patronymics = []string{"vich", "vna", "ichna", "ilich", "mich", "kich", "itich"}

func (pr *Profiler) isPatronymic(p Segment) bool {
	word := pr.name.text[p.Offset:p.End]
	return slices.ContainsFunc(patronymics, func(end string) bool { return bytes.HasSuffix(word, []byte(end)) })
}
