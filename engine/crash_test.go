package engine_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"path"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/simfs"
)

var long = flag.Bool("long", false, "run at least 10,000 crashes and 10,000 faults")

// Every test of the package must leave no goroutine behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const simDir = "db"

type step = func(*engine.DB) error

func fold[T any](sum *xxhash.Digest, items iter.Seq2[T, error]) error {
	for item, err := range items {
		if err != nil {
			return err
		}
		fmt.Fprintln(sum, item)
	}
	return nil
}

// contents sums up the records with their clusters, the feed and the decisions.
func contents(db *engine.DB) (string, error) {
	ctx, sum := context.Background(), xxhash.New()
	decisions, err := db.Decisions(ctx)
	for i := range decisions {
		decisions[i].Time = time.Time{}
	}
	err = errors.Join(err, fold(sum, db.Records(ctx)), fold(sum, db.Changes(ctx, 0)))
	return fmt.Sprintf("%x %v", sum.Sum64(), decisions), err
}

func checkedContents(db *engine.DB) (string, error) {
	if err := db.Check(context.Background()); err != nil {
		return "", err
	}
	return contents(db)
}

func adding(records ...engine.Record) step {
	return func(db *engine.DB) error {
		_, err := db.Add(context.Background(), records...)
		return err
	}
}

func deleting(records ...engine.Record) step {
	return func(db *engine.DB) error {
		var keys []engine.Key
		for _, r := range records {
			keys = append(keys, r.Key())
		}
		_, err := db.Delete(context.Background(), keys...)
		return err
	}
}

func compacting(db *engine.DB) error {
	return db.Compact(context.Background(), engine.CompactOptions{})
}

// workloadKinds lists the stores that are put on trial.
func workloadKinds() []string {
	if testing.Short() {
		return []string{"adaptive"}
	}
	return []string{"auto", "adaptive", "mtree"}
}

// mixedWorkload has small and ingested commits, updates, deletes, decisions,
// refits, bucket splits and a compaction.
func mixedWorkload(t testing.TB, kind string, seed uint64) (simfs.Workload[*engine.DB], engine.Options) {
	ctx := context.Background()
	options := engine.Options{NoInline: seed%2 == 1}
	var r []engine.Record
	if kind == "auto" {
		r, _ = somePeople(t, 60, seed)
	} else {
		options.Settings = jaccardAt(0.8).Settings
		options.Index = engine.Index(kind)
		random := rand.New(rand.NewPCG(seed, 0))
		for i := range 60 { // the one rare token that most share splits its bucket
			a, b := random.IntN(6), random.IntN(8)
			r = append(r, textRecord(fmt.Sprint(i), fmt.Sprintf("a%d b%d shared", a, b)))
		}
		r[0] = textRecord("0", "a0 a1 a2 a3 a4 a5 b0 b1 b2 b3 b4 b5 b6 b7")
	}
	updated := engine.Record{ID: r[3].ID, Fields: r[30].Fields}
	return simfs.Workload[*engine.DB]{
		Open:  func(fs *simfs.FS) (*engine.DB, error) { return engine.Open(simDir, engine.InMiniature(options, fs)) },
		State: checkedContents,
		Sessions: [][]step{
			{adding(r[0]), adding(r[1:20]...), adding(r[20]), adding(r[21:24]...)},
			{
				func(db *engine.DB) error { return db.Link(ctx, r[1].Key(), r[2].Key()) },
				adding(r[24:58]...), adding(updated), deleting(r[5], r[6]),
			},
			{compacting, adding(r[58])},
			{
				deleting(r[30:50]...),
				func(db *engine.DB) error { return db.Unlink(ctx, r[7].Key(), r[8].Key()) },
				adding(r[59]),
			},
		},
	}, options
}

// stagedWorkload has a first load, a large add and a recluster, each of which spills to temporary files.
func stagedWorkload(t testing.TB, seed uint64) simfs.Workload[*engine.DB] {
	ctx := context.Background()
	records, _ := somePeople(t, 60, seed)
	importing := func(records []engine.Record) step {
		return func(db *engine.DB) error {
			_, err := db.Import(ctx, streamOf(records), engine.ImportOptions{})
			return err
		}
	}
	return simfs.Workload[*engine.DB]{
		Open: func(fs *simfs.FS) (*engine.DB, error) {
			db, err := engine.Open(simDir, engine.InMiniature(engine.Options{NoInline: seed%2 == 1}, fs))
			if err == nil {
				db.SetMemory(48 << 10)
			}
			return db, err
		},
		State: checkedContents,
		Sessions: [][]step{
			{importing(records[:25]), deleting(records[3])},
			{importing(records[20:]), func(db *engine.DB) error { return db.Recluster(ctx, engine.Tuning{Threshold: 0.9}) }},
		},
	}
}

// onTrial runs a sweep over a sample of operations, or under -long over all of
// them, with new seeds until there have been enough.
func onTrial(t *testing.T, oneIn int, sweep func(simfs.Workload[*engine.DB], simfs.Trial) (int, error)) {
	enough := 1
	switch {
	case *long:
		oneIn, enough = 1, 10_000
	case testing.Short():
		oneIn *= 10
	}
	total := 0
	for seed := uint64(1); total < enough; seed++ {
		for i, kind := range workloadKinds() {
			w, _ := mixedWorkload(t, kind, seed)
			count, err := sweep(w, simfs.Trial{Seed: seed<<8 | uint64(i), OneIn: oneIn})
			require.NoError(t, err, "%s, seed %d", kind, seed)
			total += count
		}
		count, err := sweep(stagedWorkload(t, seed), simfs.Trial{Seed: seed, OneIn: oneIn})
		require.NoError(t, err, "staged loads, seed %d", seed)
		total += count
	}
	t.Log(total, "with nothing lost")
}

func TestCrashesLoseNothing(t *testing.T) { onTrial(t, 50, simfs.Workload[*engine.DB].Crashes) }

func TestFaultsLoseNothing(t *testing.T) { onTrial(t, 200, simfs.Workload[*engine.DB].Faults) }

// The crash test is worth something only if it notices a sync that is gone.
func TestCrashesExposeAMissingSync(t *testing.T) {
	for _, pattern := range []string{"pages", "*.log"} {
		w, _ := mixedWorkload(t, "mtree", 1)
		created := false // the first commit has begun
		_, err := w.Crashes(simfs.Trial{Seed: 1, OneIn: 8, Skip: func(op simfs.Op) bool {
			created = created || op.Name == "rename"
			matched, _ := path.Match(pattern, path.Base(op.Path))
			return created && op.Name == "sync" && matched
		}})
		require.ErrorContains(t, err, "crash before", pattern)
	}
}
