package match

import (
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// mean is a weighted average.
type mean struct{ sum, weight float32 }

// add ignores a negative x, which stands for no observation.
func (m *mean) add(x, weight float32) {
	if x >= 0 {
		m.sum, m.weight = m.sum+x*weight, m.weight+weight
	}
}

// smooth returns the average with priorWeight more observations of prior.
func (m mean) smooth(prior, priorWeight float32) float32 {
	return (m.sum + prior*priorWeight) / (m.weight + priorWeight)
}

// passCounts is what one provisional clustering of the sample shows.
type passCounts struct {
	fields               []fieldCounts
	conditionalAgreement []mean // indexed as Model.ConditionalBits
	// duplicateCount is the sum over rows of the other rows in their cluster.
	duplicateCount           mean
	hardNegatives, margin    mean
	wordOverlap, nameOverlap mean
}

type fieldCounts struct {
	match, hardNegative compare.LevelFractions
	shared              mean // how often pairs that are equal in it have different given names
	wrong               mean // how often it differs in pairs that a personal identifier links
}

func (m *Model) newPassCounts() *passCounts {
	return &passCounts{fields: make([]fieldCounts, len(m.Fields))}
}

// observation is what passCounts needs of one compared pair.
type observation struct {
	classify.Summary
	levels                         []fieldLevel
	sharesIdentifier, givenDiffers bool
}

type fieldLevel struct {
	field uint16
	level compare.Level
}

// maxObservations bounds the pairs that a pass counts.
const maxObservations = 60_000

// runPass scores and clusters the set, and counts the result. It also returns
// each row's cluster, and the similarity of each of s.Pairs.
func (s *Set) runPass(decisions []Label) (counts *passCounts, labels []int32, similarities []float32, err error) {
	m := s.Model
	stride := len(s.Pairs)/maxObservations + 1
	observations, similarities := make([]observation, len(s.Pairs)/stride+1), make([]float32, len(s.Pairs))
	err = s.each(len(s.Pairs), func(w *Worker, i int) {
		e := &s.Pairs[i]
		w.scorer.Compare(s.Profiles[e.A], s.Profiles[e.B])
		summary := w.scorer.Summarize()
		e.Score, similarities[i] = w.scorer.Probability(summary, classify.HeadDirect), w.scorer.MeasureSimilarity()
		if i%stride == 0 && (e.Score > 0.01 || summary.ConditionalBits+m.Matches.PriorBits > -8) {
			observations[i/stride] = w.observe(summary)
		}
	})
	if err == nil {
		labels, _, err = s.Cluster()
	}
	if err != nil {
		return nil, nil, nil, err
	}
	counts = m.newPassCounts()
	for i := 0; i < len(s.Pairs); i += stride {
		e, o := s.Pairs[i], &observations[i/stride]
		if len(o.levels) == 0 {
			continue
		}
		match := 0.4*e.Score + 0.6*scalar.Indicator(labels[e.A] == labels[e.B])
		if m.LinkOnly && labels[e.A] != labels[e.B] { // another record of the source was linked instead
			match /= 4
		}
		marginBits := o.ConditionalBits + m.Matches.PriorBits
		counts.margin.add(max(marginBits, 0), match)
		counts.add(o, match*weighMatch(e.Score, marginBits), (1-match)*(1-match)*scalar.Sigmoid(marginBits/2))
	}
	w := s.workers[0]
	for _, l := range decisions {
		const weight = 4
		w.scorer.Compare(w.Profile(l.A), w.Profile(l.B))
		counts.add(new(w.observe(w.scorer.Summarize())), weight*scalar.Indicator(l.Same), weight*scalar.Indicator(!l.Same))
	}
	sizes := make([]int, len(labels))
	for _, l := range labels {
		sizes[l]++
	}
	for _, size := range sizes {
		counts.duplicateCount.sum += float32(size * min(size-1, 12))
	}
	// A sample holds each duplicate of a row with probability len(labels)/RowCount.
	counts.duplicateCount.weight = float32(len(labels)) * float32(len(labels)) / float32(max(m.RowCount, 1))
	counts.conditionalAgreement = s.measureConditionalAgreement(labels)
	return counts, labels, similarities, nil
}

// weighMatch is how much a match counts, given its score and by how many bits
// its agreement exceeds chance. If uncertain matches counted fully, then in a table
// with few duplicates namesakes would show that the other fields do not matter.
func weighMatch(score, marginBits float32) float32 {
	return (0.15 + 0.85*score*score*score) * (0.02 + scalar.Sigmoid(marginBits-6))
}

// observe records the pair just compared.
func (w *Worker) observe(s classify.Summary) observation {
	outcomes := w.scorer.Pair.Outcomes
	if cap(w.levels)-len(w.levels) < len(outcomes) {
		w.levels = make([]fieldLevel, 0, max(len(outcomes), min(2*cap(w.levels), 1<<14), 64))
	}
	for i := range outcomes {
		w.levels = append(w.levels, fieldLevel{outcomes[i].Field, outcomes[i].Level})
	}
	o := observation{Summary: s, levels: w.levels[len(w.levels)-len(outcomes):]}
	if len(w.m.PersonColumns) > 0 {
		v := w.scorer.ViewPerson()
		o.sharesIdentifier, o.givenDiffers = v.Tied(), v.Oppose&normalize.GivenRole != 0
	}
	return o
}

func (c *passCounts) add(o *observation, matchWeight, hardNegativeWeight float32) {
	for _, l := range o.levels {
		f := &c.fields[l.field]
		f.match[l.level] += matchWeight
		f.hardNegative[l.level] += hardNegativeWeight
		f.wrong.add(scalar.Indicator(l.level == compare.LevelDiffers), scalar.Indicator(o.sharesIdentifier))
		f.shared.add(scalar.Indicator(o.givenDiffers), scalar.Indicator(l.level == compare.LevelSame))
	}
	c.hardNegatives.add(0, matchWeight)
	c.hardNegatives.add(1, hardNegativeWeight)
	c.wordOverlap.add(o.WordOverlap, matchWeight)
	c.nameOverlap.add(o.NameOverlap, matchWeight)
}

// estimateLevelRates returns log2 of the fractions of the counts, with some pairs of the prior added.
func estimateLevelRates(counts, prior compare.LevelFractions) compare.LevelFractions {
	const priorWeight = 25
	for i, fraction := range compare.ToFractions(prior) {
		counts[i] += priorWeight * fraction
	}
	rates := compare.ToFractions(counts)
	for i := range rates {
		rates[i] = scalar.Log2(rates[i] + 1.0/1024)
	}
	return rates
}

// estimate sets the model's statistics from the counts of a pass. Empty counts give the priors.
func (m *Model) estimate(c *passCounts) {
	m.Levels = make([]classify.LevelRates, len(m.Fields))
	for i := range m.Fields {
		f, rates, counts := &m.Fields[i], &m.Levels[i], &c.fields[i]
		if f.Role == normalize.RoleNone {
			continue
		}
		prior := &compare.LevelPriors[f.Role]
		rates.Match, rates.HardNegative = estimateLevelRates(counts.match, prior.Match), estimateLevelRates(counts.hardNegative, prior.HardNegative)
		f.SharedCode = f.Role == normalize.RoleCode && counts.shared.smooth(0, 10) > 0.4
		if f.Role == normalize.RoleBirth { // matches are chosen for agreeing in it, and so hide how often it is wrong
			rates.Match[compare.LevelDiffers] = max(rates.Match[compare.LevelDiffers], scalar.Log2(counts.wrong.smooth(0.01, 60)))
		}
	}
	m.estimateConditionalBits(c.conditionalAgreement)
	m.Derive()
	duplicateCount := c.duplicateCount.smooth(1, 20)
	m.Matches = classify.MatchStatistics{
		DuplicateCount:   duplicateCount,
		PriorBits:        scalar.Log2(max(duplicateCount, 0.05) / float32(m.RowCount+smoothing)),
		HardNegativeRate: c.hardNegatives.smooth(0.3, 30),
		MarginBits:       c.margin.smooth(12, 4),
		WordOverlap:      c.wordOverlap.smooth(0.8, 20),
		NameOverlap:      c.nameOverlap.smooth(0.85, 20),
	}
}
