package match

import (
	"slices"

	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// These statistics tell a dirty list from a catalogue or a log; see
// classify.NeighborStatistics. They use only each row's nearest neighbor. A
// duplicate in a catalogue is also near the variants of its original, and those
// pairs would show noise beside a substitution, but it is nearest to the original.

// maxNeighbors is the number of rows whose neighbors are examined.
const maxNeighbors = 8000

type neighbor struct {
	index      int32
	similarity float32
}

// closeness is the weight of a neighbor in statistics. It is not positive for an unrelated row.
func (n neighbor) closeness() float32 { return min((n.similarity-0.35)/0.3, 1) }

// neighborList has the rows most similar to one, nearest first, without its exact copies.
type neighborList struct {
	nearest [4]neighbor
	// isCopy says that an earlier row has the same values.
	isCopy bool
}

func (l *neighborList) insert(n neighbor) {
	for i := range l.nearest {
		if n.similarity > l.nearest[i].similarity {
			l.nearest[i], n = n, l.nearest[i]
		}
	}
}

// findNeighbors takes the similarity of each of s.Pairs.
func (s *Set) findNeighbors(rows []Row, similarities []float32) []neighborList {
	neighbors, m := make([]neighborList, len(rows)), s.Model
	var columns []int // ids and row numbers do not make a copy another row
	for i := range m.Columns {
		if m.Fields[i].Role != normalize.RoleNone || slices.Contains(m.PersonColumns, i) || slices.Contains(m.BirthColumns, i) {
			columns = append(columns, i)
		}
	}
	for i, e := range s.Pairs {
		similarity := similarities[i]
		if similarity > 0.3 { // of two rows that are equal once normalised, the one written alike is nearer
			differingCount := countDiffering(rows[e.A], rows[e.B], columns)
			if similarity -= 1e-3 * float32(min(differingCount, 20)); differingCount == 0 {
				neighbors[e.B].isCopy = true
				continue
			}
		}
		neighbors[e.A].insert(neighbor{e.B, similarity})
		neighbors[e.B].insert(neighbor{e.A, similarity})
	}
	return neighbors
}

func countDiffering(a, b Row, columns []int) (count int) {
	for _, i := range columns {
		if normalize.ValueAt(a, i) != normalize.ValueAt(b, i) {
			count++
		}
	}
	return count
}

// contrastCounts is the weight of the neighbors with each contrast, and of those among them that show noise.
type contrastCounts struct {
	all, noisy, stronglyNoisy [compare.ContrastCount]float32
}

func (c *contrastCounts) add(contrast compare.Contrast, weight float32, noise noiseLevel) {
	c.all[contrast] += weight
	c.noisy[contrast] += weight * scalar.Indicator(noise != noNoise)
	c.stronglyNoisy[contrast] += weight * scalar.Indicator(noise == strongNoise)
}

// neighborCounts accumulates classify.NeighborStatistics.
type neighborCounts struct {
	rowCount float32
	worst    contrastCounts   // by each pair's worst contrast
	fields   []contrastCounts // by field

	typos, blanks, nameNoise                       mean
	similarity, noisySimilarity, noisySubstitution mean
	contrasts                                      []compare.Contrast // of the current pair
}

// measureNeighbors sets the model's Neighbors and the rates in its Variations.
func (s *Set) measureNeighbors(rows []Row, neighbors []neighborList) {
	m, w := s.Model, s.workers[0]
	counts := neighborCounts{fields: make([]contrastCounts, len(m.Fields))}
	for i := range neighbors {
		n := neighbors[i].nearest[0]
		if neighbors[i].isCopy || counts.rowCount == maxNeighbors {
			continue
		}
		counts.rowCount++
		counts.similarity.add(n.similarity, 1)
		if weight := n.closeness(); weight > 0 {
			w.scorer.Compare(s.Profiles[i], s.Profiles[n.index])
			counts.addPair(w, rows[i], rows[n.index], n.similarity, weight)
		}
	}
	counts.estimate(&m.Model)
	m.Neighbors.SampleRate = float32(len(rows)+1) / float32(m.RowCount+1)
	for k, rank := range [...]int{0, 1, 3} {
		var histogram [classify.SimilarityBins]float32
		rowCount := float32(2)
		for i := range neighbors {
			if !neighbors[i].isCopy {
				histogram[int(min(neighbors[i].nearest[rank].similarity+0.02, 1)*(classify.SimilarityBins-1))]++
				rowCount++
			}
		}
		var sum float32
		for bin, count := range slices.Backward(histogram[:]) {
			sum += count
			m.Neighbors.Reaching[k][bin] = sum / rowCount
		}
	}
}

// addPair counts the pair that w has just compared.
func (c *neighborCounts) addPair(w *Worker, a, b Row, similarity, weight float32) {
	outcomes := w.scorer.Pair.Outcomes
	worst, noise, anyTypo := compare.ContrastRespelling, noNoise, false
	c.contrasts = c.contrasts[:0]
	for i := range outcomes {
		o := &outcomes[i]
		contrast, hasTypo := w.scorer.ClassifyContrast(o)
		column := w.m.columnOf(int(o.Field), a, b)
		fieldNoise := w.gradeNoise(o, contrast, hasTypo, normalize.ValueAt(a, column), normalize.ValueAt(b, column))
		hasNoise := fieldNoise != noNoise
		c.contrasts, worst, noise, anyTypo = append(c.contrasts, contrast), max(worst, contrast), max(noise, fieldNoise), anyTypo || hasTypo && hasNoise
		if o.Role.In(normalize.NameRoles | 1<<normalize.RoleName) {
			c.nameNoise.add(scalar.Indicator(hasNoise), weight)
		}
	}
	for i, contrast := range c.contrasts {
		c.fields[outcomes[i].Field].add(contrast, weight, noise)
	}
	c.worst.add(worst, weight, noise)
	if worst == compare.ContrastSubstitution {
		c.typos.add(scalar.Indicator(anyTypo), weight)
		c.blanks.add(scalar.Indicator(w.scorer.CountOneSided() > 0), weight)
	}
	if noise != noNoise {
		c.noisySimilarity.add(similarity, weight)
		c.noisySubstitution.add(scalar.Indicator(worst == compare.ContrastSubstitution), weight)
	}
}

func (c *neighborCounts) estimate(m *classify.Model) {
	const priorWeight = 6
	t := &m.Neighbors
	for contrast := range compare.ContrastCount {
		t.Rate[contrast] = c.worst.all[contrast] / (c.rowCount + 4)
		t.NoiseRate[contrast] = mean{c.worst.noisy[contrast], c.worst.all[contrast]}.smooth(0.08, priorWeight)
		t.StrongNoiseRate[contrast] = mean{c.worst.stronglyNoisy[contrast], c.worst.all[contrast]}.smooth(0.05, priorWeight)
	}
	t.TypoRate, t.BlankRate, t.NameNoiseRate = c.typos.smooth(0.03, priorWeight), c.blanks.smooth(0.15, priorWeight), c.nameNoise.smooth(0.08, priorWeight)
	t.Similarity, t.NoisySimilarity = c.similarity.smooth(0.4, 4), c.noisySimilarity.smooth(0.85, priorWeight)
	t.NoisySubstitutionRate = c.noisySubstitution.smooth(0.3, priorWeight)
	for i, f := range c.fields {
		var noisyWeight float32
		for _, weight := range f.noisy {
			noisyWeight += weight
		}
		estimateRates := func(contrast compare.Contrast) classify.DifferenceRates {
			return classify.DifferenceRates{
				NoiseRate:       mean{f.noisy[contrast], f.all[contrast]}.smooth(t.NoiseRate[contrast], 2*priorWeight),
				StrongNoiseRate: mean{f.stronglyNoisy[contrast], f.all[contrast]}.smooth(t.StrongNoiseRate[contrast], 2*priorWeight),
				RateAmongNoisy:  mean{f.noisy[contrast], noisyWeight}.smooth(0.08, 10),
				CleanRate:       (f.all[contrast] - f.noisy[contrast]) / (c.rowCount + 10),
			}
		}
		m.Variations[i].Omission, m.Variations[i].Substitution = estimateRates(compare.ContrastOmission), estimateRates(compare.ContrastSubstitution)
	}
}
