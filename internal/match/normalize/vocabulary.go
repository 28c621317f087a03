package normalize

import (
	"slices"
	"strings"
	"sync"

	"github.com/erdb/erdb/internal/match/lexicon"
)

// Entry is the lexicon's data for one folded word or phrase.
type Entry struct {
	Traits      Trait
	Month       uint8
	Generation  uint8
	Directions  uint8    // a bit for each of north, south, east and west
	sex         Sex      // implied by this title
	expansion   []byte   // the canonical spelling of it and its abbreviations
	Region      [][]byte // the words of the country or state that it names
	NameGroups  []uint16 // the groups of given names that it belongs to
	FormalGroup uint16   // the group that it heads, if any
}

// Sex is Male, Female, or zero if unknown.
type Sex = uint8

// The sexes.
const (
	Male   Sex = 1
	Female Sex = 2
)

// Trait is a set of properties of a word.
type Trait uint32

// The traits. Each but IsCommon corresponds to a list in package lexicon.
const (
	IsPlaceholder Trait = 1 << iota
	IsLegalForm
	IsTitle
	IsMailbox
	IsFemale
	IsMale
	IsGiven
	IsSurname
	IsCommon // an uninformative word
	IsStreetWord
	IsOrganisationWord
	IsParticle
	IsAttribute
	IsSize
	IsUnit
	IsEdition
	IsBirthLabel
	IsNegation
	IsFloor
	IsBox
	IsNumberLabel
	IsQualifier
	IsSerialWord
	IsBoundPrefix
	IsPartyType
)

// Vocabulary is the lexicon, folded and hashed.
type Vocabulary struct {
	index     HashTable
	Entries   []Entry    // the first is blank, for unknown words
	NameForms [][][]byte // the names in each group of given names, counting from one
	// The legal forms and titles of spaceless scripts, folded, longest first.
	wideForms, wideTitles      []string
	divisions, addressCounters []string
	floorInitials              []byte // the first byte of each floor word
}

// Find returns the entry for the Hash32 of a word. The entry of an unknown word is zero.
func (v *Vocabulary) Find(hash uint32) *Entry { return &v.Entries[v.index.Get(hash)] }

// withOtherEndings adds Peggie to a group of names that has Peggy, and the reverse.
func withOtherEndings(group []string) []string {
	all := slices.Clone(group)
	for _, name := range group[1:] {
		if stem, ok := strings.CutSuffix(name, "y"); ok && len(stem) > 2 {
			all = append(all, stem+"ie", stem+"i")
		} else if stem, ok := strings.CutSuffix(name, "ie"); ok && len(stem) > 2 {
			all = append(all, stem+"y", stem+"i")
		}
	}
	return all
}

// LoadVocabulary returns the shared vocabulary, building it on first use.
var LoadVocabulary = sync.OnceValue(func() *Vocabulary {
	v := &Vocabulary{Entries: make([]Entry, 1, 8192), NameForms: make([][][]byte, 1+len(lexicon.Nicknames))}
	var s Scanner
	plain := func(word string) []byte {
		s.Scan(word)
		return slices.Clone(s.Plain)
	}
	at := func(word string) *Entry {
		s.Scan(word)
		i := v.index.At(Hash32(s.Plain))
		if *i == 0 {
			*i = uint32(len(v.Entries))
			v.Entries = append(v.Entries, Entry{})
		}
		return &v.Entries[*i]
	}
	mark := func(is Trait, words []string) {
		for _, word := range words {
			at(word).Traits |= is
		}
	}
	mark(IsPlaceholder, lexicon.Placeholders)
	mark(IsNegation, lexicon.Negations)
	mark(IsTitle, lexicon.Titles)
	mark(IsMailbox, lexicon.RoleMailboxes)
	mark(IsFemale|IsGiven, lexicon.FemaleNames)
	mark(IsMale|IsGiven, lexicon.MaleNames)
	mark(IsSurname, lexicon.Surnames)
	mark(IsCommon, lexicon.FunctionWords)
	mark(IsStreetWord|IsCommon, lexicon.StreetWords)
	mark(IsOrganisationWord|IsCommon, lexicon.OrganisationWords)
	mark(IsAttribute, lexicon.Attributes)
	mark(IsSize, lexicon.Sizes)
	mark(IsUnit, lexicon.UnitWords)
	mark(IsEdition, lexicon.Editions)
	mark(IsParticle, lexicon.NameParticles)
	mark(IsBirthLabel, lexicon.BirthLabels)
	mark(IsFloor, lexicon.FloorWords)
	mark(IsBox, lexicon.BoxWords)
	mark(IsNumberLabel, lexicon.NumberLabels)
	mark(IsQualifier, lexicon.Qualifiers)
	mark(IsSerialWord, lexicon.SerialWords)
	mark(IsPartyType, lexicon.PartyTypes)
	mark(IsBoundPrefix, lexicon.BoundPrefixes)
	for _, word := range lexicon.FloorWords {
		v.floorInitials = append(v.floorInitials, plain(word)[0])
	}
	for i, words := range lexicon.Directions {
		for _, word := range words {
			at(word).Traits |= IsAttribute
			at(word).Directions |= 1 << i
		}
	}
	for sex, titles := range map[Sex][]string{Male: lexicon.MaleTitles, Female: lexicon.FemaleTitles} {
		for _, title := range titles {
			at(title).sex = sex
		}
	}
	wide := func(words []string, minimum int) (found []string) {
		for _, word := range words {
			if s.Scan(word); s.Has == HasWide && len(s.Plain) >= 2*minimum {
				found = append(found, string(s.Plain))
			}
		}
		slices.SortStableFunc(found, func(a, b string) int { return len(b) - len(a) })
		return found
	}
	v.wideForms, v.wideTitles = wide(slices.Concat(lexicon.LegalForms...), 2), wide(lexicon.Titles, 1)
	v.divisions, v.addressCounters = wide(lexicon.Divisions, 1), wide(lexicon.AddressCounters, 1)
	for i, group := range lexicon.Nicknames {
		at(group[0]).FormalGroup = uint16(i + 1)
		for _, name := range group {
			v.NameForms[i+1] = append(v.NameForms[i+1], plain(name))
		}
		for _, name := range withOtherEndings(group) {
			e := at(name)
			e.Traits |= IsGiven
			e.NameGroups = append(e.NameGroups, uint16(i+1))
		}
	}
	for i, names := range lexicon.Months {
		for _, name := range names {
			at(name).Month = uint8(i + 1)
		}
	}
	for i, names := range [][]string{{"sr", "snr", "senior"}, {"jr", "jnr", "junior", "ii", "2nd", "filho", "hijo", "fils"}, {"iii", "3rd"}, {"iv", "4th"}} {
		for _, name := range names {
			at(name).Generation = uint8(i + 1)
		}
	}
	for _, group := range lexicon.LegalForms {
		mark(IsLegalForm, group)
		for _, form := range group {
			at(form).expansion = plain(group[0])
		}
	}
	for _, group := range slices.Concat(lexicon.Abbreviations, lexicon.RomanNumerals) {
		full, choice := plain(group[0]), at(group[0]).Traits&IsAttribute
		for _, word := range group[1:] {
			if IsDigit(word[0]) {
				full = []byte(strings.TrimRight(word, "stndrh"))
			} else if shared := at(word).expansion; shared != nil && len(word) > 1 && choice == 0 {
				full = shared // "st" makes one word of street and saint
			}
		}
		for _, word := range group {
			if e := at(word); (e.expansion == nil || choice != 0) && !IsDigit(word[0]) { // SE is also a legal form
				e.expansion = full
				e.Traits |= IsCommon | choice
			}
		}
	}
	for _, word := range lexicon.SerialWords {
		if expansion := at(word).expansion; expansion != nil { // "pt" makes one word of part and point
			at(string(expansion)).Traits |= IsSerialWord
		}
	}
	at("grey").expansion = plain("gray")
	for _, group := range lexicon.Regions {
		var words [][]byte
		for word := range strings.FieldsSeq(group[0]) {
			words = append(words, plain(word))
		}
		for _, name := range group {
			if e := at(name); e.Region == nil {
				e.Region = words
			}
		}
	}
	return v
})
