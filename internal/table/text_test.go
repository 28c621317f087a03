package table

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFirstRowThatResemblesTheOthersIsRejected(t *testing.T) {
	for _, content := range []string{
		"Ida Moss,9 Fen Lane,Hull,HU1 2AB\nTom Reed,31 Oak Way,Bath,BA2 9XY\n",
		"Ida Moss,Hull\nTom Reed,Bath\nEve Park,Ely\n",
		"Ida,Moss,Hull\nTom,Reed,Bath\nEve,Park,Hull\n",
		"John,Smith,London,Engineer\nMary,Jones,Leeds,Nurse\nPeter,Brown,Bath,Teacher\n",
		"ann,okafor,leeds\ndavid,yew,hull\ncy,orr,bath\n",
		"Ida,Moss\nIda,Moss\nEve,Park\n",
		"Bolt and Cog Trading Company\nHull Marine Supplies\n",
		"C001,Bolt Ltd\nC002,Cog\n",
		"王芳,中山路12号\n李伟,人民路3号\n",
		"1,Bolt,company\n2,Cog,company\n",
		"Ida,1980-01-02\nTom,\nEve,1975-03-04\n",
	} {
		_, _, err := readGrid(put(t, "a.csv", content), Options{})
		require.ErrorContains(t, err, "looks like a value, not a column name; add --no-header, or --header-row 1", content)
		require.Len(t, mustRead(t, put(t, "a.csv", content), Options{NoHeader: true}), 1+strings.Count(content, "\n"))
	}
}

func TestUnfamiliarHeadersAreAccepted(t *testing.T) {
	for _, content := range []string{
		"Etunimi,Sukunimi,Kaupunki\nIda,Moss,Hull\nTom,Reed,Bath\n",
		"Account Manager,Sales Region\nIda Moss,North West\nTom Reed,South East\n",
		"Head Coach,Founded\nIda Moss,1901\nTom Reed,1888\n",
		"Pupil,Mark\nJohn,Merit\nMary,Pass\n",
		"Smoker,Weight\nSmoker,71\nNever,80\n",
		"sku1,sku2\nA17,B20\nA18,B21\n",
		"Q1 2024,who\n17,Ida\n18,Tom\n",
		"vendor,town\nBolt,Hull\nvendor,town\nCog,Bath\n",
		"姓名,地址\n李伟,人民路3号\n",
	} {
		header, _, _ := strings.Cut(content, "\n")
		require.Equal(t, strings.Split(header, ","), mustRead(t, put(t, "a.csv", content), Options{})[0])
	}
}

func TestFormulaGuardIsLossless(t *testing.T) {
	for seed := range uint64(20) {
		expected := randomGrid(seed, 50, "'", "'", "=", "@", "+", "-", "1", " ", "\t", "＝", "a", ",", `"`)
		expected[0][2] = "=city"
		for _, name := range []string{"a.csv", "a.tsv"} {
			o, err := OutputOptions(name)
			require.NoError(t, err)
			content, w := render(t, o, Strings(expected[0]...), expected[1:])
			require.Positive(t, w.Guarded())
			require.Equal(t, expected, mustRead(t, put(t, name, content), Options{}), "seed %d", seed)
		}
	}
}

func TestApostrophesThatAreNotGuardsAreKept(t *testing.T) {
	for _, c := range []struct {
		content  string
		options  Options
		expected string
	}{
		{content: "name,n\n't Hooft,1\n", expected: "'t Hooft"},
		{content: "name,n\n'-5,1\n", expected: "'-5"},
		{content: "name,n\n'@ann,1\n@bo,2\n", expected: "'@ann"},
		{content: "name,n\n'@ann,1\n", options: Options{KeepApostrophes: true}, expected: "'@ann"},
		{content: "name,cluster_id\n'@ann,1\n@bo,2\n", expected: "@ann"},
	} {
		require.Equal(t, c.expected, mustRead(t, put(t, "a.csv", c.content), c.options)[1][0], c.content)
	}
}

func TestJSONNonFiniteNumbers(t *testing.T) {
	// Enough rows for a constant to span the transformer's buffers.
	content := strings.Repeat(`{"a": NaN, "b": [-Infinity, -1, Infinity], "NaN": "\" NaN \\"}`+"\n", 1000)
	rows := mustRead(t, put(t, "a.jsonl", content), Options{})
	require.Len(t, rows, 1001)
	require.Equal(t, []string{"a", "b", "NaN"}, rows[0])
	for _, row := range rows[1:] {
		require.Equal(t, []string{"", "-Infinity; -1; Infinity", `" NaN \`}, row)
	}
}

func TestJSONMembersOfOneRecordAreNeverMerged(t *testing.T) {
	content := `{"a_b": "1", "Zip": "x"}` + "\n" + `{"ab": "2", "zip": "y"}` + "\n" + `{"ab": "3", "a_b": "4"}`
	require.Equal(t, grid{{"a_b", "Zip", "ab_2"}, {"1", "x", ""}, {"", "y", "2"}, {"4", "", "3"}}, mustRead(t, put(t, "a.jsonl", content), Options{}))
}

func TestJSONTypesAreWrittenBack(t *testing.T) {
	content := `{"n":1,"x":1.50,"long":12345678901234567890,"ok":true,"null":null,"empty":"","digits":"1"}` + "\n" +
		`{"n":null,"x":2,"long":1,"ok":false,"null":"a","empty":"b","digits":"2"}` + "\n"
	path := put(t, "a.jsonl", content)
	require.Equal(t, content, copyWithTypes(t, JSONLines, path))
	throughParquet := strings.NewReplacer("1.50", "1.5", "12345678901234567890", `"12345678901234567890"`, `"long":1,`, `"long":"1",`).Replace(content)
	require.Equal(t, throughParquet, copyWithTypes(t, JSONLines, put(t, "a.parquet", copyWithTypes(t, Parquet, path))))

	require.Equal(t, `{"mixed":"1","list":"1; 2","twice":"1; 2"}`+"\n"+`{"mixed":"x","list":null,"twice":null}`+"\n",
		copyWithTypes(t, JSONLines, put(t, "a.jsonl", `{"mixed":1,"list":[1,2],"twice":1,"twice":2}{"mixed":"x"}`)))
}
