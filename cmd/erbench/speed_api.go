package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
)

// clients is the number of goroutines or connections in a concurrent case.
const clients = 16

func withStore(dir string, options engine.Options, use func(*engine.DB) error) error {
	db, err := engine.Open(dir, options)
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

// load times a file's way into a new store, opening and closing included.
func (b *bench) load(m *meter, in speedInput, dir string, measure engine.Measure) error {
	err := m.once(in.rows, func() error {
		return withStore(dir, engine.Options{Measure: measure}, func(db *engine.DB) error {
			_, err := db.Import(b.ctx, in.records(b.ctx), engine.ImportOptions{})
			return err
		})
	})
	if err != nil {
		return err
	}
	return m.setDisk(in, dir)
}

func (m *meter) setDisk(in speedInput, dir string) (err error) {
	if m.InputBytes, err = diskBytes(in.path); err == nil {
		m.DiskBytes, err = diskBytes(dir)
	}
	return err
}

// store returns the folder of the shared store of a measure. If it has to load
// the store first, m times that.
func (b *bench) store(m *meter, measure engine.Measure) (string, error) {
	dir := filepath.Join(b.dir, string(measure))
	if b.built[dir] {
		return dir, nil
	}
	b.built[dir] = true
	return dir, b.load(m, b.input, dir, measure)
}

type storeCase func(*bench, *meter, *engine.DB) error

// onStore opens a shared store for a case, so that each starts with cold caches.
func onStore(measure engine.Measure, run storeCase) func(*bench, *meter) error {
	return func(b *bench, m *meter) error {
		dir, err := b.store(new(meter), measure)
		if err != nil {
			return err
		}
		return withStore(dir, engine.Options{}, func(db *engine.DB) error { return run(b, m, db) })
	}
}

func apiCase(name string, run storeCase) speedCase {
	return speedCase{name: "api/" + name, run: onStore(engine.Auto, run)}
}

func (c speedCase) versus(name string) speedCase {
	c.against = name
	return c
}

// errorOf drops a result that is computed only to be timed.
func errorOf[T any](_ T, err error) error { return err }

// drain times an iterator, and counts its items.
func (m *meter) drain[T any](items iter.Seq2[T, error]) error {
	count := 0
	err := m.once(0, func() error {
		for _, err := range items {
			if err != nil {
				return err
			}
			count++
		}
		return nil
	})
	m.setItems(count)
	return err
}

func loadCases() []speedCase {
	variant := func(name string, change func(b *bench, row int, values []string)) speedCase {
		return speedCase{name, func(b *bench, m *meter) error {
			in, err := b.variant(func(row int, values []string) { change(b, row, values) })
			if err != nil {
				return err
			}
			return b.load(m, in, b.scratchPath("store"), engine.Auto)
		}, "api/import"}
	}
	return []speedCase{
		{name: "api/import", run: func(b *bench, m *meter) error {
			dir, err := b.store(m, engine.Auto)
			if err != nil {
				return err
			}
			return b.scoreStore(m, dir, b.truth)
		}},
		variant("api/import-skewed", func(b *bench, row int, values []string) {
			if column := min(1, len(values)-1); row%25 >= 2 {
				values[column] = b.commonValue(column)
			}
		}),
		variant("api/import-identical", func(b *bench, _ int, values []string) { copy(values, b.spares[0]) }),
		familyCase("text", "text", 50), familyCase("one-column", "organisations", 10), familyCase("sparse", "sparse", 10),
		familyCase("products", "products", 10), familyCase("cyrillic", "cyrillic", 10), familyCase("chinese", "chinese", 10),
		{name: "api/grow", run: growFromEmpty},
	}
}

// commonValue is a value that a column really has.
func (b *bench) commonValue(column int) string {
	for _, values := range b.spares {
		if values[column] != "" {
			return values[column]
		}
	}
	return "Smith"
}

// familyCase loads another kind of table, with a fraction of the rows.
func familyCase(name, family string, fraction int) speedCase {
	return speedCase{name: "api/import-" + name, run: func(b *bench, m *meter) error {
		stream, err := synth.NewStream(family, max(b.input.rows/fraction, b.batch()), b.flags.seed)
		if err != nil {
			return err
		}
		truth := make([]int32, stream.Len())
		in, err := b.writeInput(b.scratchPath("family.csv"), stream.Columns, stream.Len(), func(i int) (string, []string, error) {
			row := stream.Row(i)
			truth[i] = int32(row.Entity)
			return strconv.Itoa(i), row.Values, nil
		})
		if err != nil {
			return err
		}
		if err := b.load(m, in, b.scratchPath("store"), engine.Auto); err != nil {
			return err
		}
		return b.scoreStore(m, b.scratchPath("store"), truth)
	}}
}

func (b *bench) scoreStore(m *meter, dir string, truth []int32) error {
	if truth == nil {
		return nil
	}
	return withStore(dir, engine.Options{ReadOnly: true}, func(db *engine.DB) error {
		clusters := make([]engine.ClusterID, 0, len(truth))
		for member, err := range db.Records(b.ctx) {
			if err != nil {
				return err
			}
			clusters = append(clusters, member.Cluster)
		}
		if len(clusters) != len(truth) {
			return fmt.Errorf("the store has %d records of %d", len(clusters), len(truth))
		}
		m.F1 = score.Pairwise(clusters, truth).F1
		return nil
	})
}

// growFromEmpty passes through many refits, so its slowest call shows whether one stalls.
func growFromEmpty(b *bench, m *meter) error {
	return withStore(b.scratchPath("store"), engine.Options{}, func(db *engine.DB) error {
		records := b.queries(min(4*b.calls(), len(b.spares)))
		return m.each(len(records), func(i int) error { return errorOf(db.Add(b.ctx, records[i])) })
	})
}

func readCases() []speedCase {
	return []speedCase{
		{name: "api/open", run: func(b *bench, m *meter) error {
			dir, err := b.store(new(meter), engine.Auto)
			if err != nil {
				return err
			}
			return m.each(5, func(i int) error {
				return withStore(dir, engine.Options{}, func(db *engine.DB) error { return errorOf(db.Record(b.ctx, b.key(i))) })
			})
		}},
		apiCase("match", func(b *bench, m *meter, db *engine.DB) error {
			queries := b.queries(b.calls())
			return m.each(len(queries), func(i int) error { return errorOf(db.Match(b.ctx, queries[i], engine.MatchOptions{})) })
		}),
		apiCase("match-batch", func(b *bench, m *meter, db *engine.DB) error {
			queries := b.queries(b.batch())
			return m.once(len(queries), func() error { return errorOf(db.MatchAll(b.ctx, queries, engine.MatchOptions{})) })
		}),
		apiCase("record", func(b *bench, m *meter, db *engine.DB) error {
			return m.each(b.calls(), func(i int) error { return errorOf(db.Record(b.ctx, b.key(i))) })
		}),
		apiCase("cluster", func(b *bench, m *meter, db *engine.DB) error {
			ids, err := b.clusterIDs(db)
			if err != nil {
				return err
			}
			return m.each(len(ids), func(i int) error { return errorOf(db.Cluster(b.ctx, ids[i])) })
		}),
		apiCase("explain", func(b *bench, m *meter, db *engine.DB) error {
			return m.each(b.calls(), func(i int) error { return errorOf(db.Explain(b.ctx, b.key(i), b.key(i+1))) })
		}),
		apiCase("search-scan", func(b *bench, m *meter, db *engine.DB) error {
			queries := b.queries(3)
			return m.each(len(queries), func(i int) error { return errorOf(db.Search(b.ctx, textOf(queries[i]), engine.SearchOptions{})) })
		}),
		apiCase("export", func(b *bench, m *meter, db *engine.DB) error { return m.drain(db.Records(b.ctx)) }),
		apiCase("clusters", func(b *bench, m *meter, db *engine.DB) error { return m.drain(db.Clusters(b.ctx)) }),
		apiCase("golden", func(b *bench, m *meter, db *engine.DB) error { return m.drain(db.Golden(b.ctx)) }),
		apiCase("changes", func(b *bench, m *meter, db *engine.DB) error { return m.drain(db.Changes(b.ctx, 0)) }),
		wholeStoreCase("doubts", func(b *bench, db *engine.DB) error { return errorOf(db.Doubts(b.ctx, 100)) }),
		wholeStoreCase("import-again", func(b *bench, db *engine.DB) error {
			return errorOf(db.Import(b.ctx, b.input.records(b.ctx), engine.ImportOptions{}))
		}),
		wholeStoreCase("check", func(b *bench, db *engine.DB) error { return db.Check(b.ctx) }),
		wholeStoreCase("backup", func(b *bench, db *engine.DB) error { return db.Backup(b.ctx, b.scratchPath("copy")) }),
		{name: "api/rebuild", run: func(b *bench, m *meter) error {
			dir, err := b.store(new(meter), engine.Auto)
			if err != nil {
				return err
			}
			return m.once(b.input.rows, func() error { return errorOf(engine.Rebuild(b.ctx, dir, b.scratchPath("copy"), engine.Options{})) })
		}},
	}
}

func wholeStoreCase(name string, work func(*bench, *engine.DB) error) speedCase {
	return apiCase(name, func(b *bench, m *meter, db *engine.DB) error {
		return m.once(b.input.rows, func() error { return work(b, db) })
	})
}

func (b *bench) clusterIDs(db *engine.DB) ([]engine.ClusterID, error) {
	ids := make([]engine.ClusterID, b.calls())
	for i := range ids {
		member, err := db.Record(b.ctx, b.key(i))
		if err != nil {
			return nil, err
		}
		ids[i] = member.Cluster
	}
	return ids, nil
}

func writeCases() []speedCase {
	add := func(goroutines, rounds int) storeCase {
		return func(b *bench, m *meter, db *engine.DB) error {
			records, before := b.fresh(rounds*b.calls()), db.Counters().Syncs
			err := m.spread(goroutines, len(records), func(i int) error { return errorOf(db.Add(b.ctx, records[i])) })
			m.Note = fmt.Sprintf("%.2f syncs a call", float64(db.Counters().Syncs-before)/float64(len(records)))
			return err
		}
	}
	return []speedCase{
		apiCase("add", add(1, 1)),
		apiCase("add-concurrent", add(clients, 4)).versus("api/add"),
		apiCase("add-batch", func(b *bench, m *meter, db *engine.DB) error {
			const batches = 20
			records := slices.Collect(slices.Chunk(b.fresh(batches*b.batch()), b.batch()))
			err := m.each(batches, func(i int) error { return errorOf(db.Add(b.ctx, records[i]...)) })
			m.setItems(batches * b.batch())
			return err
		}),
		apiCase("update", func(b *bench, m *meter, db *engine.DB) error {
			records := b.fresh(b.calls())
			return m.each(len(records), func(i int) error {
				records[i].ID = b.key(i).ID
				return errorOf(db.Add(b.ctx, records[i]))
			})
		}),
		apiCase("delete", func(b *bench, m *meter, db *engine.DB) error {
			keys := b.doomed(max(b.calls()/2, 2))
			return m.each(len(keys), func(i int) error { return errorOf(db.Delete(b.ctx, keys[i])) })
		}),
		apiCase("decide", func(b *bench, m *meter, db *engine.DB) error {
			return m.each(4*min(b.calls(), 15), func(i int) error {
				decide := []func(context.Context, engine.Key, engine.Key) error{db.Link, db.Forget, db.Unlink, db.Forget}[i%4]
				return decide(b.ctx, b.key(i/4), b.key(i/4+1))
			})
		}),
		{name: "api/churn", run: churn},
		wholeStoreCase("recluster", func(b *bench, db *engine.DB) error { return db.Recluster(b.ctx, engine.Tuning{}) }),
		wholeStoreCase("compact", func(b *bench, db *engine.DB) error { return db.Compact(b.ctx, engine.CompactOptions{}) }),
	}
}

// churn replaces all the records of a small store many times over, and reports
// how its size on disk moves.
func churn(b *bench, m *meter) error {
	const rounds = 20
	size := min(5*b.batch(), b.input.rows)
	var sizes []int64
	err := withStore(b.scratchPath("store"), engine.Options{}, func(db *engine.DB) error {
		var old []engine.Key
		return m.once(rounds*size, func() error {
			for round := range rounds {
				records, keys := make([]engine.Record, size), make([]engine.Key, size)
				for i := range records {
					records[i] = b.spare(round*size + i)
					keys[i] = records[i].Key()
				}
				if err := errors.Join(errorOf(db.Add(b.ctx, records...)), errorOf(db.Delete(b.ctx, old...))); err != nil {
					return err
				}
				stats, err := db.Stats(b.ctx)
				if err != nil {
					return err
				}
				old, sizes = keys, append(sizes, stats.DiskBytes)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	m.DiskBytes = sizes[rounds-1]
	m.Note = fmt.Sprintf("%s after a quarter, %s after half", spellBytes(sizes[rounds/4-1]), spellBytes(sizes[rounds/2-1]))
	return nil
}
