package resolver

import (
	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// Staged is a Resolver whose steps package pipeline can run one at a time over a
// whole table. The set measures are not: their subkeys depend on the buckets so far.
type Staged interface {
	// NewRecordWorker needs a fitted model. The caller must Close the worker.
	NewRecordWorker(tx *catalog.Tx) *RecordWorker
	KeyIndex() featureindex.Keyed
	// StoreSignatures writes the signatures of all records, indexed by record number.
	StoreSignatures(tx *catalog.Tx, signatures []match.Signature) error
}

// ParsedRecord is a row and its profile.
type ParsedRecord struct {
	Row     record.Row
	Profile segment.Profile
}

// RecordWorker runs the per-record and per-pair steps of Resolve on one goroutine.
type RecordWorker struct {
	scorer *scorer
	worker *worker
}

func (r *learned) NewRecordWorker(tx *catalog.Tx) *RecordWorker {
	s := r.newScorer(tx.NextSnapshot(), r.model)
	s.profiles, s.cancelled = &chunkedLists[uint64]{chunkSize: 1}, tx.Context.Done()
	return &RecordWorker{scorer: s, worker: s.worker(0)}
}

func (r *learned) KeyIndex() featureindex.Keyed { return r.keyIndex() }

func (r *learned) StoreSignatures(tx *catalog.Tx, signatures []match.Signature) error {
	edit := r.signatures.Edit(tx.Storage)
	for recordNumber, signature := range signatures {
		if err := edit.Set(uint32(recordNumber), signature); err != nil {
			return err
		}
	}
	return edit.Flush()
}

// Close adds the worker's comparisons to the resolver's statistics.
func (w *RecordWorker) Close() { w.scorer.close() }

// AppendProfile parses a row and appends its profile to words.
func (w *RecordWorker) AppendProfile(words []uint64, row record.Row) []uint64 {
	return w.scorer.appendProfile(words, w.worker, row)
}

// AppendCodes appends the bucket codes of a record, and returns its signature.
func (w *RecordWorker) AppendCodes(codes []uint64, r ParsedRecord) ([]uint64, match.Signature) {
	return w.scorer.appendCodes(codes, w.worker, r.Profile)
}

// Rank appends the members of a record's buckets that are worth scoring against it.
func (w *RecordWorker) Rank(recordNumber uint32, signature match.Signature, buckets []match.Bucket, candidates []uint32) []uint32 {
	return w.worker.Rank(recordNumber, signature, buckets, candidates)
}

// Score compares two records.
func (w *RecordWorker) Score(a, b ParsedRecord) float32 {
	w.setInput(a, b)
	return w.scorer.scoreAt(w.worker, 0, 1)
}

// NewScorer returns a scorer of the given records, valid until the worker's next call.
func (w *RecordWorker) NewScorer(recordNumbers []uint32, records []ParsedRecord) membership.Scorer {
	w.setInput(records...)
	w.scorer.indexes = nummap.Map{}
	w.scorer.assignIndexes(recordNumbers, 0)
	for _, worker := range w.scorer.workers {
		if worker != nil {
			worker.marks = worker.marks[:0]
		}
	}
	return w.scorer
}

func (w *RecordWorker) setInput(records ...ParsedRecord) {
	s, profiles := w.scorer, w.scorer.profiles
	s.input, profiles.blocks, profiles.ends = s.input[:0], profiles.blocks[:0], profiles.ends[:0]
	for _, r := range records {
		s.input, profiles.blocks, profiles.ends = append(s.input, r.Row), append(profiles.blocks, r.Profile), append(profiles.ends, int32(len(r.Profile)))
	}
}

// MustMatchIndex returns the index of must-match values.
func MustMatchIndex() featureindex.Keyed { return mustMatchIndex }

// VisitCodes calls visit with each code of row in MustMatchIndex. The index does
// not depend on the model, so it also has the values that the model treats as blank.
func (m *MustMatch) VisitCodes(row record.Row, visit func(code uint64, isBlank bool)) {
	placeholders := m.learnedPlaceholders
	m.learnedPlaceholders = nil
	m.visitValues(row, func(_ int, hash uint64) { visit(featureindex.Code(hash), placeholders[hash]) })
	m.learnedPlaceholders = placeholders
}
