package table

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// TextColumn is the one column of a file that holds a record a line.
const TextColumn = "text"

func (t *Table) openLines(text textSource) error {
	t.Columns = []string{TextColumn}
	start := func() *scanner { return newScanner(text(), noDelimiter, true) }
	t.scanRows(start, layout{width: 1, named: 1})
	first, err := start().next()
	if err != nil {
		return ignoreEOF(err)
	}
	if strings.Count(first.Values[0], "\x00") > 1 {
		return errorAt(first.Line, invalidNUL)
	}
	if cells := strings.FieldsFunc(first.Values[0], isDelimiter); len(cells) > 1 && countHeaderWords(cells) > 1 {
		t.notef("read as one record a line; if it is a table, add --input-format csv")
	}
	return nil
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

const delimiters = ",;\t|"

func isDelimiter(r rune) bool { return strings.ContainsRune(delimiters, r) }

// isFiller reports whether a row is blank, or the fence round a table that was
// copied from Markdown.
func isFiller(values []string) bool {
	return isBlank(values) || len(values) == 1 && strings.HasPrefix(values[0], "```") && fence.MatchString(values[0])
}

var fence = regexp.MustCompile("^```[a-z]*$")

// A dialect is one way to read the start of a file, and how well it works.
type dialect struct {
	delimiter byte
	sample    []Row
	header    int     // index in sample
	fit       float64 // the share of rows, from the header on, that are as wide as it
	err       error   // what ended the sample early
}

func (d dialect) width() int { return len(d.sample[d.header].Values) }

func tryDialect(text textSource, delimiter byte, o Options, skip int) dialect {
	d := dialect{delimiter: delimiter}
	s := newScanner(text(), delimiter, o.LiteralQuotes)
	var strays []bool
	for size := 0; len(d.sample) < sampleRows && (size < sampleBytes || len(d.sample) < 3); {
		row, err := s.next()
		if err != nil {
			d.err = ignoreEOF(err)
			break
		}
		if row.Line > skip && !isFiller(row.Values) {
			d.sample = append(d.sample, Row{row.Line, slices.Clone(row.Values)})
			strays = append(strays, s.stray)
			for _, v := range row.Values {
				size += len(v) + 1
			}
		}
	}
	if len(d.sample) == 0 {
		return d
	}
	d.header = findHeader(d.sample, o)
	for i, row := range d.sample[d.header:] {
		switch {
		case !fits(d.sample[d.header].Values, row.Values):
		case strays[d.header+i]:
			d.fit += 0.6
		default:
			d.fit++
		}
	}
	d.fit /= float64(len(d.sample) - d.header)
	return d
}

// chooseDialect picks the delimiter under which most rows are as wide as the
// header, and among equals the one that gives more columns.
func chooseDialect(text textSource, format Format, o Options) (dialect, error) {
	skip := max(o.HeaderRow-1, 0)
	first, err := newScanner(text(), noDelimiter, true).next()
	if err != nil {
		return dialect{}, ignoreEOF(err)
	}
	if line := strings.Trim(first.Values[0], `"`); len(line) >= 5 && strings.EqualFold(line[:4], "sep=") && line[4] < 0x80 {
		skip = max(skip, 1)
		if o.Delimiter == 0 {
			o.Delimiter = line[4]
		}
	}
	if o.Delimiter != 0 {
		d := tryDialect(text, o.Delimiter, o, skip)
		return d, d.err
	}
	var best, rival dialect
	for _, delimiter := range []byte(delimiters) {
		d := tryDialect(text, delimiter, o, skip)
		if len(d.sample) == 0 || d.width() == 1 || (d.header > 0 || o.NoHeader) && d.fit <= 0.7 {
			continue
		}
		if format == TSV && delimiter == '\t' {
			return d, d.err
		}
		switch order := compareDialects(d, best); {
		case order > 0:
			best, rival = d, dialect{}
		case order == 0:
			rival = d
		}
	}
	if rival.delimiter != 0 {
		return dialect{}, fmt.Errorf("both %q and %q could separate the columns; say which with --delimiter", best.delimiter, rival.delimiter)
	}
	if best.delimiter == 0 {
		best = tryDialect(text, noDelimiter, o, skip)
	}
	return best, best.err
}

func compareDialects(a, b dialect) int {
	if b.delimiter == 0 {
		return 1
	}
	// A header of known words decides even if bad rows follow: they are then
	// reported, not read in some other way.
	rank := func(d dialect) []float64 {
		header := d.sample[d.header].Values
		return []float64{float64(min(countHeaderWords(header), 2)), d.fit, float64(len(header))}
	}
	return slices.Compare(rank(a), rank(b))
}

func (t *Table) openDelimited(text textSource, o Options) error {
	d, err := chooseDialect(text, t.Format, o)
	if err != nil {
		return err
	}
	start := func() *scanner { return newScanner(text(), d.delimiter, o.LiteralQuotes) }
	l, err := t.readHeader(d.sample, d.header, o)
	if err != nil {
		return err
	}
	t.scanRows(start, l)
	if err := t.dropUnusedColumns(l); err != nil || o.KeepApostrophes {
		return err
	}
	return t.undoFormulaGuard(text, d.delimiter)
}

func (t *Table) scanRows(start func() *scanner, l layout) {
	t.rows = func(yield func(Row, error) bool) {
		s := start()
		s.width = l.width
		values := make([]string, len(t.Columns))
		for {
			row, err := s.next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Row{}, err)
				}
				return
			}
			if row.Line <= l.headerLine || isFiller(row.Values) {
				continue
			}
			if len(row.Values) != l.width {
				if err := l.checkWidth(row, s.stray); err != nil {
					yield(Row{}, err)
					return
				}
			}
			clear(values[copy(values, row.Values):])
			if !yield(Row{row.Line, values}, nil) {
				return
			}
		}
	}
}

func (l layout) checkWidth(row Row, stray bool) error {
	n := len(row.Values)
	var cure string
	switch {
	case n > l.width && !isBlank(row.Values[l.width:]):
		cure = "put quotes round a value that holds the delimiter, or see --delimiter and --header-row"
	case n < l.named && !l.ragged:
		cure = "mend the row, or add --ragged to read missing fields as blank"
	default:
		return nil
	}
	if stray {
		cure = "a quote is left open or out of place; mend it, or add --literal-quotes"
	}
	return errorAt(row.Line, "expected %d fields, found %d; %s", l.width, n, cure)
}
