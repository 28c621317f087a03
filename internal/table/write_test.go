package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
)

func render(t testing.TB, o WriteOptions, columns []Column, rows grid) (string, *Writer) {
	t.Helper()
	var b strings.Builder
	w, err := NewWriter(&b, columns, o)
	require.NoError(t, err)
	for _, row := range rows {
		require.NoError(t, w.Write(row))
	}
	require.NoError(t, w.Close())
	return b.String(), w
}

func TestEveryFormatGivesValuesBack(t *testing.T) {
	want := randomGrid(1, 600, `"`, ",", "\n", "\r", "\t", " ", "é", "007", "=1+1", "1e5", "<&>", "_x000D_", "\\", "2024-01-02")
	for _, name := range []string{"a.csv", "a.tsv", "a.csv.gz", "a.jsonl", "a.json", "a.parquet", "a.XLSX"} {
		t.Run(name, func(t *testing.T) {
			o, err := OutputOptions(name)
			require.NoError(t, err)
			o.Raw = true
			content, _ := render(t, o, Strings(want[0]...), want[1:])
			require.Equal(t, want, mustRead(t, put(t, name, content), Options{}))
		})
	}
}

func TestFormulasAreGuarded(t *testing.T) {
	for value, guarded := range map[string]bool{
		"=1+1": true, "@SUM(A1)": true, "+cmd|' /C calc'!A0": true, "-2+3": true, "\t=1": true, " =1": true, "-A1": true, "＝1": true,
		"-5": false, "-1.5e-3": false, "+44 (0)20 7946-0958": false, "+1 555 0100 x12": false, "-": false, "a=b": false, " a": false,
	} {
		out, w := render(t, WriteOptions{}, Strings("a"), grid{{value}})
		require.Equal(t, guarded, strings.Contains(out, "'"+value), value)
		require.Equal(t, guarded, w.Guarded() == 1, value)
	}
	out, _ := render(t, WriteOptions{}, Strings("=a", "b"), grid{{"x;=1", ""}})
	require.Equal(t, "'=a,b\n\"x;=1\",\n", out)
}

var resultColumns = []Column{{Name: "name"}, {Name: "size", Type: Integer}, {Name: "score", Type: Real}}

func TestWorksheetKeepsTextAsText(t *testing.T) {
	out, w := render(t, WriteOptions{Format: XLSX}, resultColumns, grid{{"=1+1\x00", "2", ""}})
	require.Equal(t, 1, w.Pictured())
	book, err := excelize.OpenReader(strings.NewReader(out))
	require.NoError(t, err)
	kind, err := book.GetCellType("Sheet1", "A2")
	require.NoError(t, err)
	require.Equal(t, excelize.CellTypeInlineString, kind)
	rows, err := book.GetRows("Sheet1")
	require.NoError(t, err)
	require.Equal(t, grid{{"name", "size", "score"}, {"=1+1␀", "2"}}, rows)
	require.NoError(t, book.Close())

	w, err = NewWriter(&strings.Builder{}, Strings("a"), WriteOptions{Format: XLSX})
	require.NoError(t, err)
	defer w.Discard()
	require.ErrorContains(t, w.Write([]string{strings.Repeat("x", 40000)}), "at most 32767 characters")
}

func TestTerminalOutput(t *testing.T) {
	rows := grid{{"\x1b[2J\u009b", "12", "0.5"}, {"東京 and a long tail", "1", ""}}
	for format, want := range map[Format]string{
		Aligned:   "name           size  score\n\\x1b[2J\\u009b    12    0.5\n東京 and a l…     1\n",
		CSV:       "name,size,score\n\\x1b[2J\\u009b,12,0.5\n東京 and a long tail,1,\n",
		JSONLines: `{"name":"\u001b[2J\u009b","size":12,"score":0.5}` + "\n" + `{"name":"東京 and a long tail","size":1,"score":null}` + "\n",
	} {
		out, _ := render(t, WriteOptions{Format: format, Terminal: true, Width: 26}, resultColumns, rows)
		require.Equal(t, want, out)
	}
}

func TestNarrowTerminalNamesWhatItLeavesOut(t *testing.T) {
	columns := append(Strings("id", "name", "town", "note"), Column{Name: "n", Type: Integer})
	out, _ := render(t, WriteOptions{Format: Aligned, Terminal: true, Width: 22}, columns, grid{{"1", "Ann Lee", "Ayr", "a long note", "2"}})
	require.Equal(t, "id  name     town  n\n1   Ann Lee  Ayr   2\n(No room for note; -o FILE has them.)\n", out)
}

func TestFileAppearsWholeOrNotAtAll(t *testing.T) {
	path := put(t, "out.csv", "old")
	for _, want := range []string{"old", "new"} {
		f, err := Create(path)
		require.NoError(t, err)
		_, err = f.Write([]byte("new"))
		require.NoError(t, err)
		if want == "new" {
			require.NoError(t, f.Commit())
		}
		f.Discard()
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
		entries, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Len(t, entries, 1)
	}
}
