package table

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

func readCellValue(t *testing.T, cell, formatCode string) string {
	t.Helper()
	sheet := `<worksheet><sheetData><row><c t="str"><v>name</v></c><c t="str"><v>value</v></c></row><row><c t="str"><v>a</v></c>` + cell + `</row></sheetData>` +
		`<extLst><ext><row><c t="s"><v>99</v></c></row></ext></extLst></worksheet>`
	styles := fmt.Sprintf(`<styleSheet><numFmts><numFmt numFmtId="164" formatCode="%s"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
		html.EscapeString(formatCode))
	rows := mustRead(t, "-", workbookOf(t, sheet, `<sst><si><t>shared</t></si></sst>`, styles))
	require.Len(t, rows, 2)
	return rows[1][1]
}

func TestWorksheetCellTypes(t *testing.T) {
	for cell, expected := range map[string]string{
		`<c t="b"><v>false</v></c>`:                                   "FALSE",
		`<c t="b"><v>0</v></c>`:                                       "FALSE",
		`<c t="b"><v>true</v></c>`:                                    "TRUE",
		`<c t="d"><v>1981-06-14T09:30:00</v></c>`:                     "1981-06-14 09:30:00",
		`<c t="d"><v>1981-06-14T00:00:00.000Z</v></c>`:                "1981-06-14",
		`<c t="inlineStr"><v>Ann</v><is><t>Ann</t></is></c>`:          "Ann",
		`<c t="inlineStr"><is><t>_xD842__xDFB7_田</t></is></c>`:        "𠮷田",
		`<c t="inlineStr"><is><t>_x005F_x0041_</t></is></c>`:          "_x0041_",
		"<c t=\"inlineStr\"><is><t>a\r\nb</t></is></c>":               "a\nb",
		`<c t="inlineStr"><is><t>a&#133;b&#13;</t></is></c>`:          "a\u0085b\r",
		`<c t="s"><v> 0 </v><extLst><ext><v>7</v></ext></extLst></c>`: "shared",
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`:                       "#DIV/0!",
		`<c><v>12345678901234567890</v></c>`:                          "12345678901234567890",
	} {
		require.Equal(t, expected, readCellValue(t, cell, ""), cell)
	}
}

func TestWorksheetNumberFormats(t *testing.T) {
	for _, c := range []struct{ code, stored, expected string }{
		{`00000`, "2134.0", "02134"},
		{`00000`, "-5", "-5"},
		{`00000`, "1234567", "1234567"},
		{`[$-409]00000_);\(00000\)`, "2134", "02134"},
		{`000\-00\-0000`, "1.2345678E7", "012-34-5678"},
		{`0#" "##" "##" "##" "##`, "612345678", "06 12 34 56 78"},
		{`\D\-00000`, "1067", "01067"},
		{`[<=99999]00000;00000\-0000`, "21341234", "02134-1234"},
		{`#,##0`, "1234", "1234"},
		{`0.00`, "5", "5"},
		{`0%`, "1", "1"},
		{`[h]:mm`, "0.35416666666666669", "08:30"},
		{`[h]:mm`, "1.5", "36:00"},
		{`[h]:mm:ss`, "-1.5", "-36:00:00"},
		{`[mm]`, "0.0625", "01:30"},
		{`mm:ss`, "0.001", "00:01:26.4"},
		{`h:mm`, "28289.5", "1981-06-14 12:00:00"},
		{`yyyy\-mm\-dd`, "28289.0", "1981-06-14"},
	} {
		require.Equal(t, c.expected, readCellValue(t, `<c s="1"><v>`+c.stored+`</v></c>`, c.code), c.code)
	}
}

func TestWorksheetDeclaresItsSize(t *testing.T) {
	out, _ := render(t, WriteOptions{Format: XLSX}, resultColumns, grid{{"a", "1", ""}, {" ", "", ""}})
	book, err := excelize.OpenReader(strings.NewReader(out))
	require.NoError(t, err)
	dimension, err := book.GetSheetDimension("Sheet1")
	require.NoError(t, err)
	require.Equal(t, "A1:C3", dimension)
	require.NoError(t, book.Close())
}
