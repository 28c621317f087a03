package synth

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTablesAreWellFormedAndRepeatable(t *testing.T) {
	seeds := uint64(8)
	if testing.Short() {
		seeds = 1
	}
	for _, family := range Families() {
		for seed := range seeds {
			table, err := Generate(family, 60, seed)
			require.NoError(t, err)
			again, err := Generate(family, 60, seed)
			require.NoError(t, err)
			require.Equal(t, table, again)

			if family == "tiny" {
				require.True(t, len(table.Rows) >= 2 && len(table.Rows) <= 12, table.Name)
			} else {
				require.Len(t, table.Rows, 60, table.Name)
			}
			require.NotContains(t, table.Columns, "id", table.Name)
			require.NotContains(t, table.Columns, "source", table.Name)
			for _, row := range table.Rows {
				text := strings.Join(row, "")
				require.Len(t, row, len(table.Columns), table.Name)
				require.True(t, utf8.ValidString(text) && !strings.ContainsAny(text, "{}|~"), "%s: %q", table.Name, row)
			}
			if table.LinkOnly {
				require.Len(t, table.Source, len(table.Rows), table.Name)
				require.Zero(t, table.repeatsInSources(), table.Name)
			}
		}
	}
}

func TestSeedsVaryShapeExceptForPeople(t *testing.T) {
	shapes := func(family string) (schemas, withoutDuplicates int) {
		seen := map[string]bool{}
		for seed := range uint64(40) {
			table, err := Generate(family, 50, seed)
			require.NoError(t, err)
			seen[strings.Join(table.Columns, ",")] = true
			entities := map[int]bool{}
			for _, e := range table.Entity {
				entities[e] = true
			}
			if len(entities) == len(table.Rows) {
				withoutDuplicates++
			}
		}
		return len(seen), withoutDuplicates
	}
	schemas, clean := shapes("people")
	assert.Equal(t, 1, schemas)
	assert.Zero(t, clean)
	schemas, clean = shapes("contacts")
	assert.Greater(t, schemas, 25)
	assert.Positive(t, clean)
}

func TestRulesReferOnlyToRulesThatExist(t *testing.T) {
	reference := regexp.MustCompile(`\{\^?(\w+)\}`)
	for locale, rules := range grammars() {
		for name, r := range rules {
			if name[0] == '@' {
				continue // These refer to fields.
			}
			assert.NotEmpty(t, r.choices, "%s.%s", locale, name)
			if r.size > len(r.choices) {
				assert.NotEmpty(t, rules[name+"+"].choices, "%s.%s has no tail", locale, name)
			}
			for _, m := range reference.FindAllStringSubmatch(strings.Join(r.choices, " "), -1) {
				assert.NotEmpty(t, rules[m[1]].choices, "%s.%s refers to %s", locale, name, m[1])
			}
		}
	}
}

func TestDealingStopsWhenEntitiesRunOut(t *testing.T) {
	g := newGen(1, 1000)
	g.size = geometric(0, 0)
	s := &Stream{g: g, group: func() []entity { return []entity{{key: g.pick("a", "b", "c")}} }}
	s.deal()
	assert.Equal(t, 3, s.Len())
}

func TestBadArguments(t *testing.T) {
	_, err := Generate("cats", 10, 1)
	require.ErrorContains(t, err, "choose from people")
	_, err = Generate("people", -1, 1)
	require.Error(t, err)
}

func TestReadDir(t *testing.T) {
	dir := t.TempDir()
	_, err := ReadDir(dir)
	require.ErrorContains(t, err, "records.csv")

	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "shops"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "shops", name), []byte(text), 0o600))
	}
	write("records.csv", "id,name,source,town\n1,A,x,P\n2,B,y,Q\n3,C,x,R\n")
	write("truth.csv", "id,entity\n3,k\n2,j\n1,j\n")
	tables, err := ReadDir(dir)
	require.NoError(t, err)
	assert.Equal(t, []Table{{
		Name: "shops", Columns: []string{"name", "town"}, Rows: [][]string{{"A", "P"}, {"B", "Q"}, {"C", "R"}},
		Entity: []int{2, 2, 1}, Source: []string{"x", "y", "x"}, LinkOnly: true,
	}}, tables)

	write("truth.csv", "id,entity\n1,j\n2,j\n3,j\n")
	tables, err = ReadDir(filepath.Join(dir, "shops"))
	require.NoError(t, err)
	assert.False(t, tables[0].LinkOnly)

	write("truth.csv", "id,entity\n1,j\n")
	_, err = ReadDir(dir)
	require.ErrorContains(t, err, `id "2"`)
}

func BenchmarkPeople(b *testing.B) {
	for b.Loop() {
		_, err := Generate("people", 10000, 1)
		require.NoError(b, err)
	}
}
