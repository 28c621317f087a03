package engine_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func TestCancellationStopsTheScoringOfABatch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var comparisonCount atomic.Int64
	db := openStore(t, t.TempDir(), engine.Options{Distance: func(_, _ engine.Record) float64 {
		cancel()
		comparisonCount.Add(1)
		return 0
	}})
	records, _ := somePeople(t, 500, 1)
	_, err := db.Add(ctx, records...)
	require.ErrorIs(t, err, context.Canceled)
	require.LessOrEqual(t, comparisonCount.Load(), int64(runtime.GOMAXPROCS(0)))
	require.Empty(t, collect(t, db.Records(t.Context())))
}
