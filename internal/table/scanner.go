package table

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// blockSize is how much is read or written at a time.
const blockSize = 64 << 10

// noDelimiter makes each row one field. No text holds it: it is not UTF-8.
const noDelimiter = 0xff

// A scanner splits delimited text into rows. It differs from encoding/csv in
// ending lines at a lone CR too, in never letting a stray quote swallow the
// lines below it, and in cutting fields from one string per block.
type scanner struct {
	r         io.Reader
	delimiter byte
	literal   bool // quotes are ordinary characters
	width     int  // the expected number of fields, or 0

	stop    [256]bool // the bytes that end an unquoted field
	buf     []byte
	text    string // read and not yet scanned
	eof     bool
	suspect bool // text may hold invalid UTF-8
	line    int  // lines consumed
	stray   bool // the last row had a quote out of place
	fields  []string
}

func newScanner(r io.Reader, delimiter byte, literal bool) *scanner {
	s := &scanner{r: r, delimiter: delimiter, literal: literal}
	s.stop['\n'], s.stop['\r'] = true, true
	s.stop[delimiter] = delimiter != noDelimiter
	return s
}

// quoting is a way to read a field that opens with a quote but is not quoted
// as RFC 4180 asks.
type quoting int

const (
	innerQuotes quoting = iota // "She said "hi" to me" is one quoted field
	plainText                  // "Bob" Smith is not quoted at all
)

// next returns the following row, valid until the next call, or io.EOF.
func (s *scanner) next() (Row, error) {
	for {
		if s.text == "" && s.eof {
			return Row{}, io.EOF
		}
		size, breaks, ok := s.split(innerQuotes)
		if ok && s.stray && s.width > 0 && len(s.fields) != s.width {
			size, breaks, ok = s.split(plainText)
		}
		if !ok {
			if err := s.fill(); err != nil {
				return Row{}, err
			}
			continue
		}
		row := Row{Line: s.line + 1, Values: s.fields}
		if s.suspect && !utf8.ValidString(s.text[:size]) {
			return Row{}, errorAt(row.Line, invalidText)
		}
		s.text = s.text[size:]
		s.line += 1 + breaks
		return row, nil
	}
}

func (s *scanner) fill() error {
	if len(s.text) > MaxRowBytes {
		return errorAt(s.line+1, "the row is longer than the limit of %d MiB; is a quote left open?", MaxRowBytes>>20)
	}
	// Doubling keeps the rescanning of a long row linear.
	size := min(max(blockSize, 2*len(s.text)), MaxRowBytes+1)
	if len(s.buf) < size {
		s.buf = make([]byte, size)
	}
	kept := copy(s.buf, s.text)
	n, err := io.ReadFull(s.r, s.buf[kept:size])
	s.eof = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if err != nil && !s.eof {
		return err
	}
	s.text = string(s.buf[:kept+n])
	s.suspect = !utf8.ValidString(s.text)
	return nil
}

// split cuts the first row of s.text into s.fields. It returns the row's size
// and the line breaks within it, or false if more text is needed.
func (s *scanner) split(q quoting) (size, breaks int, ok bool) {
	text, fields, stop := s.text, s.fields[:0], &s.stop
	s.stray = false
	for i := 0; ; i++ {
		start := i
		quoted := false
		if i < len(text) && (text[i] == '"' || text[i] == ' ') && !s.literal {
			var value string
			if value, i, quoted = s.quotedField(start, q); quoted {
				fields = append(fields, value)
				breaks += countBreaks(value)
			}
		}
		if !quoted {
			for i < len(text) && !stop[text[i]] {
				i++
			}
			fields = append(fields, text[start:i])
		}
		if i < len(text) && text[i] == s.delimiter {
			continue
		}
		s.fields = fields
		if i+1 >= len(text) {
			return len(text), breaks, s.eof
		}
		if text[i] == '\r' && text[i+1] == '\n' {
			i++
		}
		return i + 1, breaks, true
	}
}

// quotedField reads the field at start if it is quoted, and returns where it
// ends. Otherwise it returns start and false.
func (s *scanner) quotedField(start int, q quoting) (value string, end int, ok bool) {
	text := s.text
	open := s.skipSpaces(start)
	if open == len(text) || text[open] != '"' {
		return "", start, false
	}
	escaped := false
	for i := open + 1; ; i++ {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			if !s.eof {
				return "", len(text), true
			}
			break
		}
		if i += n; i+1 < len(text) && text[i+1] == '"' {
			escaped = true
			i++
			continue
		}
		end, closes := s.closes(i)
		if !closes {
			break
		}
		if value = text[open+1 : i]; escaped {
			value = strings.ReplaceAll(value, `""`, `"`)
		}
		return value, end, true
	}
	s.stray = true
	if q == plainText {
		return "", start, false
	}
	// A field with quotes inside closes on its own line after an even number
	// of them, and before any other field opens.
	inner := 0
	for i := open + 1; i < len(text) && text[i] != '\n' && text[i] != '\r'; i++ {
		if text[i] != '"' {
			continue
		}
		if end, closes := s.closes(i); closes && inner%2 == 0 {
			return text[open+1 : i], end, true
		}
		if text[i-1] == s.delimiter {
			break
		}
		inner++
	}
	return "", start, false
}

// closes reports whether only spaces follow the quote at i in its field.
func (s *scanner) closes(i int) (end int, ok bool) {
	end = s.skipSpaces(i + 1)
	return end, end == len(s.text) || s.stop[s.text[end]]
}

func (s *scanner) skipSpaces(i int) int {
	for i < len(s.text) && s.text[i] == ' ' && s.delimiter != ' ' {
		i++
	}
	return i
}

func countBreaks(value string) int {
	n := strings.Count(value, "\n")
	if strings.IndexByte(value, '\r') >= 0 {
		n += strings.Count(value, "\r") - strings.Count(value, "\r\n")
	}
	return n
}
