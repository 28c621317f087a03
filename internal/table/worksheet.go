package table

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// sharedStrings is a workbook's string table, concatenated.
type sharedStrings struct {
	text []byte
	ends []int
}

func (s *sharedStrings) get(i int) ([]byte, bool) {
	if i < 0 || i >= len(s.ends) {
		return nil, false
	}
	start := 0
	if i > 0 {
		start = s.ends[i-1]
	}
	return s.text[start:s.ends[i]], true
}

// visitChildren calls visit for each child of the element that d has just
// opened. visit must consume the child, if only with d.Skip.
func visitChildren(d *xml.Decoder, visit func(xml.StartElement) error) error {
	for {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = visit(token)
		case xml.EndElement:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// visitNamed is visitChildren for the children called name. It skips the others.
func visitNamed(d *xml.Decoder, name string, visit func(xml.StartElement) error) error {
	return visitChildren(d, func(child xml.StartElement) error {
		if child.Name.Local != name {
			return d.Skip()
		}
		return visit(child)
	})
}

// streamPart is visitNamed for the root element of a part.
func (b *workbook) streamPart(part, name string, visit func(*xml.Decoder) error) error {
	return b.read(part, func(r io.Reader) error {
		d := xml.NewDecoder(r)
		return ignoreEOF(visitChildren(d, func(xml.StartElement) error {
			return visitNamed(d, name, func(xml.StartElement) error { return visit(d) })
		}))
	})
}

func findAttribute(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name == (xml.Name{Local: name}) {
			return attribute.Value
		}
	}
	return ""
}

// appendText appends the character data of the element that d has just opened.
func appendText(dst []byte, d *xml.Decoder) ([]byte, error) {
	for start := len(dst); ; {
		token, err := d.Token()
		switch token := token.(type) {
		case xml.CharData:
			dst = append(dst, token...)
		case xml.StartElement:
			err = d.Skip()
		case xml.EndElement:
			if bytes.Contains(dst[start:], []byte("_x")) {
				dst = append(dst[:start], utf16Escapes.ReplaceAllFunc(dst[start:], decodeUTF16Escapes)...)
			}
			return dst, nil
		}
		if err != nil {
			return dst, err
		}
	}
}

// utf16Escapes matches a run of escaped UTF-16 code units (ST_Xstring in ECMA-376).
var utf16Escapes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

func decodeUTF16Escapes(escapes []byte) []byte {
	var units []uint16
	for ; len(escapes) > 0; escapes = escapes[len("_x0000_"):] {
		unit, _ := strconv.ParseUint(string(escapes[2:6]), 16, 16) // the pattern matched hexadecimal digits
		units = append(units, uint16(unit))
	}
	return []byte(string(utf16.Decode(units)))
}

// appendRichText appends the runs of a shared or inline string, without phonetic guides.
func appendRichText(dst []byte, d *xml.Decoder) ([]byte, error) {
	appendRun := func(xml.StartElement) (err error) {
		dst, err = appendText(dst, d)
		return err
	}
	err := visitChildren(d, func(child xml.StartElement) error {
		switch child.Name.Local {
		case "t":
			return appendRun(child)
		case "r":
			return visitNamed(d, "t", appendRun)
		}
		return d.Skip()
	})
	return dst, err
}

func (b *workbook) readSharedStrings(ctx context.Context, part string) error {
	return b.streamPart(part, "si", func(d *xml.Decoder) (err error) {
		if b.shared.text, err = appendRichText(b.shared.text, d); err != nil {
			return err
		}
		b.shared.ends = append(b.shared.ends, len(b.shared.text))
		return ctx.Err()
	})
}

// readSheet calls addCell for each cell of a row, then endRow with its number.
func (b *workbook) readSheet(from sheet, endRow func(line int) error, addCell func(column int, value []byte)) error {
	var (
		line      int
		endRowErr error
		cells     = cellReader{book: b}
	)
	err := b.streamPart(from.part, "sheetData", func(d *xml.Decoder) error {
		return visitNamed(d, "row", func(row xml.StartElement) error {
			number, _ := strconv.Atoi(findAttribute(row, "r")) // the attribute is optional
			line, cells.column = max(line+1, number), 0
			err := visitNamed(d, "c", func(cell xml.StartElement) error {
				value, err := cells.readCell(d, cell)
				if err == nil {
					addCell(cells.column-1, value)
				}
				return err
			})
			if err != nil {
				return err
			}
			endRowErr = endRow(line)
			return endRowErr
		})
	})
	if err == nil || endRowErr != nil || errors.Is(err, errExpansion) {
		return err
	}
	return errorAt(line, "sheet %q is damaged: %w", from.name, err)
}

type cellReader struct {
	book                 *workbook
	column               int // of the last cell, from 1
	stored, inline, text []byte
}

// readCell returns the value of the cell that d has just opened, valid until the next call.
func (c *cellReader) readCell(d *xml.Decoder, cell xml.StartElement) ([]byte, error) {
	c.column++
	if reference := findAttribute(cell, "r"); reference != "" {
		c.column = 0
		for i := 0; i < min(len(reference), 4) && reference[i] >= 'A'; i++ {
			c.column = c.column*26 + int(reference[i]&0x1f)
		}
	}
	if c.column < 1 || c.column > MaxColumns {
		return nil, errors.New("a cell lies outside the sheet")
	}
	c.stored, c.inline = c.stored[:0], c.inline[:0]
	err := visitChildren(d, func(child xml.StartElement) (err error) {
		switch child.Name.Local {
		case "v":
			c.stored, err = appendText(c.stored, d)
		case "is":
			c.inline, err = appendRichText(c.inline, d)
		default:
			err = d.Skip()
		}
		return err
	})
	if err != nil || len(c.inline) > 0 {
		return c.inline, err
	}
	return c.formatStored(cell)
}

// formatStored converts the content of a cell's <v> to text, by the cell's type and style.
func (c *cellReader) formatStored(cell xml.StartElement) ([]byte, error) {
	cellType, value := findAttribute(cell, "t"), string(bytes.TrimSpace(c.stored))
	switch {
	case value == "":
	case cellType == "s":
		index, err := strconv.Atoi(value)
		text, ok := c.book.shared.get(index)
		if err != nil || !ok {
			return nil, fmt.Errorf("a cell refers to the missing shared string %q", value)
		}
		return text, nil
	case cellType == "n" || cellType == "":
		var style numberStyle
		if index, _ := strconv.Atoi(findAttribute(cell, "s")); index >= 0 && index < len(c.book.styles) {
			style = c.book.styles[index]
		}
		c.text = style.append(c.text[:0], value, c.book.date1904)
		return c.text, nil
	case cellType == "b":
		if b, err := strconv.ParseBool(value); err == nil {
			return []byte(strings.ToUpper(strconv.FormatBool(b))), nil
		}
	case cellType == "d":
		if t, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(value, "Z")); err == nil {
			return appendTimestamp(nil, t), nil
		}
	}
	return c.stored, nil
}
