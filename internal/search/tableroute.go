package search

import (
	"sync/atomic"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/store/record"
)

// tableChunkSize is how many queries share the reading of table rows and candidates.
const tableChunkSize = 256

// answerFromTables answers the queries for which a similarity table is the cheapest route.
func (p *Plan) answerFromTables(b *queryBlock) error {
	if !p.useTables || p.fullSegment != nil || !p.tables.Serves(p.Rule, p.Tokens) {
		return nil
	}
	planQueries := p.planAgainstScan
	if p.index != nil && p.indexRule == p.Rule {
		planQueries = p.planAgainstIndex
	}
	all := make([]hfq.Plan, len(b.queries))
	if err := planQueries(b.queries, all); err != nil {
		return err
	}
	var covered []int
	plans, unanswered := all[:0], b.unanswered[:0]
	for i, plan := range all {
		if plan.Covered {
			plans, covered = append(plans, plan), append(covered, i)
		} else {
			unanswered = append(unanswered, i)
		}
	}
	b.unanswered = unanswered
	s := p.snapshot
	return par.Ranges(len(covered), tableChunkSize, func(_, lo, hi int) error {
		results, err := p.tables.Search(p.ctx, s.View, plans[lo:hi], p.Rule, p.k, func(recordNumbers []uint32) (join.Texts, error) {
			rows, err := record.FetchLive(s.View, recordNumbers)
			return selectTexts(s.Schema, rows, p.columns), err
		})
		for i, matches := range results {
			for _, m := range matches {
				b.results[covered[lo+i]] = append(b.results[covered[lo+i]], resolver.Neighbour(m))
			}
		}
		return err
	})
}

// planAgainstScan covers every query or none, since one scan serves any number of them.
func (p *Plan) planAgainstScan(queries [][]string, plans []hfq.Plan) error {
	planner, work := p.tables.NewPlanner(p.Rule), uint64(0)
	defer planner.Close()
	for i, query := range queries {
		plans[i] = planner.Plan(query)
		if work += uint64(plans[i].Work()); !plans[i].Covered || work > p.snapshot.RecordCount {
			clear(plans)
			break
		}
	}
	return nil
}

// planAgainstIndex covers the queries for which a table costs less than the index.
func (p *Plan) planAgainstIndex(queries [][]string, plans []hfq.Plan) error {
	benefit := &p.service.tableBenefit
	return par.Ranges(len(queries), tableChunkSize, func(_, lo, hi int) error {
		var planner *hfq.Planner
		for i := lo; i < hi; i++ {
			if !benefit.shouldLookUp() {
				continue
			}
			if planner == nil {
				planner = p.tables.NewPlanner(p.Rule)
				defer planner.Close()
			}
			if plan := planner.Plan(queries[i]); plan.Covered && plan.Work() <= plan.IndexWork() {
				plans[i] = plan
			}
			benefit.recordLookup(plans[i].Covered)
		}
		return nil
	})
}

// benefitTracker compares the recent savings of tables with the cost of looking
// them up. While the balance is low only a sample of queries look, so tables that
// no longer fit the workload cost almost nothing. A lost update only skews the count.
type benefitTracker struct {
	balance      atomic.Int32 // in units of one lookup's cost
	skippedCount atomic.Uint32
}

func (t *benefitTracker) shouldLookUp() bool {
	const maxDeficit, samplingInterval = 32, 32
	return t.balance.Load() > -maxDeficit || t.skippedCount.Add(1)%samplingInterval == 0
}

func (t *benefitTracker) recordLookup(hit bool) {
	const hitSaving, minBalance, maxBalance = 5, -40, 256
	change := int32(-1)
	if hit {
		change += hitSaving
	}
	t.balance.Store(min(max(t.balance.Load()+change, minBalance), maxBalance))
}
