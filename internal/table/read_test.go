package table

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// grid is a table with its header first.
type grid = [][]string

func put(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readGrid(path string, o Options) (g grid, lines []int, err error) {
	table, err := Open(context.Background(), path, o)
	if err != nil {
		return nil, nil, err
	}
	defer table.Close() //nolint:errcheck // only read
	g = grid{table.Columns}
	for row, err := range table.Rows() {
		if err != nil {
			return nil, nil, err
		}
		g, lines = append(g, slices.Clone(row.Values)), append(lines, row.Line)
	}
	return g, lines, nil
}

func mustRead(t *testing.T, path string, o Options) grid {
	t.Helper()
	g, _, err := readGrid(path, o)
	require.NoError(t, err)
	return g
}

func utf16Of(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy, s string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, bom).NewEncoder().String(s)
	require.NoError(t, err)
	return encoded
}

func gzipOf(t *testing.T, s string) string {
	t.Helper()
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, s)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

const cleanCSV = "ref,who,area\n007,Zoë Ash,01234\n8,Bo Yew,\n"

var clean = grid{{"ref", "who", "area"}, {"007", "Zoë Ash", "01234"}, {"8", "Bo Yew", ""}}

func TestOrdinaryFilesReadAsTheCleanOne(t *testing.T) {
	with := func(old, replacement string) string { return strings.ReplaceAll(cleanCSV, old, replacement) }
	for name, c := range map[string]struct {
		content string
		options Options
	}{
		"clean.csv":            {content: cleanCSV},
		"UPPER.CSV":            {content: cleanCSV},
		"no extension":         {content: cleanCSV},
		"semicolons.csv":       {content: with(",", ";")},
		"tabs.csv":             {content: with(",", "\t")},
		"tabs.tsv":             {content: with(",", "\t")},
		"commas.tsv":           {content: cleanCSV},
		"pipes.csv":            {content: with(",", "|")},
		"sep line.csv":         {content: "\uFEFFsep=~\r\n" + with(",", "~")},
		"fence.csv":            {content: "```csv\n" + cleanCSV + "```\n"},
		"crlf.csv":             {content: with("\n", "\r\n")},
		"cr.csv":               {content: with("\n", "\r")},
		"no final break.csv":   {content: strings.TrimSpace(cleanCSV)},
		"ctrl-z.csv":           {content: cleanCSV + "\x1a"},
		"ctrl-z no break.csv":  {content: strings.TrimSpace(cleanCSV) + "\x1a"},
		"ctrl-z utf16.csv":     {content: utf16Of(t, unicode.LittleEndian, unicode.UseBOM, cleanCSV+"\x1a")},
		"ctrl-z.jsonl":         {content: `{"ref":"007","who":"Zoë Ash","area":"01234"}{"ref":8,"who":"Bo Yew"}` + "\r\n\x1a"},
		"bom.csv":              {content: "\uFEFF" + cleanCSV},
		"utf16le.csv":          {content: utf16Of(t, unicode.LittleEndian, unicode.UseBOM, with(",", "\t"))},
		"utf16be.csv":          {content: utf16Of(t, unicode.BigEndian, unicode.UseBOM, cleanCSV)},
		"utf16 bare.csv":       {utf16Of(t, unicode.LittleEndian, unicode.IgnoreBOM, cleanCSV), Options{Encoding: "utf-16le"}},
		"legacy.csv":           {with("ë", "\xeb"), Options{Encoding: "Latin-1"}},
		"title.csv":            {content: "Customers, March\n\n" + cleanCSV},
		"tight title.csv":      {content: "Customers\n" + cleanCSV},
		"padded title.csv":     {content: "Customers,,\n,,\n" + cleanCSV},
		"details.csv":          {content: "Made by,Ann,\nOn,2024-01-05,\n,,\n" + cleanCSV},
		"group names.csv":      {content: ",Person,\n" + cleanCSV},
		"header row.csv":       {"a,b,c\n" + cleanCSV, Options{HeaderRow: 2}},
		"empty rows.csv":       {content: "\n" + with("\n", "\n\n  \n,,\n")},
		"header spaces.csv":    {content: with("ref,who,", " ref , who,")},
		"trailing comma.csv":   {content: with("\n", ",\n")},
		"comma after data.csv": {content: with("01234", "01234,,")},
		"quoted.csv":           {content: with("Zoë Ash", ` "Zoë Ash" `)},
		"ragged.csv":           {with("Yew,", "Yew"), Options{Ragged: true}},
		"table.txt":            {with(",", "\t"), Options{Format: TSV}},
		"packed.csv.gz":        {content: gzipOf(t, cleanCSV)},
		"lines.jsonl":          {content: `{"ref":"007","who":"Zo\u00eb Ash","area":"01234"}` + "\r\n\n" + `{"Who":"Bo Yew","ref":8}`},
		"list.json":            {content: "\uFEFF" + `[{"ref":"007","who":"Zoë Ash","area":"01234"}, {"ref":8,"who":"Bo Yew","area":null}]`},
		"envelope.json":        {content: `{"tags":["a"],"data":[{"ref":"007","who":"Zoë Ash","area":"01234"},{"ref":8,"who":"Bo Yew"}],"n":2}`},
		"json unnamed":         {content: gzipOf(t, `{"ref":"007","who":"Zoë Ash","area":"01234"}{"ref":8,"who":"Bo Yew"}`)},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, clean, mustRead(t, put(t, name, c.content), c.options))
		})
	}
}

func TestShapes(t *testing.T) {
	for name, c := range map[string]struct {
		content string
		options Options
		want    grid
	}{
		"one column.csv":   {content: "name\nAsh, Zoë\nYew, Bo\n", want: grid{{"name"}, {"Ash, Zoë"}, {"Yew, Bo"}}},
		"some commas.csv":  {content: "vendor\nAcme, Inc\nBolt\n\"Cog; Ltd\"\n", want: grid{{"vendor"}, {"Acme, Inc"}, {"Bolt"}, {"Cog; Ltd"}}},
		"header only.csv":  {content: "a,b\n", want: grid{{"a", "b"}}},
		"odd names.csv":    {content: "a,,A,a_2,\n1,2,3,4,5\n", want: grid{{"a", "column_2", "A_3", "a_2", "column_5"}, {"1", "2", "3", "4", "5"}}},
		"few names.csv":    {content: "id,,,\nx,Ann,Leeds,UK\n", want: grid{{"id", "column_2", "column_3", "column_4"}, {"x", "Ann", "Leeds", "UK"}}},
		"no header.csv":    {"1,Ann\n2,Bo\n", Options{NoHeader: true}, grid{{"column_1", "column_2"}, {"1", "Ann"}, {"2", "Bo"}}},
		"decimal.csv":      {content: "a;b\nx;1,5\ny;2,5\n", want: grid{{"a", "b"}, {"x", "1,5"}, {"y", "2,5"}}},
		"breaks.csv":       {content: "a,b\n\"x\r\ny\",\"q\"\"r\"\n", want: grid{{"a", "b"}, {"x\r\ny", `q"r`}}},
		"inch.csv":         {content: "a,b\n5\" nail,x\n6\" nail,y\n", want: grid{{"a", "b"}, {`5" nail`, "x"}, {`6" nail`, "y"}}},
		"nickname.csv":     {content: "a,b\n\"Bo\" Yew,x\n\"Al\",y\n", want: grid{{"a", "b"}, {`"Bo" Yew`, "x"}, {"Al", "y"}}},
		"inner quotes.csv": {content: "a,b\n\"Yew, \"Bo\" Jr\",x\n", want: grid{{"a", "b"}, {`Yew, "Bo" Jr`, "x"}}},
		"open quote.csv":   {content: "a,b\n\"Bo,x\nAl,y\n\"Cy, Jr\",z\n", want: grid{{"a", "b"}, {`"Bo`, "x"}, {"Al", "y"}, {"Cy, Jr", "z"}}},
		"ditto.tsv":        {"a\tb\n\"\tx\n\"\ty\n", Options{LiteralQuotes: true}, grid{{"a", "b"}, {`"`, "x"}, {`"`, "y"}}},
		"replacement.csv":  {content: utf16Of(t, unicode.LittleEndian, unicode.UseBOM, "a\nx\uFFFD\n"), want: grid{{"a"}, {"x\uFFFD"}}},
		"lines.txt":        {content: "a, b\r\n\n\"c\n", want: grid{{TextColumn}, {"a, b"}, {`"c`}}},
		"nested.jsonl": {
			content: `{"n":12345678901234567890.10,"at":{"city":"Ayr"},"tags":["a",true],"tel":[{"no":"1"},{"no":"2"}]}` + "\n" + `{"n":1,"at":null,"tags":[]}`,
			want:    grid{{"n", "at.city", "tags", "tel.no"}, {"12345678901234567890.10", "Ayr", "a; true", "1; 2"}, {"1", "", "", ""}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, mustRead(t, put(t, name, c.content), c.options))
		})
	}
}

func TestErrorsNameThePlaceAndTheCure(t *testing.T) {
	utf16 := utf16Of(t, unicode.LittleEndian, unicode.UseBOM, "a,b\nx,y\n")
	for name, c := range map[string]struct{ content, want string }{
		"long.csv":      {"a,b\n\"x\ny\",1\n1,2,3\n", "line 4: expected 2 fields, found 3"},
		"all long.csv":  {"id,name\n1,a,b\n2,c,d\n", "line 2: expected 2 fields, found 3"},
		"short.csv":     {"a,b,c\nx,y,z\nx,y\n", "line 3: .*--ragged"},
		"quote.csv":     {"a,b\nx,y\n\"x,y,z\n", "line 3: .*quote is left open"},
		"legacy.csv":    {"a,b\nx,y\nZo\xeb,y\n", "line 3: .*--encoding"},
		"bom.csv":       {"\uFEFFa,b\nZo\xeb,y\n", "line 2: .*--encoding"},
		"surrogate.csv": {utf16 + "\x00\xd8,\x00y\x00", "line 3: .*--encoding"},
		"bare.csv":      {utf16[2:], "line 1: .*--encoding utf-16le"},
		"headless.csv":  {"1,Ann\n2,Bo\n", "line 1: .*--no-header"},
		"two ways.csv":  {"a;b,c\nx;y,z\n", "--delimiter"},
		"title.csv":     {"vendor\nAcme, Inc\nBolt, Ltd\n", "line 1: .*--header-row 2 or --header-row 1"},
		"empty.csv":     {"", "empty"},
		"huge.csv":      {"a\n" + strings.Repeat("x", MaxRowBytes+2), "line 2: .*limit of 16 MiB"},
		"wide.csv":      {strings.Repeat("a,", MaxColumns) + "a\n", "limit of 16384"},
		"cut.csv.gz":    {gzipOf(t, cleanCSV)[:30], "unpacking gzip"},
		"bad.jsonl":     {"{\"a\":1}\n{\"a\":}\n", "line 2: not valid JSON"},
		"cut.jsonl":     {"{\"a\":1}\n{\"a\":2", "line 2: the file ends"},
		"cut.json":      {"[{\"a\":1},\n{\"a\":2}", "line 2: not valid JSON"},
		"scalar.jsonl":  {"{\"a\":1}\n\n7\n", "line 3: a record must be a JSON object"},
		"legacy.jsonl":  {"{\"a\":\"Zo\xeb\"}\n", "line 1: .*--encoding"},
		"deep.jsonl":    {`{"a":` + strings.Repeat("[", 100), "nested deeper"},
		"old.xls":       {"\xd0\xcf\x11\xe0....", "save it as"},
		"text.xlsx":     {cleanCSV, "not a readable XLSX"},
		"text.parquet":  {cleanCSV, "not a readable Parquet"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && len(c.content) > 1<<20 {
				t.Skip("large")
			}
			_, _, err := readGrid(put(t, name, c.content), Options{})
			require.ErrorContains(t, err, name)
			require.Regexp(t, c.want, err.Error())
		})
	}
}

func TestExpansionIsBounded(t *testing.T) {
	_, err := io.ReadAll(&boundedReader{strings.NewReader("12345"), 4})
	require.ErrorIs(t, err, errExpansion)
}

func randomGrid(seed uint64, rows int, pieces ...string) grid {
	rng := rand.New(rand.NewPCG(seed, 1))
	g := grid{{"id", "name", "city"}}
	for range rows {
		row := []string{"k", "", ""}
		for range rng.IntN(12) {
			row[rng.IntN(3)] += pieces[rng.IntN(len(pieces))]
		}
		g = append(g, row)
	}
	return g
}

// The file spans several blocks, so their edges fall in every kind of place.
func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	for seed := range uint64(4) {
		want := randomGrid(seed, 12000, `"`, ",", "\n", " ", "é", "word", ";", `""`)
		var b strings.Builder
		require.NoError(t, csv.NewWriter(&b).WriteAll(want))
		got, lines, err := readGrid(put(t, "a.csv", b.String()), Options{})
		require.NoError(t, err)
		line := 2
		for i, row := range want[1:] {
			if !slices.Equal(row, got[i+1]) || line != lines[i] {
				t.Fatalf("seed %d: got %q at line %d, want %q at line %d", seed, got[i+1], lines[i], row, line)
			}
			line += 1 + strings.Count(strings.Join(row, ""), "\n")
		}
	}
}

func TestStandardInputIsReadAgainAndLeavesNothing(t *testing.T) {
	file, err := Open(t.Context(), put(t, "a.gz", gzipOf(t, cleanCSV)), Options{})
	require.NoError(t, err)
	want, err := file.Digest()
	require.NoError(t, err)
	require.NoError(t, file.Close())

	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	table, err := Open(t.Context(), "-", Options{Stdin: strings.NewReader(cleanCSV)})
	require.NoError(t, err)
	got, err := table.Digest()
	require.NoError(t, err)
	require.Equal(t, want, got)
	rows := 0
	for range 2 {
		for _, err := range table.Rows() {
			require.NoError(t, err)
			rows++
		}
	}
	require.Equal(t, 4, rows)
	require.NoError(t, table.Close())
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestOpenStopsWaitingWhenCancelled(t *testing.T) {
	r, w := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Open(ctx, "-", Options{Stdin: r})
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, w.Close())
}

func TestFindIgnoresCaseAndSpacing(t *testing.T) {
	columns := []string{"_id", "ID", "First Name"}
	require.Equal(t, 1, textnorm.FindColumn(columns, "id"))
	require.Equal(t, 2, textnorm.FindColumn(columns, "first_name"))
	require.Equal(t, -1, textnorm.FindColumn(columns, "first"))
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{cleanCSV, "sep=;\n\"a\"x;\"\n", "T\n\na|b\r1|\"2\"\"\r", `[{"a":{"b":[1,{}]}}]`, `{"d":[{"a":null}]}`, "\xff\xfea\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		g, _, err := readGrid("-", Options{Stdin: strings.NewReader(content)})
		if err != nil {
			return
		}
		require.Equal(t, g[0], Distinct(g[0]))
		for _, row := range g {
			require.Len(t, row, len(g[0]))
		}
	})
}
