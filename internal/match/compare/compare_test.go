package compare

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/match/normalize"
)

// compareValues compares two values in a column of the given kind, under a model that has seen no data.
func compareValues(kind normalize.Kind, left, right string) *Comparer {
	m := new(Model)
	m.Columns, m.RareWordBits = []normalize.ColumnSpec{{Column: normalize.Column{Kind: kind}}}, 40
	roles := []normalize.Role{kind.Role(), normalize.RoleNone, normalize.RoleNone, normalize.RoleNone}
	if slices.Contains([]normalize.Kind{normalize.FullName, normalize.GivenName, normalize.FamilyName}, kind) {
		roles, m.PersonColumns = []normalize.Role{normalize.RoleNone, normalize.RoleGiven, normalize.RoleMiddle, normalize.RoleFamily}, []int{0}
	}
	for _, role := range roles {
		m.Fields = append(m.Fields, normalize.Field{Role: role, UniqueBits: 60, MeanBits: 12, TypicalGap: 20})
	}
	m.Derive()
	m.ConditionalBits = slices.Repeat([]normalize.Quarters{255}, m.ComparedCount*m.ComparedCount)
	profiler, cp := normalize.NewProfiler(&m.Schema), NewComparer(m)
	cp.Compare(profiler.Profile(normalize.Row{Values: []string{left}}), profiler.Profile(normalize.Row{Values: []string{right}}))
	return cp
}

type comparisonCase struct {
	left, right string
	level       Level
	conflicts   Conflicts
}

func assertOutcomes(t *testing.T, kind normalize.Kind, cases []comparisonCase) {
	t.Helper()
	for _, c := range cases {
		if outcomes := compareValues(kind, c.left, c.right).Pair.Outcomes; assert.NotEmpty(t, outcomes, "%q and %q", c.left, c.right) {
			assert.Equal(t, c, comparisonCase{c.left, c.right, outcomes[0].Level, outcomes[0].Conflicts})
		}
	}
}

func TestAddressConflicts(t *testing.T) {
	assertOutcomes(t, normalize.Address, []comparisonCase{
		{"31 Larkspur Rd", "31 1/2 Larkspur Rd", LevelClash, ConflictHouseNumber},
		{"31A Larkspur Rd", "31 Larkspur Rd", LevelClash, ConflictHouseNumber},
		{"31 A Larkspur Rd", "31a Larkspur Road", LevelSame, 0},
		{"31 N Larkspur Rd", "31 Larkspur Rd North", LevelVariant, 0},
		{"31 N Larkspur Rd", "31 Larkspur Rd S", LevelClash, ConflictDirection},
		{"31 Larkspur Rd NE", "31 Larkspur Rd NW", LevelClash, ConflictDirection},
		{"31 N Larkspur Rd, South Bend", "31 S Larkspur Rd, South Bend", LevelClash, ConflictDirection},
		{"Flat 4, 31 Larkspur Rd", "31 Larkspur Rd #4", LevelVariant, 0},
		{"4/31 Larkspur Rd", "Unit 4, 31 Larkspur Rd", LevelSame, 0},
		{"Flat 31, 4 Larkspur Rd", "31 Larkspur Rd #4", LevelClash, ConflictUnit},
		{"31 Larkspur Rd Apt 4", "31 Larkspur Rd", LevelWithin, 0},
		{"31 Larkspur Rd, 2nd floor, Suite 3", "31 Larkspur Rd, Floor 3, Suite 2", LevelClash, ConflictUnit},
		{"PO Box 77", "P.O. Box 770", LevelClash, ConflictBox},
		{"12 5th Ave", "5 12th Ave", LevelClash, ConflictNumberOrder},
		{"港区芝浦2-14-9", "港区芝浦14-2-9", LevelClash, ConflictNumberOrder},
		{"港区芝浦1-12", "港区芝浦11-2", LevelClash, ConflictHouseNumber},
		{"75011 Paris, 12 rue Oberkampf", "12 rue Oberkampf, 75011 Paris", LevelVariant, 0},
		{"31 Larkspur Rd", "9 Quince Way", LevelDiffers, 0},
	})
	assert.Empty(t, compareValues(normalize.Address, "PO Box 77", "31 Larkspur Rd").Pair.Outcomes)
}

func TestListsAgreeInAnyItem(t *testing.T) {
	assertOutcomes(t, normalize.Phone, []comparisonCase{
		{"303-555-0142; 720-555-0178", "+1 303 555 0142", LevelSame, 0},
		{"303-555-0142; 720-555-0178", "719-281-6630; 970-434-2291", LevelDiffers, 0},
	})
	assertOutcomes(t, normalize.Email, []comparisonCase{{"ann@a.org; quist@b.org", `["aq@c.org", "Quist@b.org"]`, LevelSame, 0}})
	assertOutcomes(t, normalize.Code, []comparisonCase{{"9780306406157, 9780804429573", "080442957X", LevelSame, 0}})
}

func TestConsecutiveCodesAreNoTypos(t *testing.T) {
	assertOutcomes(t, normalize.Code, []comparisonCase{
		{"INV20441871", "INV20441872", LevelClash, ConflictSequence},
		{"7301999", "7302001", LevelClash, ConflictSequence},
		{"K-99", "K-100", LevelClash, ConflictSequence},
		{"88213-EU", "88214-EU", LevelClash, ConflictSequence},
		{"XK1001JG5", "XK1002JG5", LevelClash, ConflictSequence},
		{"XKA1JG5002", "XKA2JG5002", LevelTypo, 0},
		{"88213A", "88213B", LevelClash, ConflictSequence},
		{"INV20441871", "INV20941871", LevelTypo, 0},
	})
}

func TestHashCollisionIsNoMatch(t *testing.T) {
	byHash := map[uint32]string{}
	for n := 100_000; ; n++ {
		number := strconv.Itoa(n)
		hash := normalize.Hash32([]byte(number))
		if other, ok := byHash[hash]; ok {
			for _, kind := range []normalize.Kind{normalize.Name, normalize.Address} {
				assert.Equal(t, LevelClash, compareValues(kind, "Quince Larkspur "+number, "Quince Larkspur "+other).Pair.Outcomes[0].Level)
			}
			assert.NotEqual(t, LevelSame, compareValues(normalize.Code, number, other).Pair.Outcomes[0].Level)
			return
		}
		byHash[hash] = number
	}
}

func TestQuantities(t *testing.T) {
	assertOutcomes(t, normalize.Name, []comparisonCase{
		{"Orvane lentils 12 oz", "Orvane lentils 340 g", LevelVariant, 0},
		{"Orvane lentils 500 g", "Orvane lentils 500 mg", LevelClash, ConflictQuantity},
		{"Orvane tonic 6 x 330 ml", "Orvane tonic 12 x 330 ml", LevelClash, ConflictQuantity},
		{"Orvane tonic 6 x 330 ml", "Orvane tonic 330 ml", LevelClash, ConflictQuantity},
		{"Orvane monitor 24 inch", `Orvane monitor 24"`, LevelTypo, 0},
	})
	assertOutcomes(t, normalize.Number, []comparisonCase{{"2 kg", "2 g", LevelDiffers, 0}, {"1 lb", "454 g", LevelVariant, 0}, {"2 kg", "2", LevelWithin, 0}})
}

func TestQualifiers(t *testing.T) {
	const title = "Salinity tolerance of estuarine snails"
	assertOutcomes(t, normalize.Name, []comparisonCase{
		{title, "Author Correction: " + title, LevelClash, ConflictQualifier},
		{title, "Reply to: " + title, LevelClash, ConflictQualifier},
		{title, title + ", Part II", LevelClash, ConflictQualifier},
		{title, title + " (2nd ed.)", LevelClash, ConflictQualifier},
		{title, title + ", Part I", LevelWithin, 0},
		{"Erratum: " + title, "Correction: " + title, LevelSame, 0},
		{title, "Salinity tolerance of live estuarine snails", LevelWithin, 0},
		{"Paper Lanterns", "Paper Lanterns (Live)", LevelClash, ConflictQualifier},
		{"Paper Lanterns V Encore", "Paper Lanterns 5 Encore", LevelVariant, 0},
		{"Paper Lanterns V", "Paper Lanterns VI", LevelClash, 0},
	})
}

func TestModelNumbers(t *testing.T) {
	for _, c := range []struct {
		left, right string
		agrees      bool
	}{
		{"DSC-H400", "DSC H400", true}, {"DSCH400", "DSC H 400", true}, {"EOS 7D", "EOS 7 D", true}, {"DMC-F5", "DMC F5K", true}, {"DMC-F5", "F5", true},
		{"EOS 7D", "EOS 70D", false}, {"A100", "A1000", false}, {"D 3200", "D3300", false},
	} {
		level := compareValues(normalize.Name, "Orvane camera "+c.left, "Orvane camera "+c.right).Pair.Outcomes[0].Level
		assert.Equal(t, c.agrees, level.Agrees(), "%q and %q", c.left, c.right)
	}
}

func TestAcronyms(t *testing.T) {
	for name, acronym := range map[string]string{"Redwater Institute of Technology": "R.I.T.", "Northern Broadcasting Corporation": "NBC", "Bank of Orvane": "BOO"} {
		pair := compareValues(normalize.Name, name, acronym).Pair
		assert.True(t, pair.HasAcronym && pair.Outcomes[0].Level.Agrees(), name)
	}
	assert.False(t, compareValues(normalize.Name, "Redwater Institute of Technology", "RUT").Pair.HasAcronym)
}

func TestGivenNameVariants(t *testing.T) {
	assertOutcomes(t, normalize.GivenName, []comparisonCase{
		{"Wm.", "William", LevelVariant, 0}, {"Jno.", "John", LevelVariant, 0}, {"Fco.", "Francisco", LevelVariant, 0},
		{"Mª Luisa", "María Luisa", LevelTypo, 0}, {"Rbt", "Robert", LevelWithin, 0},
		{"Mohammed", "Muhammad", LevelVariant, 0}, {"Abdul Rahman", "Abdulrahman", LevelSame, 0}, {"Abdelrahman", "Abdulrahim", LevelClash, 0},
	})
}

func TestRomanizationVariants(t *testing.T) {
	assertOutcomes(t, normalize.FamilyName, []comparisonCase{
		{"Yarmoshina", "Ermoshina", LevelTypo, 0}, {"Qaddoumi", "Kadumi", LevelTypo, 0}, {"Tchernoff", "Chernov", LevelTypo, 0},
		{"Dzhaparov", "Japarov", LevelTypo, 0}, {"Morton", "Martin", LevelSimilar, 0},
	})
}

func TestNamesDividedDifferently(t *testing.T) {
	agrees := func(left, right string) bool {
		outcomes := compareValues(normalize.FullName, left, right).Pair.Outcomes
		require.GreaterOrEqual(t, len(outcomes), 2)
		return !slices.ContainsFunc(outcomes, func(o Outcome) bool { return !o.Level.Agrees() })
	}
	assert.True(t, agrees("Paek Se Bong", "Se Bong Paek"))
	assert.True(t, agrees("Paek Sebong", "Paek Se Bong"))
	assert.True(t, agrees("Olmo Rivas, Teresa", "Teresa Olmo Rivas"))
	assert.True(t, agrees("Tarek Nabil Haddad Sayegh", "Haddad, Tarek Nabil"))
	assert.False(t, agrees("Teresa Olmo Rivas", "Beatriz Olmo Rivas"))
	assert.False(t, agrees("Daniel Olmo Rivas", "Olmo Rivas Daniela"))
}

func TestBirthOrderConflicts(t *testing.T) {
	assert.True(t, compareValues(normalize.FullName, "Twin A Ostrow", "Twin 2 Ostrow").Pair.Conflict)
	assert.False(t, compareValues(normalize.FullName, "Twin A Ostrow", "Twin 1 Ostrow").Pair.Conflict)
}

func TestDistance(t *testing.T) {
	for _, c := range []struct {
		left, right string
		kilometres  float64
	}{{`60°0'0"N 10°0'0"E`, "60, 11", 55.6}, {"0.0001, 179.95", "0.0001, -179.95", 11.1}, {"48.5", "49.5", 111.2}} {
		kilometres, ok := compareValues(normalize.Coordinate, c.left, c.right).MeasureDistance()
		require.True(t, ok)
		assert.InDelta(t, c.kilometres, kilometres, 0.1, "%q and %q", c.left, c.right)
	}
}

func TestNamesAcrossScripts(t *testing.T) {
	for native, latin := range map[string]string{
		"سمير الحداد": "Samir al-Haddad", "דוד מזרחי לוין": "David Mizrahi Levin", "सुरेश कुमार": "Suresh Kumar", "张秀英": "Xiuying Zhang", "김민준": "Kim Min-jun", "თამარ ლომინაშვილი": "Tamar Lominashvili",
	} {
		if outcomes := compareValues(normalize.FullName, native, latin).Pair.Outcomes; assert.Len(t, outcomes, 2, latin) {
			assert.Equal(t, LevelSimilar, outcomes[0].Level, latin)
		}
		assert.Empty(t, compareValues(normalize.FullName, native, "Teresa Olmo").Pair.Outcomes)
	}
	for _, o := range compareValues(normalize.FullName, "李丽", "黎莉").Pair.Outcomes {
		assert.Equal(t, LevelDiffers, o.Level, "homophones are different names")
	}
}

func TestTyposInSpacelessScripts(t *testing.T) {
	for _, c := range []struct {
		left, right string
		isTypo      bool
	}{
		{"วังตะเคียน", "วังตะเคยน", true}, {"วังตะเคียน", "วังตะเดียน", true}, {"なんぶちょう", "なんぷぶちょう", true},
		{"下丁家镇", "下家丁镇", true}, {"下丁家镇", "下丁丁家镇", true}, {"下丁家镇", "上丁家镇", false}, {"北京青禾电子商行", "南京青禾电子商行", false},
	} {
		assert.Equal(t, c.isTypo, compareValues(normalize.Name, c.left, c.right).Pair.Outcomes[0].Level == LevelTypo, "%q and %q", c.left, c.right)
	}
}

func TestNicknameInAMixedNameColumn(t *testing.T) {
	assertOutcomes(t, normalize.Name, []comparisonCase{{"Peggy Ostrowski", "Margaret Ostrowski", LevelTypo, 0}})
}

func TestTypoIsFoundInLongTexts(t *testing.T) {
	var left, right []string
	for i := range 30 {
		left, right = append(left, "q"+strings.Repeat("ab", i+2)), append(right, "z"+strings.Repeat("cd", i+2))
	}
	cp := compareValues(normalize.Text, strings.Join(left, " ")+" larkspur estuary", strings.Join(right, " ")+" larkspor astuary")
	for side := range 2 {
		assert.Equal(t, []Quality{0, qualityTypo, qualityTypo}, cp.Pair.found[side][29:])
	}
}
