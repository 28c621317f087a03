package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

// app is what every command shares: the standard streams and the global flags.
type app struct {
	stdout, stderr console
	json, quiet    bool
	memory         byteSize
	cpuProfile     string
	rowsOnStdout   bool // a summary must then keep off it

	// server is the store of --server, or nil.
	server         *remote.Client
	commandContext context.Context
	lastProgress   *progress
}

func newApp() *app { return &app{stdout: newConsole(os.Stdout), stderr: newConsole(os.Stderr)} }

// A console is a standard stream.
type console struct {
	*os.File
	terminal, colour bool
	width            int
}

func newConsole(f *os.File) console {
	c := console{File: f, terminal: term.IsTerminal(int(f.Fd()))}
	if c.terminal {
		c.width, _, _ = term.GetSize(int(f.Fd())) // without a width, nothing is cut
		// The old Windows console prints escape sequences unless told not to.
		capable := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
		c.colour = capable && os.Getenv("NO_COLOR") == ""
	}
	return c
}

type style string

const (
	bold style = "1"
	dim  style = "2"
	red  style = "1;31"
)

func (c console) paint(s style, text string) string {
	if !c.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (c console) printJSON(v any) error {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if c.terminal {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(c, table.PrintableJSON(b.String()))
	return err
}

// A page collects text for people to read. Users' text in it is made safe for
// a terminal.
type page struct {
	to   console
	text strings.Builder
	err  error
}

// linef adds a line.
func (p *page) linef(format string, args ...any) { p.styledf("0", format, args...) }

func (p *page) styledf(s style, format string, args ...any) {
	line := table.Printable(fmt.Sprintf(format, args...))
	if s != "0" {
		line = p.to.paint(s, line)
	}
	p.text.WriteString(line + "\n")
}

// table adds rows in aligned columns.
func (p *page) table(columns []table.Column, rows [][]string) {
	w, err := table.NewWriter(&p.text, columns, table.WriteOptions{Format: table.Aligned, Width: p.to.width})
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.Write(rows[i])
	}
	if err == nil {
		err = w.Close()
	}
	if p.err == nil {
		p.err = err
	}
}

func (c console) printPage(compose func(*page)) error {
	p := &page{to: c}
	if compose(p); p.err != nil {
		return p.err
	}
	_, err := io.WriteString(c, p.text.String())
	return err
}

// report prints a command's result on standard output: v under --json, and
// otherwise what compose writes.
func (a *app) report(v any, compose func(*page)) error {
	if a.json {
		return a.stdout.printJSON(v)
	}
	return a.stdout.printPage(compose)
}

// summarise says on standard error what a command did. Under --json it prints
// v instead, on standard output unless rows went there.
func (a *app) summarise(v any, compose func(*page)) error {
	switch {
	case a.json && a.rowsOnStdout:
		return a.stderr.printJSON(v)
	case a.json:
		return a.stdout.printJSON(v)
	case a.quiet:
		return nil
	}
	return a.stderr.printPage(compose)
}

// notes adds what a command assumed or altered to its summary.
func (p *page) notes(notes []string) {
	for _, note := range notes {
		p.linef("Note: %s.", note)
	}
}

// number groups digits in threes.
func number[N int | int64 | uint32 | uint64](n N) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count gives "1 record" or "1,200 records".
func count[N int | int64 | uint32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

// decimal spells a score with at most four places.
func decimal(f float64) string {
	if f == 1 {
		return "1"
	}
	return strconv.FormatFloat(math.Round(f*1e4)/1e4, 'f', -1, 64)
}
