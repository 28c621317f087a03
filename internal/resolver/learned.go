package resolver

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/column"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// learned is the Resolver of the auto measure. A record is posted under the keys
// that the model gives it. Of the other members of those buckets the model ranks
// a few highest by their signatures, and only those are fetched and scored.
type learned struct {
	env        *Environment
	signatures *column.Array[match.Signature]
	// model is nil before the first fit. previous keyed the records that await
	// reindexing, and is nil if none does.
	model, previous *model
}

// model is one stored fit.
type model struct {
	*segment.Model
	version     uint64
	encoded     []byte
	idleWorkers sync.Pool // of *worker
}

var errNoDistance = errdefs.Optionsf("the store was made with a distance function, which only its own program can supply")

func newSignatureColumn(cacheBytes int64) *column.Array[match.Signature] {
	le := binary.LittleEndian
	return column.New(column.Format[match.Signature]{
		Table: kv.Signatures, Width: 16,
		Append: func(dst []byte, s match.Signature) []byte { return le.AppendUint64(le.AppendUint64(dst, s[0]), s[1]) },
		Read:   func(b []byte) match.Signature { return match.Signature{le.Uint64(b), le.Uint64(b[8:])} },
	}, cacheBytes)
}

func (r *learned) keyIndex() featureindex.Keyed {
	index := featureindex.Keyed{Table: kv.Postings, Meta: kv.MetaPostings, Inline: featureindex.DefaultInline, Window: match.Window}
	if r.env.NoInline {
		index.Inline = 0
	}
	return index
}

func (r *learned) withModels(current, previous *model) *learned {
	return &learned{env: r.env, signatures: r.signatures, model: current, previous: previous}
}

func decodeModel(version uint64, encoded []byte) (*model, error) {
	m, err := segment.Unmarshal(encoded)
	if err != nil {
		return nil, codec.Corruptf("model %d cannot be read: %v", version, err)
	}
	return &model{Model: m, version: version, encoded: encoded}, nil
}

// loadModels returns a resolver with the models of s.
func (r *learned) loadModels(s catalog.Snapshot) (Resolver, error) {
	loaded := r.withModels(nil, nil)
	var errs [2]error
	if s.ModelVersion > 0 {
		loaded.model, errs[0] = r.loadModel(s.View, s.ModelVersion)
	}
	if s.ModelVersion > 1 && s.IsReindexing() {
		loaded.previous, errs[1] = r.loadModel(s.View, s.ModelVersion-1)
	}
	return loaded, errors.Join(errs[:]...)
}

// loadModel reads a model from the view, unless r has that version already.
func (r *learned) loadModel(v *transaction.View, version uint64) (*model, error) {
	for _, m := range []*model{r.model, r.previous} {
		if m != nil && m.version == version {
			return m, nil
		}
	}
	encoded, err := v.KV.Get(kv.Models, version)
	if err != nil {
		return nil, fmt.Errorf("model %d: %w", version, err)
	}
	return decodeModel(version, encoded)
}

// Save writes the model that after has gained over before, deletes the models
// that tx.Next no longer needs, and returns the resolver to publish.
func Save(tx *catalog.Tx, before, after Resolver) (Resolver, error) {
	var old, next learned
	if l, ok := before.(*learned); ok {
		old = *l
	}
	if l, ok := after.(*learned); ok {
		if l.previous != nil && !tx.Next.IsReindexing() {
			l = l.withModels(l.model, nil)
		}
		next, after = *l, l
	}
	if IsOutdated(tx.Next) {
		after = outdated{} // an upgrade is in progress
	}
	if next.model == old.model && next.previous == old.previous {
		return after, nil
	}
	run := tx.Storage.Write.Run(kv.Models)
	for _, m := range []*model{old.previous, old.model} {
		if m != nil && m != next.model && m != next.previous {
			run.Delete(m.version)
		}
	}
	if next.model != nil && next.model != old.model {
		run.Set(next.model.version, next.model.encoded)
	}
	return after, run.Close()
}

func (r *learned) CanScore(settings *catalog.Settings) error {
	if settings.HostDistance && r.env.Distance == nil {
		return errNoDistance
	}
	return nil
}

func (r *learned) Threshold(settings *catalog.Settings) (float64, error) {
	if settings.Threshold == 0 && r.model != nil {
		return r.model.Threshold(), nil
	}
	return settings.Threshold, nil
}

func (r *learned) DescribeColumns() []match.ColumnReport {
	if r.model == nil {
		return nil
	}
	return r.model.Describe()
}

func (r *learned) Statistics() Statistics {
	return Statistics{ComparisonCount: r.env.comparisonCount.Load()}
}

func (r *learned) EstimateBatchBytes(rowBytes int) int64 { return catalog.EstimateBatchBytes(rowBytes) }

// The model bounds a record's keys, so every record and batch fits the index.

func (r *learned) ValidateRecord(*catalog.Settings, *catalog.Schema, []string) error { return nil }

func (r *learned) SplitBatch(_ *catalog.Settings, _ *catalog.Schema, rows []record.Row) [][]record.Row {
	return [][]record.Row{rows}
}

// A refit applies new settings and replaces keys in place, so there is never a
// second index to build or to free.

func (r *learned) Reconfigure(*catalog.Settings, CommitFunc) (func(*catalog.Tx) (Resolver, error), error) {
	return func(*catalog.Tx) (Resolver, error) { return r, nil }, nil
}

func (r *learned) Purge(*catalog.Tx) error { return nil }

func (r *learned) Sweep(CommitFunc) error { return nil }

func (r *learned) SearchIndex(setsim.Measure, token.Scheme) *setindex.Index { return nil }
