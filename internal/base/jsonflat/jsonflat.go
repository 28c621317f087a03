// Package jsonflat flattens JSON objects into named values, by the same rules for
// files and for HTTP bodies: {"a": {"b": 1}} is the value a.b, the items of a list
// all have the list's name, and a number keeps its spelling.
package jsonflat

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
)

const (
	// MaxDepth bounds the nesting of objects and lists.
	MaxDepth = 64
	// ListSeparator joins the values that have one name.
	ListSeparator = "; "
)

// ErrTooDeep is nesting beyond MaxDepth.
var ErrTooDeep = fmt.Errorf("values are nested deeper than the limit of %d", MaxDepth)

// Value is one scalar. Its slices are valid only during Flattener.Visit.
type Value struct {
	// Name is the member names that lead to the value, joined by dots.
	Name []byte
	// Kind is that of the scalar. An empty list counts as null.
	Kind jsontext.Kind
	// Text is a string without its quotes and escapes, or another scalar as written.
	Text   []byte
	InList bool
}

// Flattener reads objects from Decoder, and calls Visit with each scalar in order.
type Flattener struct {
	Decoder *jsontext.Decoder
	Visit   func(Value) error

	name, scratch []byte
}

// ReadMembers reads the rest of an object whose opening brace has been read.
func (f *Flattener) ReadMembers() error {
	f.name = f.name[:0]
	return f.readMembers(false)
}

func (f *Flattener) readMembers(inList bool) error {
	parentLength := len(f.name)
	for f.Decoder.PeekKind() != '}' {
		name, err := f.Decoder.ReadValue()
		if err != nil {
			return err
		}
		if f.name = f.name[:parentLength]; parentLength > 0 {
			f.name = append(f.name, '.')
		}
		f.name = append(f.name, f.unquote(name)...)
		if err := f.readValue(inList); err != nil {
			return err
		}
	}
	f.name = f.name[:parentLength]
	_, err := f.Decoder.ReadToken()
	return err
}

func (f *Flattener) readValue(inList bool) error {
	kind := f.Decoder.PeekKind()
	if kind != '{' && kind != '[' {
		text, err := f.Decoder.ReadValue()
		if err != nil {
			return err
		}
		if kind == '"' {
			text = f.unquote(text)
		}
		return f.Visit(Value{f.name, kind, text, inList})
	}
	if f.Decoder.StackDepth() > MaxDepth {
		return ErrTooDeep
	}
	_, err := f.Decoder.ReadToken()
	if err == nil && kind == '{' {
		return f.readMembers(inList)
	}
	if err == nil && f.Decoder.PeekKind() == ']' {
		err = f.Visit(Value{Name: f.name, Kind: 'n', InList: inList})
	}
	for err == nil && f.Decoder.PeekKind() != ']' {
		err = f.readValue(true)
	}
	if err == nil {
		_, err = f.Decoder.ReadToken()
	}
	return err
}

// unquote returns the text of a string that the decoder has validated.
func (f *Flattener) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	f.scratch, _ = jsontext.AppendUnquote(f.scratch[:0], quoted)
	return f.scratch
}
