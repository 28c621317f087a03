package resolver

import (
	"slices"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// Candidacy says whether the index pairs two records, so that a write scores them.
type Candidacy int

// The values of Candidacy.
const (
	Candidates  Candidacy = iota // one is a candidate of the other, or the measure does not say
	NoSharedKey                  // they are in no bucket together
	Outranked                    // they share a key, but neither ranks among the other's candidates
)

// FindCandidacy reports whether the index, as it is now, pairs two stored records.
func FindCandidacy(s catalog.Snapshot, r Resolver, recordNumbers []uint32, rows []record.Row) (Candidacy, error) {
	l, ok := r.(*learned)
	if !ok || s.IsReindexing() {
		return Candidates, nil
	}
	scorer := l.newScorer(s, l.model)
	defer scorer.close()
	keys, err := scorer.computeKeys(rows)
	if err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(keys.codes.at(0), func(code uint64) bool { return slices.Contains(keys.codes.at(1), code) }) {
		return NoSharedKey, nil
	}
	buckets, err := l.keyIndex().Find(s.View, keys.codes.values)
	if err != nil {
		return 0, err
	}
	// A batch with no new record takes every signature from the store, and leaves each record out of its own candidates.
	batch := &Batch{Numbers: recordNumbers}
	batch.First = s.NextRecord()
	candidates, err := scorer.rankCandidates(keys, buckets, batch)
	if err != nil || slices.Contains(candidates.at(0), recordNumbers[1]) || slices.Contains(candidates.at(1), recordNumbers[0]) {
		return Candidates, err
	}
	return Outranked, nil
}

// DescribeTables reports what the model took each type of row for, if there is a model.
func DescribeTables(r Resolver) []match.TableReport {
	if l, ok := r.(*learned); ok && l.model != nil {
		return l.model.DescribeTables()
	}
	return nil
}
