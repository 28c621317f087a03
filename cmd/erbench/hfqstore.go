package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/erdb/erdb/engine"
)

// hfqStoreResult is what learning with DBSM does for the searches of a real store.
type hfqStoreResult struct {
	hfqCell
	Tables       int     `json:"tables"`
	Bytes        int     `json:"bytes"`
	LearnSeconds float64 `json:"learn_seconds"`
	// ByTable is the percentage of the test queries for which the store chose a table.
	ByTable float64    `json:"by_table"`
	Index   hfqTimings `json:"index"`
	Learned hfqTimings `json:"learned"`
}

// hfqTimings are microseconds a query, asked in batches or one at a time.
type hfqTimings struct {
	Batch  float64 `json:"batch_micros"`
	Single float64 `json:"single_micros"`
}

func spellSet(set []uint32) string {
	var text []byte
	for _, t := range set {
		text = append(strconv.AppendUint(text, uint64(t), 36), ' ')
	}
	return string(text)
}

func spellSets(sets [][]uint32) (texts []string) {
	for _, set := range sets {
		texts = append(texts, spellSet(set))
	}
	return texts
}

func (e *hfqExperiment) measureStore(ctx context.Context) (results []hfqStoreResult, err error) {
	dir, err := os.MkdirTemp("", "erbench-hfq-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db, err := engine.Open(dir, engine.Options{NoSync: true, Measure: engine.Measure(e.rule.Measure.String()), Threshold: e.Threshold})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if _, err := db.Import(ctx, e.storeRecords, engine.ImportOptions{}); err != nil {
		return nil, err
	}
	for _, mutation := range e.Mutation {
		r, err := e.timeStore(ctx, db, hfqCell{e.Originals[len(e.Originals)/2], mutation, e.Related[0]})
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

func (e *hfqExperiment) storeRecords(yield func(engine.Record, error) bool) {
	for item := range e.records.Len() {
		if !yield(engine.Record{ID: strconv.Itoa(item), Fields: []engine.Field{{Name: "text", Value: spellSet(e.records.Tokens(item))}}}, nil) {
			return
		}
	}
}

func (e *hfqExperiment) timeStore(ctx context.Context, db *engine.DB, cell hfqCell) (hfqStoreResult, error) {
	w, r := e.generate(cell), hfqStoreResult{hfqCell: cell}
	options, start := engine.LearnOptions{Friends: e.Friends, MinFriends: e.MinF, Rows: e.Rows}, time.Now()
	if e.MinF == 0 {
		options.MinFriends = -1
	}
	tables, err := db.LearnTables(ctx, engine.Texts{Values: spellSets(w.train)}, options)
	if err != nil {
		return r, err
	}
	r.LearnSeconds, r.Tables = time.Since(start).Seconds(), len(tables)
	for _, t := range tables {
		r.Bytes += t.Bytes
	}
	// The two take turns on each batch, so that a busy machine slows both alike.
	// A much larger batch would leave both the index and the tables for a scan.
	const batch, rounds = 500, 3
	var routes engine.Routes
	share := 1 / float64(rounds*len(w.test))
	for round := range rounds {
		for i, queries := range slices.Collect(slices.Chunk(spellSets(w.test), batch)) {
			var hits [2][]engine.Hit
			for turn := range 2 {
				side, t, o := (turn+round+i)%2, &r.Index, engine.SearchOptions{NoTables: true}
				if side == 1 {
					t, o = &r.Learned, engine.SearchOptions{Routes: &routes}
				}
				if hits[side], err = t.add(ctx, db, queries, o, share); err != nil {
					return r, err
				}
			}
			if !slices.Equal(hits[0], hits[1]) {
				return r, fmt.Errorf("the store's tables changed its answers for %+v", cell)
			}
		}
	}
	r.ByTable = 100 * float64(routes.Table) / float64(routes.Table+routes.Index+routes.Scan)
	return r, nil
}

// add asks the queries both ways, and adds a share of the time that each took.
func (t *hfqTimings) add(ctx context.Context, db *engine.DB, queries []string, o engine.SearchOptions, share float64) (hits []engine.Hit, err error) {
	start := time.Now()
	for hit, err := range db.SearchAll(ctx, engine.Texts{Values: queries}, o) {
		if err != nil {
			return nil, err
		}
		hits = append(hits, hit)
	}
	middle := time.Now()
	for _, query := range queries {
		if _, err := db.Search(ctx, query, o); err != nil {
			return nil, err
		}
	}
	t.Batch += middle.Sub(start).Seconds() * 1e6 * share
	t.Single += time.Since(middle).Seconds() * 1e6 * share
	return hits, nil
}
