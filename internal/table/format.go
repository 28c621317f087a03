package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
)

// A Format is a kind of file.
type Format string

// The formats. Text and Database are only read, and Aligned only written.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	Text      Format = "text" // one record a line, in the column TextColumn
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
	XLSX      Format = "xlsx"
	Database  Format = "database" // rows given to a Collector
	Aligned   Format = "table"    // columns lined up for a terminal
)

var formatNames = map[string]Format{
	"csv": CSV, "tsv": TSV, "tab": TSV, "text": Text, "txt": Text,
	"json": JSON, "jsonl": JSONLines, "ndjson": JSONLines,
	"parquet": Parquet, "pq": Parquet, "xlsx": XLSX, "xlsm": XLSX, "table": Aligned,
}

// ParseFormat returns the format with the given name or extension.
func ParseFormat(name string) (Format, bool) {
	f, ok := formatNames[strings.ToLower(name)]
	return f, ok
}

// SplitName splits a path's last element into its stem and its extension in
// lower case, after taking off a ".gz".
func SplitName(path string) (stem, extension string, gzipped bool) {
	stem = filepath.Base(path)
	if ext := filepath.Ext(stem); strings.EqualFold(ext, ".gz") {
		stem, gzipped = strings.TrimSuffix(stem, ext), true
	}
	ext := filepath.Ext(stem)
	if ext == stem {
		return stem, "", gzipped
	}
	return strings.TrimSuffix(stem, ext), strings.ToLower(strings.TrimPrefix(ext, ".")), gzipped
}

// SQLiteSignature starts every SQLite database file.
const SQLiteSignature = "SQLite format 3\x00"

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]|^\s*\[\s*\]\s*$`)

// inputFormat prefers the option, then a binary format's signature, then the
// extension.
func inputFormat(path string, c *content, text textSource, o Options) (Format, error) {
	if o.Format != "" {
		return o.Format, nil
	}
	switch {
	case bytes.HasPrefix(c.head, []byte("PAR1\x15")):
		return Parquet, nil
	case bytes.HasPrefix(c.head, []byte("PK\x03\x04")):
		return XLSX, nil
	case bytes.HasPrefix(c.head, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("this is an .xls or password-protected workbook; save it as plain .xlsx or CSV")
	case string(c.head) == SQLiteSignature:
		return "", errors.New("a SQLite database cannot be read gzipped or from a pipe; name the file itself")
	case o.Delimiter != 0:
		return CSV, nil
	}
	_, extension, _ := SplitName(path)
	if f, ok := ParseFormat(extension); ok && f != Aligned && f != CSV {
		return f, nil
	}
	start, err := io.ReadAll(io.LimitReader(text(), 512))
	if err != nil {
		return "", fmt.Errorf("reading: %w", err)
	}
	if jsonStart.Match(start) {
		return JSON, nil
	}
	return CSV, nil
}
