// Package errdefs defines the sentinel errors that several layers return.
// Package engine exports and documents them.
package errdefs

import (
	"errors"
	"fmt"
)

// The sentinel errors.
var (
	ErrOptions       = errors.New("bad options")
	ErrNotFound      = errors.New("not found")
	ErrLimit         = errors.New("over a limit")
	ErrInvalid       = errors.New("invalid record")
	ErrContradiction = errors.New("the decision is refused")
	ErrStaleDecision = errors.New("the decision has changed meanwhile")

	ErrUpgradeRequired = errors.New("the store's model and index are from another version of erdb; run 'ercli upgrade' on it, or open it for writing")
)

// Optionsf returns an error that wraps ErrOptions.
func Optionsf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrOptions, fmt.Sprintf(format, args...))
}

// LimitExceeded returns an error that wraps ErrLimit and reads "more than limit unit".
func LimitExceeded(unit string, limit int64) error {
	return fmt.Errorf("%w: more than %d %s", ErrLimit, limit, unit)
}
