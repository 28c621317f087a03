// Package par spreads a loop over the processors. How the loop is cut depends
// only on its length, so results never depend on the number of threads.
package par

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Workers is the bound on the worker numbers that Ranges hands out.
func Workers() int { return maxWorkers }

var maxWorkers = max(runtime.NumCPU(), runtime.GOMAXPROCS(0))

// Ranges calls do for each range [lo, hi) of at most grain indexes in [0, n).
// Calls with the same worker number never overlap, so that number can pick
// scratch space. A loop of one range runs on the caller's goroutine. Ranges
// stops at the first error and returns it; a panic in do becomes an error.
func Ranges(n, grain int, do func(worker, lo, hi int) error) error {
	return runRanges(maxWorkers, n, grain, do)
}

type maxWorkersKey struct{}

// WithMaxWorkers returns a context under which RangesContext uses at most workerCount goroutines.
func WithMaxWorkers(ctx context.Context, workerCount int) context.Context {
	return context.WithValue(ctx, maxWorkersKey{}, workerCount)
}

// RangesContext is Ranges, but obeys WithMaxWorkers and starts no range once ctx is done.
func RangesContext(ctx context.Context, n, grain int, do func(worker, lo, hi int) error) error {
	workerCount, limited := ctx.Value(maxWorkersKey{}).(int)
	if !limited {
		workerCount = maxWorkers
	}
	return runRanges(min(workerCount, maxWorkers), n, grain, func(worker, lo, hi int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return do(worker, lo, hi)
	})
}

func runRanges(workerCount, n, grain int, do func(worker, lo, hi int) error) error {
	var (
		next  atomic.Int64
		first atomic.Pointer[error]
		wg    sync.WaitGroup
	)
	work := func(worker int) {
		err := Guard(func() error {
			for first.Load() == nil {
				lo := int(next.Add(int64(grain))) - grain
				if lo >= n {
					break
				}
				if err := do(worker, lo, min(lo+grain, n)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			first.CompareAndSwap(nil, &err)
		}
	}
	if n > grain {
		for worker := 1; worker < min(workerCount, runtime.GOMAXPROCS(0), (n+grain-1)/grain); worker++ {
			wg.Go(func() { work(worker) })
		}
	}
	work(0)
	wg.Wait()
	if err := first.Load(); err != nil {
		return *err
	}
	return nil
}

// All runs the tasks, side by side if parallel is set, and returns the first error.
func All(parallel bool, tasks ...func() error) error {
	grain := len(tasks)
	if parallel {
		grain = 1
	}
	return Ranges(len(tasks), grain, func(_, lo, hi int) error {
		for _, task := range tasks[lo:hi] {
			if err := task(); err != nil {
				return err
			}
		}
		return nil
	})
}

// AwaitOrAbandon returns the result of compute, or the error of ctx as soon as
// that is done. compute then runs to its end in the background, so it must only
// read data that the caller no longer modifies.
func AwaitOrAbandon[T any](ctx context.Context, compute func() (T, error)) (T, error) {
	var result, zero T
	finished := make(chan error, 1)
	go func() { finished <- Guard(func() (err error) { result, err = compute(); return err }) }()
	select {
	case err := <-finished:
		return result, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

// Guard calls do and turns a panic into an error, since a library must not
// bring down its host.
func Guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// ComputeChunkSize returns a chunk size for Ranges over recordCount records that
// is small enough to divide a small batch among the workers.
func ComputeChunkSize(recordCount int) int { return min(max(recordCount/8, 4), 2048) }
