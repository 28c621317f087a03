package main

import (
	"context"
	"os"
)

// isSubprocess reports whether a program, such as the Python package, is driving ercli.
// Progress is then written to standard error as JSON lines, and standard input is
// a control channel.
func isSubprocess() bool { return os.Getenv("ERDB_SUBPROCESS") == "1" }

// cancelWithParent returns a context that a subprocess cancels when standard input
// delivers a byte or closes. Unlike a signal, that works on every platform, and
// when the parent is killed.
func cancelWithParent(ctx context.Context) context.Context {
	if !isSubprocess() {
		return ctx
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		_, _ = os.Stdin.Read(make([]byte, 1)) // every outcome means stop
	}()
	return ctx
}

// A progressEvent is one line of a subprocess's progress. Total is 0 if it is unknown.
type progressEvent struct {
	Stage string `json:"stage"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}
