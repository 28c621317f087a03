package neural

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/codec"
)

func TestVectorCodeMatchesPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 40 {
		rows, inputs := make([]row, Width), make([]Input, n)
		for i := range rows {
			for j := range Width {
				rows[i][j] = random.Float32() - 0.5
			}
		}
		for i := range inputs {
			inputs[i] = Input{random.Uint32N(Width), random.Float32() * 3}
		}
		got, want := rows[0], rows[0]
		gather(&got, rows, inputs)
		gatherPortable(&want, rows, inputs)
		require.Equal(t, want, got)
		others := slices.Clone(rows)
		scatter(&got, rows, inputs)
		scatterPortable(&got, others, inputs)
		require.Equal(t, others, rows)

		values := rows[1]
		gatherAll(&got, (*layer)(rows), &values)
		gatherAllPortable(&want, (*layer)(rows), &values)
		gate(&got, &values)
		gatePortable(&want, &values)
		require.Equal(t, want, got)
		scatterAll(&got, (*layer)(rows), &values)
		scatterAllPortable(&got, (*layer)(others), &values)
		require.Equal(t, others, rows)
	}
}

func TestLearnsADifferentFunctionForEachHead(t *testing.T) {
	var examples []Example
	for i := range 4 {
		inputs := []Input{{0, float32(i & 1)}, {1, float32(i >> 1)}}
		examples = append(examples,
			Example{Inputs: inputs, Weight: 1, Oversampling: 1, Head: 0, Truth: i == 1 || i == 2},
			Example{Inputs: inputs, Weight: 1, Oversampling: 2, Head: 1, Truth: i == 3})
	}
	schedule := Schedule{Steps: 300, Rate: 0.03, Blur: 0.1, Drop: 0.02}
	trained := Train(2, examples, schedule).Append(nil)
	require.Equal(t, trained, Train(2, examples, schedule).Append(nil))

	n, d := New(2), codec.NewDecoder(trained)
	n.Decode(d)
	require.NoError(t, d.Finish())
	for _, e := range examples {
		require.Equal(t, e.Truth, n.Eval(new(Scratch), e.Inputs, int(e.Head)) > 0, "%+v", e)
	}
}
