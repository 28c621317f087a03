//go:build unix

package main

import (
	"encoding/csv"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/database/postgrestest"
)

const nightlyRecipe = "The nightly job from PostgreSQL"

// readRecipes returns the contents of the code blocks of docs/recipes.md, by heading.
func readRecipes(t *testing.T) map[string][]string {
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)
	recipes, codeBlock := map[string][]string{}, regexp.MustCompile("(?s)```\\w+\n(.*?)```")
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
			recipes[heading] = append(recipes[heading], block[1])
		}
		require.Len(t, recipes[heading], 2, heading)
	}
	return recipes
}

func TestRecipesGiveTheDocumentedOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes")
	}
	for heading, blocks := range readRecipes(t) {
		if heading != nightlyRecipe {
			t.Run(heading, func(t *testing.T) { require.Equal(t, blocks[1], newShell(t).mustRun(blocks[0])) })
		}
	}
}

func TestSevenNightsFromPostgresOnAServedStore(t *testing.T) {
	const initialCount, nightlyCount = 300, 30
	database, sh, recipe := postgrestest.Start(t), newShell(t), readRecipes(t)[nightlyRecipe]
	sh.environment = append(sh.environment, "DATABASE_URL="+database.URL)
	people, err := synth.Generate("people", initialCount+7*nightlyCount, 1)
	require.NoError(t, err)
	database.Exec(`CREATE TABLE customers (id int PRIMARY KEY, "` + strings.Join(people.Columns, `" text, "`) + `" text)`)
	upsert := func(id int, row []string) {
		placeholders, arguments := "$1", []any{id}
		for i, value := range row {
			placeholders, arguments = placeholders+", $"+strconv.Itoa(i+2), append(arguments, value)
		}
		database.Exec("DELETE FROM customers WHERE id = $1", id)
		database.Exec("INSERT INTO customers VALUES ("+placeholders+")", arguments...)
	}
	for id, row := range people.Rows[:initialCount] {
		upsert(id, row)
	}
	sh.startServer("master.erdb")
	sh.mustRun(recipe[0])

	random := rand.New(rand.NewPCG(7, 8))
	for night := range 7 {
		end := initialCount + night*nightlyCount
		sh.mustRun(recipe[1])
		exported, err := csv.NewReader(strings.NewReader(sh.mustRun("ercli export master.erdb --select source,id,cluster_id"))).ReadAll()
		require.NoError(t, err)
		require.ElementsMatch(t, exported[1:], database.Query("SELECT source, id, cluster_id FROM crosswalk"), "night %d", night)
		require.Empty(t, database.Query("SELECT FROM customers a FULL JOIN crosswalk b ON a.id::text = b.id WHERE a.id IS NULL OR b.id IS NULL"))
		if night > 0 {
			require.Equal(t, [][]string{{"t", "t", "t", "t"}}, database.Query(`SELECT bool_or(previous_cluster_id IS NULL), bool_or(cluster_id IS NULL),
				bool_or(previous_cluster_id <> cluster_id), count(*) < $1 FROM moved`, initialCount), "night %d adds, deletes and moves some records", night)
		}
		if night == 3 {
			sh.mustRun("ercli compact master.erdb && ercli recluster master.erdb")
		}
		for i, row := range people.Rows[end:][:nightlyCount] {
			upsert(end+i, row)
			if i%3 == 0 {
				upsert(random.IntN(end), people.Rows[random.IntN(end)])
				database.Exec("DELETE FROM customers WHERE id = $1", random.IntN(end))
			}
		}
	}
	sh.mustRun("ercli check master.erdb")
}
