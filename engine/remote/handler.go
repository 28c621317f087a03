package remote

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"path"
	"reflect"
	"sync"

	"github.com/erdb/erdb/engine"
)

// Handler answers a Client's calls. It does not check who is calling.
type Handler struct {
	Store Store
	// Name is what Client.Name returns.
	Name string
	// MaxValueBytes bounds a call's arguments together, and each record that follows them. Zero is no bound.
	MaxValueBytes int64
}

// ServeHTTP calls the method of Store that the last element of the request's path names.
func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", contentType)
	c := &serverCall{body: valueLimiter{reader: r.Body, limit: cmp.Or(h.MaxValueBytes, math.MaxInt64)}, response: w, buffer: bufio.NewWriterSize(w, bufferBytes)}
	c.decoder = jsontext.NewDecoder(&c.body)
	c.encoder = jsontext.NewEncoder(c.buffer, newEncodingOptions(), jsontext.AllowInvalidUTF8(true))
	var err error
	if name := path.Base(r.URL.Path); name == describeMethod {
		s := h.Store
		err = c.writeFrame(resultFrame, description{h.Name, s.Settings(), s.Columns(), s.Sources(), s.NeedsUpgrade()})
	} else {
		err = c.invoke(r.Context(), h.Store, name)
	}
	// A client that is still sending records would see a broken connection in place of err.
	_, _ = io.Copy(io.Discard, r.Body)
	if c.writeFrame(endFrame, encodeError(err)) == nil {
		_ = c.buffer.Flush() // it fails only if the client has gone
	}
}

// serverCall is one request in progress.
type serverCall struct {
	body    valueLimiter
	decoder *jsontext.Decoder
	// hasRecords says that the body goes on after the arguments.
	hasRecords bool

	mu       sync.Mutex // guards the fields below, since callbacks may come from any goroutine
	response http.ResponseWriter
	buffer   *bufio.Writer
	encoder  *jsontext.Encoder
}

func newProtocolError(err error) error {
	if errors.Is(err, engine.ErrLimit) {
		return err
	}
	return fmt.Errorf("the server cannot read the request, which may be from another version of erdb: %w", err)
}

func (c *serverCall) invoke(ctx context.Context, store Store, name string) error {
	// Only the interface is searched, so that methods such as Close and Backup are out of reach.
	declared, found := reflect.TypeFor[Store]().MethodByName(name)
	if !found || declared.Type.NumIn() == 0 {
		return newProtocolError(fmt.Errorf("it has no method %q", name))
	}
	arguments, err := c.readArguments(ctx, declared.Type)
	if err != nil {
		return newProtocolError(err)
	}
	method := reflect.ValueOf(store).MethodByName(name)
	call := method.Call
	if declared.Type.IsVariadic() {
		call = method.CallSlice
	}
	results := call(arguments)
	if results[0].Kind() == reflect.Func {
		return c.writeItems(results[0], arguments)
	}
	if len(results) == 2 {
		if err := c.writeFrame(resultFrame, results[0].Interface()); err != nil {
			return err
		}
	}
	err, _ = results[len(results)-1].Interface().(error)
	return err
}

func (c *serverCall) readArguments(ctx context.Context, method reflect.Type) ([]reflect.Value, error) {
	arguments, options := []reflect.Value{reflect.ValueOf(ctx)}, newDecodingOptions(json.UnmarshalFromFunc(c.decodeFunction))
	for i := 1; i < method.NumIn(); i++ {
		argument := reflect.New(method.In(i))
		if err := json.UnmarshalDecode(c.decoder, argument.Interface(), options); err != nil {
			return nil, err
		}
		arguments = append(arguments, argument.Elem())
	}
	if c.hasRecords {
		return arguments, nil
	}
	return arguments, c.readEnd()
}

// readEnd reads to the end of the body, after which net/http notices if the client disconnects.
func (c *serverCall) readEnd() error {
	if _, err := c.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errors.New("it has too many values"))
	}
	return nil
}

// decodeFunction sets a function to one that reads the request's records or sends a callback frame.
func (c *serverCall) decodeFunction(d *jsontext.Decoder, pointer any) error {
	function := reflect.ValueOf(pointer).Elem()
	if function.Kind() != reflect.Func {
		return errors.ErrUnsupported
	}
	var number *int
	if err := json.UnmarshalDecode(d, &number); err != nil {
		return err
	}
	if records, ok := pointer.(*recordIterator); ok {
		*records, c.hasRecords = c.readRecords, true
	} else if number != nil {
		function.Set(c.makeCallback(function.Type(), *number))
	}
	return nil
}

// makeCallback returns a function of a type that has no result, which reports progress
// and is flushed at once, or only an error, which visits items and is buffered.
func (c *serverCall) makeCallback(functionType reflect.Type, number int) reflect.Value {
	return reflect.MakeFunc(functionType, func(arguments []reflect.Value) []reflect.Value {
		values := []any{number}
		for _, argument := range arguments {
			values = append(values, argument.Interface())
		}
		if err := c.writeFrame(callbackFrame, values...); functionType.NumOut() > 0 {
			return []reflect.Value{reflect.ValueOf(&err).Elem()}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		// If the client has gone, the call's context is cancelled.
		_ = errors.Join(c.buffer.Flush(), http.NewResponseController(c.response).Flush())
		return nil
	})
}

func (c *serverCall) readRecords(yield func(engine.Record, error) bool) {
	options := newDecodingOptions()
	for c.body.reset(); c.decoder.PeekKind() == '{'; c.body.reset() {
		var r engine.Record
		if err := json.UnmarshalDecode(c.decoder, &r, options); err != nil {
			yield(r, newProtocolError(err))
			return
		}
		if !yield(r, nil) {
			return
		}
	}
	var isComplete bool
	if err := cmp.Or(json.UnmarshalDecode(c.decoder, &isComplete), c.readEnd()); err != nil {
		yield(engine.Record{}, newProtocolError(err))
	} else if !isComplete {
		yield(engine.Record{}, errInputFailed)
	}
}

// writeItems sends the elements of an iter.Seq2[T, error].
func (c *serverCall) writeItems(iterator reflect.Value, arguments []reflect.Value) error {
	for item, failure := range iterator.Seq2() {
		err, _ := failure.Interface().(error)
		if err == nil {
			err = c.writeFrame(itemFrame, item.Interface())
		}
		if err != nil {
			return err
		}
	}
	// SearchOptions.Routes is the one argument through which a method returns something.
	if options, ok := arguments[len(arguments)-1].Interface().(engine.SearchOptions); ok && options.Routes != nil {
		return c.writeFrame(resultFrame, options.Routes)
	}
	return nil
}

func (c *serverCall) writeFrame(kind string, values ...any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.encoder.WriteToken(jsontext.String(kind))
	for i := 0; i < len(values) && err == nil; i++ {
		err = json.MarshalEncode(c.encoder, values[i])
	}
	return err
}

// valueLimiter fails once about limit bytes have been read since the last reset.
type valueLimiter struct {
	reader           io.Reader
	limit, byteCount int64
}

func (l *valueLimiter) reset() { l.byteCount = 0 }

func (l *valueLimiter) Read(p []byte) (int, error) {
	if l.byteCount > l.limit {
		return 0, fmt.Errorf("%w: more than %d bytes in one call to the server; raise its --max-body", engine.ErrLimit, l.limit)
	}
	n, err := l.reader.Read(p[:min(len(p), bufferBytes)])
	l.byteCount += int64(n)
	return n, err
}
