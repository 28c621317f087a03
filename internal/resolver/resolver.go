// Package resolver indexes records, finds their candidate duplicates and scores
// the pairs. Resolver is the only interface through which the layers above
// depend on the measure. It has two implementations:
//
//   - learned*.go: the auto measure, which stores the models, keys and
//     signatures of package match;
//   - tokenset*.go: Jaccard, cosine and Dice, on package setindex.
//
// A new measure implements Resolver, and adds a case to environment.go,
// settings.go and fingerprint.go.
package resolver

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// Resolver is the derived data of one commit: a model, if the measure has one,
// and an index. It is immutable and safe for concurrent use; a method that
// changes the model or the index configuration returns its successor.
type Resolver interface {
	Indexer
	Matcher
	Fitter
	Inspector
}

// Indexer keeps the index in step with the records.
type Indexer interface {
	// ValidateRecord returns ErrLimit if the index cannot hold a record. values is
	// indexed by the column numbers of schema.
	ValidateRecord(settings *catalog.Settings, schema *catalog.Schema, values []string) error
	// EstimateBatchBytes returns the memory that a record takes during Resolve.
	EstimateBatchBytes(rowBytes int) int64
	// SplitBatch divides rows further if their index keys would not fit in memory.
	SplitBatch(settings *catalog.Settings, schema *catalog.Schema, rows []record.Row) [][]record.Row

	// Resolve indexes a batch and finds its neighbours. It sets b.Edges or
	// policy.Ballot, and policy.Scorer, which is valid until finish is called.
	Resolve(tx *catalog.Tx, b *Batch, policy *membership.Policy) (finish func() error, err error)
	// Index is Resolve without the search for neighbours.
	Index(tx *catalog.Tx, b *Batch) error

	// Purge removes index data that only deleted records or old versions used.
	Purge(tx *catalog.Tx) error
	// Sweep frees an index that Reconfigure replaced or left unfinished.
	Sweep(commit CommitFunc) error
}

// Matcher compares records without changing the store.
type Matcher interface {
	// Threshold returns the minimum score of a match.
	Threshold(settings *catalog.Settings) (float64, error)
	// Match returns the k best stored records for each query that score at least
	// threshold, and a fetcher for their rows.
	Match(s catalog.Snapshot, queries []record.Row, threshold float64, k int) ([][]Neighbour, RowFetcher, error)
	// Explain scores a pair and breaks the score down by column.
	Explain(s catalog.Snapshot, left, right record.Row) (Comparison, error)
	// SearchIndex returns the index if it is exact for measure and tokens, or nil.
	SearchIndex(measure setsim.Measure, tokens token.Scheme) *setindex.Index
}

// Fitter adapts the model and the index to the records and the settings.
type Fitter interface {
	// CanScore returns an error if pairs cannot be scored under settings.
	CanScore(settings *catalog.Settings) error
	// NeedsFit reports whether changeCount more changes, or a new column, make a fit due.
	NeedsFit(tx *catalog.Tx, changeCount int) bool
	// DetectDrift reports whether the incoming and the newest records hold data that
	// the model would misjudge, so that a fit must precede the write.
	DetectDrift(tx *catalog.Tx, changeCount int, describeIncoming func() Incoming) (bool, error)
	// Fit returns a resolver whose model is fitted to the stored and the incoming
	// records, and schedules the next fit changeCount changes later than usual.
	Fit(tx *catalog.Tx, changeCount int, incoming Incoming) (Resolver, error)
	// Reconfigure builds the index that new settings need, through commit. The
	// transaction that stores the settings must call activate, and no record may
	// change before then.
	Reconfigure(settings *catalog.Settings, commit CommitFunc) (activate func(tx *catalog.Tx) (Resolver, error), err error)
}

// Inspector describes and verifies the derived data.
type Inspector interface {
	// DescribeColumns reports the model's view of each column, if there is a model.
	DescribeColumns() []match.ColumnReport
	Statistics() Statistics
	// Postings returns the table of buckets, and Codes the bucket codes of a record.
	Postings(s catalog.Snapshot) (featureindex.Postings, error)
	Codes(s catalog.Snapshot, recordNumber uint32, row record.Row) ([]uint64, error)
	// Check verifies the index against the records, whose numbers are live, and
	// that it owns every allocated page outside the bucket store. It passes each
	// result to report, and stops if report returns an error.
	Check(ctx context.Context, s catalog.Snapshot, live *roaring.Bitmap, report func(error) error) error
}

// Batch is the records that one commit works on.
type Batch struct {
	membership.Change
	// Changes are the updates and deletes, by ascending number. Added are the new records.
	Changes []record.Change
	Added   []record.Row
	// Numbers and Rows are the records to index: the Reindexed ones, then the new ones.
	Numbers []uint32
	Rows    []record.Row
}

// Neighbour is a stored record and its score against a query.
type Neighbour = setindex.Neighbour

// RowFetcher returns the rows of stored records, given their numbers in any order.
type RowFetcher func(recordNumbers []uint32) ([]record.Row, error)

// CommitFunc runs a function in a storage transaction of its own, and commits it.
type CommitFunc = setindex.Transact

// Comparison is the score of a pair and each column's contribution to it.
type Comparison struct {
	Score, Prior float64
	Evidence     []Evidence
}

// Evidence is the comparison of one column. engine.Evidence documents the fields.
type Evidence struct {
	Column, Left, Right, Verdict string
	Weight                       float64
}

// Statistics describes an index and its use since the store was opened.
type Statistics struct {
	// ComparisonCount is the number of pairs scored.
	ComparisonCount uint64
	// MissRate is the probability that an approximate set index misses a
	// neighbour exactly on the threshold.
	MissRate float64
}

// RoundScore converts a score to float64 without the noise digits of its binary form.
func RoundScore(score float32) float64 { return math.Round(float64(score)*1e6) / 1e6 }
