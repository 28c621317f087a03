package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

// An xlsxEncoder spools its rows, because a worksheet declares its size before them.
type xlsxEncoder struct {
	out      io.Writer
	spool    *rowSpool
	columns  []Column
	rowCount int
	pictured *int
}

func newXLSXEncoder(out io.Writer, columns []Column, pictured *int) (*xlsxEncoder, error) {
	spool, err := newRowSpool(context.Background())
	if err != nil {
		return nil, err
	}
	e := &xlsxEncoder{out: out, spool: spool, columns: columns, pictured: pictured}
	if err := e.write(columnNames(columns)); err != nil {
		return nil, errors.Join(err, e.end(false))
	}
	return e, nil
}

func (e *xlsxEncoder) write(values []string) error {
	const hint = "write .csv or .parquet instead"
	if e.rowCount++; e.rowCount > excelize.TotalRows {
		return fmt.Errorf("a worksheet holds at most %d rows; %s", excelize.TotalRows, hint)
	}
	for i, v := range values {
		if strings.ContainsFunc(v, notInXML) {
			v = strings.Map(controlPicture, v)
			*e.pictured++
		}
		// The library would truncate the value silently.
		if len(v) > excelize.TotalCellChars && len(utf16.Encode([]rune(v))) > excelize.TotalCellChars {
			return fmt.Errorf("row %d, column %s: a cell holds at most %d characters; %s", e.rowCount, e.columns[i].Name, excelize.TotalCellChars, hint)
		}
		e.spool.add(i, []byte(v))
	}
	return e.spool.endRow(e.rowCount)
}

func notInXML(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

// controlPicture stands ␀, ␛ and their like in for the characters that the
// library would turn into U+FFFD.
func controlPicture(r rune) rune {
	if notInXML(r) {
		return '␀' + r
	}
	return r
}

func (e *xlsxEncoder) end(complete bool) error {
	var err error
	if complete {
		book := excelize.NewFile()
		if err = e.fillSheet(book); err == nil {
			err = book.Write(e.out)
		}
		err = errors.Join(err, book.Close())
	}
	return errors.Join(err, e.spool.file.Close())
}

func (e *xlsxEncoder) fillSheet(book *excelize.File) error {
	name := book.GetSheetName(0)
	lastCell, err := excelize.CoordinatesToCellName(len(e.columns), e.rowCount)
	if err != nil {
		return err
	}
	if err := errors.Join(e.spool.flush(), book.SetSheetDimension(name, "A1:"+lastCell)); err != nil {
		return err
	}
	sheet, err := book.NewStreamWriter(name)
	if err != nil {
		return err
	}
	if err := sheet.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	cells := make([]any, len(e.columns))
	for row, err := range e.spool.selectRows(len(cells), func(Row) bool { return true }) {
		if err == nil {
			err = e.convertCells(cells, row)
		}
		if err == nil {
			err = sheet.SetRow("A"+strconv.Itoa(row.Line), cells)
		}
		if err != nil {
			return err
		}
	}
	return sheet.Flush()
}

func (e *xlsxEncoder) convertCells(cells []any, row Row) (err error) {
	for i, v := range row.Values {
		switch columnType := e.columns[i].Type; {
		case v == "":
			cells[i] = nil
		case row.Line > 1 && (columnType == Integer || columnType == Real):
			if cells[i], err = strconv.ParseFloat(v, 64); err != nil {
				return fmt.Errorf("column %s: %w", e.columns[i].Name, err)
			}
		default:
			cells[i] = v
		}
	}
	return nil
}
