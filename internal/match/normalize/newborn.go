package normalize

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/erdb/erdb/internal/match/lexicon"
)

// Hospitals register a newborn under a label such as "Baby Boy A", "Twin 2" or
// "Girl1Imelda". The twins of one birth then differ only in that letter or digit.

// recordBirthOrder sets the draft's BirthOrder and Sex from the words of its name.
func (pr *Profiler) recordBirthOrder() {
	n := &pr.name
	var order uint8
	var labelled bool
	for _, words := range n.parts {
		for _, p := range words {
			word := n.text[p.Offset:p.End]
			isLabel := pr.isBirthLabel(p)
			switch {
			case isLabel:
			case len(word) > 3 && (p.Has&HasDigit != 0 || startsWithBirthLabel(word)):
				if i := slices.IndexFunc(word, IsDigit); i >= 0 && containsBirthLabel(word) {
					isLabel, order = true, word[i]-'0'
				} else if isLabel = pr.Vocab.Find(Hash32(word[:len(word)-1])).Traits&IsBirthLabel != 0; isLabel {
					order = pr.parseBirthOrder(word[len(word)-1:])
				}
			default:
				order = cmp.Or(order, pr.parseBirthOrder(word))
			}
			if labelled = labelled || isLabel; isLabel && bytes.Contains(word, []byte("girl")) {
				pr.draft.Sex = Female
			} else if isLabel && bytes.Contains(word, []byte("boy")) {
				pr.draft.Sex = Male
			}
		}
	}
	if labelled {
		pr.draft.BirthOrder = order
	}
}

func containsBirthLabel(word []byte) bool {
	return slices.ContainsFunc(lexicon.BirthLabels, func(label string) bool { return bytes.Contains(word, []byte(label)) })
}

// startsWithBirthLabel is a quick test for a label and a letter written as one word, as in TwinB.
func startsWithBirthLabel(word []byte) bool {
	if len(word) < 5 {
		return false
	}
	prefix := string(word[:4])
	return prefix == "baby" || prefix == "twin" || prefix == "girl"
}

// parseBirthOrder returns 1 for A, 1, I and "one", and so on. It returns 0 for any other word.
func (pr *Profiler) parseBirthOrder(word []byte) uint8 {
	if expansion := pr.Vocab.Find(Hash32(word)).expansion; len(word) > 1 && len(expansion) == 1 {
		word = expansion
	}
	switch c := word[0]; {
	case len(word) > 1:
	case c >= 'a' && c <= 'f':
		return c - 'a' + 1
	case c == 'i':
		return 1
	case IsDigit(c):
		return c - '0'
	}
	return 0
}
