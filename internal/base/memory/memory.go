// Package memory derives a default memory budget from the limits of the process.
package memory

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// MaxDefaultBudget is the default budget, in bytes, where memory is plentiful.
const MaxDefaultBudget = 2 << 30

// GetDefaultBudget returns half of the cgroup's memory limit or of the physical
// memory, whichever is less, and at most MaxDefaultBudget. The other half is for
// the runtime, the page cache and the host program.
var GetDefaultBudget = sync.OnceValue(func() int64 { return computeBudget(memlimit.FromCgroup, memlimit.FromSystem) })

// computeBudget ignores a provider that fails, which means that it knows no limit.
func computeBudget(providers ...memlimit.Provider) int64 {
	budget := uint64(MaxDefaultBudget)
	for _, getLimit := range providers {
		if limit, err := getLimit(); err == nil && limit > 0 {
			budget = min(budget, limit/2)
		}
	}
	return int64(budget)
}
