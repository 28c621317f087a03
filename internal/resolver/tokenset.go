package resolver

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/pagefile"
)

// tokenSet is the Resolver of the Jaccard, cosine and Dice measures. It has no model.
type tokenSet struct {
	env *Environment
	// config is the part of the index's configuration that the settings determine.
	config setindex.Config
	index  *setindex.Index
}

func (e *Environment) newTokenSet(settings *catalog.Settings) (*tokenSet, error) {
	config, err := parseSetConfig(settings)
	if err != nil {
		return nil, err
	}
	r := &tokenSet{env: e, config: config}
	config.NoInline, config.NoCache, config.PageSize = e.NoInline, e.NoCache, e.PageSize
	if r.index, err = setindex.New(config); err != nil {
		return nil, errdefs.Optionsf("%v", err)
	}
	return r, nil
}

func buildDocuments(s *catalog.State, recordNumbers []uint32, rows []record.Row) []setindex.Doc {
	documents := make([]setindex.Doc, len(recordNumbers))
	for i, recordNumber := range recordNumbers {
		documents[i] = setindex.Doc{Num: recordNumber, Values: s.ComparedValues(rows[i])}
	}
	return documents
}

func (r *tokenSet) ValidateRecord(settings *catalog.Settings, schema *catalog.Schema, values []string) error {
	if err := r.index.Validate(settings.SelectCompared(schema, values)); err != nil {
		return fmt.Errorf("%w: %w", errdefs.ErrLimit, err)
	}
	return nil
}

// EstimateBatchBytes allows for several times the index keys of the learned measure.
func (r *tokenSet) EstimateBatchBytes(rowBytes int) int64 {
	return 2 * catalog.EstimateBatchBytes(rowBytes)
}

func (r *tokenSet) SplitBatch(settings *catalog.Settings, schema *catalog.Schema, rows []record.Row) (batches [][]record.Row) {
	for len(rows) > 0 {
		n := r.index.BatchSize(len(rows), func(i int) []string { return settings.SelectCompared(schema, rows[i].Values(nil, schema.Width())) })
		batches, rows = append(batches, rows[:n]), rows[n:]
	}
	return batches
}

// beginSession applies a batch to the index. The caller must flush the session.
func (r *tokenSet) beginSession(tx *catalog.Tx, b *Batch) (*setindex.Session, error) {
	session, err := r.index.Begin(tx.Storage)
	if err != nil {
		return nil, err
	}
	if session.Rule, err = ParseSetRule(tx.Next.Measure, tx.Next.Threshold); err != nil {
		return nil, err
	}
	return session, session.Apply(nummap.Distinct(slices.Concat(b.Reindexed, b.Deleted)), buildDocuments(tx.Next, b.Numbers, b.Rows))
}

func (r *tokenSet) Index(tx *catalog.Tx, b *Batch) error {
	session, err := r.beginSession(tx, b)
	if err != nil {
		return err
	}
	return session.Flush()
}

func (r *tokenSet) Resolve(tx *catalog.Tx, b *Batch, policy *membership.Policy) (finish func() error, err error) {
	session, err := r.beginSession(tx, b)
	if err != nil {
		return nil, err
	}
	s := &setScorer{Session: session, view: tx.View}
	if tx.LinkOnly {
		s.sources = make(map[uint32]uint32, len(b.Numbers))
		s.storeSources(b.Numbers, b.Rows)
	}
	policy.Scorer = s
	if tx.Policy == catalog.Vote {
		policy.Ballot, err = r.runVote(tx, b, s)
	} else {
		b.Edges, err = s.findEdges(b, tx.K, policy.Floor())
	}
	return session.Flush, err
}

func (r *tokenSet) Purge(tx *catalog.Tx) error { return r.index.Purge(tx.Storage) }

func (r *tokenSet) Sweep(commit CommitFunc) error { return r.index.Sweep(commit) }

func (r *tokenSet) CanScore(*catalog.Settings) error { return nil }

func (r *tokenSet) NeedsFit(*catalog.Tx, int) bool { return false }

func (r *tokenSet) DetectDrift(*catalog.Tx, int, func() Incoming) (bool, error) { return false, nil }

func (r *tokenSet) Fit(*catalog.Tx, int, Incoming) (Resolver, error) { return r, nil }

// Reconfigure builds a second index if settings lower the index threshold.
func (r *tokenSet) Reconfigure(settings *catalog.Settings, commit CommitFunc) (func(*catalog.Tx) (Resolver, error), error) {
	if canServe(r, settings) {
		return func(*catalog.Tx) (Resolver, error) { return r, nil }, nil
	}
	next, err := r.env.newTokenSet(settings)
	if err != nil {
		return nil, err
	}
	return func(tx *catalog.Tx) (Resolver, error) {
		tx.OnDurable(func() { r.env.comparisonCount.Add(r.index.Distances()) })
		return next, next.index.Adopt(tx.Storage)
	}, next.index.Rebuild(commit)
}

func (r *tokenSet) Threshold(settings *catalog.Settings) (float64, error) {
	return settings.Threshold, nil
}

func (r *tokenSet) Match(s catalog.Snapshot, queries []record.Row, threshold float64, k int) ([][]Neighbour, RowFetcher, error) {
	rule, err := ParseSetRule(s.Measure, threshold)
	if err != nil {
		return nil, nil, err
	}
	values := make([][]string, len(queries))
	for i, row := range queries {
		values[i] = s.ComparedValues(row)
	}
	matches, err := r.index.Search(s.View, values, rule, k)
	return matches, s.FetchRows, err
}

func (r *tokenSet) Explain(s catalog.Snapshot, left, right record.Row) (Comparison, error) {
	t, width := newTokenizer(r.config), s.Schema.Width()
	leftSet, rightSet := t.tokenize(s.ComparedValues(left)...), t.tokenize(s.ComparedValues(right)...)
	leftValues, rightValues := left.Values(nil, width), right.Values(nil, width)
	c := Comparison{Score: t.computeSimilarity(leftSet, rightSet)}
	for _, index := range s.ComparedColumns() {
		e := Evidence{Column: s.Schema.Columns.List[index], Left: leftValues[index], Right: rightValues[index], Verdict: "blank"}
		if tokens := t.tokenize(e.Left, e.Right); len(tokens) > 0 {
			shared := slices.DeleteFunc(slices.Clone(tokens), func(id uint32) bool { return !nummap.Has(leftSet, id) || !nummap.Has(rightSet, id) })
			e.Verdict = fmt.Sprintf("%d of %d tokens shared", len(shared), len(tokens))
		}
		c.Evidence = append(c.Evidence, e)
	}
	return c, nil
}

func (r *tokenSet) SearchIndex(measure setsim.Measure, tokens token.Scheme) *setindex.Index {
	if r.config.Index == setindex.MinHash || r.config.Tokens != tokens || r.config.Rule.Measure != measure {
		return nil
	}
	return r.index
}

func (r *tokenSet) DescribeColumns() []match.ColumnReport { return nil }

func (r *tokenSet) Statistics() Statistics {
	return Statistics{ComparisonCount: r.env.comparisonCount.Load() + r.index.Distances(), MissRate: r.index.MissRate()}
}

func (r *tokenSet) Postings(s catalog.Snapshot) (featureindex.Postings, error) {
	return r.index.Postings(s.View)
}

func (r *tokenSet) Codes(s catalog.Snapshot, recordNumber uint32, _ record.Row) ([]uint64, error) {
	return r.index.Codes(s.View, recordNumber)
}

func (r *tokenSet) Check(ctx context.Context, s catalog.Snapshot, _ *roaring.Bitmap, report func(error) error) error {
	err := r.index.Check(s.View, func(visit func(setindex.Doc) error) error {
		return s.ScanBatches(ctx, func(recordNumbers []uint32, rows []record.Row) error {
			for _, document := range buildDocuments(s.State, recordNumbers, rows) {
				// A reindex may be changing which columns are compared.
				document.Outdated = s.AwaitsReindex(document.Num)
				if err := visit(document); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err := report(err); err != nil {
		return err
	}
	nodes, err := r.index.Pages(s.View)
	if err == nil {
		err = checkPageOwners(s.View, nodes)
	}
	return report(err)
}

// checkPageOwners verifies that the allocated pages without buckets are exactly nodes.
func checkPageOwners(v *transaction.View, nodes []pagefile.Ref) error {
	pages, err := v.OtherPages()
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if !pages.CheckedRemove(node.Page) {
			return v.Pages.Corrupt(node.Page, "the page is a tree node, but is free or used twice")
		}
	}
	if !pages.IsEmpty() {
		return v.Pages.Corrupt(pages.Minimum(), "the page is in use, but nothing points to it")
	}
	return nil
}
