package schema

import (
	"cmp"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
)

// A placeholder that is not in the lexicon is detected in three ways: it fills many
// rows that have nothing else in common, in a column where values seldom
// repeat, or it fills columns of quite different kinds, or it co-occurs
// with known placeholders.

const (
	maxPlaceholderRows = 8000 // rows searched for placeholders
	maxPlaceholders    = 12   // in a column
	// minPlaceholderTextRows is the number of rows that must hold a placeholder before the model stores
	// its text.
	minPlaceholderTextRows = 20
)

// frequentValue is a value that several rows hold in one column.
type frequentValue struct {
	hash  uint32
	count int
}

func (in *inference) findPlaceholders(w *normalize.Profiler) {
	m, rows := in.schema, in.rows[:min(len(in.rows), maxPlaceholderRows)]
	hashes, tops := make([][]uint32, len(m.Columns)), make([][]frequentValue, len(m.Columns))
	distinct := make([]float64, len(m.Columns))
	for i, c := range m.Columns[:min(len(m.Columns), 2*maxCompared)] {
		if c.Kind == normalize.Noise || c.Kind == normalize.Gender || c.Ignore {
			continue
		}
		hashes[i] = make([]uint32, len(rows))
		for k, r := range rows {
			if w.ScanValue(i, normalize.ValueAt(r, i)) {
				hashes[i][k] = normalize.Hash32(w.Plain)
			}
		}
		tops[i], distinct[i] = findMostFrequent(hashes[i])
	}
	subject := len(m.PersonColumns) > 0 || in.first(normalize.Name) >= 0 // otherwise these values are all that a row is
	for i := range m.Columns {
		c := &m.Columns[i]
		for _, v := range tops[i] {
			unique := slices.Contains([]normalize.Kind{normalize.Phone, normalize.Email, normalize.Code, normalize.Address, normalize.Date, normalize.FullName}, c.Kind) && distinct[i] > 0.25 && v.count >= max(4, len(rows)/200)
			unique = unique && subject && (c.Kind != normalize.Address || len(m.PersonColumns) > 0 || v.count >= max(8, len(rows)/25)) // firms share buildings
			unique = unique && (len(tops[i]) < maxPlaceholders || v.count > 4*tops[i][maxPlaceholders-1].count) && (c.Kind != normalize.Date || v.count >= len(rows)/50 && in.hasParties())
			named := (c.Kind == normalize.GivenName || c.Kind == normalize.FamilyName) && v.count >= max(8, len(rows)/25) && v.count > 4*tops[i][len(tops[i])-1].count &&
				len(tops[i]) > 3 && v.count > 3*tops[i][2].count && w.Vocab.Find(v.hash).Traits&(normalize.IsGiven|normalize.IsSurname) == 0
			if (unique || named || in.fillsOtherKind(i, v, hashes, tops)) && in.areRowsUnrelated(w, i, v, hashes, distinct) {
				in.addPlaceholder(i, v, hashes[i])
			}
		}
	}
	in.findCooccurringPlaceholders(w, hashes, distinct)
}

func (in *inference) addPlaceholder(column int, v frequentValue, hashes []uint32) {
	c := &in.schema.Columns[column]
	if len(c.Placeholders) >= 2*maxPlaceholders || slices.Contains(c.Placeholders, v.hash) {
		return
	}
	c.Placeholders = append(c.Placeholders, v.hash)
	if v.count >= minPlaceholderTextRows {
		c.PlaceholderTexts = append(c.PlaceholderTexts, normalize.ValueAt(in.rows[slices.Index(hashes, v.hash)], column))
	}
}

// personalKinds are the kinds whose values unrelated people share only by chance.
var personalKinds = []normalize.Kind{normalize.GivenName, normalize.FamilyName, normalize.FullName, normalize.Date, normalize.Phone, normalize.Email}

// findCooccurringPlaceholders finds placeholders that are too infrequent to detect alone. A row with
// an invented phone number often has an invented birth date too.
func (in *inference) findCooccurringPlaceholders(w *normalize.Profiler, hashes [][]uint32, distinct []float64) {
	var suspects [][]int // sets of rows that hold one sort of placeholder
	given, family := in.first(normalize.GivenName), in.first(normalize.FamilyName)
	if given >= 0 && family >= 0 && hashes[given] != nil && hashes[family] != nil {
		suspects = append(suspects, rowsWhere(hashes[given], func(k int) bool { return hashes[given][k] != 0 && hashes[given][k] == hashes[family][k] }))
	}
	var personal []int
	for i, c := range in.schema.Columns {
		if hashes[i] == nil || !slices.Contains(personalKinds, c.Kind) || len(personal) == maxPlaceholders {
			continue
		}
		formal := slices.Index(personalKinds, c.Kind) > 2 // its format may identify it as a placeholder
		blank := rowsWhere(hashes[i], func(k int) bool {
			value := normalize.ValueAt(in.rows[k], i)
			return value != "" && (hashes[i][k] == 0 || slices.Contains(c.Placeholders, hashes[i][k]) || formal && w.HashValue(i, value) == 0)
		})
		for _, k := range blank {
			hashes[i][k] = 0
		}
		personal, suspects = append(personal, i), append(suspects, blank)
	}
	for _, rows := range suspects {
		for _, i := range personal {
			for _, v := range findOverrepresented(hashes[i], rows) {
				if in.areRowsUnrelated(w, i, v, hashes, distinct) {
					in.addPlaceholder(i, v, hashes[i])
				}
			}
		}
	}
}

func rowsWhere(column []uint32, holds func(row int) bool) (rows []int) {
	for k := range column {
		if holds(k) {
			rows = append(rows, k)
		}
	}
	return rows
}

// findOverrepresented returns the values of column that occur in rows far more often than chance
// explains.
func findOverrepresented(column []uint32, rows []int) (values []frequentValue) {
	const minCount = 3
	if len(rows) < minCount {
		return nil
	}
	among := make([]uint32, len(rows))
	for i, k := range rows {
		among[i] = column[k]
	}
	top, _ := findMostFrequent(among)
	n := float64(len(column))
	for _, v := range top {
		if v.count < minCount {
			break
		}
		all := len(rowsWhere(column, func(k int) bool { return column[k] == v.hash }))
		expected := float64(all) * float64(len(rows)) / n
		if 2*v.count >= all && float64(v.count)*math.Log2(float64(v.count)/expected) >= math.Log2(n)+4 {
			values = append(values, frequentValue{v.hash, all})
		}
	}
	return values
}

// findMostFrequent returns the frequent values, in descending order of count, and the fraction of the
// remaining values that are distinct.
func findMostFrequent(hashes []uint32) (top []frequentValue, distinct float64) {
	counts, filled := normalize.NewHashTable(len(hashes)), 0
	for _, h := range hashes {
		if h != 0 {
			*counts.At(h)++
			filled++
		}
	}
	for _, s := range counts.Slots {
		if int(s.Value) >= max(2, len(hashes)/400) {
			top = append(top, frequentValue{s.Key, int(s.Value)})
		}
	}
	slices.SortFunc(top, func(a, b frequentValue) int { return cmp.Or(b.count-a.count, cmp.Compare(a.hash, b.hash)) })
	top = top[:min(len(top), maxPlaceholders)]
	for _, v := range top[:min(len(top), 2)] {
		filled -= v.count - 1
	}
	return top, float64(counts.Count) / float64(max(filled, 1))
}

// fillsOtherKind reports whether value v of column i is also frequent in a column where no real value
// would be equal: both halves of a name, or a name and a phone.
func (in *inference) fillsOtherKind(i int, v frequentValue, hashes [][]uint32, tops [][]frequentValue) bool {
	family := func(k normalize.Kind) int {
		return slices.IndexFunc([][]normalize.Kind{{normalize.GivenName, normalize.MiddleName, normalize.FamilyName, normalize.FullName}, {normalize.Phone}, {normalize.Email}, {normalize.Date}}, func(f []normalize.Kind) bool { return slices.Contains(f, k) })
	}
	a := in.schema.Columns[i].Kind
	for j, c := range in.schema.Columns {
		if j == i || !slices.ContainsFunc(tops[j], func(u frequentValue) bool { return u.hash == v.hash }) {
			continue
		}
		both := 0
		for k, h := range hashes[i] {
			if h == v.hash && hashes[j][k] == h {
				both++
			}
		}
		halves := a == normalize.GivenName && c.Kind == normalize.FamilyName || a == normalize.FamilyName && c.Kind == normalize.GivenName
		if halves && both >= 2 && 4*both >= v.count || family(a) != family(c.Kind) && (family(c.Kind) > 0 || family(a) > 0 || both >= 2 && 4*both >= v.count) {
			return true
		}
	}
	return false
}

// areRowsUnrelated reports whether the rows that hold v in column i mostly differ, after
// normalisation, in the table's other high-cardinality columns.
func (in *inference) areRowsUnrelated(w *normalize.Profiler, i int, v frequentValue, hashes [][]uint32, distinct []float64) bool {
	const enough = 200
	rows := rowsWhere(hashes[i], func(k int) bool { return hashes[i][k] == v.hash })
	votes := 0.0
	for j, column := range hashes {
		if j == i || distinct[j] < 0.15 || in.schema.Columns[j].Kind == normalize.Category {
			continue
		}
		var counts normalize.HashTable
		filled, maxCount := 0, uint32(0)
		for _, k := range rows[:min(len(rows), enough)] {
			if column[k] == 0 || column[k] == v.hash {
				continue
			}
			if mark := w.HashValue(j, normalize.ValueAt(in.rows[k], j)); mark != 0 {
				at := counts.At(uint32(mark))
				*at++
				filled, maxCount = filled+1, max(maxCount, *at)
			}
		}
		if filled >= 2 && (maxCount == 1 || 3*int(maxCount) <= filled) {
			votes++
		} else if filled >= 2 {
			votes -= 0.6
		}
	}
	return votes > 0
}
