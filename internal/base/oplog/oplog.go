// Package oplog logs long operations. Attributes are counts and durations, never
// the ids or values of records.
package oplog

import (
	"context"
	"log/slog"
	"time"
)

// Discard is the logger of a host that has given none.
var Discard = slog.New(slog.DiscardHandler)

// Start logs "NAME started" at the debug level. The function that it returns logs
// "NAME finished" at level, or "NAME failed" as a warning, with the duration. A nil
// logger logs nothing.
func Start(logger *slog.Logger, level slog.Level, name string, attributes ...any) (finish func(error)) {
	if logger == nil {
		logger = Discard
	}
	logger, start := logger.With(attributes...), time.Now()
	logger.Debug(name + " started")
	return func(err error) {
		if err != nil {
			logger.Warn(name+" failed", "duration", time.Since(start), "error", err)
		} else {
			logger.Log(context.Background(), level, name+" finished", "duration", time.Since(start))
		}
	}
}
