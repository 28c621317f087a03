package normalize

import (
	"slices"
	"unicode"

	"github.com/mozillazg/go-unidecode"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// Folding makes Cyrillic and Greek Latin, and keeps other scripts as they are,
// because transliteration makes different names equal: 李丽 and 黎莉 are both Li Li.
// A person's name in such a script has its transliteration as a payload, which is
// compared only with names in Latin letters.

// MaxTransliterationSize is the length of the longest transliteration that is kept.
const MaxTransliterationSize = 48

// addTransliteration stores the Latin letters of the row's name after its last cell, if the name is in another script.
func (pr *Profiler) addTransliteration(r Row) {
	if n := &pr.name; len(n.text) == 0 || n.text[0] < textnorm.FirstLetter || !slices.ContainsFunc(n.parts[:], func(words []Segment) bool { return len(words) > 0 }) {
		return
	}
	d := &pr.draft
	start := len(d.Text)
	for _, column := range pr.schema.PersonColumns {
		if value := ValueAt(r, column); len(value) <= 4*MaxTransliterationSize && pr.schema.Columns[column].Kind != Category {
			for _, c := range unidecode.Unidecode(value) {
				if unicode.IsLetter(c) {
					d.Text = append(d.Text, byte(unicode.ToLower(c)))
				}
			}
		}
	}
	if len(d.Text)-start > MaxTransliterationSize {
		d.Text = d.Text[:start]
	}
}

// Transliteration returns the lower-case Latin letters of a person's name in another
// script, or nothing. The record must have a name.
func (r *Record) Transliteration() []byte { return r.Text[r.Cells[len(r.Cells)-1].End:] }
