// Package search answers exact similarity queries and text queries on a store.
//
// A similarity query takes the first of three routes that can answer it exactly:
// a similarity table of package hfq, the store's set index, or a scan of the
// records through package join. The package also maintains the similarity tables
// and the query log that they are learnt from.
package search

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"weak"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// Service is the search state of one open store.
type Service struct {
	db           *mvcc.DB
	tableCache   hfq.Cache
	tableBenefit benefitTracker

	mu sync.Mutex
	// lastScan serves a series of searches until the garbage collector reclaims it.
	lastScan weak.Pointer[segment]
	// unloggedQueries have yet to be written to the query log.
	unloggedQueries [][]string
}

// New returns the Service of db.
func New(db *mvcc.DB) *Service { return &Service{db: db} }

// Options is engine.SearchOptions, which documents the fields.
type Options struct {
	Measure   catalog.Measure
	Tokens    string
	Threshold float64
	K         int
	Columns   []string
	Filter    string
	NoTables  bool
	Routes    *Routes
}

// Routes counts queries by how they were answered.
type Routes struct {
	Table int `json:"table"`
	Index int `json:"index"`
	Scan  int `json:"scan"`
}

// Comparison is how a join or a search compares sets.
type Comparison struct {
	Rule   setsim.Rule
	Tokens token.Scheme
	Filter join.Filter
}

// ParseComparison validates its arguments. A zero threshold admits any shared token.
func ParseComparison(measure catalog.Measure, threshold float64, tokens, filter string) (c Comparison, err error) {
	var errs [4]error
	c.Rule.Measure, errs[0] = setsim.ParseMeasure(string(measure))
	if threshold != 0 {
		c.Rule.Threshold, errs[1] = setsim.ThresholdOf(threshold)
	}
	c.Tokens, errs[2] = token.Parse(tokens)
	c.Filter, errs[3] = join.ParseFilter(filter)
	if err := cmp.Or(errs[:]...); err != nil {
		return c, errdefs.Optionsf("%v", err)
	}
	return c, nil
}

// selectDefaults returns the measure and threshold of a search that names none.
func selectDefaults(settings *catalog.Settings) (catalog.Measure, float64) {
	if settings.Measure == catalog.Auto {
		return catalog.Jaccard, catalog.DefaultSetThreshold
	}
	return settings.Measure, settings.Threshold
}

// Plan is one call's options, resolved against one commit.
type Plan struct {
	Comparison
	service  *Service
	snapshot catalog.Snapshot
	ctx      context.Context
	k        int
	columns  []int // the stored columns that are compared
	routes   *Routes
	tables   *hfq.Catalogue

	useTables bool
	// index, if not nil, finds every answer at or above indexRule's threshold.
	index     *setindex.Index
	indexRule setsim.Rule
	// fullSegment is set once a scan has found that the store fits in one segment.
	fullSegment *segment
}

// NewPlan prepares to answer queryCount queries.
func (service *Service) NewPlan(ctx context.Context, s mvcc.Snapshot, o Options, queryCount int) (*Plan, error) {
	if o.K < 0 {
		return nil, errdefs.Optionsf("k is %d, but must not be negative", o.K)
	}
	measure, threshold := selectDefaults(s.Settings)
	if o.Threshold == 0 && o.K == 0 {
		o.Threshold = threshold
	}
	c, err := ParseComparison(cmp.Or(o.Measure, measure), o.Threshold, cmp.Or(o.Tokens, s.Tokens), o.Filter)
	if err != nil {
		return nil, err
	}
	p := &Plan{Comparison: c, service: service, snapshot: s.Snapshot, ctx: ctx, k: o.K, columns: s.ComparedColumns(), routes: cmp.Or(o.Routes, &Routes{})}
	if len(o.Columns) > 0 {
		if p.columns, err = s.Schema.ColumnNumbers(o.Columns); err != nil {
			return nil, err
		}
	}
	mustScan := c.Filter != join.Auto || !slices.Equal(p.columns, s.ComparedColumns())
	p.useTables = !mustScan && !o.NoTables && !resolver.IsOutdated(s.State)
	// A reindex may be lowering the threshold, and until it ends the index is partial.
	if !mustScan && !s.IsReindexing() && !isScanCheaper(s.Snapshot, queryCount) {
		p.index = s.Resolver.SearchIndex(c.Rule.Measure, c.Tokens)
	}
	if p.index != nil {
		if p.indexRule, err = resolver.ParseSetRule(s.Measure, max(s.IndexThreshold, o.Threshold)); err != nil {
			return nil, err
		}
	}
	p.tables, err = service.tableCache.Open(s.View)
	return p, err
}

// selectTexts presents some columns of rows, given in ascending order, to package join.
func selectTexts(schema *catalog.Schema, rows []record.Row, columns []int) join.Texts {
	return join.Texts{Len: len(rows), At: func(i int, dst []string) []string {
		start := len(dst)
		dst = rows[i].Values(dst, schema.Width())
		for to, from := range columns {
			dst[start+to] = dst[start+from]
		}
		return dst[:start+len(columns)]
	}}
}

// queryBlock is some queries and their results so far.
type queryBlock struct {
	queries    [][]string
	results    [][]resolver.Neighbour
	unanswered []int // indexes into queries
}

// Run returns the results of each query, best first.
func (p *Plan) Run(queries [][]string) ([][]resolver.Neighbour, error) {
	b := &queryBlock{queries, make([][]resolver.Neighbour, len(queries)), make([]int, len(queries))}
	for i := range b.unanswered {
		b.unanswered[i] = i
	}
	for _, route := range []struct {
		answer func(*queryBlock) error
		count  *int
	}{{p.answerFromTables, &p.routes.Table}, {p.answerFromIndex, &p.routes.Index}, {p.answerFromScan, &p.routes.Scan}} {
		if before := len(b.unanswered); before > 0 {
			if err := cmp.Or(p.ctx.Err(), route.answer(b)); err != nil {
				return nil, err
			}
			*route.count += before - len(b.unanswered)
		}
	}
	p.service.logQueries(p.tables.Log, queries)
	return b.results, nil
}

// answerFromIndex answers every query if the threshold is no lower than the
// index's. Otherwise it answers those whose best k all reach the index's threshold.
func (p *Plan) answerFromIndex(b *queryBlock) error {
	complete := p.indexRule == p.Rule
	if p.index == nil || !complete && (p.k == 0 || p.fullSegment != nil) {
		return nil
	}
	queries := make([][]string, len(b.unanswered))
	for i, index := range b.unanswered {
		queries[i] = b.queries[index]
	}
	results, err := p.index.Search(p.snapshot.View, queries, p.indexRule, p.k)
	if err != nil {
		return err
	}
	unanswered := b.unanswered[:0]
	for i, index := range b.unanswered {
		if complete || len(results[i]) == p.k {
			b.results[index] = results[i]
		} else {
			unanswered = append(unanswered, index)
		}
	}
	b.unanswered = unanswered
	return nil
}
