package table

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// How much of a file decides its delimiter and header.
const (
	sampleRows  = 200
	sampleBytes = 1 << 20
)

const invalidNUL = "the text holds NUL bytes; if it is UTF-16 without a byte-order mark, add --encoding utf-16le"

// Distinct trims names, calls an empty one column_N, and adds _2, _3 and so
// on to those that repeat an earlier one.
func Distinct(names []string) []string {
	out := make([]string, len(names))
	taken := make(map[string]bool, len(names))
	for i, name := range names {
		if name = strings.TrimSpace(name); name != "" && !taken[textnorm.ColumnKey(name)] {
			out[i], taken[textnorm.ColumnKey(name)] = strings.Clone(name), true
		}
	}
	suffix := map[string]int{}
	for i, name := range names {
		if out[i] != "" {
			continue
		}
		if name = strings.TrimSpace(name); name == "" {
			name = fmt.Sprintf("column_%d", i+1)
		}
		for out[i] = name; taken[textnorm.ColumnKey(out[i])]; {
			suffix[name]++
			out[i] = fmt.Sprintf("%s_%d", name, suffix[name]+1)
		}
		taken[textnorm.ColumnKey(out[i])] = true
	}
	return out
}

func isBlank(values []string) bool {
	for _, v := range values {
		if strings.TrimSpace(v) != "" {
			return false
		}
	}
	return true
}

func countCells(values []string, match func(string) bool) int {
	n := 0
	for _, v := range values {
		if match(strings.TrimSpace(v)) {
			n++
		}
	}
	return n
}

func countFilled(values []string) int {
	return countCells(values, func(v string) bool { return v != "" })
}

// usedWidth is the width of a row without the blanks at its end.
func usedWidth(values []string) int {
	n := len(values)
	for n > 0 && isBlank(values[n-1:n]) {
		n--
	}
	return n
}

// fits reports whether a row has a field for each name in a header, and no
// value beyond the header's end.
func fits(header, values []string) bool {
	return len(values) >= usedWidth(header) && usedWidth(values) <= len(header)
}

var (
	// dataCell matches numbers, dates, phone numbers and e-mail addresses.
	dataCell = regexp.MustCompile(`^[-+(]?\d[-\d\s.,:/()+TZ]*$|^\S+@\S+\.\S+$`)
	// headerWord matches the Key of a name that is common in headers.
	headerWord = regexp.MustCompile(`^(id|(first|last|full|given|family|sur|company|product)?name|e?mail(address)?|(tele)?phone|address|street|city|country|zip|post(al)?code|dob|title|company|description|source|nom|nombre|nome|vorname|nachname)$`)
)

func countHeaderWords(values []string) int {
	return countCells(values, func(v string) bool { return len(v) < 32 && headerWord.MatchString(textnorm.ColumnKey(v)) })
}

// findHeader returns the index of the row that names the columns. It is the
// first unless a fuller row of names follows what reads as a title, export
// details or group names.
func findHeader(sample []Row, o Options) int {
	if o.NoHeader || o.HeaderRow > 0 {
		return 0
	}
	fullest := 0
	for _, row := range sample {
		fullest = max(fullest, countFilled(row.Values))
	}
	header := 0
	for i := 1; i < min(len(sample), 30); i++ {
		if countFilled(sample[i-1].Values)*4 > fullest*3 {
			break
		}
		above, row := sample[header].Values, sample[i].Values
		words, wordsAbove := countHeaderWords(row), countHeaderWords(above)
		filled, filledAbove := countFilled(row), countFilled(above)
		if filled <= filledAbove || words < wordsAbove || words == 0 && countCells(row, dataCell.MatchString) > 0 {
			continue
		}
		gap := sample[i].Line > sample[i-1].Line+1
		if gap || words > wordsAbove || filled >= 2*filledAbove || countCells(above, dataCell.MatchString) > 0 {
			header = i
		}
	}
	return header
}

// A layout says which rows of a grid are data and how wide they must be.
type layout struct {
	headerLine int // data starts below it
	width      int
	named      int // the columns up to the last that has a name
	ragged     bool
}

// readHeader sets t.Columns from sample[header].
func (t *Table) readHeader(sample []Row, header int, o Options) (layout, error) {
	if len(sample) == 0 {
		if o.HeaderRow > 0 {
			return layout{}, fmt.Errorf("it ends before %s, which --header-row names", t.Place(o.HeaderRow))
		}
		return layout{}, fmt.Errorf("%w: there is not even a header", ErrEmpty)
	}
	row := sample[header]
	names := row.Values
	l := layout{headerLine: row.Line, width: len(names), named: usedWidth(names), ragged: o.Ragged}
	switch {
	case l.width > MaxColumns:
		return l, errorAt(row.Line, "%d columns are more than the limit of %d", l.width, MaxColumns)
	case strings.Contains(strings.TrimRight(strings.Join(names, ""), "\x00"), "\x00"):
		return l, errorAt(row.Line, invalidNUL)
	case o.NoHeader:
		l.headerLine, names = row.Line-1, make([]string, l.width)
	case o.HeaderRow == 0 && !o.TrustHeader:
		if err := validateHeader(sample, header); err != nil {
			return l, err
		}
	}
	if header > 0 {
		t.notef("took %s as the header and skipped what is above it (--header-row says otherwise)", t.Place(row.Line))
	}
	t.setColumns(names)
	return l, nil
}

// setColumns makes names distinct, with a note for each that it changes.
func (t *Table) setColumns(names []string) {
	t.Columns = Distinct(names)
	for i, name := range names {
		if name = strings.TrimSpace(name); name != "" && name != t.Columns[i] {
			t.notef("the repeated column %q is called %q", name, t.Columns[i])
		}
	}
}

// dropUnusedColumns takes off the columns at the end that have neither a name
// nor a value, which a delimiter at the end of each line leaves.
func (t *Table) dropUnusedColumns(l layout) error {
	used := l.named
	if used == len(t.Columns) {
		return nil
	}
	for row, err := range t.rows {
		if err != nil {
			return err
		}
		if used = max(used, usedWidth(row.Values)); used == len(t.Columns) {
			break
		}
	}
	t.Columns = t.Columns[:used]
	return nil
}

// dropColumns takes the marked columns out of t.Columns and of every row.
func (t *Table) dropColumns(drop []bool) {
	without := func(values []string) []string {
		kept := values[:0]
		for i, v := range values {
			if !drop[i] {
				kept = append(kept, v)
			}
		}
		return kept
	}
	t.Columns, t.rows = without(t.Columns), mapRows(t.rows, without)
}
