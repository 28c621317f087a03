package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const invalidText = "these bytes are not valid text; name the file's encoding, such as --encoding windows-1252"

// A textSource reads an input from its start as UTF-8. What was not valid in
// the input's encoding comes out as invalid UTF-8, for the parser to report
// with its line.
type textSource func() io.Reader

func newTextSource(c *content, name string) (textSource, error) {
	fallback := func() transform.Transformer { return transform.Nop }
	if name != "" {
		e, err := htmlindex.Get(name)
		if err != nil {
			e, err = ianaindex.IANA.Encoding(name)
		}
		if err != nil || e == nil {
			e, err = htmlindex.Get(strings.NewReplacer("-", "", "_", "").Replace(name))
		}
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %q; try windows-1252, windows-1251, shift_jis, gbk, macintosh or utf-16le", name)
		}
		fallback = func() transform.Transformer { return e.NewDecoder() }
	}
	return func() io.Reader {
		r := bufio.NewReaderSize(c.reader(), blockSize)
		return dosEOFTrimmer{bufio.NewReader(transform.NewReader(r, strictDecoder{unicode.BOMOverride(fallback())}))}
	}, nil
}

// dosEOFTrimmer drops a final Ctrl-Z, the end-of-file marker of DOS programs.
type dosEOFTrimmer struct{ r *bufio.Reader }

func (t dosEOFTrimmer) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if n == 0 || p[n-1] != 0x1a {
		return n, err
	}
	if err == nil {
		_, err = t.r.Peek(1)
	}
	if errors.Is(err, io.EOF) {
		n--
	}
	return n, err
}

// strictDecoder spoils the replacement characters that a decoder puts for
// invalid input. Those that the input spells out itself pass.
type strictDecoder struct{ transform.Transformer }

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	replacement := []byte("\uFFFD")
	found := bytes.Count(dst[:nDst], replacement)
	if found == 0 || bytes.HasSuffix(src[:nSrc], dst[:nDst]) {
		return nDst, nSrc, err
	}
	for _, spelling := range []string{"\uFFFD", "\xfd\xff", "\xff\xfd"} {
		found -= bytes.Count(src[:nSrc], []byte(spelling))
	}
	if found > 0 {
		dst[bytes.Index(dst[:nDst], replacement)] = 0xff
	}
	return nDst, nSrc, err
}
