package table

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// The formula guard prefixes an apostrophe to a CSV or TSV cell that a
// spreadsheet would run. A cell that already looks guarded gets one more, so
// that removing one apostrophe on input restores every value.

// guardStart holds the bytes that can begin a cell for which needsGuard holds.
var guardStart = [256]bool{'\'': true, '=': true, '+': true, '-': true, '@': true, ' ': true, '\t': true, '\r': true, '\n': true, 0xef: true}

var numberOrPhone = regexp.MustCompile(`^[-+][-\d\s().,/]*(\d([eE][-+]?\d+|%|\s*(?i:x|ext\.?)\s*\d+))?\s*$`)

// isFormula reports whether a spreadsheet would run v, other than to show a
// signed number or a phone number.
func isFormula(v string) bool {
	v = strings.TrimLeft(v, " \t\r\n")
	switch first, _ := utf8.DecodeRuneInString(v); first {
	case '=', '@', '＝', '＠', '＋', '－':
		return true
	case '+', '-':
		return strings.Trim(v[1:], "0123456789 .-") != "" && !numberOrPhone.MatchString(v)
	}
	return false
}

func needsGuard(v string) bool {
	return v != "" && guardStart[v[0]] && isFormula(strings.TrimLeft(v, "'"))
}

func isGuarded(v string) bool { return needsGuard(v) && v[0] == '\'' }

func removeGuards(values []string) {
	for i, v := range values {
		if isGuarded(v) {
			values[i] = v[1:]
		}
	}
}

// undoFormulaGuard removes the guards of a delimited table that has any. A table
// with an unguarded formula was written without the guard and is left as it is,
// unless it has a cluster_id column and so is an export that someone edited.
func (t *Table) undoFormulaGuard(text textSource, delimiter byte) error {
	if found, err := hasLeadingApostrophe(text(), delimiter); !found || err != nil {
		return err
	}
	guardedCount, unguardedCount := 0, 0
	countGuards := func(values []string) {
		for _, v := range values {
			if isGuarded(v) {
				guardedCount++
			} else if needsGuard(v) {
				unguardedCount++
			}
		}
	}
	countGuards(t.Columns)
	for row, err := range t.rows {
		if err != nil {
			return err
		}
		countGuards(row.Values)
	}
	if guardedCount == 0 || unguardedCount > 0 && textnorm.FindColumn(t.Columns, "cluster_id") < 0 {
		return nil
	}
	t.notef("removed the apostrophe that guards a formula from %d of its cells (--keep-apostrophes turns this off)", guardedCount)
	removeGuards(t.Columns)
	t.Columns, t.rows = Distinct(t.Columns), mapRows(t.rows, func(values []string) []string {
		removeGuards(values)
		return values
	})
	return nil
}

// hasLeadingApostrophe is a prefilter: it is false only if no cell starts with an apostrophe.
func hasLeadingApostrophe(r io.Reader, delimiter byte) (bool, error) {
	cellStarts := []byte{delimiter, '"', '\n', '\r'}
	// block[0] is the byte before those that were just read.
	for block := append([]byte{'\n'}, make([]byte, blockSize)...); ; {
		n, err := r.Read(block[1:])
		for rest := block[:n+1]; ; {
			previous := bytes.IndexByte(rest[1:], '\'')
			if previous < 0 {
				break
			}
			if bytes.IndexByte(cellStarts, rest[previous]) >= 0 {
				return true, nil
			}
			rest = rest[previous+1:]
		}
		if block[0] = block[n]; errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
}
