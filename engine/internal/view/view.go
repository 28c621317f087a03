// Package view renders a store as HTML, for the report and the review page.
//
// All of it goes through html/template, and needs neither scripts nor inline
// styles: charts are SVG whose coordinates are percentages. That is what lets
// both pages forbid everything else in their content security policies.
package view

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"math"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/erdb/erdb/engine"
)

// Style is the style sheet of both pages.
//
//go:embed assets/style.css
var Style string

//go:embed assets/*.html
var sources embed.FS

var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"number": number[uint64], "count": count[int],
		"share": share, "bits": bits, "percent": percent, "text": func(text string) string { return clip(text, cellLength) },
		"parts": parts, "name": name, "pairQuery": pairQuery, "keyQuery": keyQuery, "timestamp": formatTimestamp,
		"route": func(list string, page int) template.URL { return template.URL(fmt.Sprint(list, "?page=", page)) },
	}).ParseFS(sources, "assets/*.html")
})

// A View is something that can be shown.
type View interface{ template() string }

// Render returns a view's HTML.
func Render(v View) ([]byte, error) {
	t, err := templates()
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.ExecuteTemplate(&b, v.template(), v)
	return b.Bytes(), err
}

// The most characters of a value that a table's cell and a pair show, and the
// most columns of either. They keep a page small whatever the records hold.
const (
	cellLength   = 160
	pairLength   = 600
	shownColumns = 40
)

// clip shortens text, drops its direction marks, and makes control characters other
// than line breaks and tabs visible.
func clip(text string, length int) string {
	var b strings.Builder
	for i, r := range text {
		if unicode.Is(unicode.Bidi_Control, r) || r == '\ufeff' || strings.HasPrefix(text[i:], "\r\n") {
			continue
		}
		if length--; length < 0 {
			return b.String() + "…"
		}
		switch {
		case r == '\r':
			r = '\n'
		case r < ' ' && r != '\n' && r != '\t':
			r += '␀'
		case r > '~' && unicode.IsControl(r):
			r = unicode.ReplacementChar
		}
		b.WriteRune(r)
	}
	return b.String()
}

// parts cuts a column's name where a line may break.
func parts(column string) []string { return strings.SplitAfter(clip(column, cellLength), "_") }

func name(key engine.Key) string { return clip(key.String(), cellLength) }

// pairQuery names two records exactly, as the review page's links do.
func pairQuery(left, right engine.Key) template.URL {
	return template.URL(url.Values{
		"left": {left.ID}, "left_source": {left.Source}, "right": {right.ID}, "right_source": {right.Source},
	}.Encode())
}

func keyQuery(key engine.Key) string {
	return url.Values{"id": {key.ID}, "source": {key.Source}}.Encode()
}

// formatTimestamp gives a decision's time as the API takes it, or "" for none.
func formatTimestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

func number[N int | uint64](n N) string { return message.NewPrinter(language.English).Sprint(n) }

func count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// share spells a score as a percentage, and never rounds one to none or all.
func share(p float64) string {
	switch {
	case p > 0 && p < 0.001:
		return "<0.1%"
	case p > 0.999 && p < 1:
		return ">99.9%"
	case p > 0 && p < 0.05 || p > 0.95 && p < 1:
		return fmt.Sprintf("%.1f%%", 100*p)
	}
	return fmt.Sprintf("%.0f%%", 100*p)
}

func bits(weight float64) string {
	if math.Abs(weight) < 0.05 {
		return "0"
	}
	return strings.Replace(fmt.Sprintf("%+.1f", weight), "-", "−", 1)
}

// percent spells a coordinate from 0 to 1.
func percent(at float64) string { return fmt.Sprintf("%.1f%%", 100*at) }

// bar is a stretch of an axis that runs from 0 to 1.
type bar struct{ Start, Length float64 }

// Middle is halfway along.
func (b bar) Middle() float64 { return b.Start + b.Length/2 }

func between(a, b float64) bar { return bar{min(a, b), math.Abs(a - b)} }
