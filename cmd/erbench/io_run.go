package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/pagefile"
)

// cost is what some work has used up. Pebble's bytes written count in pages.
type cost struct {
	Distances    float64 `json:"distances"`
	FileReads    float64 `json:"page_file_reads"`
	PebbleReads  float64 `json:"pebble_block_reads"`
	FileWrites   float64 `json:"page_file_writes"`
	PebbleWrites float64 `json:"pebble_page_writes"`
	Milliseconds float64 `json:"milliseconds"`
}

// plus returns c + times·d.
func (c cost) plus(times float64, d cost) cost {
	return cost{
		c.Distances + times*d.Distances, c.FileReads + times*d.FileReads, c.PebbleReads + times*d.PebbleReads,
		c.FileWrites + times*d.FileWrites, c.PebbleWrites + times*d.PebbleWrites, c.Milliseconds + times*d.Milliseconds,
	}
}

// costRow is the mean cost of a tuple in the window that ends at Records.
type costRow struct {
	Index      string  `json:"index"`
	Records    int     `json:"records"`
	PageReads  float64 `json:"page_reads"`
	PageWrites float64 `json:"page_writes"`
	cost
	Searches float64 `json:"searches"`
	// Measured is how many of the window's tuples the means come from.
	Measured int `json:"measured"`
}

// costRun feeds tuples to one index in a store of its own, with no cache.
type costRun struct {
	config  setindex.Config
	storage transaction.Options
	texts   []string
	trace   [][]search
	k       int
	// The sample is this many tuples from the middle of each window. Each is a
	// transaction, with its searches; the others are only loaded, in batches.
	window, sample int

	index *setindex.Index
	store *transaction.Store
	start time.Time
}

func (r *costRun) spent() cost {
	c := r.store.Counters()
	return cost{
		float64(r.index.Distances()), float64(c.PageReads), float64(c.BlocksLoaded),
		float64(c.PageWrites), float64(c.BytesWritten) / pagefile.DefaultPageSize, time.Since(r.start).Seconds() * 1000,
	}
}

func (r *costRun) run(ctx context.Context, report func(costRow)) (err error) {
	r.config.NoCache, r.config.NoInline, r.storage.NoCache, r.storage.NoSync = true, true, true, true
	if r.index, err = setindex.New(r.config); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "erbench-io-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if r.store, err = transaction.Open(dir, r.storage); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.store.Close()) }()
	r.start = time.Now()
	for loaded, end := 0, r.window; end <= len(r.texts); end += r.window {
		from := end - (r.window+r.sample)/2
		if err := r.load(ctx, loaded, from); err != nil {
			return err
		}
		row, err := r.measure(ctx, from, end)
		if err != nil {
			return err
		}
		report(row)
		loaded = from + r.sample
	}
	return nil
}

// quiet is how long Pebble must do no I/O for its compactions to count as over.
const quiet = 100 * time.Millisecond

// load adds the tuples from one index up to another. The last goes alone, and then
// load waits, so that the sample does not pay for tidying up after a batch.
func (r *costRun) load(ctx context.Context, from, to int) error {
	if from == to {
		return nil
	}
	for from < to {
		n := r.index.BatchSize(max(1, to-from-1), func(i int) []string { return r.texts[from+i:][:1] })
		if err := r.commit(ctx, from, from+n, func(*setindex.Session) error { return nil }); err != nil {
			return err
		}
		from += n
	}
	for last := (transaction.Counters{}); last != r.store.Counters(); time.Sleep(quiet) {
		last = r.store.Counters()
	}
	return nil
}

func (r *costRun) commit(ctx context.Context, from, to int, during func(*setindex.Session) error) error {
	tx, err := r.store.Begin(to-from > 1)
	if err != nil {
		return err
	}
	defer tx.Abort()
	session, err := begin(r.index, tx, r.texts, from, to)
	if err != nil {
		return err
	}
	if err := errors.Join(during(session), ctx.Err()); err != nil {
		return err
	}
	if err := session.Flush(); err != nil {
		return err
	}
	return tx.Commit(nil)
}

// measure runs the sample that starts at from, in the window that ends at end.
func (r *costRun) measure(ctx context.Context, from, end int) (costRow, error) {
	var searching cost
	before := r.spent()
	for i := from; i < from+r.sample; i++ {
		err := r.commit(ctx, i, i+1, func(s *setindex.Session) error {
			searching = searching.plus(-1, r.spent())
			defer func() { searching = searching.plus(1, r.spent()) }()
			return r.replay(s, i)
		})
		if err != nil {
			return costRow{}, err
		}
	}
	// The sample's searches stand for all of the window's, whose number is known.
	sample, searches := float64(r.sample), r.meanSearches(end-r.window, end)
	mean := cost{}.plus(1/sample, r.spent().plus(-1, before))
	mean = mean.plus((searches/r.meanSearches(from, from+r.sample)-1)/sample, searching)
	return costRow{
		Index: r.config.Index, Records: end, cost: mean, Searches: searches, Measured: r.sample,
		PageReads: mean.FileReads + mean.PebbleReads, PageWrites: mean.FileWrites + mean.PebbleWrites,
	}, nil
}

func (r *costRun) meanSearches(from, to int) float64 {
	total := 0
	for _, searches := range r.trace[from:to] {
		total += len(searches)
	}
	return float64(total) / float64(to-from)
}

// replay makes the i-th tuple's searches, and holds an exact index to their answers.
func (r *costRun) replay(s *setindex.Session, i int) error {
	for _, search := range r.trace[i] {
		found, err := s.Nearest([]uint32{search.num}, r.k, uint32(i+2))
		if err != nil {
			return err
		}
		if r.index.MissRate() == 0 && digest(found[0]) != search.answer {
			return fmt.Errorf("the %s index gives tuple %d the wrong neighbours", r.config.Index, search.num)
		}
	}
	return nil
}
