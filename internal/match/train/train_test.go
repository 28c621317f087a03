package train

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/synth"
)

func generateTable(t *testing.T, family, name string, rowCount int) synth.Table {
	t.Helper()
	table, err := synth.Generate(family, rowCount, 77)
	require.NoError(t, err)
	table.Name = name
	return table
}

func TestThinKeepsEveryEntityAndFewDuplicates(t *testing.T) {
	table := generateTable(t, "people", "people", 1000)
	thinned := Thin(&table, 0.02, 0, rand.New(rand.NewPCG(1, 1)))
	entityCount := len(groupByEntity(&table))
	assert.Len(t, groupByEntity(&thinned), entityCount)
	assert.Len(t, thinned.Rows, entityCount+entityCount/50)
}

func TestDerivedTablesNeverLabelEqualRowsAsDifferent(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	table := withoutSources(Thin(new(generateTable(t, "companies", "companies", 600)), 0, 0, random))
	words := newWordPool(&table, random)
	for name, derived := range map[string]synth.Table{
		"narrow":      dropColumns(&table, 0, 1, random),
		"catalogue":   makeCatalogue(&table, 300, 0, random),
		"descriptors": makeDescriptors(&table, 0, words, 300, random),
		"listings":    makeListings(words, 300, random),
	} {
		require.NotEmpty(t, derived.Rows, name)
		entityOf := map[string]int{}
		for i, row := range derived.Rows {
			require.Len(t, row, len(derived.Columns), name)
			key := strings.Join(row, "|")
			if entity, known := entityOf[key]; known {
				require.Equal(t, entity, derived.Entity[i], "%s: %q", name, row)
			}
			entityOf[key] = derived.Entity[i]
		}
	}
}

func TestHeldOutFamilyHasNoEffectOnTheWeights(t *testing.T) {
	train := func(heldOut synth.Table) (*Trainer, []byte) {
		trainer, err := NewTrainer([]Dataset{
			{Table: generateTable(t, "people", "people", 300), Variant: Labelled, Family: "people", Weight: 1},
			{Table: heldOut, Variant: Labelled, Family: "other", Weight: 1},
		})
		require.NoError(t, err)
		trainer.Schedule.Steps, trainer.NetworkCount = 300, 1
		weights, err := trainer.Train("other")
		require.NoError(t, err)
		return trainer, weights.Bytes()
	}
	_, first := train(generateTable(t, "songs", "other", 200))
	trainer, second := train(generateTable(t, "people", "other", 200))
	require.Equal(t, first, second)

	weights, err := trainer.Train()
	require.NoError(t, err)
	require.NotEqual(t, first, weights.Bytes())
	results, err := trainer.CrossValidate(2)
	require.NoError(t, err)
	require.Len(t, results, 2)
	for _, r := range results {
		assert.Greater(t, r.F1, 0.9, r.Table)
	}
}

func TestDerivedTablesShareTheFamilyOfTheirSource(t *testing.T) {
	corpus, err := BuildCorpus([]synth.Table{generateTable(t, "citations", "dblp_scholar", 200)}, 200)
	require.NoError(t, err)
	derived := slices.DeleteFunc(corpus, func(d Dataset) bool { return d.Variant == Generated })
	require.Greater(t, len(derived), 10)
	for _, d := range derived {
		assert.Equal(t, "dblp_acm", d.Family)
	}
}
