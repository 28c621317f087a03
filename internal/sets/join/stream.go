package join

import (
	"context"
	"runtime"
	"sync"

	"github.com/erdb/erdb/internal/base/par"
)

// Stream runs produce for each unit in [0, n) on every core, and passes what
// the units send to consume, on the caller's goroutine and in unit order. A
// unit that gets far ahead of consume waits, so few values are held at a time.
// Calls with the same worker number, which is below par.Workers, never overlap.
// The context that produce gets ends at the first error from either side.
func Stream[T any](ctx context.Context, n int, produce func(ctx context.Context, worker, unit int, send func(T)) error, consume func(T) error) error {
	const unitsAhead, valuesAhead = 4, 4
	ctx, cancel := context.WithCancelCause(ctx)
	workers := min(n, par.Workers(), runtime.GOMAXPROCS(0))
	queue := make(chan chan T, unitsAhead*workers)
	var (
		running sync.WaitGroup
		claim   sync.Mutex // keeps the queue in unit order
		next    int
	)
	defer running.Wait()
	defer cancel(nil)
	for worker := range workers {
		running.Go(func() {
			for ctx.Err() == nil {
				out := make(chan T, valuesAhead)
				claim.Lock()
				unit := next
				if next++; unit < n {
					offer(ctx, queue, out)
				}
				claim.Unlock()
				if unit >= n {
					return
				}
				if err := par.Guard(func() error { return produce(ctx, worker, unit, func(v T) { offer(ctx, out, v) }) }); err != nil {
					cancel(err)
				}
				close(out)
			}
		})
	}
	for range n {
		select {
		case out := <-queue:
			for v := range out {
				if ctx.Err() != nil {
					break
				}
				if err := consume(v); err != nil {
					return err
				}
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return context.Cause(ctx)
}

func offer[T any](ctx context.Context, to chan<- T, v T) {
	select {
	case to <- v:
	case <-ctx.Done():
	}
}
