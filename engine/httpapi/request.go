package httpapi

import (
	"bytes"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

const jsonType = "application/json"

// asJSON serves what a function returns.
func asJSON[T any](answer func(r *http.Request) (T, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := answer(r)
		if err != nil {
			return err
		}
		body, err := json.Marshal(value)
		if err == nil {
			send(w, jsonType, append(body, '\n'))
		}
		return err
	}
}

func send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // it fails only if the client has gone
}

// listed makes a list that is written as [] when it is empty, never as null.
func listed[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func rejectEncodedBody(r *http.Request) error {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return refusef(http.StatusUnsupportedMediaType, "encoded_body", "send the body without a Content-Encoding")
	}
	return nil
}

func readBody(r *http.Request) ([]byte, error) {
	if err := rejectEncodedBody(r); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, classifyBodyError(err)
	}
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); len(bytes.TrimSpace(body)) == 0 {
		return nil, badRequestf("the body is empty, and should be JSON")
	}
	return body, nil
}

// classifyBodyError maps an error from reading a body, or nil, to the one for the client.
func classifyBodyError(err error) error {
	if _, large := errors.AsType[*http.MaxBytesError](err); err == nil || large || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return badRequestf("the body was cut short")
}

// readJSON decodes a body of a fixed shape, which example shows to a client
// that gets it wrong.
func readJSON[T any](r *http.Request, example string) (value T, err error) {
	body, err := readBody(r)
	if err == nil && jsonv2.Unmarshal(body, &value, jsonv2.RejectUnknownMembers(true)) != nil {
		err = badRequestf("the body should be JSON such as %s", example)
	}
	return value, err
}

// parseQuery fills r.Form from the query alone. A name outside known is refused,
// since a misspelt one would otherwise be a silent default.
func parseQuery(r *http.Request, known []string) (err error) {
	if r.Form, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return badRequestf("the query is malformed: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Form)) {
		switch {
		case len(known) == 0:
			return badRequestf("this request takes no parameters, but has %q", name)
		case !slices.Contains(known, name):
			return badRequestf("unknown parameter %q; this request takes %s", name, strings.Join(known, ", "))
		case len(r.Form[name]) > 1 && name != survivorshipParameter:
			return badRequestf("parameter %q is given twice", name)
		}
	}
	return nil
}

// whole reads a parameter that is a whole number from least to most.
func whole[N int | uint64](r *http.Request, name string, fallback, least, most N) (N, error) {
	if !r.Form.Has(name) {
		return fallback, nil
	}
	n, err := strconv.ParseUint(r.Form.Get(name), 10, 64)
	if err != nil || n < uint64(least) || n > uint64(most) {
		return 0, badRequestf("%s must be a whole number from %d to %d", name, least, most)
	}
	return N(n), nil
}
