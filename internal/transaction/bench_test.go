package transaction_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

const benchRows = 500_000

var benchTables = []kv.Table{kv.Records, kv.Postings, kv.Memberships, kv.Clusters}

func fillBulk(b *testing.B, s *transaction.Store) {
	tx, err := s.Begin(true)
	require.NoError(b, err)
	value := make([]byte, 64)
	for _, table := range benchTables {
		run := tx.Write.Run(table)
		for key := range uint64(benchRows) {
			run.Set(key, value)
		}
	}
	require.NoError(b, tx.Commit(nil))
}

func benchStore(b *testing.B) *transaction.Store {
	s, err := transaction.Open(b.TempDir(), transaction.Options{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, s.Close()) })
	return s
}

func BenchmarkCreateAndClose(b *testing.B) {
	dir, n := b.TempDir(), 0
	for b.Loop() {
		n++
		s, err := transaction.Open(filepath.Join(dir, fmt.Sprint(n)), transaction.Options{})
		require.NoError(b, err)
		require.NoError(b, s.Close())
		b.ReportMetric(float64(s.Counters().Syncs), "syncs")
	}
}

func BenchmarkBulkCommit(b *testing.B) {
	s := benchStore(b)
	for b.Loop() {
		fillBulk(b, s)
	}
}

func BenchmarkSmallCommit(b *testing.B) {
	s := benchStore(b)
	fillBulk(b, s)
	random, value := rand.New(rand.NewPCG(1, 1)), make([]byte, 64)
	for b.Loop() {
		tx, err := s.Begin(false)
		require.NoError(b, err)
		for _, table := range benchTables {
			keys := []uint64{random.Uint64N(benchRows), random.Uint64N(benchRows), random.Uint64N(benchRows)}
			slices.Sort(keys)
			keys = slices.Compact(keys)
			run := tx.Write.Run(table)
			require.NoError(b, tx.KV.GetMany(table, keys, func(i int, _ []byte) error {
				run.Set(keys[i], value)
				return nil
			}))
		}
		require.NoError(b, tx.Commit(nil))
	}
}

func BenchmarkDenseRead(b *testing.B) {
	s := benchStore(b)
	fillBulk(b, s)
	v, err := s.View()
	require.NoError(b, err)
	defer v.Release()
	keys := make([]uint64, benchRows)
	for i := range keys {
		keys[i] = uint64(i)
	}
	for b.Loop() {
		require.NoError(b, v.KV.GetMany(kv.Records, keys, func(int, []byte) error { return nil }))
	}
}
