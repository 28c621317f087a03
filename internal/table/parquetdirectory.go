package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A partStart is the line, in the whole table, of the first row of a file in a directory.
type partStart struct {
	name string
	line int
}

// listParts returns the data files under directory in lexical order. As in
// Hadoop, a name that starts with "_" or "." is metadata, unless it is a partition.
func listParts(directory string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		base := path.Base(name)
		isMetadata := strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_") && !strings.Contains(base, "=")
		switch {
		case err != nil || name == ".":
			return err
		case base == "_delta_log" || base == ".hoodie":
			return fmt.Errorf("%s marks a versioned table, whose files include deleted rows; export it as plain Parquet", name)
		case base == "_temporary":
			return fmt.Errorf("%s marks an export that has not finished", name)
		case isMetadata && entry.IsDir():
			return fs.SkipDir
		case !isMetadata && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = errors.New("the directory has no Parquet files")
	}
	return names, err
}

func (t *Table) openParquetDirectory(ctx context.Context, directory string) error {
	t.Format = Parquet
	names, err := listParts(directory)
	if err != nil {
		return err
	}
	r, err := t.newParquetReader(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		t.parts = append(t.parts, partStart{name, r.line + 1})
		if err := r.readPart(ctx, directory, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.finish(t)
}

func (r *parquetReader) readPart(ctx context.Context, directory, name string) error {
	c, err := openContent(ctx, filepath.Join(directory, name), nil)
	if err != nil {
		return err
	}
	defer c.Close() //nolint:errcheck // only read
	if !bytes.HasPrefix(c.head, []byte("PAR1")) {
		return errors.New("not a Parquet file; only a directory of Parquet files is read as one table, so name other files one by one")
	}
	return r.readFile(c, parsePartitions(name))
}

// A partition is a directory named COLUMN=VALUE, which gives that value to the rows under it.
type partition struct{ column, value string }

func parsePartitions(name string) (partitions []partition) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		return string(AppendBinary(nil, []byte(text)))
	}
	for element := range strings.SplitSeq(path.Dir(name), "/") {
		if column, value, ok := strings.Cut(element, "="); ok {
			if value == "__HIVE_DEFAULT_PARTITION__" {
				value = ""
			}
			partitions = append(partitions, partition{unescape(column), unescape(value)})
		}
	}
	return partitions
}
