package table

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	alignedRows = 1000 // the rows that decide the widths
	alignedGap  = 2
	minCutWidth = 16
)

// alignedEncoder lines columns up for reading, with numbers to the right.
type alignedEncoder struct {
	out     *bufio.Writer
	columns []Column
	options WriteOptions
	held    [][]string
	fits    []fit // nil while rows are held
}

// A fit is how a column is shown.
type fit struct {
	width       int
	cut, hidden bool
}

func newAlignedEncoder(out *bufio.Writer, columns []Column, o WriteOptions) *alignedEncoder {
	return &alignedEncoder{out: out, columns: columns, options: o, held: [][]string{printableRow(columnNames(columns))}}
}

func printableRow(values []string) []string {
	row := make([]string, len(values))
	for i, v := range values {
		row[i] = Printable(v)
	}
	return row
}

func (e *alignedEncoder) write(values []string) error {
	e.held = append(e.held, printableRow(values))
	if e.fits == nil && len(e.held) < alignedRows {
		return nil
	}
	return e.flush()
}

func (e *alignedEncoder) flush() error {
	if e.fits == nil {
		e.measure()
	}
	for _, row := range e.held {
		var line strings.Builder
		for i, v := range row {
			f := e.fits[i]
			if f.hidden {
				continue
			}
			if f.cut {
				v = runewidth.Truncate(v, f.width, "…")
			}
			if e.columns[i].Type == String {
				line.WriteString(runewidth.FillRight(v, f.width))
			} else {
				line.WriteString(runewidth.FillLeft(v, f.width))
			}
			line.WriteString(strings.Repeat(" ", alignedGap))
		}
		if _, err := e.out.WriteString(strings.TrimRight(line.String(), " ") + "\n"); err != nil {
			return err
		}
	}
	e.held = e.held[:0]
	return nil
}

func (e *alignedEncoder) end(complete bool) error {
	if !complete {
		return nil
	}
	if err := e.flush(); err != nil {
		return err
	}
	var hidden []string
	for i, f := range e.fits {
		if f.hidden {
			hidden = append(hidden, Printable(e.columns[i].Name))
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	_, err := fmt.Fprintf(e.out, "(No room for %s; -o FILE has them.)\n", runewidth.Truncate(strings.Join(hidden, ", "), 200, "…"))
	return err
}

// measure makes a line fit. It leaves out as few text columns, from the right,
// as lets the others stay readable, then narrows the widest of those.
func (e *alignedEncoder) measure() {
	e.fits = make([]fit, len(e.columns))
	var texts []*fit
	total, least := -alignedGap, -alignedGap
	for i, c := range e.columns {
		f := &e.fits[i]
		for _, row := range e.held {
			f.width = max(f.width, runewidth.StringWidth(row[i]))
		}
		total, least = total+f.width+alignedGap, least+f.width+alignedGap
		if c.Type == String {
			texts, least = append(texts, f), least-max(0, f.width-minCutWidth)
		}
	}
	limit := e.options.Width
	if limit == 0 || len(texts) == 0 {
		return
	}
	for e.options.Terminal && least > limit && len(texts) > 2 {
		f := texts[len(texts)-1]
		f.hidden, texts = true, texts[:len(texts)-1]
		total, least = total-f.width-alignedGap, least-min(f.width, minCutWidth)-alignedGap
	}
	for ; total > limit; total-- {
		widest := slices.MaxFunc(texts, func(a, b *fit) int { return a.width - b.width })
		if widest.width <= minCutWidth*2/3 {
			return
		}
		widest.width, widest.cut = widest.width-1, true
	}
}
