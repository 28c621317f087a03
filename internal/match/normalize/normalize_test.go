package normalize

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// profileValue returns the record for one value in a column of the given kind.
func profileValue(kind Kind, value string) *Record {
	schema := &Schema{Columns: []ColumnSpec{{Column: Column{Kind: kind}}}, Fields: make([]Field, 1+PartCount)}
	schema.Fields[0].Role = kind.Role()
	if kind == FullName || kind == GivenName {
		schema.Fields[0].Role, schema.PersonColumns = RoleNone, []int{0}
	}
	var r Record
	r.Open(NewProfiler(schema).Profile(Row{Values: []string{value}}))
	return &r
}

// formatTokens joins the tokens of a value with spaces.
func formatTokens(kind Kind, value string) string {
	r := profileValue(kind, value)
	var words []string
	for _, t := range r.Tokens {
		words = append(words, string(r.TokenText(t)))
	}
	return strings.Join(words, " ")
}

func assertTokens(t *testing.T, kind Kind, expected map[string]string) {
	t.Helper()
	for value, tokens := range expected {
		assert.Equal(t, tokens, formatTokens(kind, value), "%s %q", kind, value)
	}
}

func TestAddressTokens(t *testing.T) {
	assertTokens(t, Address, map[string]string{
		"7 1/2 Elm Rd": "7.5 elm road", "7½ Elm Rd": "7.5 elm road", "3/12 Elm Rd": "3 12 elm road",
		"7-B Elm Rd": "7b elm road", "7 B Elm Rd": "7b elm road", "Lindenstr. 7 d": "lindenstrasse 7d", "7 bis rue Gay": "7bis rue gay",
		"7 Elm Rd SE": "7 elm road southeast", "7 N Elm Rd": "7 north elm road", "7 Elm Rd N.W.": "7 elm road northwest", "No. 7 Elm Rd": "7 elm road",
		"7 Elm Rd, 2nd Floor": "7 elm road 2 floor", "7 Elm Rd Fl 2": "7 elm road 2 floor", "7 Elm Rd Apt 4-C": "7 elm road 4c",
		"P. O. Box 31": "box 31", "Post Office Box 31": "box 31", "POB 31": "box 31", "Postfach 31": "box 31", "Box Hill 31": "box hill 31",
	})
}

func TestAddressPartsAreLabelled(t *testing.T) {
	r := profileValue(Address, "Suite 9, 7 Elm Rd, 2nd floor, PO Box 31 #B")
	parts := map[string]AddressPart{}
	for i, token := range r.Tokens {
		if token.IsNumeric() {
			parts[string(r.TokenText(token))] = r.AddressPartOf(&r.Cells[0], i)
		}
	}
	assert.Equal(t, map[string]AddressPart{"9": AddressUnit, "7": AddressUnlabelled, "2": AddressFloor, "31": AddressBox, "b": AddressUnit}, parts)
}

func TestKanjiNumerals(t *testing.T) {
	for _, c := range []struct {
		kind        Kind
		left, right string
	}{
		{Address, "港区芝二丁目二十三番地の五", "港区芝2-23-5"},
		{Address, "港区芝二ー一〇ー五", "港区芝２丁目１０番５号"},
		{Address, "港区芝2丁目3番5号青葉荘101号室", "港区芝2-3-5 青葉荘101"},
		{Address, "海淀区学院路一百二十号", "海淀区学院路120号"},
		{Date, "昭和五十九年三月十七日", "1984-03-17"},
		{Name, "植物図鑑 第三版", "植物図鑑 第3版"},
	} {
		assert.Equal(t, formatTokens(c.kind, c.right), formatTokens(c.kind, c.left), c.left)
	}
	assert.Equal(t, "三重県四日市市八幡町", replaceKanjiNumerals("三重県四日市市八幡町", numeralSuffixes(Address)))
}

func TestCellHashSeparatesAdjacentNumbers(t *testing.T) {
	hash := func(value string) uint32 { return profileValue(Address, value).Cells[0].Hash }
	assert.NotEqual(t, hash("Elm 2-14"), hash("Elm 21-4"))
	assert.Equal(t, hash("2 Mill Brook"), hash("2 Millbrook"))
}

func TestListItems(t *testing.T) {
	assertTokens(t, Phone, map[string]string{
		"303-555-0142; 720-555-0178":             "3035550142 7205550178",
		`["303-555-0142", "(720) 555-0178"]`:     "3035550142 7205550178",
		"3035550142 7205550178":                  "3035550142 7205550178",
		"555-0142/555-0178":                      "5550142 5550178",
		"work 303 555 0142 or home 720 555 0178": "3035550142 7205550178",
		"303-555-0142 ext 12 | 720-555-0178":     "3035550142 7205550178",
		"+44 20 7946 0123 +44 20 7946 0456":      "442079460123 442079460456",
		"0049 7531/1234568":                      "4975311234568",
		"011 44 20 7946 0123":                    "11442079460123",
		"+1 (303) 555-0142 x1234":                "13035550142",
	})
	assertTokens(t, Email, map[string]string{
		"ann@a.org, b.b@c.org": "ann aorg bb corg", `["ann@a.org","bb@c.org"]`: "ann aorg bb corg",
		"Ann Q <ann@a.org>; B <bb@c.org>": "ann aorg bb corg", "ann q@a.org": "annq aorg",
	})
	assertTokens(t, Code, map[string]string{
		"AB-1041; AB-2290": "ab1041 ab2290", `["81041","72290"]`: "81041 72290", "81041 ::: 72290": "81041 72290",
		"GB29 NWBK 6016 1331": "gb29nwbk60161331", "1,204,567": "1204567",
	})
}

func TestListItemHashesAsASingleValue(t *testing.T) {
	for kind, items := range map[Kind][]string{Phone: {"303-555-0142", "720-555-0178"}, Email: {"ann@a.org", "bb@c.org"}, Code: {"AB1041", "72290"}} {
		list := profileValue(kind, strings.Join(items, "; "))
		require.Equal(t, len(items), list.Cells[0].ItemCount(kind.Role()))
		for i, item := range items {
			assert.Equal(t, profileValue(kind, item).Cells[0].Hash, list.Item(&list.Cells[0], kind.Role(), i).Hash, item)
		}
	}
}

func TestIdentifierTokens(t *testing.T) {
	assertTokens(t, Code, map[string]string{
		"978-0-306-40615-7": "306406152", "0-306-40615-2": "306406152", "ISBN-13: 9780306406157": "306406152",
		"9780804429573": "80442957x", "0-8044-2957-X": "80442957x", "9780306406158": "9780306406158",
		"00036000291452": "36000291452", "036000291452": "36000291452",
		"https://dx.doi.org/10.1000/Ab.12": "101000ab12", "doi:10.1000%2Fab.12": "101000ab12",
		"http://www.example.org/a/index.html": "exampleorga", "example.org/a?utm_source=x": "exampleorga",
		"4.00638E+12": "", "4,00638E+12": "", "4E+12": "", "4.006381333931E+12": "4006381333931", "4E12": "4e12",
	})
	assertTokens(t, Phone, map[string]string{"4.42079E+11": ""})
	assertTokens(t, Number, map[string]string{"1.5E+3": "1500"})
	long := "example.org/" + strings.Repeat("path/", 40)
	assert.NotEqual(t, formatTokens(Code, long+"1"), formatTokens(Code, long+"2"))
}

func TestQuantityTokens(t *testing.T) {
	assertTokens(t, Name, map[string]string{
		"oil 1000 ml": "oil 1l", "oil 1L": "oil 1l", "oil 1,000ml": "oil 1l", "oil 1.000 ml": "oil 1l", "oil 0,75 l": "oil 750ml", "oil 75cl": "oil 750ml",
		"rice 0.5 kg": "rice 500g", "rice 1/2 kg": "rice 500g", "rice 1 1/2 lb": "rice 24oz", "rice 1 lb 4 oz": "rice 20oz", "cola 12 fl. oz": "cola 12floz",
		"disk 1000GB": "disk 1tb", "disk 1024 GB": "disk 1tb", "disk 128 Go": "disk 128gb", "zinc 50 µg": "zinc 50mcg", "zinc 0.5 g": "zinc 500mg",
		"cola 6 x 330 ml": "cola 6x 330ml", "cola 6x330ml": "cola 6x 330ml", "cola 6×0.33l": "cola 6x 330ml", "cola 330ml x 6": "cola 330ml 6x",
		"cola 6-pack": "cola 6x", "cola pack of 6": "cola 6x", "tour 1.5 hours": "tour 90min", "tour 1 h 30 min": "tour 90min",
		"zoom 18-55mm": "zoom 18 55mm", "zoom 24-inch": "zoom 24in", "soap 3 in 1": "soap 3 inch 1", "квас 1 л": "kvas 1l",
	})
	assertTokens(t, Number, map[string]string{"0.5 kg": "500g", "12a": "12a", "1 TB": "1tb"})
}

func TestModelNumberTokens(t *testing.T) {
	assertTokens(t, Name, map[string]string{
		"EOS 7D": "eos 7d", "DSC-H400": "dsch400", "Nikon D 3200": "nikon d3200", "zoom 16 2 MP": "zoom 16.2mp", "zoom 16.2MP": "zoom 16.2mp",
		"zinc D 400 mg": "zinc d 400mg", "Saga Vol. V": "saga volume 5", "Saga VIII": "saga 8", "Erratum": "correction",
		"Lantern, The (1966)": "lantern 1966", "Quist and Olmo": "quist olmo",
	})
}

func TestAliasHashesJoinOtherSpellings(t *testing.T) {
	aliases := func(value string) []uint32 {
		r := profileValue(Name, value)
		return r.AppendAliasHashes(nil, &r.Cells[0])
	}
	for _, value := range []string{"Sony DSC-H400", "Sony DSC H 400", "Sony H400BK"} {
		assert.Contains(t, aliases(value), Hash32([]byte("h400")), value)
	}
	assert.Equal(t, []uint32{Hash32([]byte("rit"))}, aliases("Redwater Institute of Technology, Leeds"))
	assert.Empty(t, aliases("Redwater Dairy"))
}

func TestEscapesAreDecoded(t *testing.T) {
	assertTokens(t, Text, map[string]string{
		`M{\"u}ller`: "muller", `Gar\c{c}on`: "garcon", `Dvo{\v r}{\'a}k`: "dvorak", `Gie\ss en`: "giessen", `{\O}berg`: "oberg", `Mart\'{\i}n`: "martin",
		`{B}ayesian \emph{nets}`: "bayesian nets", `$\beta$ decay`: formatTokens(Text, "β decay"), `Ren\u00e9e`: "renee", `corp\jsmith`: "corp jsmith",
	})
}

func TestCoordinates(t *testing.T) {
	for value, expected := range map[string][2]float64{
		`40°42'46"N 74°00'22"W`: {40.712778, -74.006111}, "N 40° 42.767' W 74° 0.367'": {40.712783, -74.006117},
		"74.006° W, 40.7128° N": {40.7128, -74.006}, "40 42 46, -74 0 22": {40.712778, -74.006111}, "404246N 0740022W": {40.712778, -74.006111},
		"40.7128, -74.006": {40.7128, -74.006}, "POINT(-74.006 40.7128)": {40.7128, -74.006},
	} {
		r := profileValue(Coordinate, value)
		assert.Equal(t, expected, [2]float64{r.Number(&r.Cells[0], 0), r.Number(&r.Cells[0], 1)}, value)
	}
	r := profileValue(Coordinate, "0°30′S")
	assert.InDelta(t, -0.5, r.Number(&r.Cells[0], 0), 1e-9)
	assert.True(t, math.IsNaN(r.Number(&r.Cells[0], 1)))
}

func TestSexWords(t *testing.T) {
	assertTokens(t, Gender, map[string]string{"पुरुष": "m", "ذكر": "m", "Laki-laki": "m", "ชาย": "m", "महिला": "f", "أنثى": "f", "Kadın": "f", "Nữ": "f", "여성": "f"})
}

func TestBirthOrder(t *testing.T) {
	for value, expected := range map[string]uint8{
		"Baby Girl B": 2, "Twin 1": 1, "Twin II": 2, "Twin Two": 2, "Boy2Rosa": 2, "1Rosasgirl": 1, "BabyBoyC": 3, "TwinA": 1, "B Girl": 2,
		"Baby Girl": 0, "Boyd": 0, "Mary B": 0, "Twinkle": 0,
	} {
		assert.Equal(t, expected, profileValue(GivenName, value).BirthOrder, value)
	}
	assert.Equal(t, Female, profileValue(FullName, "Baby Girl Ostrow").Sex)
}

func TestBoundPrefixJoinsTheNextWord(t *testing.T) {
	assertTokens(t, FullName, map[string]string{"Abdul Karim Nassar": "abdulkarim nassar", "Abd al-Karim Nassar": "abdalkarim nassar", "Abdul Nassar": "abdul nassar"})
}
