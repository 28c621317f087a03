package par_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/base/par"
)

func TestRangesVisitsEachIndexOnce(t *testing.T) {
	visits := make([]int, 1001)
	require.NoError(t, par.Ranges(len(visits), 7, func(_, lo, hi int) error {
		for i := lo; i < hi; i++ {
			visits[i]++
		}
		return nil
	}))
	require.Equal(t, slices.Repeat([]int{1}, len(visits)), visits)
}

func TestFailuresComeBackAsErrors(t *testing.T) {
	failed := errors.New("failed")
	succeed := func() error { return nil }
	require.ErrorIs(t, par.All(true, succeed, func() error { return failed }), failed)
	require.ErrorContains(t, par.All(true, succeed, func() error { panic("broken") }), "broken")
}

func TestRangesContextObeysWorkerLimitAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(par.WithMaxWorkers(t.Context(), 1))
	defer cancel()
	var workers []int
	err := par.RangesContext(ctx, 1000, 1, func(worker, _, _ int) error {
		if workers = append(workers, worker); len(workers) == 500 {
			cancel()
		}
		runtime.Gosched()
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, make([]int, 500), workers)
}

func TestAwaitOrAbandonReturnsOnCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	result, err := par.AwaitOrAbandon(ctx, func() (int, error) { return 7, nil })
	require.NoError(t, err)
	require.Equal(t, 7, result)

	_, err = par.AwaitOrAbandon(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 0, nil
	})
	require.ErrorIs(t, err, context.Canceled)
}
