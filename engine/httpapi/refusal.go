package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/erdb/erdb/engine"
)

// refusal is an error as the client sees it.
type refusal struct {
	status  int
	Message string `json:"error"`
	Code    string `json:"code"`
	// Index is the position, from 0, of the record that was refused.
	Index *int `json:"index,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func refusef(status int, code, format string, args ...any) error {
	return &refusal{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequestf(format string, args ...any) error {
	return refusef(http.StatusBadRequest, "bad_request", format, args...)
}

// statusGone is the customary status, seen only in metrics, for a client that hung up.
const statusGone = 499

// refusals maps errors to answers. One without a message passes on the error's.
var refusals = []struct {
	err           error
	status        int
	code, message string
}{
	{engine.ErrInvalid, http.StatusBadRequest, "invalid_record", ""},
	{engine.ErrRepeatedID, http.StatusBadRequest, "repeated_id", ""},
	{engine.ErrOptions, http.StatusBadRequest, "bad_request", ""},
	{engine.ErrReadOnly, http.StatusForbidden, "read_only", "the store is open read-only"},
	{engine.ErrNotFound, http.StatusNotFound, "not_found", ""},
	{engine.ErrAmbiguous, http.StatusConflict, "ambiguous_id", ""},
	{engine.ErrContradiction, http.StatusConflict, "contradiction", ""},
	{engine.ErrStaleDecision, http.StatusConflict, "stale_decision", ""},
	{engine.ErrUpgradeRequired, http.StatusConflict, "upgrade_required", ""},
	{engine.ErrMassDeletion, http.StatusConflict, "mass_deletion", ""},
	{engine.ErrTrimmed, http.StatusGone, "trimmed", ""},
	{engine.ErrLimit, http.StatusRequestEntityTooLarge, "over_limit", ""},
	{os.ErrDeadlineExceeded, http.StatusRequestTimeout, "slow_body", "the body took too long to arrive"},
	{context.Canceled, statusGone, "abandoned", "the client gave up"},
	{engine.ErrCorrupt, http.StatusInternalServerError, "corrupt", "the store is damaged; the server's log says where"},
	{errOverloaded, http.StatusServiceUnavailable, "overloaded", ""},
	{engine.ErrClosed, http.StatusServiceUnavailable, "closed", "the store is closed"},
	{context.DeadlineExceeded, http.StatusServiceUnavailable, "timeout", "the request ran out of time; it is safe to repeat"},
	{engine.ErrDiskFull, http.StatusInsufficientStorage, "disk_full", "the server's disk is full"},
}

func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("%w: more than %d bytes in a body; send fewer records at a time", engine.ErrLimit, large.Limit)
	}
	for _, known := range refusals {
		if !errors.Is(err, known.err) {
			continue
		}
		r := &refusal{status: known.status, Code: known.code, Message: known.message}
		if r.Message == "" {
			r.Message = err.Error()
		}
		if which, ok := errors.AsType[*engine.RecordError](err); ok {
			r.Index = &which.Index
		} else if label, ok := errors.AsType[*engine.LabelError](err); ok {
			r.Index = &label.Index
		}
		return r
	}
	return &refusal{status: http.StatusInternalServerError, Code: "internal", Message: "the request failed; the server's log says why"}
}

func (r *refusal) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r) // it fails only if the client has gone
}
