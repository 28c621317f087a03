package match

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/match/normalize"
)

// LookupKeys appends the keys under which a partial query finds its records. It appends none for any other query.
func (w *Worker) LookupKeys(query Profile, dst []uint64) []uint64 {
	if !w.scorer.IsPartial(query) {
		return dst
	}
	return w.keyer.QueryKeys(query, dst)
}

// MeasureLookup returns the bits by which a partial query identifies a stored record, or 0 if it does not.
// See [classify.Scorer.MeasureLookup].
func (w *Worker) MeasureLookup(query, stored Profile) float32 {
	if !w.scorer.IsPartial(query) {
		return 0
	}
	return w.scorer.MeasureLookup(query, stored)
}

// ScoreLookup is the score of a record that a query identifies, given the number of
// clusters that it identifies equally well. It is below one half from four clusters.
func ScoreLookup(clusterCount int) float32 { return 2.85 / float32(clusterCount+2) }

// SplitFullName divides a person's name into the values of a given-name and a family-name column.
func SplitFullName(name string) (given, family string) {
	lookUp := func(word string) *normalize.Entry {
		return normalize.LoadVocabulary().Find(normalize.Hash32([]byte(strings.ToLower(strings.Trim(word, " ,.")))))
	}
	if family, given, found := strings.Cut(name, ","); found && lookUp(given).Generation == 0 {
		return given, family
	}
	words := strings.Fields(name)
	if len(words) == 0 {
		return "", ""
	}
	if first, size := utf8.DecodeRuneInString(words[0]); unicode.In(first, unicode.Han, unicode.Hangul) { // the family name is first
		if len(words) > 1 {
			return strings.Join(words[1:], " "), words[0]
		}
		if utf8.RuneCountInString(words[0]) > 3 {
			size *= 2
		}
		return strings.ToValidUTF8(words[0][size:], ""), strings.ToValidUTF8(words[0][:size], "")
	}
	cut := len(words) - 1
	for cut > 1 && (lookUp(words[cut]).Generation != 0 || lookUp(words[cut-1]).Traits&(normalize.IsParticle|normalize.IsBoundPrefix) != 0) {
		cut--
	}
	return strings.Join(words[:cut], " "), strings.Join(words[cut:], " ")
}
