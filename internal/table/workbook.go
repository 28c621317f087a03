package table

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// A workbook is an XLSX file's small parts. Its large parts, the worksheets
// and the shared strings, are streamed.
type workbook struct {
	parts    map[string]*zip.File // by name in lower case
	limit    int64                // on the size of a part
	sheets   []sheet
	shared   sharedStrings
	styles   []numberStyle
	date1904 bool
}

type sheet struct {
	name, part string
	hidden     bool
}

func (t *Table) openXLSX(ctx context.Context, o Options) error {
	book, err := openWorkbook(ctx, t.content)
	if err != nil {
		return fmt.Errorf("not a readable XLSX workbook: %w", err)
	}
	chosen, passed, err := book.chooseSheet(o.Sheet)
	if err != nil {
		return err
	}
	if t.sheet = chosen.name; len(passed) > 0 {
		t.notef("read the sheet %q and took %q for notes (--sheet says otherwise)", chosen.name, passed)
	}
	out, err := t.startSpool(ctx)
	if err != nil {
		return err
	}
	if err := book.readSheet(chosen, out.endRow, out.add); err != nil {
		return err
	}
	if err := out.flush(); err != nil {
		return err
	}
	var sample []Row
	for row, err := range out.rows(len(out.cells), o.HeaderRow-1) {
		if err != nil {
			return err
		}
		if sample = append(sample, Row{row.Line, slices.Clone(row.Values)}); len(sample) == sampleRows {
			break
		}
	}
	l, err := t.readHeader(sample, findHeader(sample, o), o)
	if err != nil {
		return err
	}
	t.rows = out.rows(len(t.Columns), l.headerLine)
	if err := t.dropUnusedColumns(l); err != nil {
		return err
	}
	margin := make([]bool, len(out.cells))
	for i := 0; i < len(margin) && out.cells[i] == nil; i++ {
		margin[i] = true
	}
	for i := len(t.Columns); i < len(margin); i++ {
		margin[i] = true
	}
	t.dropColumns(margin)
	return nil
}

// chooseSheet returns the named sheet, or else the only visible one with a
// table, and the sheets of notes that it passed over.
func (b *workbook) chooseSheet(name string) (chosen sheet, passed []string, err error) {
	if name != "" {
		if i := textnorm.FindColumn(sheetNames(b.sheets), name); i >= 0 {
			return b.sheets[i], nil, nil
		}
		return chosen, nil, fmt.Errorf("there is no sheet %q; --sheet takes one of %q", name, sheetNames(b.sheets))
	}
	var tables, notes []sheet
	for _, s := range b.sheets {
		if s.hidden {
			continue
		}
		switch empty, isTable, err := b.glance(s); {
		case err != nil:
			return chosen, nil, err
		case isTable:
			tables = append(tables, s)
		case !empty:
			notes = append(notes, s)
		}
	}
	if len(tables) == 0 {
		tables, notes = notes, nil
	}
	switch len(tables) {
	case 0:
		return chosen, nil, fmt.Errorf("%w: no visible sheet has a value", ErrEmpty)
	case 1:
		return tables[0], sheetNames(notes), nil
	}
	return chosen, nil, fmt.Errorf("several sheets hold data, %q; choose one with --sheet", sheetNames(tables))
}

func sheetNames(sheets []sheet) []string {
	var names []string
	for _, s := range sheets {
		names = append(names, s.name)
	}
	return names
}

// glance reads just enough of a sheet to tell a table from a few lines of notes.
func (b *workbook) glance(s sheet) (empty, isTable bool, err error) {
	const mostNotes = 10
	errEnough := errors.New("the sheet is a table")
	values, inRow := 0, 0
	err = b.readSheet(s, func(int) error {
		if inRow > 1 || values > mostNotes {
			return errEnough
		}
		inRow = 0
		return nil
	}, func(_ int, value []byte) {
		if len(value) > 0 {
			values, inRow = values+1, inRow+1
		}
	})
	if errors.Is(err, errEnough) {
		return false, true, nil
	}
	return values == 0, false, err
}

func openWorkbook(ctx context.Context, c *content) (*workbook, error) {
	archive, err := zip.NewReader(c.reader(), c.size)
	if err != nil {
		return nil, err
	}
	b := &workbook{parts: map[string]*zip.File{}, limit: expandedLimit(c.size)}
	for _, f := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/"))] = f
	}
	root, err := b.relations("")
	if err != nil {
		return nil, err
	}
	main := targetOfType(root, "officeDocument")
	var doc struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := b.decode(main, &doc); err != nil {
		return nil, err
	}
	b.date1904 = doc.Properties.Date1904
	related, err := b.relations(main)
	if err != nil {
		return nil, err
	}
	for _, s := range doc.Sheets {
		if i := slices.IndexFunc(related, func(r relation) bool { return r.ID == s.ID }); i >= 0 {
			b.sheets = append(b.sheets, sheet{s.Name, related[i].Target, s.State != "" && s.State != "visible"})
		}
	}
	if part := targetOfType(related, "styles"); b.has(part) {
		if err := b.readStyles(part); err != nil {
			return nil, err
		}
	}
	if part := targetOfType(related, "sharedStrings"); b.has(part) {
		return b, b.readSharedStrings(ctx, part)
	}
	return b, nil
}

type relation struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// relations lists the parts that a part refers to, by their full names.
func (b *workbook) relations(part string) ([]relation, error) {
	dir, name := path.Split(part)
	var doc struct {
		Relations []relation `xml:"Relationship"`
	}
	if err := b.decode(dir+"_rels/"+name+".rels", &doc); err != nil {
		return nil, err
	}
	for i, r := range doc.Relations {
		target, absolute := strings.CutPrefix(r.Target, "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		doc.Relations[i].Target = target
	}
	return doc.Relations, nil
}

func targetOfType(relations []relation, kind string) string {
	for _, r := range relations {
		if path.Base(r.Type) == kind {
			return r.Target
		}
	}
	return ""
}

func (b *workbook) has(part string) bool { return b.parts[strings.ToLower(part)] != nil }

// read calls visit with the bytes of a part.
func (b *workbook) read(part string, visit func(io.Reader) error) error {
	f := b.parts[strings.ToLower(part)]
	if f == nil {
		return fmt.Errorf("it has no part %q; if it is a ZIP archive, unpack it first", part)
	}
	// The archive's reader fails if a part outgrows its declared size.
	if f.UncompressedSize64 > uint64(b.limit) {
		return errExpansion
	}
	r, err := f.Open()
	if err != nil {
		return err
	}
	return errors.Join(visit(r), r.Close())
}

func (b *workbook) decode(part string, into any) error {
	return b.read(part, func(r io.Reader) error { return xml.NewDecoder(r).Decode(into) })
}
