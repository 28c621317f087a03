package match

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/match/blocking"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
	"github.com/erdb/erdb/internal/match/schema"
)

// passCount is how often Fit clusters its sample.
const passCount = 2

// Fit learns a model. It is deterministic, and does not depend on the order of the sample.
//
// It scores the sample's candidate pairs by their likelihood ratio, from priors,
// clusters them, and estimates the statistics again from that clustering; then
// it does so once more. The number of passes is fixed and every estimate is tied
// to its prior, since left to converge such estimates drift to whatever groups
// the table has. No step before the last uses the trained weights.
func Fit(in Input) (*Model, error) {
	weights, err := classify.ShippedWeights()
	if err != nil {
		return nil, err
	}
	return FitWith(in, weights)
}

// FitWith is Fit with other weights, for training them.
func FitWith(in Input, weights *classify.Weights) (*Model, error) {
	if len(in.Columns) > math.MaxUint16-normalize.PartCount {
		return nil, fmt.Errorf("%d columns are too many to compare", len(in.Columns))
	}
	rows := SortByHash(in.Sample, in.Columns)
	m := new(Model)
	m.LinkOnly, m.RowCount = in.LinkOnly, max(in.Total, len(in.Sample))
	if err := schema.Infer(&m.Schema, in.Columns, rows); err != nil {
		return nil, err
	}
	m.Variations = make([]classify.FieldVariation, len(m.Fields))
	m.Derive()
	s, err := m.NewSet(rows)
	if err != nil {
		return nil, err
	}
	s.measureTypicalGaps()
	if err := s.count(s.labelCopies(), 2); err != nil {
		return nil, err
	}
	m.estimate(m.newPassCounts())
	m.plan = blocking.NewPlan(&m.Schema)
	if _, err := s.FindPairs(); err != nil {
		return nil, err
	}
	for pass := range passCount {
		counts, labels, similarities, err := s.runPass(in.Labels)
		if err == nil && (pass == 0 || m.plan.Economy < 1) { // a thin sample has too few duplicates to move its counts twice
			err = s.count(labels, 1)
		}
		if err != nil {
			return nil, err
		}
		m.estimate(counts)
		neighbors := s.findNeighbors(rows, similarities)
		s.measureNeighbors(rows, neighbors)
		if pass == 0 {
			s.measureVolatility(neighbors)
		} else {
			s.measureStability(neighbors)
		}
	}
	m.plan = blocking.NewPlan(&m.Schema)
	m.Weights = weights
	m.Correction = s.fitCorrection(in.Labels)
	return m, nil
}

// SortByHash orders the rows by a hash of their values, and keeps SampleSize of them.
func SortByHash(sample []Row, columns []Column) []Row {
	type keyed struct {
		hash  uint64
		index int
	}
	all := make([]keyed, len(sample))
	for i, r := range sample {
		all[i].index = i
		for column, v := range r.Values {
			if column < len(columns) && columns[column].Ignore {
				continue
			}
			if all[i].hash++; v != "" {
				all[i].hash = scalar.Mix(all[i].hash + xxhash.Sum64String(v))
			}
		}
	}
	slices.SortFunc(all, func(a, b keyed) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return cmp.Compare(sample[a.index].Source, sample[b.index].Source)
	})
	all = all[:min(len(all), SampleSize)]
	rows := make([]Row, len(all))
	for i, k := range all {
		rows[i] = sample[k.index]
	}
	return rows
}

// labelCopies labels each row with the first one that is the same once normalised.
func (s *Set) labelCopies() []int32 {
	labels, first := make([]int32, len(s.Profiles)), normalize.NewHashTable(len(s.Profiles))
	var r normalize.Record
	for i, p := range s.Profiles {
		r.Open(p)
		var hash uint64
		for _, c := range r.Cells {
			hash = scalar.Mix(hash + uint64(normalize.ValueKey(&c)))
		}
		at := first.At(uint32(hash) | 1)
		if *at == 0 {
			*at = uint32(i + 1)
		}
		labels[i] = int32(*at - 1)
	}
	return labels
}

// measureTypicalGaps finds the typical gap between unrelated values of each numeric field.
func (s *Set) measureTypicalGaps() {
	var r normalize.Record
	for i := range s.Model.Fields {
		f := &s.Model.Fields[i]
		if !f.Role.In(normalize.NumericRoles) {
			continue
		}
		gaps, last := []float64{20, 20, 20, 20, 20}, math.NaN()
		for _, p := range s.Profiles[:min(len(s.Profiles), 2000)] {
			r.Open(p)
			if c := r.Find(i); c != nil {
				if gap := math.Abs(r.Number(c, 0) - last); gap > 0 {
					gaps = append(gaps, gap)
				}
				last = r.Number(c, 0)
			}
		}
		slices.Sort(gaps)
		f.TypicalGap = float32(min(gaps[len(gaps)/2], 1e30))
	}
}
