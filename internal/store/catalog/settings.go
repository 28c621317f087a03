package catalog

import (
	"slices"
	"strings"
)

// Measure names a way to compare records.
type Measure string

// Index names a way to find neighbours under a set measure.
type Index string

// Policy names a way to form clusters from neighbours.
type Policy string

// The values that the internal packages distinguish. Package engine documents them all.
const (
	Auto    Measure = "auto"
	Jaccard Measure = "jaccard"

	Linkage Policy = "linkage"
	Vote    Policy = "vote"
)

// The defaults of K and, under a set measure, of Threshold.
const (
	DefaultK            = 10
	DefaultSetThreshold = 0.8
)

// Settings is the stored form of engine.Settings, which documents the fields.
// The JSON names are part of the file format.
type Settings struct {
	Measure      Measure           `json:"measure"`
	Tokens       string            `json:"tokens,omitempty"`
	Index        Index             `json:"index,omitempty"`
	Policy       Policy            `json:"policy"`
	K            int               `json:"k,omitempty"`
	Columns      []string          `json:"columns,omitempty"`
	IDColumn     string            `json:"id_column,omitempty"`
	SourceColumn string            `json:"source_column,omitempty"`
	LinkOnly     bool              `json:"link_only,omitempty"`
	Threshold    float64           `json:"threshold,omitempty"`
	Ignore       []string          `json:"ignore,omitempty"`
	Kinds        map[string]string `json:"kinds,omitempty"`
	Veto         []string          `json:"veto,omitempty"`
	MustMatch    []string          `json:"must_match,omitempty"`

	// HostDistance says that scores come from the host's distance function.
	HostDistance bool `json:"host_distance,omitempty"`
	// IndexThreshold is the lowest Threshold that a set index has been built for.
	IndexThreshold float64 `json:"index_threshold,omitempty"`
}

// IsID reports whether a column holds the record's id.
func (s *Settings) IsID(column string) bool {
	if s.IDColumn != "" {
		return column == s.IDColumn
	}
	return strings.EqualFold(column, "id")
}

// IsSource reports whether a column holds the record's source.
func (s *Settings) IsSource(column string) bool {
	return s.SourceColumn != "" && column == s.SourceColumn
}

// Compares reports whether a column takes part in comparisons.
func (s *Settings) Compares(column string) bool {
	return !s.IsID(column) && !s.IsSource(column) && !slices.Contains(s.Ignore, column) &&
		(len(s.Columns) == 0 || slices.Contains(s.Columns, column))
}

// SelectCompared returns the non-blank values of the compared columns. values
// is indexed by the column numbers of schema.
func (s *Settings) SelectCompared(schema *Schema, values []string) []string {
	selected := make([]string, 0, len(values))
	for column, value := range values {
		if value != "" && s.Compares(schema.Columns.List[column]) {
			selected = append(selected, value)
		}
	}
	return selected
}

// ScoresAreProbabilities is false if scores are similarities.
func (s *Settings) ScoresAreProbabilities() bool { return s.Measure == Auto && !s.HostDistance }

// FormatNameSet joins the distinct names in sorted order, so that equal sets give equal strings.
func FormatNameSet(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ",")
}
