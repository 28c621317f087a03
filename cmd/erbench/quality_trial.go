package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
)

// A trial is a labelled table and a throwaway store. A record's id is its row number.
type trial struct {
	table synth.Table
	db    *engine.DB
}

func withTrial(t synth.Table, use func(trial) error) (err error) {
	dir, err := os.MkdirTemp("", "erbench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	db, err := engine.Open(dir, engine.Options{LinkOnly: t.LinkOnly, NoSync: true})
	if err != nil {
		return err
	}
	return errors.Join(use(trial{t, db}), db.Close())
}

func recordOf(id string, columns, values []string) engine.Record {
	r := engine.Record{ID: id, Fields: make([]engine.Field, len(columns))}
	for i, name := range columns {
		r.Fields[i] = engine.Field{Name: name, Value: values[i]}
	}
	return r
}

func (t trial) record(row int) engine.Record {
	r := recordOf(strconv.Itoa(row), t.table.Columns, t.table.Rows[row])
	if t.table.Source != nil {
		r.Source = t.table.Source[row]
	}
	return r
}

// load imports the whole table, and returns the seconds that it took.
func (t trial) load(ctx context.Context) (float64, error) {
	start := time.Now()
	_, err := t.db.Import(ctx, func(yield func(engine.Record, error) bool) {
		for row := range t.table.Rows {
			if !yield(t.record(row), nil) {
				return
			}
		}
	}, engine.ImportOptions{})
	return time.Since(start).Seconds(), err
}

// clustering is a store's placement of each row.
type clustering struct {
	clusters   []engine.ClusterID
	confidence []float64
}

func (t trial) clustering(ctx context.Context) (clustering, error) {
	c := clustering{make([]engine.ClusterID, len(t.table.Rows)), make([]float64, len(t.table.Rows))}
	for m, err := range t.db.Records(ctx) {
		if err != nil {
			return c, err
		}
		row, err := strconv.Atoi(m.ID)
		if err != nil {
			return c, err
		}
		c.clusters[row], c.confidence[row] = m.Cluster, m.Confidence
	}
	return c, nil
}

// growthResult scores a store that was given a table in pieces.
type growthResult struct {
	// Agreement is pairwise F1 against the clusters of one load, and F1 against the truth.
	Agreement float64 `json:"agreement"`
	F1        float64 `json:"f1"`
}

// grow shuffles a table and adds it in pieces, each factor times the last.
func grow(ctx context.Context, t synth.Table, oneShot clustering, piece, factor int) (*growthResult, error) {
	var result growthResult
	err := withTrial(t, func(trial trial) error {
		for order := rand.New(rand.NewPCG(1, uint64(factor))).Perm(len(t.Rows)); len(order) > 0; piece *= factor {
			records := make([]engine.Record, min(piece, len(order), engine.MaxCallRecords))
			for i := range records {
				records[i] = trial.record(order[i])
			}
			if _, err := trial.db.Add(ctx, records...); err != nil {
				return err
			}
			order = order[len(records):]
		}
		grown, err := trial.clustering(ctx)
		result = growthResult{score.Pairwise(grown.clusters, oneShot.clusters).F1, score.Pairwise(grown.clusters, t.Entity).F1}
		return err
	})
	return &result, err
}

// reviewResult scores a store after its review questions were answered.
type reviewResult struct {
	// Answers is fewer than were asked for if the store ran out of doubts.
	Answers int     `json:"answers"`
	F1      float64 `json:"f1"`
	Gain    float64 `json:"gain"`
}

// review answers the store's doubts from the truth, a page at a time, and then fits the model to the answers.
func (t trial) review(ctx context.Context, answers int, before clustering) (*reviewResult, error) {
	const page = 10
	var result reviewResult
	refused := map[[2]engine.Key]bool{}
	for progress := true; progress && result.Answers < answers; {
		doubts, err := t.db.Doubts(ctx, min(page, answers-result.Answers)+len(refused))
		if err != nil {
			return nil, err
		}
		progress = false
		for _, d := range doubts {
			pair := [2]engine.Key{d.Left, d.Right}
			if refused[pair] || result.Answers == answers {
				continue
			}
			progress = true
			switch err := t.answer(ctx, d.Left, d.Right); {
			case errors.Is(err, engine.ErrContradiction):
				refused[pair] = true
			case err != nil:
				return nil, err
			default:
				result.Answers++
			}
		}
	}
	if err := t.db.Recluster(ctx, engine.Tuning{}); err != nil {
		return nil, err
	}
	after, err := t.clustering(ctx)
	result.F1 = score.Pairwise(after.clusters, t.table.Entity).F1
	result.Gain = result.F1 - score.Pairwise(before.clusters, t.table.Entity).F1
	return &result, err
}

func (t trial) answer(ctx context.Context, a, b engine.Key) error {
	i, errA := strconv.Atoi(a.ID)
	j, errB := strconv.Atoi(b.ID)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	if t.table.Entity[i] == t.table.Entity[j] {
		return t.db.Link(ctx, a, b)
	}
	return t.db.Unlink(ctx, a, b)
}
