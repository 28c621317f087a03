package resolver

import (
	"cmp"
	"slices"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// recordKeys is the bucket codes and the signature of each of some records.
type recordKeys struct {
	codes      *packedLists[uint64]
	signatures []match.Signature
}

// computeKeys makes rows the scorer's input, and returns their codes and signatures.
func (s *scorer) computeKeys(rows []record.Row) (recordKeys, error) {
	n := len(rows)
	s.input, s.profiles = rows, newChunkedLists[uint64](n)
	codes, signatures := newChunkedLists[uint64](n), make([]match.Signature, n)
	err := par.Ranges(n, par.ComputeChunkSize(n), func(workerIndex, lo, hi int) error {
		w := s.worker(workerIndex)
		s.profiles.fillChunk(workerIndex, lo, hi, func(i int, words []uint64) []uint64 { return s.appendProfile(words, w, rows[i]) })
		codes.fillChunk(workerIndex, lo, hi, func(i int, codes []uint64) []uint64 {
			codes, signatures[i] = s.appendCodes(codes, w, s.profiles.at(int32(i)))
			return codes
		})
		return nil
	})
	return recordKeys{codes.pack(), signatures}, err
}

// appendCodes appends the bucket codes of a profile, and returns its signature.
func (s *scorer) appendCodes(codes []uint64, w *worker, profile segment.Profile) (_ []uint64, signature match.Signature) {
	w.keys, signature = w.Keys(profile, w.keys[:0])
	for _, key := range w.keys {
		codes = append(codes, featureindex.Code(key))
	}
	return codes, signature
}

// computeKeys returns the codes and signatures of rows under model m.
func (r *learned) computeKeys(s catalog.Snapshot, m *model, rows []record.Row) (recordKeys, error) {
	scorer := r.newScorer(s, m)
	defer scorer.close()
	return scorer.computeKeys(rows)
}

// appendTo appends a posting to keys for each code, given each record's number.
func (k recordKeys) appendTo(keys *featureindex.Keys, recordNumbers []uint32) {
	if keys.Codes == nil {
		keys.Codes = k.codes.values
	} else {
		keys.Codes = append(keys.Codes, k.codes.values...)
	}
	keys.Nums = slices.Grow(keys.Nums, len(k.codes.values))
	for i, recordNumber := range recordNumbers {
		for range k.codes.at(i) {
			keys.Nums = append(keys.Nums, recordNumber)
		}
	}
}

func (r *learned) Resolve(tx *catalog.Tx, b *Batch, policy *membership.Policy) (finish func() error, err error) {
	s := r.newScorer(tx.NextSnapshot(), r.model)
	s.cancelled = tx.Context.Done()
	policy.Scorer = s
	keys, err := s.computeKeys(b.Rows)
	if err != nil {
		return nil, err
	}
	s.addedCount = len(b.Added)
	s.assignIndexes(b.Reindexed, 0)
	buckets, err := r.replacePostings(tx, b, keys)
	if err != nil {
		return nil, err
	}
	candidates, err := s.rankCandidates(keys, buckets, b)
	if err != nil {
		return nil, err
	}
	if err := r.writeSignatures(tx, b, keys); err != nil {
		return nil, err
	}
	isChanged := func(i int) bool { return b.Numbers[i] >= b.First || nummap.Has(b.Updated, b.Numbers[i]) }
	if candidates, err = s.addPreviousModelCandidates(candidates, b.Rows, isChanged); err != nil {
		return nil, err
	}
	if err := tx.Context.Err(); err != nil {
		return nil, err
	}
	b.Edges, err = s.scoreEdges(b, candidates, policy.Floor())
	return func() error { s.close(); return nil }, err
}

func (r *learned) Index(tx *catalog.Tx, b *Batch) error {
	keys, err := r.computeKeys(tx.NextSnapshot(), r.model, b.Rows)
	if err != nil {
		return err
	}
	if _, err := r.replacePostings(tx, b, keys); err != nil {
		return err
	}
	return r.writeSignatures(tx, b, keys)
}

// replacePostings posts a batch under keys in place of its old keys, and returns
// the other members of each bucket. It releases the values of keys.codes.
func (r *learned) replacePostings(tx *catalog.Tx, b *Batch, keys recordKeys) (*featureindex.Mates, error) {
	var postings featureindex.Keys
	keys.appendTo(&postings, b.Numbers)
	if err := r.appendOldKeys(tx, &postings, b); err != nil {
		return nil, err
	}
	if err := tx.Context.Err(); err != nil {
		return nil, err
	}
	insertCount := len(keys.codes.values)
	keys.codes.values = nil // a large batch needs their memory before Replace returns
	return r.keyIndex().Replace(tx.Storage, postings, insertCount)
}

// appendOldKeys appends the keys that the batch's stored records were posted under.
func (r *learned) appendOldKeys(tx *catalog.Tx, postings *featureindex.Keys, b *Batch) error {
	type group struct {
		model         *model
		recordNumbers []uint32
		rows          []record.Row
	}
	// A rebuild reindexes records under the model that keyed them.
	current, previous := group{model: r.model}, group{model: cmp.Or(r.previous, r.model)}
	add := func(g *group, recordNumber uint32, row record.Row) {
		g.recordNumbers, g.rows = append(g.recordNumbers, recordNumber), append(g.rows, row)
	}
	refitStarted := tx.Next.ModelVersion != tx.ModelVersion
	for _, c := range b.Changes {
		// A record ahead of the cursor may have been updated under the new model.
		if refitStarted || tx.AwaitsReindex(c.Num) {
			add(&previous, c.Num, c.Old)
		}
		add(&current, c.Num, c.Old)
	}
	for i, recordNumber := range b.Reindexed {
		if !nummap.Has(b.Updated, recordNumber) {
			add(&previous, recordNumber, b.Rows[i])
		}
	}
	for _, g := range []group{current, previous} {
		if len(g.recordNumbers) == 0 {
			continue
		}
		keys, err := r.computeKeys(tx.NextSnapshot(), g.model, g.rows)
		if err != nil {
			return err
		}
		keys.appendTo(postings, g.recordNumbers)
	}
	return nil
}

func (r *learned) writeSignatures(tx *catalog.Tx, b *Batch, keys recordKeys) error {
	edit := r.signatures.Edit(tx.Storage)
	for _, recordNumber := range b.Deleted {
		if err := edit.Set(recordNumber, match.Signature{}); err != nil {
			return err
		}
	}
	for i, recordNumber := range b.Numbers {
		if err := edit.Set(recordNumber, keys.signatures[i]); err != nil {
			return err
		}
	}
	tx.OnDurable(edit.Publish)
	return edit.Flush()
}
