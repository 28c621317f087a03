package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/neural"
)

func makeInput(t *synth.Table) match.Input {
	in := match.Input{LinkOnly: t.LinkOnly, Total: len(t.Rows)}
	for _, name := range t.Columns {
		in.Columns = append(in.Columns, match.Column{Name: name})
	}
	sourceNumbers := map[string]uint32{}
	for i, values := range t.Rows {
		row := match.Row{Values: values}
		if t.Source != nil {
			if sourceNumbers[t.Source[i]] == 0 {
				sourceNumbers[t.Source[i]] = uint32(len(sourceNumbers) + 1)
			}
			row.Source = sourceNumbers[t.Source[i]]
		}
		in.Sample = append(in.Sample, row)
	}
	return in
}

// preparedDataset is a dataset after the steps that use no trained weights: the
// fit, the search for candidates and the extraction of features.
type preparedDataset struct {
	*Dataset
	// set is kept only if the dataset is evaluated.
	set      *match.Set
	direct   []neural.Example
	indirect []indirectExample
}

// indirectExample is two members of the entities that a candidate pair connects.
// It counts as far as the direct classifier accepts that pair.
type indirectExample struct {
	neural.Example
	edge []neural.Input
}

// A dataset gives about examplesPerWeight examples for each unit of its weight, and its budget is at least minExamples.
const examplesPerWeight, minExamples = 2400, 150

func prepareDataset(d *Dataset, seed uint64) (*preparedDataset, error) {
	in := makeInput(&d.Table)
	rows := in.Sample
	if d.SampleSize > 0 { // the rows are in random order
		in.Sample = rows[:d.SampleSize]
	}
	model, err := match.FitWith(in, nil)
	if err != nil {
		return nil, err
	}
	p := &preparedDataset{Dataset: d}
	if p.set, err = model.NewSet(rows); err != nil {
		return nil, err
	}
	if _, err := p.set.FindPairs(); err != nil {
		return nil, err
	}
	s := exampleSampler{preparedDataset: p, worker: model.NewWorker(), random: rand.New(rand.NewPCG(seed, 2))}
	s.budget = float64(max(minExamples, int(d.Weight*examplesPerWeight)))
	s.sampleExamples()
	if d.Variant == Derived || d.Variant == Generated {
		p.set = nil
	}
	return p, nil
}

// exampleSampler draws a dataset's examples. Each is weighted by the inverse of its chance of selection.
type exampleSampler struct {
	*preparedDataset
	worker *match.Worker
	random *rand.Rand
	budget float64
}

// scoredPair is a candidate pair with its features.
type scoredPair struct {
	a, b       int32
	features   []neural.Input
	positive   bool
	importance float64
}

// preemptedWeight is the weight of a false pair between sources when a true match would be linked instead.
const preemptedWeight = 0.15

func (s *exampleSampler) sampleExamples() {
	pairs, compareRate := s.comparePairs()
	var positiveCount, totalImportance float64
	edgeCounts, matchedSources := map[[2]int]float64{}, map[listing]bool{}
	for _, e := range s.set.Pairs {
		x, y := s.Entity[e.A], s.Entity[e.B]
		if edgeCounts[[2]int{min(x, y), max(x, y)}]++; x == y {
			if positiveCount++; s.LinkOnly {
				matchedSources[listing{x, s.Source[e.A]}], matchedSources[listing{x, s.Source[e.B]}] = true, true
			}
		}
	}
	for i := range pairs {
		totalImportance += pairs[i].importance
	}
	// One error costs about 1/positiveCount of F1. The second term sets the cost
	// of a false merge in a table that has few duplicates or none.
	pairWeight := s.Weight / (positiveCount + float64(len(s.Rows))/12 + 1) / compareRate
	groups := map[int][]int{}
	truePairCount := 0
	for _, group := range groupByEntity(&s.Table) {
		groups[s.Entity[group[0]]], truePairCount = group, truePairCount+countPairs(len(group))
	}
	pairsPerEdge := float64(truePairCount+1) / (positiveCount + 1)
	for i := range pairs {
		p := &pairs[i]
		chance := min(1, p.importance*s.budget/totalImportance)
		if s.random.Float64() >= chance {
			continue
		}
		x, y, weight := s.Entity[p.a], s.Entity[p.b], pairWeight/chance
		if !p.positive && s.LinkOnly && (matchedSources[listing{x, s.Source[p.b]}] || matchedSources[listing{y, s.Source[p.a]}]) {
			weight *= preemptedWeight
		}
		example := neural.Example{Inputs: p.features, Weight: float32(weight), Oversampling: 1, Truth: p.positive}
		s.direct = append(s.direct, example)
		// The edges between two entities stand for all their pairs, as a merge does in pairwise F1.
		pairCount := float64(len(groups[x]) * len(groups[y]))
		if p.positive {
			pairCount = float64(countPairs(len(groups[x])))
		}
		example.Weight *= float32(math.Pow(pairCount/edgeCounts[[2]int{min(x, y), max(x, y)}]/pairsPerEdge, 0.8))
		s.addIndirect(p, example, groups[x], groups[y])
	}
}

func countPairs(size int) int { return size * (size - 1) / 2 }

// listing is an entity in one source.
type listing struct {
	entity int
	source string
}

// comparePairs extracts the features of a uniform sample of the candidate pairs, and returns its rate.
func (s *exampleSampler) comparePairs() (pairs []scoredPair, rate float64) {
	rate = min(1, 12*s.budget/float64(len(s.set.Pairs)+1))
	for _, e := range s.set.Pairs {
		if s.random.Float64() >= rate {
			continue
		}
		if features, similarity := s.worker.Describe(s.set.Profiles[e.A], s.set.Profiles[e.B]); features != nil {
			p := scoredPair{a: e.A, b: e.B, features: slices.Clone(features), positive: s.Entity[e.A] == s.Entity[e.B]}
			// The hard examples are the similar negatives and the dissimilar positives.
			hardness := float64(similarity)
			if p.positive {
				hardness = 1.4 - hardness*0.8
			}
			p.importance = 0.01 + hardness*hardness*hardness*hardness
			pairs = append(pairs, p)
		}
	}
	return pairs, rate
}

func (s *exampleSampler) addIndirect(edge *scoredPair, direct neural.Example, left, right []int) {
	a, b := int32(left[s.random.IntN(len(left))]), int32(right[s.random.IntN(len(right))])
	if a == b || min(a, b) == edge.a && max(a, b) == edge.b {
		return
	}
	if features, _ := s.worker.Describe(s.set.Profiles[a], s.set.Profiles[b]); features != nil {
		e := indirectExample{direct, direct.Inputs}
		e.Inputs, e.Head = slices.Clone(features), classify.HeadIndirect
		s.indirect = append(s.indirect, e)
	}
}
