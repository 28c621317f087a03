package codec

import (
	"errors"
	"fmt"
	"strings"
)

// ErrCorrupt matches every CorruptError under errors.Is.
var ErrCorrupt = errors.New("the store is damaged")

// CorruptError reports stored bytes that cannot be right, and where they are.
// A zero File, Page or Offset is unknown or does not apply.
type CorruptError struct {
	File   string
	Page   uint32
	Offset int64
	Reason string
}

// Corruptf returns a CorruptError that has only a reason.
func Corruptf(format string, args ...any) error {
	return &CorruptError{Reason: fmt.Sprintf(format, args...)}
}

func (e *CorruptError) Error() string {
	parts := []string{ErrCorrupt.Error()}
	if e.File != "" {
		parts = append(parts, e.File)
	}
	if e.Page != 0 {
		parts = append(parts, fmt.Sprintf("page %d", e.Page))
	}
	if e.Offset != 0 {
		parts = append(parts, fmt.Sprintf("offset %d", e.Offset))
	}
	return strings.Join(append(parts, e.Reason), ": ")
}

// Is makes errors.Is(err, ErrCorrupt) true.
func (e *CorruptError) Is(target error) bool { return target == ErrCorrupt }
