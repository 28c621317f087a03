package table

import (
	"bufio"
	"encoding/json/jsontext"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type delimitedEncoder struct {
	out       *bufio.Writer
	options   WriteOptions
	delimiter byte
	quoted    [256]bool // the bytes that a cell must be quoted for
	guarded   *int
}

func newDelimitedEncoder(out *bufio.Writer, o WriteOptions, guarded *int) *delimitedEncoder {
	e := &delimitedEncoder{out: out, options: o, delimiter: ',', guarded: guarded}
	if o.Format == TSV {
		e.delimiter = '\t'
	}
	// Spreadsheets in many locales split at semicolons and tabs whatever the
	// file is called, which would let a formula start in the middle of a cell.
	for _, c := range []byte{e.delimiter, '"', '\n', '\r', ';', '\t'} {
		e.quoted[c] = true
	}
	return e
}

func (e *delimitedEncoder) write(values []string) error {
	b := e.out.AvailableBuffer()
	for i, v := range values {
		if i > 0 {
			b = append(b, e.delimiter)
		}
		if e.options.Terminal {
			v = Printable(v)
		}
		if !e.options.Raw && needsGuard(v) {
			v = "'" + v
			*e.guarded++
		}
		plain := v != "" || len(values) > 1
		for j := 0; j < len(v) && plain; j++ {
			plain = !e.quoted[v[j]]
		}
		if plain {
			b = append(b, v...)
		} else {
			b = append(append(append(b, '"'), strings.ReplaceAll(v, `"`, `""`)...), '"')
		}
	}
	_, err := e.out.Write(append(b, '\n'))
	return err
}

func (e *delimitedEncoder) end(bool) error { return nil }

// steersTerminal reports whether r can move the cursor, start an escape
// sequence or reorder the text around it.
func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r >= 0x2028 && r <= 0x202e || r >= 0x2066 && r <= 0x2069
}

// Printable replaces the characters that could steer a terminal with Go's
// escapes, such as \n and \x1b.
func Printable(s string) string {
	return escapeControls(s, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// PrintableJSON is Printable for JSON text, which stays equivalent.
func PrintableJSON(s string) string {
	return escapeControls(s, func(r rune) string {
		if r < ' ' { // only white space between tokens
			return string(r)
		}
		return `\u` + strconv.FormatInt(0x10000+int64(r), 16)[1:]
	})
}

func escapeControls(s string, escape func(rune) string) string {
	if !strings.ContainsFunc(s, steersTerminal) && utf8.ValidString(s) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if steersTerminal(r) {
			b.WriteString(escape(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// jsonEncoder writes an object a line, within a list if the format is JSON.
type jsonEncoder struct {
	out     *bufio.Writer
	options WriteOptions
	columns []Column
	keys    [][]byte
	started bool
}

func newJSONEncoder(out *bufio.Writer, columns []Column, o WriteOptions) *jsonEncoder {
	e := &jsonEncoder{out: out, options: o, columns: columns}
	for _, c := range columns {
		e.keys = append(e.keys, append(appendJSONString(nil, c.Name), ':'))
	}
	return e
}

func appendJSONString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // invalid UTF-8 is still written, as U+FFFD
	return dst
}

func (e *jsonEncoder) write(values []string) error {
	b := e.out.AvailableBuffer()
	switch {
	case e.options.Format == JSONLines:
	case e.started:
		b = append(b, ",\n"...)
	default:
		b = append(b, "[\n"...)
	}
	e.started = true
	b = append(b, '{')
	for i, v := range values {
		if i > 0 {
			b = append(b, ',')
		}
		switch b = append(b, e.keys[i]...); {
		case v == "" && (e.columns[i].Type != String || e.columns[i].Nullable):
			b = append(b, "null"...)
		case e.columns[i].Type == String || !jsontext.Value(v).IsValid(): // such as an infinite number
			b = appendJSONString(b, v)
		default:
			b = append(b, v...)
		}
	}
	if b = append(b, '}'); e.options.Format == JSONLines {
		b = append(b, '\n')
	}
	if e.options.Terminal {
		b = []byte(PrintableJSON(string(b)))
	}
	_, err := e.out.Write(b)
	return err
}

func (e *jsonEncoder) end(complete bool) error {
	if !complete || e.options.Format == JSONLines {
		return nil
	}
	closing := "[]\n"
	if e.started {
		closing = "\n]\n"
	}
	_, err := e.out.WriteString(closing)
	return err
}
