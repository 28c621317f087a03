package table

import (
	"archive/zip"
	"bytes"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

func TestParquetValuesAreSpelledInFull(t *testing.T) {
	type place struct {
		City string `parquet:"city"`
	}
	type record struct {
		ID    uint64    `parquet:"id"`
		Born  int32     `parquet:"born,date"`
		Seen  time.Time `parquet:"seen,timestamp(millisecond)"`
		Price int64     `parquet:"price,decimal(2:10)"`
		Phone float64   `parquet:"phone"`
		At    *place    `parquet:"at,optional"`
		Tags  []string  `parquet:"tags,list"`
	}
	path := filepath.Join(t.TempDir(), "typed.bin")
	require.NoError(t, parquet.WriteFile(path, []record{
		{math.MaxUint64, -1, time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC), -5, 447700900123, &place{"Ayr"}, []string{"a", "b"}},
		{2, 365, time.Date(2020, 2, 3, 0, 0, 0, 0, time.UTC), 1250, math.NaN(), nil, nil},
	}))
	require.Equal(t, grid{
		{"id", "born", "seen", "price", "phone", "at.city", "tags"},
		{"18446744073709551615", "1969-12-31", "2020-02-03 04:05:06", "-0.05", "447700900123", "Ayr", "a; b"},
		{"2", "1971-01-01", "2020-02-03", "12.50", "", "", ""},
	}, mustRead(t, path, Options{}))
}

func TestWorksheetValuesAreSpelledInFull(t *testing.T) {
	book := excelize.NewFile()
	require.NoError(t, book.SetCellValue("Sheet1", "A1", "Customers"))
	require.NoError(t, book.SetSheetRow("Sheet1", "A3", &[]string{"name", "zip", "card", "born", "sum", "ok", "at"}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A5", &[]any{"A & <B>", 2134, int64(4111111111111111), 29587, 0.30000000000000004, true, 0.75}))
	require.NoError(t, book.SetSheetRow("Sheet1", "A6", &[]any{"Bo", nil, "007", time.Date(1999, 12, 31, 23, 59, 0, 0, time.UTC)}))
	for cell, code := range map[string]string{"B5": "00000", "D5": `[$-409]d\ mmm\ yy;@`, "E5": `0.00 "days"`, "G5": "h:mm"} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		require.NoError(t, err)
		require.NoError(t, book.SetCellStyle("Sheet1", cell, cell, style))
	}
	_, err := book.NewSheet("Notes")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "book.xlsx")
	require.NoError(t, book.SaveAs(path))

	got, lines, err := readGrid(path, Options{})
	require.NoError(t, err)
	require.Equal(t, grid{
		{"name", "zip", "card", "born", "sum", "ok", "at"},
		{"A & <B>", "02134", "4111111111111111", "1981-01-01", "0.3", "TRUE", "18:00:00"},
		{"Bo", "", "007", "1999-12-31 23:59:00", "", "", ""},
	}, got)
	require.Equal(t, []int{5, 6}, lines)

	require.NoError(t, book.SetCellValue("Notes", "C2", "note"))
	require.NoError(t, book.SaveAs(path))
	require.Equal(t, got, mustRead(t, path, Options{}))

	_, err = book.NewSheet("More")
	require.NoError(t, err)
	require.NoError(t, book.SetSheetRow("More", "C2", &[]string{"note", "by"}))
	require.NoError(t, book.SaveAs(path))
	_, _, err = readGrid(path, Options{})
	require.ErrorContains(t, err, `["Sheet1" "More"]; choose one with --sheet`)
	require.Equal(t, grid{{"note", "by"}}, mustRead(t, path, Options{Sheet: "more"}))
	require.NoError(t, book.Close())
}

// workbookOf wraps the XML of a worksheet and of its shared strings and styles.
func workbookOf(t *testing.T, sheet, shared, styles string) Options {
	t.Helper()
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	for name, content := range map[string]string{
		"_rels/.rels":          `<R><Relationship Type="x/officeDocument" Target="/xl/w.xml"/></R>`,
		"xl/w.xml":             `<w><workbookPr date1904="1"/><sheets><sheet name="S" id="a"/></sheets></w>`,
		"xl/_rels/w.xml.rels":  `<R><Relationship Id="a" Target="s.xml"/><Relationship Type="x/sharedStrings" Target="sharedStrings.xml"/><Relationship Type="x/styles" Target="styles.xml"/></R>`,
		"xl/styles.xml":        styles,
		"xl/s.xml":             sheet,
		"xl/sharedStrings.xml": shared,
	} {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return Options{Stdin: &b}
}

const (
	oddSheet = `<?xml version="1.0"?><x:worksheet><x:sheetData>
		<x:row><x:c t='s'><x:v>0</x:v></x:c><x:c/><x:c t="inlineStr"><x:is><x:t><![CDATA[<c>]]>&#233;</x:t></x:is></x:c></x:row>
		<!-- <row> --><x:row r="2"/>
		<x:row r="7"><x:c r = "A7" t="s"><x:v>2</x:v></x:c><x:c r="C7" t="str"><x:f>A1&gt;0</x:f><x:v>a_x000D_b</x:v></x:c></x:row>
		</x:sheetData></x:worksheet>`
	oddStrings = `<sst><si><r><t>na</t></r><r><rPr><b/></rPr><t>me</t></r></si><si/><si><t>東京</t><rPh><t>トウキョウ</t></rPh></si></sst>`
)

func TestWorksheetsOfOtherWriters(t *testing.T) {
	require.Equal(t, grid{{"name", "column_2", "<c>é"}, {"東京", "", "a\rb"}}, mustRead(t, "-", workbookOf(t, oddSheet, oddStrings, "<s/>")))

	_, _, err := readGrid("-", workbookOf(t, strings.TrimSuffix(oddSheet, "</x:sheetData></x:worksheet>"), oddStrings, "<s/>"))
	require.ErrorContains(t, err, `row 7: sheet "S" is damaged`)
}

func FuzzWorksheet(f *testing.F) {
	f.Add(oddSheet, oddStrings)
	f.Fuzz(func(t *testing.T, sheet, shared string) {
		g, _, _ := readGrid("-", workbookOf(t, sheet, shared, "<s/>"))
		for _, row := range g {
			require.Len(t, row, len(g[0]))
		}
	})
}
