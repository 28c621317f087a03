package simfs

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"syscall"
)

// Workload is a deterministic history of a store S, to be interrupted.
type Workload[S io.Closer] struct {
	// Files are on the disk before the first session.
	Files map[string][]byte
	Open  func(*FS) (S, error)
	// State verifies the store, and sums up all that it holds.
	State func(S) (string, error)
	// Sessions are the atomic steps between one Open and its Close.
	Sessions [][]func(S) error
}

// Trial says which operations a sweep interrupts.
type Trial struct {
	Seed uint64
	// OneIn picks each operation with a chance of one in so many.
	OneIn int
	// Skip, if set, names operations that the file system only pretends to do.
	Skip func(Op) bool
}

// session is one session with what it must lead to.
type session[S io.Closer] struct {
	Workload[S]
	start  *FS
	steps  []func(S) error
	states []string // before each step, and after the last
	ops    []Op
}

// Run plays the whole workload undisturbed and returns the files that it leaves.
func (w Workload[S]) Run() (*FS, error) {
	return w.eachSession(func(*session[S]) error { return nil })
}

func (w Workload[S]) eachSession(visit func(*session[S]) error) (*FS, error) {
	fs, err := Load(w.Files)
	if err != nil {
		return nil, err
	}
	fs = fs.Crash(100, 0) // makes the files durable
	for n, steps := range w.Sessions {
		s := &session[S]{Workload: w, start: fs.Crash(0, 0), steps: steps}
		store, err := w.Open(fs)
		if err != nil {
			return nil, err
		}
		for i := 0; i <= len(steps) && err == nil; i++ {
			var state string
			if state, err = w.State(store); err == nil && i < len(steps) {
				err = steps[i](store)
			}
			s.states = append(s.states, state)
		}
		// Every other session starts by recovering, so that is interrupted too.
		if n%2 == 0 && n+1 < len(w.Sessions) {
			fs = fs.unclosed()
		}
		if err = errors.Join(err, store.Close()); err == nil {
			err = visit(s)
		}
		if err != nil {
			return nil, fmt.Errorf("session %d: %w", n, err)
		}
	}
	return fs, nil
}

// unclosed is what a power cut would leave while a store is still at work.
func (f *FS) unclosed() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.Crash(0, 0)
}

// play runs the session, counting the steps that have returned.
func (s *session[S]) play(fs *FS, done *atomic.Int64) error {
	store, err := s.Open(fs)
	if err != nil {
		return err
	}
	for _, step := range s.steps {
		if err = step(store); err != nil {
			break
		}
		done.Add(1)
	}
	return errors.Join(err, store.Close())
}

// resume checks a store in which done steps were acknowledged: the next is
// there whole or not at all, and can be made. It returns the steps now done.
func (s *session[S]) resume(store S, done int) (int, error) {
	state, err := s.State(store)
	next := min(done+1, len(s.steps))
	switch {
	case err != nil:
		return 0, err
	case state == s.states[next]:
		return next, nil
	case state != s.states[done]:
		return 0, fmt.Errorf("after %d acknowledged steps the state is that of step %d (-1 is none)", done, slices.Index(s.states, state))
	}
	if err := s.steps[done](store); err != nil {
		return 0, fmt.Errorf("repeating step %d: %w", done, err)
	}
	if state, err = s.State(store); err == nil && state != s.states[next] {
		err = fmt.Errorf("repeating step %d gave another state", done)
	}
	return next, err
}

func (s *session[S]) reopen(fs *FS, done int) error {
	store, err := s.Open(fs)
	if err != nil {
		return fmt.Errorf("reopening: %w", err)
	}
	_, err = s.resume(store, done)
	return errors.Join(err, store.Close(), fs.leaks())
}

func (f *FS) leaks() error {
	if n := f.OpenFiles(); n != 0 {
		return fmt.Errorf("%d files are still open", n)
	}
	return nil
}

// survivals are the chances in 100 that unsynced data outlives a crash.
var survivals = []int{0, 50, 100}

// Crashes cuts the power before operations that change the disk, each time with
// none, some and all of the unsynced data surviving, and verifies what is
// left. It returns the number of crashes.
func (w Workload[S]) Crashes(t Trial) (count int, err error) {
	random := rand.New(rand.NewPCG(t.Seed, 1))
	_, err = w.eachSession(func(s *session[S]) error {
		var done atomic.Int64
		var failure error
		fs := s.start.Crash(0, 0)
		crash := func(op Op) {
			for _, percent := range survivals {
				acknowledged := int(done.Load())
				if failure == nil && random.IntN(t.OneIn) == 0 {
					count++
					if err := s.reopen(fs.Crash(percent, random.Uint64()), acknowledged); err != nil {
						failure = fmt.Errorf("crash before %s of %s, keeping %d%%: %w", op.Name, op.Path, percent, err)
					}
				}
			}
		}
		fs.SetHook(func(op Op) error {
			if op.Changes {
				crash(op)
			}
			if t.Skip != nil && t.Skip(op) {
				return ErrSkip
			}
			return nil
		})
		err := s.play(fs, &done)
		crash(Op{Name: "the end", Path: "the session"})
		return errors.Join(failure, err)
	})
	return count, err
}

// A fault says how the file system goes on after its first failure.
type fault struct {
	name  string
	err   error
	fails func(Op) bool
}

var faults = []fault{
	{"one I/O error", syscall.EIO, func(Op) bool { return false }},
	{"a dead disk", syscall.EIO, func(Op) bool { return true }},
	{"a full disk", syscall.ENOSPC, func(op Op) bool { return op.Changes && op.Name != "remove" }},
}

// Faults fails operations, reads too, in each of three ways: once, with all
// that follow, and with all that follow and need room. Once a call has failed
// or the session is over, the disk mends, and the same open store must be
// right and go on. It returns the number of faults.
func (w Workload[S]) Faults(t Trial) (count int, err error) {
	random := rand.New(rand.NewPCG(t.Seed, 2))
	_, err = w.eachSession(func(s *session[S]) error {
		fs := s.start.Crash(0, 0)
		fs.SetHook(func(op Op) error { s.ops = append(s.ops, op); return nil })
		if err := s.play(fs, new(atomic.Int64)); err != nil {
			return err
		}
		for n := range s.ops {
			for _, f := range faults {
				if random.IntN(t.OneIn) != 0 {
					continue
				}
				hit, err := s.inject(n, f)
				if err != nil {
					return fmt.Errorf("%s from operation %d, %+v: %w", f.name, n, hit, err)
				}
				if hit != (Op{}) {
					count++
				}
			}
		}
		return nil
	})
	return count, err
}

// inject plays the session with a fault from its nth operation, and returns the
// first operation that it failed.
func (s *session[S]) inject(n int, f fault) (hit Op, err error) {
	fs := s.start.Crash(0, 0)
	fs.SetHook(func(op Op) error {
		n--
		if n >= 0 || !f.fails(op) && (n < -1 || f.err == syscall.ENOSPC) { //nolint:errorlint // never wrapped
			return nil
		}
		if hit == (Op{}) {
			hit = op
		}
		return f.err
	})
	done, err := s.suffer(fs, f.err)
	fs.SetHook(nil)
	if err = errors.Join(err, fs.leaks()); err == nil {
		err = s.reopen(fs.Crash(0, 0), done)
	}
	return hit, err
}

// suffer plays the session until a step fails, and returns the steps that are
// known to be done. Every error must be the one that was injected.
func (s *session[S]) suffer(fs *FS, injected error) (done int, err error) {
	unexpected := func(err error) error {
		if errors.Is(err, injected) {
			return nil
		}
		return err
	}
	store, err := s.Open(fs)
	if err != nil {
		return 0, unexpected(err)
	}
	for ; done < len(s.steps); done++ {
		if err = s.steps[done](store); err == nil {
			continue
		}
		if err = unexpected(err); err != nil {
			break
		}
		// A read on the broken disk may fail, but may not lie.
		if state, readErr := s.State(store); unexpected(readErr) != nil {
			err = fmt.Errorf("reading after the failure: %w", readErr)
		} else if readErr == nil && state != s.states[done] && state != s.states[done+1] {
			err = errors.New("a read after the failure saw a part of a step")
		} else {
			fs.SetHook(nil)
			done, err = s.resume(store, done)
		}
		break
	}
	return done, errors.Join(err, unexpected(store.Close()))
}
