package table

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/transform"

	"github.com/erdb/erdb/internal/base/jsonflat"
	"github.com/erdb/erdb/internal/base/textnorm"
)

// A jsonReader flattens objects into rows: {"a": {"b": 1}} fills the column
// a.b, and the items of a list are joined.
type jsonReader struct {
	dec         *jsontext.Decoder
	lines       *lineCounter
	out         *rowSpool
	columns     jsonColumns
	recordCount int
	flattener   jsonflat.Flattener
}

func newJSONReader(text textSource) *jsonReader {
	lines := &lineCounter{r: transform.NewReader(text(), &nonFiniteTransformer{}), line: 1}
	r := &jsonReader{
		dec: jsontext.NewDecoder(lines, jsontext.AllowDuplicateNames(true)), lines: lines,
		columns: jsonColumns{indexes: map[string]int{}, groups: map[string]*spellingGroup{}},
	}
	r.flattener = jsonflat.Flattener{Decoder: r.dec, Visit: r.addValue}
	return r
}

func (t *Table) openJSON(ctx context.Context, text textSource) (err error) {
	r := newJSONReader(text)
	if r.out, err = t.startSpool(ctx); err != nil {
		return err
	}
	read := r.readAll
	if t.Format == JSON {
		if member, ok := newJSONReader(text).findEnvelope(); ok {
			t.notef("read the records in %q (--input-format jsonl reads the whole object as one)", member)
			read = func() error { return r.readMember(member) }
		}
	}
	if err := read(); err != nil {
		return r.explain(err)
	}
	if len(r.columns.spellings) == 0 {
		return fmt.Errorf("%w: there is no object with a field", ErrEmpty)
	}
	r.columns.define(t, r.out)
	return r.out.flush()
}

// findEnvelope recognises a document such as {"count": 2, "data": [{}, {}]}:
// one object without an id, in which exactly one member is a list of objects.
func (r *jsonReader) findEnvelope() (member string, ok bool) {
	if token, err := r.dec.ReadToken(); err != nil || token.Kind() != '{' {
		return "", false
	}
	lists := 0
	for r.dec.PeekKind() == '"' {
		token, err := r.dec.ReadToken()
		if err != nil || textnorm.ColumnKey(token.String()) == "id" {
			return "", false
		}
		name := token.String()
		if token, err = r.dec.ReadToken(); err == nil && token.Kind() == '[' && r.dec.PeekKind() == '{' {
			member = name
			lists++
		}
		for err == nil && r.dec.StackDepth() > 1 {
			_, err = r.dec.ReadToken()
			r.line()
		}
		if err != nil {
			return "", false
		}
	}
	if _, err := r.dec.ReadToken(); err != nil {
		return "", false
	}
	_, err := r.dec.ReadToken()
	return member, lists == 1 && errors.Is(err, io.EOF)
}

func (r *jsonReader) readMember(member string) error {
	if _, err := r.dec.ReadToken(); err != nil {
		return err
	}
	for {
		token, err := r.dec.ReadToken()
		if err != nil {
			return err
		}
		if token.String() == member && r.dec.PeekKind() == '[' {
			return r.readList()
		}
		if err := r.dec.SkipValue(); err != nil {
			return err
		}
	}
}

// readAll reads objects and lists of objects up to the end of the text.
func (r *jsonReader) readAll() error {
	for {
		read := r.readRecord
		if r.dec.PeekKind() == '[' {
			read = r.readList
		}
		if err := read(); err != nil {
			return ignoreEOF(err)
		}
	}
}

func (r *jsonReader) readList() error {
	_, err := r.dec.ReadToken()
	for err == nil && r.dec.PeekKind() != ']' {
		err = r.readRecord()
	}
	if err == nil {
		_, err = r.dec.ReadToken()
	}
	return err
}

func (r *jsonReader) readRecord() error {
	token, err := r.dec.ReadToken()
	if err != nil {
		return err
	}
	line := r.line()
	if token.Kind() != '{' {
		return errorAt(line, `a record must be a JSON object, such as {"name": "Ann"}`)
	}
	r.recordCount++
	if err := r.flattener.ReadMembers(); err != nil {
		if errors.Is(err, jsonflat.ErrTooDeep) {
			return lineError{r.line(), err}
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errorAt(line, "the file ends inside this JSON record")
		}
		return err
	}
	return r.out.endRow(line)
}

// addValue adds a scalar, as the file spells it, to its column.
func (r *jsonReader) addValue(v jsonflat.Value) error {
	kind, value := v.Kind, v.Text
	index, err := r.columns.findOrAdd(v.Name, r.recordCount)
	if err != nil {
		return lineError{r.line(), err}
	}
	column, valueType := &r.columns.spellings[index], String
	switch {
	case kind == 'n':
		column.stats.hasNull = true
		return nil
	case kind == '"', v.InList: // the items of a list are joined as text
	case kind == '0':
		valueType = classifyNumber(value)
	default:
		valueType = Boolean
	}
	if r.out.has(index) { // a repeated member is joined like a list
		valueType = String
	}
	column.stats.observe(valueType, value)
	column.hasData = column.hasData || len(value) > 0
	r.out.add(index, value)
	return nil
}

func (r *jsonReader) line() int { return r.lines.lineAt(r.dec.InputOffset()) }

func (r *jsonReader) explain(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		if errors.Is(err, errLongRecord) {
			return lineError{r.line(), errLongRecord}
		}
		return err
	}
	line := r.lines.lineAt(syntax.ByteOffset)
	// The decoder has no exported error for this case.
	if strings.Contains(syntax.Err.Error(), "invalid UTF-8") {
		return errorAt(line, invalidText)
	}
	return errorAt(line, "not valid JSON: %w", syntax.Err)
}

var errLongRecord = errors.New("the record is longer than the limit of 16 MiB")

// A lineCounter turns offsets into the stream that it passes on into lines.
// It holds the text since the last offset asked for, which bounds a record.
type lineCounter struct {
	r       io.Reader
	pending bytes.Buffer
	offset  int64 // of pending
	line    int   // at offset
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.pending.Len() > MaxRowBytes {
		return 0, errLongRecord
	}
	n, err := c.r.Read(p)
	c.pending.Write(p[:n])
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	if offset <= c.offset {
		return c.line
	}
	passed := c.pending.Next(int(offset - c.offset))
	c.offset = offset
	c.line += bytes.Count(passed, []byte("\n"))
	return c.line
}
