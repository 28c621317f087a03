package remote

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/erdb/erdb/engine"
)

// A call is a POST to Path followed by the method's name. Both bodies are sequences of JSON values.
//
// The request has one value for each argument after the context. A function, at any
// depth, is sent as its callback number. If an argument is an iterator of records, the
// records follow, and then true, or false if the iterator failed. So a request that is
// cut short never passes for a complete snapshot.
//
// The response is frames, each a kind and then values:
//
//	"item" VALUE              an element of the iterator that the method returned
//	"callback" NUMBER ARGS…   a call of one of the request's functions
//	"result" VALUE            what the method returned beside its error
//	"end" ERROR               always last; null on success
const (
	// Path is the prefix of every call's URL path.
	Path = "/v1/rpc/"

	itemFrame, callbackFrame, resultFrame, endFrame = "item", "callback", "result", "end"

	// describeMethod returns a description.
	describeMethod = "Describe"
	contentType    = "application/jsonl"
	bufferBytes    = 64 << 10
)

type recordIterator = iter.Seq2[engine.Record, error]

// description is the results of the methods of Store that cannot fail, which a Client caches.
type description struct {
	Name             string
	Settings         engine.Settings
	Columns, Sources []string
	NeedsUpgrade     bool
}

// newEncodingOptions returns the options for one body. A nil slice or map stays nil.
func newEncodingOptions(marshalers ...*json.Marshalers) json.Options {
	marshalers = append(marshalers, json.MarshalToFunc(new(fieldCodec).encode), json.MarshalToFunc(func(e *jsontext.Encoder, t engine.Tuning) error {
		return json.MarshalEncode(e, reflect.ValueOf(t).Convert(untaggedTuning).Interface())
	}))
	return json.JoinOptions(json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true), json.WithMarshalers(json.JoinMarshalers(marshalers...)))
}

// newDecodingOptions rejects unknown members, which another version of erdb would otherwise lose silently.
func newDecodingOptions(unmarshalers ...*json.Unmarshalers) json.Options {
	unmarshalers = append(unmarshalers, json.UnmarshalFromFunc(new(fieldCodec).decode), json.UnmarshalFromFunc(func(d *jsontext.Decoder, t *engine.Tuning) error {
		return json.UnmarshalDecode(d, reflect.ValueOf(t).Convert(reflect.PointerTo(untaggedTuning)).Interface())
	}))
	return json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.JoinUnmarshalers(unmarshalers...)))
}

// untaggedTuning is engine.Tuning without omitempty, which would turn an empty list, that
// clears a setting, into a nil one, that keeps it.
var untaggedTuning = func() reflect.Type {
	fields := slices.Collect(reflect.TypeFor[engine.Tuning]().Fields())
	for i := range fields {
		fields[i].Tag = ""
	}
	return reflect.StructOf(fields)
}()

// fieldCodec writes a record's fields as [NAMES, VALUE…], where NAMES is null if it
// repeats that of the previous record. That halves the size of a large body.
type fieldCodec struct{ names []string }

func (c *fieldCodec) encode(e *jsontext.Encoder, fields []engine.Field) error {
	err := e.WriteToken(jsontext.BeginArray)
	if slices.EqualFunc(fields, c.names, func(f engine.Field, name string) bool { return f.Name == name }) {
		err = errors.Join(err, e.WriteToken(jsontext.Null))
	} else {
		c.names = make([]string, len(fields))
		for i, f := range fields {
			c.names[i] = f.Name
		}
		err = errors.Join(err, json.MarshalEncode(e, c.names))
	}
	for i := 0; i < len(fields) && err == nil; i++ {
		err = e.WriteToken(jsontext.String(fields[i].Value))
	}
	if err != nil {
		return err
	}
	return e.WriteToken(jsontext.EndArray)
}

func (c *fieldCodec) decode(d *jsontext.Decoder, fields *[]engine.Field) error {
	if _, err := readToken(d, '['); err != nil {
		return err
	}
	var err error
	if d.PeekKind() == 'n' {
		_, err = d.ReadToken()
	} else {
		err = json.UnmarshalDecode(d, &c.names)
	}
	if err != nil {
		return err
	}
	*fields = make([]engine.Field, len(c.names))
	for i, name := range c.names {
		value, err := readToken(d, '"')
		if err != nil {
			return err
		}
		(*fields)[i] = engine.Field{Name: name, Value: value.String()}
	}
	_, err = readToken(d, ']')
	return err
}

func readToken(d *jsontext.Decoder, expected jsontext.Kind) (jsontext.Token, error) {
	token, err := d.ReadToken()
	if err == nil && token.Kind() != expected {
		err = fmt.Errorf("expected a JSON token of kind %v, but found %v", expected, token.Kind())
	}
	return token, err
}

// errInputFailed is the server's error for a request whose iterator of records failed.
var errInputFailed = errors.New("the client could not read all of its input")

// sentinels are the errors for which errors.Is holds across a connection. They are sent by their text.
var sentinels = []error{
	engine.ErrOptions, engine.ErrClosed, engine.ErrCorrupt, engine.ErrNotFound, engine.ErrAmbiguous, engine.ErrLimit,
	engine.ErrUpgradeRequired, engine.ErrTrimmed, engine.ErrReadOnly, engine.ErrDiskFull, engine.ErrInvalid,
	engine.ErrRepeatedID, engine.ErrContradiction, engine.ErrStaleDecision, engine.ErrMassDeletion, context.DeadlineExceeded, errInputFailed,
}

// serverError is an error of the served store.
type serverError struct {
	Message   string
	Sentinels []string
	// Record or LabelIndex is set if the error is a *engine.RecordError or a
	// *engine.LabelError, whose Err the other fields then describe.
	Record     *struct{ Index, Earlier int }
	LabelIndex *int
}

func (e *serverError) Error() string { return e.Message }

func (e *serverError) Is(target error) bool {
	return slices.Contains(sentinels, target) && slices.Contains(e.Sentinels, target.Error())
}

func encodeError(err error) *serverError {
	if err == nil {
		return nil
	}
	e := &serverError{}
	if rejected, ok := errors.AsType[*engine.RecordError](err); ok {
		e.Record, err = &struct{ Index, Earlier int }{rejected.Index, rejected.Earlier}, rejected.Err
	} else if rejected, ok := errors.AsType[*engine.LabelError](err); ok {
		e.LabelIndex, err = &rejected.Index, rejected.Err
	}
	e.Message = err.Error()
	for _, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			e.Sentinels = append(e.Sentinels, sentinel.Error())
		}
	}
	return e
}

func decodeError(e *serverError) error {
	switch {
	case e == nil:
		return nil
	case e.Record != nil:
		return &engine.RecordError{Index: e.Record.Index, Earlier: e.Record.Earlier, Err: e}
	case e.LabelIndex != nil:
		return &engine.LabelError{Index: *e.LabelIndex, Err: e}
	}
	return e
}
