package classify

import "github.com/erdb/erdb/internal/match/compare"

// Model is the parameters of a Scorer. All but Weights are estimated from one table.
type Model struct {
	compare.Model
	Levels     []LevelRates     // by field
	Variations []FieldVariation // by field
	Matches    MatchStatistics
	Neighbors  NeighborStatistics
	// Weights is nil during a fit, which scores pairs by their likelihood ratio alone.
	Weights *Weights
	// Correction is fitted to users' decisions, and is empty if there are none. See correction.go.
	Correction []float32
	// DisabledRules switches rules off, to measure their effect. It is not encoded.
	DisabledRules RuleSet
}

// LevelRates is log2 of the fraction of each level in one field, among matches and among hard negatives.
type LevelRates struct{ Match, HardNegative compare.LevelFractions }

// MatchStatistics describes the provisional clusters of the fit.
type MatchStatistics struct {
	DuplicateCount   float32 // other records of the same entity, for a typical record
	PriorBits        float32 // log2 odds that two rows match
	HardNegativeRate float32 // fraction of similar pairs that are different entities
	// MarginBits is how far the agreement of a typical match exceeds chance. It is
	// small when the matches found are coincidences.
	MarginBits float32
	// WordOverlap and NameOverlap are means over matches.
	WordOverlap, NameOverlap float32
}

// NeighborStatistics describes how rows differ from their nearest neighbors.
//
// Noise is a typo, or one value written in two ways. It shows that two rows were
// entered independently, which the variants in a catalogue and the events in a
// log were not. So a kind of difference that never comes with noise separates
// entities, and one that often does is the variation of a single entity.
type NeighborStatistics struct {
	// Rate is the fraction of rows whose neighbor has each contrast at worst,
	// and NoiseRate the fraction of those neighbors that show noise. StrongNoiseRate
	// leaves out the kinds of noise that curated tables have too.
	Rate, NoiseRate, StrongNoiseRate [compare.ContrastCount]float32
	// TypoRate and BlankRate are among the neighbors with a substitution.
	TypoRate, BlankRate float32
	// NameNoiseRate is the fraction of neighbors with noise in the name.
	NameNoiseRate float32
	// SampleRate is the fraction of the table that was examined. A sample lacks most neighbors.
	SampleRate float32
	// RepeatedNameRate is the fraction of rows whose name an earlier row has.
	RepeatedNameRate float32
	// Similarity is the mean over all neighbors. The other two are over those with noise.
	Similarity, NoisySimilarity, NoisySubstitutionRate float32
	// Reaching is the fraction of rows whose first, second and fourth neighbor
	// has at least each of SimilarityBins similarities from 0 to 1.
	Reaching [3][SimilarityBins]float32
}

// SimilarityBins is the resolution of NeighborStatistics.Reaching.
const SimilarityBins = 21

// FieldVariation describes how one field differs between nearest neighbors.
type FieldVariation struct {
	Omission, Substitution DifferenceRates
	// Uniqueness is the fraction of entities whose value no other entity holds.
	Uniqueness float32
	// Volatility is how often rows with one name differ in the field.
	Volatility float32
}

// DifferenceRates describes one contrast in one field.
type DifferenceRates struct {
	// NoiseRate is the fraction of the neighbors with this difference that also show noise.
	NoiseRate, StrongNoiseRate float32
	// RateAmongNoisy is the fraction of the noisy neighbors that have this difference.
	RateAmongNoisy float32
	// CleanRate is the fraction of rows whose neighbor has this difference and no noise.
	CleanRate float32
}
