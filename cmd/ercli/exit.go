package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// notifyOnShutdown returns a context that the first termination signal cancels.
// A second signal kills the process. A signal that the parent process ignores,
// as nohup does SIGHUP, stays ignored.
func notifyOnShutdown() context.Context {
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signals = append(signals, s)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}

// isOnly reports whether every error that err wraps or joins is one of targets.
// Unlike errors.Is, it does not let a cancellation hide a failure to close the store.
func isOnly(err error, targets ...error) bool {
	switch wrapper := err.(type) { //nolint:errorlint // this is the traversal
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(wrapper.Unwrap(), func(inner error) bool { return !isOnly(inner, targets...) })
	case interface{ Unwrap() error }:
		return isOnly(wrapper.Unwrap(), targets...)
	}
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// isClosedPipe reports whether a command failed only because the reader of its output has exited.
func isClosedPipe(err error) bool {
	return !isOnly(err, context.Canceled) && isOnly(err, append([]error{context.Canceled}, closedPipeErrors...)...)
}
