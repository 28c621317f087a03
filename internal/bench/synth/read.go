package synth

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// ReadDir reads each directory in dir that has a records.csv, or dir itself if
// it has one. That file's first column is an id. Beside it, truth.csv has the
// columns id and entity; without it, every row is an entity of its own.
// options.txt may hold "--source COLUMN" and "--link-only". Without that file, a
// column called source names the sources, which are link-only if at most 2% of
// the rows repeat an entity within one.
func ReadDir(dir string) ([]Table, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	directories := []string{dir}
	for _, entry := range entries {
		directories = append(directories, filepath.Join(dir, entry.Name()))
	}
	var tables []Table
	for _, directory := range directories {
		if _, err := os.Stat(filepath.Join(directory, "records.csv")); err != nil {
			continue
		}
		t, err := readTable(directory)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", directory, err)
		}
		tables = append(tables, t)
	}
	if len(tables) == 0 {
		return nil, fmt.Errorf("%s: no directory here has a records.csv", dir)
	}
	return tables, nil
}

func readTable(directory string) (Table, error) {
	records, err := readCSV(filepath.Join(directory, "records.csv"))
	if err != nil {
		return Table{}, err
	}
	t := Table{Name: filepath.Base(directory)}
	if t.Entity, err = readEntities(directory, records[1:]); err != nil {
		return Table{}, err
	}
	options := pflag.NewFlagSet("options.txt", pflag.ContinueOnError)
	options.SetOutput(io.Discard)
	sourceColumn := options.String("source", "", "")
	options.BoolVar(&t.LinkOnly, "link-only", false, "")
	text, err := os.ReadFile(filepath.Join(directory, "options.txt"))
	inferOptions := errors.Is(err, fs.ErrNotExist)
	if inferOptions {
		*sourceColumn = "source"
	} else if err = cmp.Or(err, options.Parse(strings.Fields(string(text)))); err != nil {
		return Table{}, fmt.Errorf("options.txt: %w", err)
	}
	sourceIndex := slices.Index(records[0][1:], *sourceColumn)
	if *sourceColumn == "" {
		sourceIndex = -1
	} else if sourceIndex < 0 && !inferOptions {
		return Table{}, fmt.Errorf("options.txt: records.csv has no source column %q", *sourceColumn)
	}
	for i, record := range records {
		values := record[1:]
		if sourceIndex >= 0 {
			if i > 0 {
				t.Source = append(t.Source, values[sourceIndex])
			}
			values = slices.Delete(values, sourceIndex, sourceIndex+1)
		}
		t.Rows = append(t.Rows, values)
	}
	t.Columns, t.Rows = t.Rows[0], t.Rows[1:]
	if inferOptions {
		t.LinkOnly = sourceIndex >= 0 && t.repeatsInSources()*50 <= len(t.Rows)
	}
	return t, nil
}

// readEntities numbers the entity of each record.
func readEntities(directory string, records [][]string) ([]int, error) {
	entities := make([]int, len(records))
	truth, err := readCSV(filepath.Join(directory, "truth.csv"))
	if errors.Is(err, fs.ErrNotExist) {
		for i := range entities {
			entities[i] = i + 1
		}
		return entities, nil
	} else if err != nil {
		return nil, err
	}
	numbers, entityOf := map[string]int{}, map[string]int{}
	for _, row := range truth[1:] {
		if numbers[row[1]] == 0 {
			numbers[row[1]] = len(numbers) + 1
		}
		entityOf[row[0]] = numbers[row[1]]
	}
	for i, record := range records {
		if entities[i] = entityOf[record[0]]; entities[i] == 0 {
			return nil, fmt.Errorf("truth.csv has no row for id %q", record[0])
		}
	}
	return entities, nil
}

// HasDuplicates reports whether any two rows are one entity.
func (t Table) HasDuplicates() bool {
	return len(slices.Compact(slices.Sorted(slices.Values(t.Entity)))) < len(t.Entity)
}

// repeatsInSources counts the rows whose source already has their entity.
func (t Table) repeatsInSources() int {
	type listing struct {
		source string
		entity int
	}
	distinct := map[listing]bool{}
	for i, source := range t.Source {
		distinct[listing{source, t.Entity[i]}] = true
	}
	return len(t.Source) - len(distinct)
}

func readCSV(path string) ([][]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // Nothing was written.
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) == 0 || len(rows[0]) < 2 {
		return nil, fmt.Errorf("%s: want a header with an id and at least one more column", path)
	}
	return rows, nil
}
