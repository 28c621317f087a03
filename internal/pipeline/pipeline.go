// Package pipeline resolves all the records of a table at once, at a cost that is
// linear in their number. Repeating the incremental write is not: each batch would
// rewrite the index, and read and parse earlier records again.
//
// Each stage is a function over one partition of a sorted stream, and adds its
// output to the sorter of the next:
//
//	Stage       Input, by key               Output
//	Keys        rows, in any order          postings, signatures and parsed records
//	Candidates  postings, by code           bucket windows; the stored index
//	Rank        windows, by record block    pairs
//	Score       pairs, by record            edges
//	Components  edges, in any order         the component of each record
//	Cluster     records and edges, by root  cluster rows, and each record's cluster
//	Load        cluster rows, by id         the stored clusters, slots and feed
//
// The per-record and per-pair code is that of a single Add. No stage depends on
// how its input is partitioned, so neither the memory budget nor the number of
// threads changes the result. Beside the streams, three arrays are indexed by
// record number: signatures (Keys to Rank), components and the assignment.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/base/unionfind"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// NewRows is the records that a load adds. The zero value has none.
type NewRows struct {
	Count int
	// Scan visits the rows in order. It may be called several times.
	Scan func(visit func(row record.Row) error) error
	// Release, if set, is called after the last Scan.
	Release func() error
}

// CanRun reports whether the pipeline supports the measure of r, for record numbers up to lastRecord.
func CanRun(r resolver.Resolver, lastRecord uint64) bool {
	_, isStaged := r.(resolver.Staged)
	return isStaged && lastRecord < math.MaxInt32
}

// Load fits a model to the stored and the new records, and replaces the index and
// all clusters. The rows must have new keys and be encoded with tx.Next.Schema.
// Unless the store has never had a record, tx must be a bulk transaction.
func Load(tx *mvcc.Tx, rows NewRows, onProgress ProgressFunc) error {
	return runJob(tx, rows, onProgress, &job{storesResult: true}, func(j *job) error {
		assignment, clusterRows, err := j.resolve()
		if err != nil {
			return err
		}
		return j.loadClusters(assignment, clusterRows)
	})
}

// Resolve is Load without the writes: it returns the clusters, and tx must be aborted.
func Resolve(tx *mvcc.Tx, rows NewRows, onProgress ProgressFunc) (assignment membership.Assignment, err error) {
	err = runJob(tx, rows, onProgress, &job{}, func(j *job) (err error) {
		assignment, _, err = j.resolve()
		return err
	})
	return assignment, err
}

// Index replaces the index of the stored records under the current model, and
// leaves the clusters as they are. tx must be a bulk transaction.
func Index(tx *mvcc.Tx, onProgress ProgressFunc) error {
	return runJob(tx, NewRows{}, onProgress, &job{storesResult: true, indexOnly: true}, func(j *job) error {
		keys, err := j.runKeys()
		if err != nil {
			return err
		}
		_, err = j.runCandidates(keys)
		return err
	})
}

// job is the state of one run of the pipeline.
type job struct {
	storesResult, indexOnly bool

	ctx      context.Context
	tx       *mvcc.Tx
	newRows  NewRows
	progress *progressTracker
	pool     *extsort.Pool
	staged   resolver.Staged
	policy   membership.Policy
	workers  []*resolver.RecordWorker
	records  *recordStore
	// mustMatch has a nil entry for each worker if there is no must-match column.
	mustMatch []*resolver.MustMatch

	// forest has the connected components so far.
	forest   unionfind.Forest
	forestMu sync.Mutex

	// Every record number is below endNumber.
	endNumber uint32
}

// runJob fits the model, unless j.indexOnly is set, and calls runStages.
func runJob(tx *mvcc.Tx, rows NewRows, onProgress ProgressFunc, j *job, runStages func(j *job) error) (err error) {
	j.ctx, j.tx, j.newRows = tx.Context, tx, rows
	j.progress = newProgressTracker(onProgress, j.indexOnly)
	if !j.indexOnly {
		if err := j.fitModel(); err != nil {
			return err
		}
	}
	j.staged, j.endNumber = tx.Resolver.(resolver.Staged), tx.Next.NextRecord()
	// The other half is for the input, the arrays, the store's caches and garbage.
	j.pool = extsort.NewPool(int64(tx.Memory)/2, func() (extsort.File, error) { return tx.Storage.Write.CreateTemporaryFile() })
	defer func() { err = errors.Join(err, j.pool.Close()) }()
	j.workers, j.mustMatch = make([]*resolver.RecordWorker, par.Workers()), make([]*resolver.MustMatch, par.Workers())
	for i := range j.workers {
		j.workers[i], j.mustMatch[i] = j.staged.NewRecordWorker(tx.Tx), resolver.NewMustMatch(tx.Next, tx.Resolver)
		defer j.workers[i].Close()
	}
	return runStages(j)
}

// fitModel also counts the new rows in tx.Next.
func (j *job) fitModel() (err error) {
	tx, rowCount := j.tx, j.newRows.Count
	if err := tx.Resolver.CanScore(tx.Next.Settings); err != nil {
		return err
	}
	j.progress.startStage(Fit, 1)
	if tx.Resolver, err = tx.Resolver.Fit(tx.Tx, rowCount, resolver.Incoming{Count: rowCount, Scan: j.newRows.Scan}); err != nil {
		return err
	}
	tx.Next.ClearReindex()
	tx.Next.LastRecord += uint64(rowCount)
	tx.Next.RecordCount += uint64(rowCount)
	tx.Next.ChangeCount += uint64(rowCount)
	j.policy, err = tx.NewPolicy()
	return err
}

// resolve runs the stages from Keys to Cluster. clusterRows is empty unless j.storesResult is set.
func (j *job) resolve() (assignment membership.Assignment, clusterRows *extsort.Sorter, err error) {
	j.records, j.forest = newRecordStore(j.pool), unionfind.New(int(j.endNumber))
	keys, err := j.runKeys()
	if err != nil {
		return assignment, nil, err
	}
	windows, err := j.runCandidates(keys)
	if err != nil {
		return assignment, nil, err
	}
	pairs, err := j.runRank(windows, keys.signatures)
	if err != nil {
		return assignment, nil, err
	}
	edges, err := j.runScore(pairs)
	if err != nil {
		return assignment, nil, err
	}
	components, err := j.runComponents(edges)
	if err != nil {
		return assignment, nil, err
	}
	return j.runCluster(components)
}

// newSorter returns a sorter whose partitions are small enough to sort in the CPU cache.
func (j *job) newSorter(keyLimit uint64) *extsort.Sorter {
	const recordsPerPartition = 2048
	return j.pool.NewSorter(keyLimit, int(j.tx.Next.RecordCount/recordsPerPartition))
}

// forEachPartition runs a stage on all partitions of input in parallel, and closes
// input. It counts the items as progress, and checks output for write errors.
func (j *job) forEachPartition(input, output *extsort.Sorter, stage func(worker int, p *extsort.Partition) error) error {
	err := par.RangesContext(j.ctx, input.PartitionCount(), 1, func(worker, index, _ int) error {
		return input.Read(index, func(p *extsort.Partition) error {
			if err := stage(worker, p); err != nil {
				return err
			}
			j.progress.advance(len(p.Items))
			return cmp.Or(output.Err(worker), j.ctx.Err())
		})
	})
	return errors.Join(err, input.Close())
}
