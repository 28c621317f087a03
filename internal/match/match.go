// Package match is the auto measure: it learns from a table, with no labels,
// how likely two of its rows are to describe the same entity.
//
// Fit estimates a Model from a sample, and a Worker applies it. Each step has a subpackage:
//
//   - schema infers what each column holds.
//   - normalize turns a row into a Profile.
//   - blocking gives a profile its keys, and ranks the records that share them.
//   - compare computes the comparison vector of two profiles.
//   - classify turns that into a probability, with the networks of neural and named rules.
//   - train makes the networks' weights.
package match

// SampleSize is the most rows that Fit can make use of.
const SampleSize = 1 << 16

// Label is a user's decision about two rows.
type Label struct {
	A, B Row
	Same bool
}

// Input is everything that Fit learns from.
type Input struct {
	Columns []Column
	// LinkOnly says that no source holds the same thing twice.
	LinkOnly bool
	// Sample is a uniform sample of up to SampleSize rows. It may be empty.
	Sample []Row
	// Total is the number of rows that Sample was drawn from.
	Total  int
	Labels []Label
}

// Evidence is what one column says about a pair.
type Evidence struct {
	Column, Left, Right string
	Verdict             string
	// Weight is in bits: positive for a match, negative against.
	Weight float64
}

// Explanation accounts for a score: Prior and the weights of the Evidence add
// up to the log2 odds of Probability.
type Explanation struct {
	Probability, Prior float64
	Evidence           []Evidence
}

// ColumnReport is what the model believes about one column.
type ColumnReport struct {
	Name     string `json:"name"`
	Kind     Kind   `json:"kind"`
	Declared bool   `json:"declared"`
	Ignored  bool   `json:"ignored"`
	Veto     bool   `json:"veto"`
	// Describes is "entity" if the column identifies the entity, "row" if it varies
	// between the rows of one entity, and empty if it is ignored.
	Describes string `json:"describes,omitempty"`
	// AlignedWith is the name of the column that this one is read as, if another
	// system holds the same attribute under that name.
	AlignedWith string `json:"aligned_with,omitempty"`
	// Filled is the share of rows with a usable value.
	Filled float64 `json:"filled"`
	// Agree and Disagree are the typical weights, in bits, of equal and of unrelated values.
	Agree    float64 `json:"agree"`
	Disagree float64 `json:"disagree"`
	// MovesWith names the columns that tend to agree when this one does, even
	// between different things.
	MovesWith    []string `json:"moves_with,omitempty"`
	Placeholders []string `json:"placeholders,omitempty"`
	Note         string   `json:"note,omitempty"`
}
