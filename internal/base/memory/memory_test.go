package memory

import (
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/require"
)

func TestBudgetIsHalfOfTheLowestLimit(t *testing.T) {
	noLimit := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	require.EqualValues(t, 256<<20, computeBudget(memlimit.Limit(512<<20), memlimit.Limit(64<<30)))
	require.EqualValues(t, 512<<20, computeBudget(noLimit, memlimit.Limit(1<<30)))
	require.EqualValues(t, MaxDefaultBudget, computeBudget(noLimit, memlimit.Limit(64<<30)))
	require.EqualValues(t, MaxDefaultBudget, computeBudget(noLimit, noLimit))
}
