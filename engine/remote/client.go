package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/erdb/erdb/engine"
)

// Client is the Store of a served store. It is safe for concurrent use. Settings, Columns
// and Sources are as of the connection, or of its own last call that could change them.
type Client struct {
	transport      *http.Transport
	baseURL, token string
	description    atomic.Pointer[description]
}

var _ Store = (*Client)(nil)

// Dial connects to the httpapi handler at baseURL. token may be empty.
func Dial(ctx context.Context, baseURL, token string) (*Client, error) {
	return connect(ctx, http.DefaultTransport.(*http.Transport).Clone(), strings.TrimSuffix(baseURL, "/"), token)
}

func connect(ctx context.Context, transport *http.Transport, baseURL, token string) (*Client, error) {
	c := &Client{transport: transport, baseURL: baseURL, token: token}
	if err := c.refresh(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close releases the idle connections. The store stays open.
func (c *Client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}

// Name returns the server's name for the store.
func (c *Client) Name() string { return c.description.Load().Name }

// Settings implements Store.
func (c *Client) Settings() engine.Settings { return c.description.Load().Settings }

// Columns implements Store.
func (c *Client) Columns() []string { return slices.Clone(c.description.Load().Columns) }

// Sources implements Store.
func (c *Client) Sources() []string { return slices.Clone(c.description.Load().Sources) }

// NeedsUpgrade implements Store.
func (c *Client) NeedsUpgrade() bool { return c.description.Load().NeedsUpgrade }

func (c *Client) refresh(ctx context.Context) error {
	var d description
	err := c.call(ctx, describeMethod, &d)
	if err == nil {
		c.description.Store(&d)
	}
	return err
}

func (c *Client) callAndRefresh(ctx context.Context, method string, result any, arguments ...any) error {
	if err := c.call(ctx, method, result, arguments...); err != nil {
		return err
	}
	return c.refresh(ctx)
}

// call calls a method and decodes its result into the pointer result, if it has one.
func (c *Client) call(ctx context.Context, method string, result any, arguments ...any) error {
	return c.exchange(ctx, method, arguments, &clientCall{result: result})
}

// errStopped ends an exchange whose consumer has left its loop.
var errStopped = errors.New("the consumer has stopped")

// stream is call for a method that returns an iterator.
func (c *Client) stream[T any](ctx context.Context, method string, result any, arguments ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		readItem := func(decode func(pointer any) error) error {
			var item T
			err := decode(&item)
			if err == nil && !yield(item, nil) {
				return errStopped
			}
			return err
		}
		if err := c.exchange(ctx, method, arguments, &clientCall{result: result, readItem: readItem}); err != nil && !errors.Is(err, errStopped) {
			var zero T
			yield(zero, err)
		}
	}
}

// clientCall is one request in progress.
type clientCall struct {
	result    any
	readItem  func(decode func(pointer any) error) error
	callbacks []reflect.Value
	records   recordIterator
}

func (c *Client) exchange(ctx context.Context, method string, arguments []any, call *clientCall) (err error) {
	var encoded bytes.Buffer
	encoder := jsontext.NewEncoder(&encoded, newEncodingOptions(json.MarshalToFunc(call.encodeFunction)))
	for _, argument := range arguments {
		if err := json.MarshalEncode(encoder, argument); err != nil {
			return fmt.Errorf("%w: %w", engine.ErrOptions, err)
		}
	}
	var body io.Reader = &encoded
	if call.records != nil {
		reader, writer := io.Pipe()
		inputErr := make(chan error, 1)
		go func() { inputErr <- writeRecords(writer, encoded.Bytes(), call.records) }()
		defer func() {
			_ = reader.Close() // it cannot fail
			// The server reports an earlier record that it rejects, as a local store would.
			if cause := <-inputErr; errors.Is(err, errInputFailed) {
				err = cmp.Or(cause, err)
			}
		}()
		body = reader
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.baseURL+Path+method, body)
	if err != nil {
		return err
	}
	if request.Header.Set("Content-Type", contentType); c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	// RoundTrip follows no redirect, which could take the records elsewhere.
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return newConnectionError(ctx, err)
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	if response.StatusCode != http.StatusOK {
		var rejection struct {
			Error string `json:"error"`
		}
		_ = json.UnmarshalRead(io.LimitReader(response.Body, bufferBytes), &rejection) // a proxy's answer has only its status
		return fmt.Errorf("the server answered %s: %s", response.Status, cmp.Or(rejection.Error, "it may not be an erdb server"))
	}
	return call.readFrames(ctx, response.Body)
}

// newConnectionError does not wrap err, so that a broken connection is not taken for a closed standard output.
func newConnectionError(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), fmt.Errorf("the connection to the server failed: %s", err.Error()))
}

// encodeFunction writes a function as its callback number.
func (call *clientCall) encodeFunction(e *jsontext.Encoder, pointer any) error {
	function := reflect.ValueOf(pointer).Elem()
	switch {
	case function.Kind() != reflect.Func:
		return errors.ErrUnsupported
	case function.IsNil():
		return e.WriteToken(jsontext.Null)
	}
	if records, ok := pointer.(*recordIterator); ok {
		call.records = *records
	}
	call.callbacks = append(call.callbacks, reflect.ValueOf(function.Interface()))
	return e.WriteToken(jsontext.Int(int64(len(call.callbacks) - 1)))
}

// writeRecords writes a request's body, and returns the error of records, if any.
func writeRecords(pipe *io.PipeWriter, arguments []byte, records recordIterator) (inputErr error) {
	w, options, index := bufio.NewWriterSize(pipe, bufferBytes), newEncodingOptions(), 0
	_, _ = w.Write(arguments) // later writes repeat its error
	for r, err := range records {
		if inputErr = err; err != nil {
			break
		}
		encoded, err := json.Marshal(&r, options)
		if err != nil {
			inputErr = &engine.RecordError{Index: index, Err: fmt.Errorf("%w: it has text that is not UTF-8", engine.ErrInvalid)}
			break
		}
		if _, err := w.Write(append(encoded, '\n')); err != nil {
			break
		}
		index++
	}
	fmt.Fprintln(w, inputErr == nil)
	_ = pipe.CloseWithError(w.Flush()) // it cannot fail
	return inputErr
}

func (call *clientCall) readFrames(ctx context.Context, body io.Reader) error {
	decoder := jsontext.NewDecoder(body, newDecodingOptions())
	decode := func(pointer any) error {
		if err := json.UnmarshalDecode(decoder, pointer); err != nil {
			return newConnectionError(ctx, err)
		}
		return nil
	}
	for {
		var kind string
		err := decode(&kind)
		switch {
		case err != nil:
		case kind == itemFrame && call.readItem != nil:
			err = call.readItem(decode)
		case kind == callbackFrame:
			err = call.runCallback(decode)
		case kind == resultFrame:
			err = decode(call.result)
		case kind == endFrame:
			var failure *serverError
			if err := decode(&failure); err != nil {
				return err
			}
			_, _ = io.Copy(io.Discard, body) // lets the connection be reused
			return decodeError(failure)
		default:
			err = fmt.Errorf("the server sent the unexpected frame %q", kind)
		}
		if err != nil {
			return err
		}
	}
}

func (call *clientCall) runCallback(decode func(pointer any) error) error {
	var number uint
	if err := decode(&number); err != nil {
		return err
	}
	if number >= uint(len(call.callbacks)) {
		return fmt.Errorf("the server called callback %d of %d", number, len(call.callbacks))
	}
	function := call.callbacks[number]
	var arguments []reflect.Value
	for parameter := range function.Type().Ins() {
		argument := reflect.New(parameter)
		if err := decode(argument.Interface()); err != nil {
			return err
		}
		arguments = append(arguments, argument.Elem())
	}
	var err error
	if results := function.Call(arguments); len(results) > 0 {
		err, _ = results[0].Interface().(error)
	}
	return err
}
