package resolver

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/lexicon"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

var (
	// unusableValue matches spreadsheet errors, negative sentinels, masked numbers
	// and numbers that a spreadsheet has rounded to scientific notation.
	unusableValue = regexp.MustCompile(`(?i)^(#.*[!?]|-(1|9+)|\d[.,]\d+e\+\d+|[x\W]*(xxx|\*\*\*|•••)[x\W]*\d*)$`)
	// fillerValue matches normalised values: zeros, nines or NaN.
	fillerValue = regexp.MustCompile(`^(0+|\D+000+|9{5,}|nan)$`)

	placeholderValues = sync.OnceValue(func() map[string]bool {
		values := map[string]bool{}
		for _, text := range lexicon.Placeholders {
			values[string(appendAlphanumerics(nil, text))] = true
		}
		return values
	})
)

func appendAlphanumerics(dst []byte, text string) []byte {
	return slices.DeleteFunc(textnorm.AppendWords(dst, text), func(c byte) bool { return c == ' ' })
}

// normalizeIdentifier returns the letters and digits of value in lower case, without
// a number's leading zeros or ".0". It returns nothing for a blank or a placeholder.
func normalizeIdentifier(scratch []byte, value string) []byte {
	const minRepeated, minAscending = 7, 8
	value = strings.TrimSpace(value)
	if whole, found := strings.CutSuffix(value, ".0"); found && strings.Trim(whole, "-0123456789") == "" {
		value = whole
	}
	text := appendAlphanumerics(scratch[:0], value)
	switch {
	case len(text) == 0, unusableValue.MatchString(value), fillerValue.Match(text), placeholderValues()[string(text)],
		len(text) >= minRepeated && bytes.Equal(text[1:], text[:len(text)-1]),
		len(text) >= minAscending && strings.Contains(ascendingDigits, string(text)):
		return text[:0]
	case strings.Contains(value, "@"): // punctuation distinguishes e-mail addresses
		return append(text[:0], strings.ToLower(value)...)
	case len(bytes.Trim(text, "0123456789")) == 0:
		return append(text[:0], bytes.TrimLeft(text, "0")...)
	}
	return text
}

// MustMatch hashes the values of the must-match columns. It serves one goroutine.
type MustMatch struct {
	schema  *catalog.Schema
	columns []int
	// learnedPlaceholders has the hashes of the values that the model treats as blank.
	learnedPlaceholders map[uint64]bool
	values              []string
	scratch             []byte
}

// NewMustMatch returns the MustMatch of a state, or nil if it has no such column.
// With a nil model, only the built-in placeholders count as blank.
func NewMustMatch(s *catalog.State, model Inspector) *MustMatch {
	m := &MustMatch{schema: s.Schema, learnedPlaceholders: map[uint64]bool{}}
	for column, name := range s.Schema.Columns.List {
		if slices.Contains(s.MustMatch, name) {
			m.columns = append(m.columns, column)
		}
	}
	if len(m.columns) == 0 {
		return nil
	}
	if model == nil {
		return m
	}
	for _, report := range model.DescribeColumns() {
		if column, found := s.Schema.Columns.Number(report.Name); found {
			for _, text := range report.Placeholders {
				m.learnedPlaceholders[m.hashValue(int(column), text)] = true
			}
		}
	}
	return m
}

// hashValue returns 0 for a blank or a placeholder.
func (m *MustMatch) hashValue(column int, value string) uint64 {
	if m.scratch = normalizeIdentifier(m.scratch, value); len(m.scratch) == 0 {
		return 0
	}
	m.scratch = append(append(m.scratch, 0), m.schema.Columns.List[column]...)
	if hash := xxhash.Sum64(m.scratch) | 1; !m.learnedPlaceholders[hash] {
		return hash
	}
	return 0
}

// visitValues calls visit with the column number and the hash of each usable value of row.
func (m *MustMatch) visitValues(row record.Row, visit func(column int, hash uint64)) {
	m.values = row.Values(m.values[:0], m.columns[len(m.columns)-1]+1)
	for _, column := range m.columns {
		if hash := m.hashValue(column, m.values[column]); hash != 0 {
			visit(column, hash)
		}
	}
}

func (m *MustMatch) appendKeys(keys *featureindex.Keys, recordNumber uint32, row record.Row) {
	m.visitValues(row, func(_ int, hash uint64) {
		keys.Codes, keys.Nums = append(keys.Codes, featureindex.Code(hash)), append(keys.Nums, recordNumber)
	})
}

// EqualValues is two or more rows that have one value in a must-match column.
type EqualValues struct {
	Column int
	// Indexes are those of the rows, ascending.
	Indexes []int32
}

// GroupRows returns the sets of rows with an equal value, in an order that only the values determine.
func (m *MustMatch) GroupRows(rows []record.Row) (groups []EqualValues) {
	type entry struct {
		hash          uint64
		index, column int32
	}
	entries := make([]entry, 0, len(rows))
	for i, row := range rows {
		m.visitValues(row, func(column int, hash uint64) { entries = append(entries, entry{hash, int32(i), int32(column)}) })
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.index, b.index)) })
	for start, end := 0, 0; start < len(entries); start = end {
		for end < len(entries) && entries[end].hash == entries[start].hash {
			end++
		}
		if end-start > 1 {
			group := EqualValues{int(entries[start].column), make([]int32, end-start)}
			for i, e := range entries[start:end] {
				group.Indexes[i] = e.index
			}
			groups = append(groups, group)
		}
	}
	return groups
}

// ascendingDigits contains the filler values that count up.
const ascendingDigits = "01234567890"
