package compare

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/match/scalar"
)

// plainDistance is the textbook recurrence for editor.distance.
func plainDistance(a, b []byte) int {
	var d [16][16]int
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			if d[i][j] = i + j; i == 0 || j == 0 {
				continue
			}
			d[i][j] = min(d[i-1][j]+1, d[i][j-1]+1, d[i-1][j-1]+int(scalar.Indicator(a[i-1] != b[j-1])))
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

func TestEditDistance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() []byte {
		b := make([]byte, random.IntN(10))
		for i := range b {
			b[i] = 'a' + byte(random.IntN(3))
		}
		return b
	}
	var e editor
	for range 5000 {
		a, b := word(), word()
		require.Equal(t, plainDistance(a, b), e.distance(a, b), "%s %s", a, b)
	}
}
