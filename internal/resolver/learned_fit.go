package resolver

import (
	"log/slog"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/oplog"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// SampleSize is the maximum number of records that a fit reads.
const SampleSize = match.SampleSize

const (
	maxLabels      = 10000
	maxSampleBytes = 256 << 20
)

// Incoming describes the records that a fit should expect beside the stored ones.
type Incoming struct {
	// Sample is drawn uniformly from the Count rows that are new or updated.
	Sample []record.Row
	Count  int
	// Scan, if set, visits all Count rows in order, and replaces Sample.
	Scan func(visit func(row record.Row) error) error
	// Outdated lists, ascending, the stored records that are about to be updated
	// or deleted. ReplacedCount counts further ones whose numbers are unknown.
	Outdated      []uint32
	ReplacedCount int
}

// Incoming describes the batch to a fit.
func (b *Batch) Incoming() Incoming {
	var incoming Incoming
	for _, c := range b.Changes {
		if incoming.Outdated = append(incoming.Outdated, c.Num); c.New != "" {
			incoming.Sample = append(incoming.Sample, c.New)
		}
	}
	incoming.Sample = append(incoming.Sample, b.Added...)
	incoming.Count = len(incoming.Sample)
	return incoming
}

func (r *learned) NeedsFit(tx *catalog.Tx, changeCount int) bool {
	next := tx.Next
	return r.model == nil || next.ChangeCount+uint64(changeCount) >= next.NextFitAt ||
		slices.ContainsFunc(next.Schema.Columns.List[tx.Schema.Width():], next.Compares)
}

func (r *learned) Fit(tx *catalog.Tx, changeCount int, incoming Incoming) (Resolver, error) {
	input, err := buildFitInput(tx, incoming)
	if err != nil {
		return nil, err
	}
	finish := oplog.Start(r.env.Logger, slog.LevelInfo, "fit", "records", input.Total, "sample", len(input.Sample), "columns", len(input.Columns))
	var fitted *segment.Model
	// Divide reads the transaction, so it cannot be abandoned.
	division, err := segment.Divide(segment.Input{Input: input, Scan: newStoreScan(tx, incoming)})
	if err == nil {
		fitted, err = par.AwaitOrAbandon(tx.Context, division.Fit)
	}
	if finish(err); err != nil {
		return nil, err
	}
	// The round trip makes the model in use the one that a reopened store would read.
	encoded, err := fitted.MarshalBinary()
	if err != nil {
		return nil, err
	}
	next := tx.Next
	next.ModelVersion++
	next.NextFitAt = next.ChangeCount + uint64(changeCount+computeRefitInterval(fitted.RowCount()))
	current, err := decodeModel(next.ModelVersion, encoded)
	return r.withModels(current, r.model), err
}

func listColumns(s *catalog.State) (columns []match.Column) {
	for _, name := range s.Schema.Columns.List {
		columns = append(columns, match.Column{Name: name, Kind: match.Kind(s.Kinds[name]), Ignore: !s.Compares(name), Veto: slices.Contains(s.Veto, name)})
	}
	return columns
}

func buildFitInput(tx *catalog.Tx, incoming Incoming) (match.Input, error) {
	next := tx.Next
	input := match.Input{LinkOnly: next.LinkOnly, Total: int(tx.RecordCount) + incoming.Count - len(incoming.Outdated) - incoming.ReplacedCount}
	input.Columns = listColumns(next)
	rate := min(1, float64(SampleSize)/float64(max(input.Total, 1)))
	rows, err := sampleStored(tx.Snapshot, rate*(1-float64(incoming.ReplacedCount)/float64(max(tx.RecordCount, 1))), incoming.Outdated)
	if err != nil {
		return input, err
	}
	scanSample := func(visit func(row record.Row)) error {
		for _, row := range rows {
			visit(row)
		}
		return incoming.scanSample(tx.NextRecord(), rate, visit)
	}
	// Wide or long records give a smaller sample, so that it fits in memory.
	sampleBytes, index := int64(0), uint32(0)
	err = scanSample(func(row record.Row) {
		sampleBytes += catalog.EstimateBatchBytes(len(row)) + 16*int64(len(input.Columns))
	})
	if err != nil {
		return input, err
	}
	var arena record.Arena // a scanned row would keep its neighbours in memory
	err = scanSample(func(row record.Row) {
		if len(input.Sample) < SampleSize && isSampled(^index, maxSampleBytes/float64(sampleBytes)) {
			input.Sample = append(input.Sample, toMatchRow(arena.Keep([]byte(row)), nil, len(input.Columns)))
		}
		index++
	})
	if err != nil {
		return input, err
	}
	input.Labels, err = loadLabels(tx.NextSnapshot())
	return input, err
}

// scanSample visits a fraction rate of the Count rows, selected as if they were numbered from first on.
func (in Incoming) scanSample(first uint32, rate float64, visit func(row record.Row)) error {
	recordNumber := first
	visitIfSampled := func(row record.Row) error {
		if isSampled(recordNumber, rate) {
			visit(row)
		}
		recordNumber++
		return nil
	}
	if in.Scan != nil {
		return in.Scan(visitIfSampled)
	}
	rate = rate * float64(in.Count) / float64(len(in.Sample))
	for _, row := range in.Sample {
		_ = visitIfSampled(row) // it never fails
	}
	return nil
}

// isSampled selects numbers at a rate, by a hash: a fixed stride would never
// select both of two adjacent duplicates.
func isSampled(recordNumber uint32, rate float64) bool { return computeDraw(recordNumber) < rate }

// computeDraw hashes a record number to a number from 0 to 1.
func computeDraw(recordNumber uint32) float64 {
	x := (uint64(recordNumber) + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return float64(x>>11) / (1 << 53)
}

// sampleStored returns the sampled records that are not in excluded. It seeks
// them if they are a small fraction of the store, and scans otherwise.
func sampleStored(s catalog.Snapshot, rate float64, excluded []uint32) (sample []record.Row, err error) {
	const scanRecords = 4096
	isSelected := func(recordNumber uint32) bool {
		return isSampled(recordNumber, rate) && !nummap.Has(excluded, recordNumber)
	}
	if rate*float64(s.LastRecord) < float64(s.RecordCount)/8 {
		var recordNumbers []uint32
		for recordNumber := uint32(1); recordNumber < s.NextRecord(); recordNumber++ {
			if isSelected(recordNumber) {
				recordNumbers = append(recordNumbers, recordNumber)
			}
		}
		sample, err = record.Fetch(s.View, recordNumbers)
		return slices.DeleteFunc(sample, func(row record.Row) bool { return row == "" }), err
	}
	for from := uint32(1); ; {
		recordNumbers, rows, err := record.Scan(s.View, from, scanRecords)
		if err != nil || len(recordNumbers) == 0 {
			return sample, err
		}
		for i, recordNumber := range recordNumbers {
			if isSelected(recordNumber) {
				sample = append(sample, record.Row(strings.Clone(string(rows[i]))))
			}
		}
		from = recordNumbers[len(recordNumbers)-1] + 1
	}
}

// loadLabels converts the last maxLabels decisions to training examples.
func loadLabels(s catalog.Snapshot) ([]match.Label, error) {
	pairs, width := s.Decisions.Pairs(), s.Schema.Width()
	labels := make([]match.Label, 0, len(pairs))
	for _, p := range pairs[max(0, len(pairs)-maxLabels):] {
		rows, err := record.FetchLive(s.View, []uint32{p.A, p.B})
		if err != nil {
			return nil, err
		}
		labels = append(labels, match.Label{A: toMatchRow(rows[0], nil, width), B: toMatchRow(rows[1], nil, width), Same: p.Same})
	}
	return labels, nil
}
