package resolver

import (
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// SimilarityFunc returns the similarity of two records of a group, by their indexes.
type SimilarityFunc func(a, b int) float64

// NewGroupComparer returns a function that prepares a group of records for
// comparison with each other. It needs no derived data and serves one goroutine.
//
// Under the auto measure the similarity is Jaccard on trigrams: the
// probabilities within a cluster are all near 1, and would not distinguish a
// clean record from one with a typo.
func (e *Environment) NewGroupComparer(s *catalog.State) func(rows []record.Row) SimilarityFunc {
	if e.Distance != nil {
		return func(rows []record.Row) SimilarityFunc {
			return func(a, b int) float64 { return e.hostScore(s.Schema, rows[a], rows[b]) }
		}
	}
	settings := s.Settings
	if s.Measure == catalog.Auto {
		settings = &catalog.Settings{Measure: catalog.Jaccard, Tokens: "qgram:3", IndexThreshold: 1}
	}
	config, _ := parseSetConfig(settings) // validated when the settings were loaded
	t := newTokenizer(config)
	return func(rows []record.Row) SimilarityFunc {
		clear(t.ids)
		sets := make([][]uint32, len(rows))
		for i, row := range rows {
			sets[i] = t.tokenize(s.ComparedValues(row)...)
		}
		return func(a, b int) float64 { return t.computeSimilarity(sets[a], sets[b]) }
	}
}

// tokenizer builds the token sets of a few records, with a dictionary in memory.
type tokenizer struct {
	measure  setsim.Measure
	splitter *token.Splitter
	ids      map[string]uint32
}

func newTokenizer(config setindex.Config) *tokenizer {
	return &tokenizer{config.Rule.Measure, config.Tokens.NewSplitter(), map[string]uint32{}}
}

// tokenize returns the distinct token ids of values, ascending.
func (t *tokenizer) tokenize(values ...string) []uint32 {
	var set []uint32
	for _, value := range values {
		t.splitter.Each(value, func(text []byte) {
			id, found := t.ids[string(text)]
			if !found {
				id = uint32(len(t.ids))
				t.ids[string(text)] = id
			}
			set = append(set, id)
		})
	}
	return nummap.Distinct(set)
}

func (t *tokenizer) computeSimilarity(a, b []uint32) float64 {
	overlap, _ := setsim.Verify(a, b, 0)
	return t.measure.Similarity(overlap, len(a), len(b))
}
