package httpapi

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/base/jsonflat"
)

// flattener collects the values of JSON objects as fields.
type flattener struct {
	dec    *jsontext.Decoder
	values jsonflat.Flattener
	// columns lets the records share their names, which nesting can make far
	// longer than they are in the body. given lists those of the current record.
	columns map[string]*column
	given   []*column
}

type column struct {
	name  string
	value []byte
	given bool
}

// flatten returns the fields of an object, or of each in a list of them.
func flatten(body []byte) (records [][]engine.Field, list bool, err error) {
	f := flattener{dec: jsontext.NewDecoder(bytes.NewBuffer(body)), columns: map[string]*column{}}
	f.values = jsonflat.Flattener{Decoder: f.dec, Visit: f.addValue}
	if list = f.dec.PeekKind() == '['; list {
		_, err = f.dec.ReadToken()
	}
	for err == nil && (list && f.dec.PeekKind() != ']' || !list && len(records) == 0) {
		if len(records) == engine.MaxCallRecords {
			return nil, list, fmt.Errorf("%w: more than %d records in one request", engine.ErrLimit, engine.MaxCallRecords)
		}
		if err = f.record(); err == nil {
			records = append(records, f.take())
		}
	}
	if err == nil && list {
		_, err = f.dec.ReadToken()
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, list, badRequestf("the body is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	if err != nil {
		return nil, list, &engine.RecordError{Index: len(records), Err: err}
	}
	if _, err := f.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, list, badRequestf("the body goes on after its first JSON value; put several records in one array")
	}
	return records, list, nil
}

func (f *flattener) record() error {
	token, err := f.dec.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '{' {
		return fmt.Errorf(`%w: it must be a JSON object, such as {"id": "1", "name": "Ann"}`, engine.ErrInvalid)
	}
	if err = f.values.ReadMembers(); errors.Is(err, jsonflat.ErrTooDeep) {
		return fmt.Errorf("%w: %w", engine.ErrLimit, err)
	}
	return err
}

// take returns the record that has been read, and makes ready for the next.
func (f *flattener) take() []engine.Field {
	fields := make([]engine.Field, len(f.given))
	for i, c := range f.given {
		fields[i] = engine.Field{Name: c.name, Value: string(c.value)}
		c.value, c.given = c.value[:0], false
	}
	f.given = f.given[:0]
	return fields
}

func (f *flattener) addValue(v jsonflat.Value) error {
	if len(v.Name) > engine.MaxNameBytes {
		return fmt.Errorf("%w: more than %d bytes in a field's name", engine.ErrLimit, engine.MaxNameBytes)
	}
	if v.Kind == 'n' {
		return nil
	}
	c := f.columns[string(v.Name)]
	if c == nil {
		if len(f.columns) == engine.MaxColumns {
			return fmt.Errorf("%w: more than %d different fields", engine.ErrLimit, engine.MaxColumns)
		}
		c = &column{name: string(v.Name)}
		f.columns[c.name] = c
	}
	if !c.given {
		c.given, f.given = true, append(f.given, c)
	}
	if len(c.value) > 0 && len(v.Text) > 0 {
		c.value = append(c.value, jsonflat.ListSeparator...)
	}
	c.value = append(c.value, v.Text...)
	return nil
}
