package match

import (
	"github.com/erdb/erdb/internal/match/blocking"
	"github.com/erdb/erdb/internal/match/classify"
)

// Model is a fitted measure. It is immutable, and safe to share.
type Model struct {
	classify.Model
	plan blocking.Plan
}

// Threshold is the probability at which records are best linked. It is lower
// between sources: a score allows for rival candidates, but an edge that is
// reached best first with both ends still free has none.
func (m *Model) Threshold() float64 {
	if m.LinkOnly {
		return 0.2
	}
	return 0.5
}
