package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

// A file that is a later copy of a stored source, under a new name, would double the
// store. It is recognised by a sample of its records: a copy is one that another
// source already has, with the same id and the same values.
const (
	copySampleSize = 200
	// A file is a copy if minCopyFraction of the sample, and minCopyCount records, are.
	minCopyFraction, minCopyCount = 0.5, 10
	// minRenamedCopyFraction applies instead if the source names differ only in digits and punctuation.
	minRenamedCopyFraction = 0.2
)

// rejectCopiedSources returns an error if a file would become a new source that repeats a
// stored one. A name that the user chose with --source-name gets only a note, unless
// the stored records have no source.
func (r *recordReader) rejectCopiedSources(ctx context.Context, db remote.Store) error {
	stored := db.Sources()
	if len(db.Columns()) == 0 {
		return nil
	}
	for i := range r.files {
		f := &r.files[i]
		if f.sourceAt >= 0 || slices.Contains(stored, f.source) || f.source == "" && len(stored) == 0 {
			continue
		}
		original, found, err := findOriginalSource(ctx, db, f)
		switch {
		case err != nil:
			return err
		case !found:
		case original == "":
			return fmt.Errorf("%s repeats the stored records that have no source, and adding it as the source %q would store them twice; nothing was changed\n"+
				"To update those records, leave out --source-name", f.Name, f.source)
		case f.isNamed:
			r.notes = append(r.notes, fmt.Sprintf("the new source %q repeats records of the source %q, with the same ids", f.source, original))
		default:
			return fmt.Errorf("%s repeats the records of the source %q, and adding it as another source would store them twice; nothing was changed\n"+
				"To update that source, add --source-name %s, with --sync if the file is all of it. To add a separate source, give --source-name another name",
				f.Name, original, shellWord(original))
		}
	}
	return nil
}

// findOriginalSource returns the stored source of which f is a copy.
func findOriginalSource(ctx context.Context, db remote.Store, f *recordFile) (source string, found bool, err error) {
	sample, err := sampleRecords(ctx, f)
	if err != nil {
		return "", false, err
	}
	counts, err := countCopies(ctx, db, sample, f.idAt >= 0)
	if len(counts) == 0 || counts[f.source] > 0 {
		return "", false, err
	}
	source = slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
	fraction := float64(counts[source]) / float64(len(sample))
	if !f.isNamed && (f.source == "" || keepLetters(f.source) == keepLetters(source)) {
		return source, fraction >= minRenamedCopyFraction, nil
	}
	return source, fraction >= minCopyFraction && counts[source] >= minCopyCount, nil
}

func keepLetters(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

// sampleRecords returns a reservoir sample of a file, which is the same in every run.
func sampleRecords(ctx context.Context, f *recordFile) (sample []engine.Record, err error) {
	random, rowCount := rand.New(rand.NewPCG(1, 1)), 0
	err = eachRow(ctx, f.Table, func(row table.Row) error {
		index := rowCount
		if rowCount++; index >= copySampleSize {
			if index = random.IntN(rowCount); index >= copySampleSize {
				return nil
			}
		} else {
			sample = append(sample, engine.Record{})
		}
		r, err := f.record(row, rowCount)
		r.Fields = slices.Clone(r.Fields)
		sample[index] = r
		return err
	})
	return sample, err
}

// countCopies returns, by source, how many records of sample the store has a copy of.
func countCopies(ctx context.Context, db remote.Store, sample []engine.Record, compareIDs bool) (map[string]int, error) {
	settings, options := db.Settings(), engine.MatchOptions{}
	if settings.Measure == engine.Auto {
		options.Threshold = 0.01 // equal records with little in them score low
	}
	matches, err := db.MatchAll(ctx, sample, options)
	if errors.As(err, new(*engine.RecordError)) {
		return nil, nil // the import reports it with its line
	}
	if err != nil {
		return nil, err
	}
	model, err := db.Model(ctx)
	isCompared := func(column string) bool {
		// The model ignores a column such as the time of the export, which differs in every copy.
		isIgnored := slices.ContainsFunc(model.Columns, func(c engine.ColumnReport) bool { return c.Name == column && c.Ignored })
		return settings.Compares(column) && !isIgnored && slices.Contains(db.Columns(), column)
	}
	compared := map[string]bool{}
	if len(sample) > 0 {
		for _, field := range sample[0].Fields {
			compared[field.Name] = isCompared(field.Name)
		}
	}
	counts := map[string]int{}
	for i, r := range sample {
		sources := map[string]bool{}
		for _, m := range matches[i] {
			differs := slices.ContainsFunc(r.Fields, func(field engine.Field) bool { return compared[field.Name] && m.Get(field.Name) != field.Value })
			if !differs && (m.ID == r.ID || !compareIDs) && !sources[m.Source] {
				sources[m.Source] = true
				counts[m.Source]++
			}
		}
	}
	return counts, err
}
