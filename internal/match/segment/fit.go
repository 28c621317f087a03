package segment

import (
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// Input is everything that a Model is learnt from.
type Input struct {
	match.Input
	// Scan, if not nil, visits the rows that Sample was drawn from. Divide calls it
	// to enlarge the sample of a small segment.
	Scan func(visit func(row ScannedRow)) error
}

// ScannedRow is a row that is valid only during its visit.
type ScannedRow struct {
	match.Row
	// Weight is the number of rows that it stands for, and Draw a hash of its
	// position, uniform from 0 to 1/Weight.
	Weight, Draw float64
}

const (
	// minColumnRows is the number of rows with a value in each column that a plan is made from, if the store has them.
	minColumnRows = 200
	// maxSampleFactor bounds the rows sampled for all segments, as a multiple of the uniform sample.
	maxSampleFactor = 3
)

// Division is a plan, and the sample of each of its segments.
type Division struct {
	model      *Model
	whole      match.Input
	inputs     []match.Input // by segment
	columnRows []int
}

// Divide assigns the rows to segments. It is deterministic, and does not depend on the order of the sample.
func Divide(in Input) (*Division, error) {
	in.Sample = match.SortByHash(in.Sample, in.Columns)
	if in.Total = max(in.Total, len(in.Sample)); in.Total == len(in.Sample) {
		in.Scan = nil
	}
	t := newTable(in.Input, in.Sample)
	columnRows, extra, err := scanRareColumns(in, t)
	if err != nil {
		return nil, err
	}
	if len(extra) > 0 {
		t = newTable(in.Input, slices.Concat(in.Sample, extra))
	}
	m := &Model{plan: plan{Columns: in.Columns}}
	if m.Groups, err = t.findGroups(); err != nil {
		return nil, err
	}
	m.segments = m.listSegments()
	inputs, err := m.divideInput(in)
	return &Division{model: m, whole: in.Input, inputs: inputs, columnRows: columnRows}, err
}

// Fit fits a model to each segment. It may be called once, and does not call Input.Scan.
func (d *Division) Fit() (m *Model, err error) {
	m = d.model
	for i, input := range d.inputs {
		if m.segments[i].Model, err = match.Fit(input); err != nil {
			return nil, err
		}
	}
	m.baseline = m.measureBaseline(d.whole, d.columnRows)
	return m, nil
}

// scanRareColumns estimates the rows of the store that fill each column. It also
// returns more rows for the columns that the sample in t has too few of.
func scanRareColumns(in Input, t *table) (rowCounts []int, extra []match.Row, err error) {
	var rare []int
	for column, rows := range t.filled {
		rowCounts = append(rowCounts, int(float64(rows.Count())/t.sampleRate))
		if in.Scan != nil && rows.Count() < minColumnRows && !in.Columns[column].Ignore {
			rare, rowCounts[column] = append(rare, column), 0
		}
	}
	if len(rare) == 0 {
		return rowCounts, nil, nil
	}
	weights, scannedCounts := make([]float64, len(rowCounts)), make([]int, len(rowCounts))
	err = in.Scan(func(row ScannedRow) {
		isNeeded := false
		for _, column := range rare {
			if normalize.ValueAt(row.Row, column) != "" {
				weights[column], scannedCounts[column] = weights[column]+row.Weight, scannedCounts[column]+1
				rowCounts[column], isNeeded = int(weights[column]), isNeeded || scannedCounts[column] <= minColumnRows
			}
		}
		if isNeeded && len(extra) < len(in.Sample) {
			extra = append(extra, copyRow(row.Row))
		}
	})
	return rowCounts, extra, err
}

// copyRow returns a row that shares no memory with row.
func copyRow(row match.Row) match.Row {
	row = cloneRow(row)
	for i, value := range row.Values {
		row.Values[i] = strings.Clone(value)
	}
	return row
}

// divideInput returns the input of each segment's model.
func (m *Model) divideInput(in Input) ([]match.Input, error) {
	r := router{plan: &m.plan}
	mapRow := func(index int, row match.Row) match.Row {
		if mapping := &m.segments[index].group.Mapping; !mapping.isIdentity() {
			return cloneRow(r.apply(mapping, row))
		}
		return row
	}
	inputs := make([]match.Input, len(m.segments))
	for _, row := range in.Sample {
		index := r.route(row)[0]
		inputs[index].Sample = append(inputs[index].Sample, mapRow(index, row))
	}
	for i := range inputs {
		inputs[i].LinkOnly, inputs[i].Total = in.LinkOnly, len(inputs[i].Sample)*in.Total/max(len(in.Sample), 1)
	}
	if len(inputs) == 1 {
		inputs[0].Total = in.Total
	} else if in.Scan != nil {
		// Each segment is sampled as it would be in a store of its own.
		sampleSize := float64(len(in.Sample)) * min(1, maxSampleFactor/float64(len(inputs)))
		rates, totals := make([]float64, len(inputs)), make([]float64, len(inputs))
		for i := range inputs {
			rates[i], inputs[i].Sample, inputs[i].Total = sampleSize/float64(inputs[i].Total+1), nil, 0
		}
		err := in.Scan(func(row ScannedRow) {
			index := r.route(row.Row)[0]
			totals[index] += row.Weight
			if inputs[index].Total = int(totals[index]); row.Draw < rates[index] && len(inputs[index].Sample) < match.SampleSize {
				inputs[index].Sample = append(inputs[index].Sample, mapRow(index, copyRow(row.Row)))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, label := range in.Labels {
		if index := r.routePair(label.A, label.B); index >= 0 {
			inputs[index].Labels = append(inputs[index].Labels, match.Label{A: mapRow(index, label.A), B: mapRow(index, label.B), Same: label.Same})
		}
	}
	for i := range inputs {
		inputs[i].Columns = m.declareColumns(i, inputs[i].Sample)
	}
	return inputs, nil
}

// declareColumns returns the columns of one segment, given its mapped sample.
func (m *Model) declareColumns(index int, sample []match.Row) []match.Column {
	g := m.segments[index].group
	var kept []int
	for column := range m.Columns {
		isFilled := func(row match.Row) bool { return normalize.ValueAt(row, column) != "" }
		if g.Mapping.findTarget(column) == column && (len(m.segments) == 1 || slices.ContainsFunc(sample, isFilled)) {
			kept = append(kept, column)
		}
	}
	columns := keepColumns(m.Columns, kept)
	for _, column := range g.FullNames {
		columns[column].Kind = match.FullName
	}
	if g.Names != nil {
		if columns[g.Names.Column].Kind = match.FullName; index > 0 && m.segments[index-1].group == g {
			columns[g.Names.Column].Kind = match.Name
		}
	}
	return columns
}
