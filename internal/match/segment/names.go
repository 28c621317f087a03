package segment

import (
	"bytes"
	"slices"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// maxLearningRows is the number of a layout's rows from which its values are learnt.
const maxLearningRows = 20_000

// subjectClass says whether a row is about a person or an organisation. A row of
// a probable class is in both segments, so that it still matches its duplicates.
type subjectClass uint8

const (
	probablePerson subjectClass = iota
	probableOrganisation
	person
	organisation
)

// nameClassifier divides the rows of a name column that holds people and organisations.
type nameClassifier struct {
	Column int
	// Markers take precedence over the name, the first one most.
	Markers []marker
	// OrganisationWords has the ascending hashes of the words, such as "plumbing", that few people's names have.
	OrganisationWords []uint32
}

// marker gives a Class to the rows whose Column has the value with Hash, or any value if Hash is 0.
type marker struct {
	Column int
	Hash   uint32
	Class  subjectClass
}

func hashValue(s *normalize.Scanner, value string) uint32 {
	s.Scan(value)
	return normalize.Hash32(s.Plain) | 1
}

func (c *nameClassifier) classify(s *normalize.Scanner, row match.Row) subjectClass {
	for _, m := range c.Markers {
		if value := normalize.ValueAt(row, m.Column); value != "" && (m.Hash == 0 || m.Hash == hashValue(s, value)) {
			return m.Class
		}
	}
	return classifyName(s, normalize.ValueAt(row, c.Column), c.OrganisationWords)
}

// nameForm is what the lexicon says about the words of a name.
type nameForm struct {
	// wordCount excludes initials, titles and particles.
	wordCount, givenCount                       int
	hasLegalForm, hasOrganisationWord, hasTitle bool
	hasLearntWord, startsWithGiven              bool
}

// readName scans name into s.
func readName(s *normalize.Scanner, name string, organisationWords []uint32) (form nameForm) {
	const personalTraits = normalize.IsGiven | normalize.IsSurname
	s.Scan(name)
	for i, word := range s.Segments {
		hash := normalize.Hash32(s.Bytes(word))
		entry := normalize.LoadVocabulary().Find(hash)
		switch traits := entry.Traits; {
		case word.End-word.Offset == 1, entry.Generation != 0, traits&normalize.IsParticle != 0 && i < len(s.Segments)-1:
			continue
		case traits&personalTraits != 0:
		case traits&normalize.IsTitle != 0 && i == 0:
			form.hasTitle = true
			continue
		case traits&normalize.IsLegalForm != 0 && i > 0:
			form.hasLegalForm = true
		case traits&normalize.IsOrganisationWord != 0:
			form.hasOrganisationWord = true
		default:
			_, isLearnt := slices.BinarySearch(organisationWords, hash)
			form.hasLearntWord = form.hasLearntWord || isLearnt
		}
		if entry.Traits&normalize.IsGiven != 0 {
			form.givenCount++
			form.startsWithGiven = form.startsWithGiven || form.wordCount == 0 || form.wordCount == 1 && word.Separator == ','
		}
		form.wordCount++
	}
	return form
}

// classifyName classifies a row by its name alone.
func classifyName(s *normalize.Scanner, name string, organisationWords []uint32) subjectClass {
	const maxPersonWords = 4
	form := readName(s, name, organisationWords)
	switch isPersonal := (form.startsWithGiven || form.hasTitle) && form.wordCount >= 2 && form.wordCount <= max(form.givenCount+1, 2); {
	case form.hasLegalForm && (form.wordCount > 2 || !isPersonal), form.hasOrganisationWord && !isPersonal && form.wordCount > 1:
		return organisation
	case form.hasLegalForm, form.hasOrganisationWord, form.hasLearntWord, form.wordCount > maxPersonWords, bytes.ContainsRune(s.Folded, '&'):
		return probableOrganisation
	case isPersonal && s.Has&normalize.HasDigit == 0:
		return person
	case len(s.Segments) == 1 && form.givenCount == 0 && s.Has&normalize.HasWide == 0:
		return probableOrganisation
	}
	return probablePerson
}

// examples is the rows whose names leave no doubt, by class.
type examples struct{ people, organisations []match.Row }

// learnNames returns a classifier if a name column of g holds both people and organisations, or nil.
func (t *table) learnNames(g *group) *nameClassifier {
	for _, column := range slices.Concat(g.listTargets(match.FullName), g.listTargets(match.Name)) {
		isSubject := slices.ContainsFunc(g.Subject, func(c int) bool { return g.Mapping.findTarget(c) == column })
		if !isSubject || t.columns[column].Kind != "" {
			continue
		}
		// The first, smaller sample rejects most tables.
		if _, isMixed := t.findExamples(g, column, maxLearningRows/10); !isMixed {
			continue
		}
		e, _ := t.findExamples(g, column, maxLearningRows)
		c := &nameClassifier{Column: column, Markers: t.learnMarkers(g, column, e), OrganisationWords: t.learnOrganisationWords(column, e)}
		if len(c.Markers) > 0 || !t.areNamedAfterPeople(column, e) {
			return c
		}
	}
	return nil
}

// findExamples classifies up to maxRows rows of each layout, and reports whether both classes are frequent.
func (t *table) findExamples(g *group, column, maxRows int) (e examples, isMixed bool) {
	nameCount, legalFormCount := 0, 0
	for row := range g.sampleMapped(maxRows) {
		name := normalize.ValueAt(row, column)
		if name == "" {
			continue
		}
		nameCount++
		switch classifyName(&t.scanner, name, nil) {
		case person:
			e.people = append(e.people, cloneRow(row))
		case organisation:
			if e.organisations = append(e.organisations, cloneRow(row)); readName(&t.scanner, name, nil).hasLegalForm {
				legalFormCount++
			}
		}
	}
	// Titles of films and songs have personal names and words such as "school", but no legal forms.
	return e, len(e.people) >= max(2, nameCount/12) && len(e.organisations) >= max(2, nameCount/200) && 5*legalFormCount >= len(e.organisations)
}

func cloneRow(row match.Row) match.Row {
	return match.Row{Values: slices.Clone(row.Values), Source: row.Source}
}

// areNamedAfterPeople reports whether many of the personal names start the name of
// an organisation, as "John Deere" does. They are then short forms of those.
func (t *table) areNamedAfterPeople(column int, e examples) bool {
	hashPrefix := func(row match.Row) uint64 {
		t.scanner.Scan(normalize.ValueAt(row, column))
		return normalize.Hash64(t.scanner.Plain[:t.scanner.Segments[min(len(t.scanner.Segments), 2)-1].End])
	}
	prefixes, count := map[uint64]bool{}, 0
	for _, row := range e.organisations {
		prefixes[hashPrefix(row)] = true
	}
	for _, row := range e.people {
		if prefixes[hashPrefix(row)] {
			count++
		}
	}
	return 4*count > len(e.people)
}

// classCounts is how many examples of each class have some feature.
type classCounts struct{ people, organisations int }

// countFeatures counts the examples with each feature that appendFeatures lists.
func (e examples) countFeatures(appendFeatures func(dst []uint32, row match.Row) []uint32) map[uint32]classCounts {
	counts := map[uint32]classCounts{}
	var features []uint32
	for i, row := range slices.Concat(e.people, e.organisations) {
		features = appendFeatures(features[:0], row)
		for _, feature := range features {
			c := counts[feature]
			if i < len(e.people) {
				c.people++
			} else {
				c.organisations++
			}
			counts[feature] = c
		}
	}
	return counts
}

// findDominantClass returns the class whose fraction with a feature is at least ratio times the other's.
func (e examples) findDominantClass(c classCounts, ratio int) (class subjectClass, found bool) {
	people, organisations := c.people*len(e.organisations), c.organisations*len(e.people)
	if people > organisations {
		return person, people >= ratio*organisations
	}
	return organisation, organisations > 0 && organisations >= ratio*people
}

func (t *table) learnOrganisationWords(column int, e examples) (words []uint32) {
	counts := e.countFeatures(func(dst []uint32, row match.Row) []uint32 {
		t.scanner.Scan(normalize.ValueAt(row, column))
		for _, word := range t.scanner.Segments {
			dst = append(dst, normalize.Hash32(t.scanner.Bytes(word)))
		}
		return dst
	})
	for word, c := range counts {
		if class, found := e.findDominantClass(c, 8); found && class == organisation && c.organisations >= 3*max(c.people, 1) {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return words
}

// learnMarkers finds the values of a column that states the class, and then the columns that only one class fills.
func (t *table) learnMarkers(g *group, nameColumn int, e examples) []marker {
	const maxTypeValues, minExamples = 12, 20
	var byValue, byColumn []marker
	for _, column := range g.Columns {
		counts := e.countFeatures(func(dst []uint32, row match.Row) []uint32 {
			if value := normalize.ValueAt(row, column); value != "" && column != nameColumn {
				dst = append(dst, hashValue(&t.scanner, value))
			}
			return dst
		})
		var filled, marked classCounts
		var markers []marker
		for hash, c := range counts {
			filled.people, filled.organisations = filled.people+c.people, filled.organisations+c.organisations
			if class, found := e.findDominantClass(c, 4); found {
				if markers = append(markers, marker{column, hash, class}); class == person {
					marked.people += c.people
				} else {
					marked.organisations += c.organisations
				}
			}
		}
		hasFewValues := len(counts) <= min(maxTypeValues, (len(e.people)+len(e.organisations))/3)
		if hasFewValues && 4*marked.people >= 3*len(e.people) && 4*marked.organisations >= 3*len(e.organisations) {
			slices.SortFunc(markers, func(a, b marker) int { return int(a.Hash>>1) - int(b.Hash>>1) })
			byValue = append(byValue, markers...)
		}
		isFrequent := 5*filled.people >= len(e.people) || 5*filled.organisations >= len(e.organisations)
		if class, found := e.findDominantClass(filled, 20); found && isFrequent && min(len(e.people), len(e.organisations)) >= minExamples {
			byColumn = append(byColumn, marker{Column: column, Class: class})
		}
	}
	return append(byValue, byColumn...)
}
