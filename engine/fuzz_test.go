package engine_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// FuzzStoredRow puts any bytes in any row, under good checksums, which reaches
// every decoder of stored values. A panic would show as an internal error.
func FuzzStoredRow(f *testing.F) {
	var stores []sound
	for i, kind := range workloadKinds() {
		s := soundStore(f, kind)
		stores = append(stores, s)
		s.tampered(f, func(tx *transaction.Tx) {
			for table := range kv.Table(math.MaxUint8) {
				require.NoError(f, tx.KV.Scan(table, 0, func(key uint64, value []byte) (bool, error) {
					if !testing.Short() || table == kv.Meta && i == 0 {
						f.Add(uint8(i), uint8(table), key, slices.Clone(value[:max(len(value)-1, 0)]))
					}
					return table == kv.Meta, nil
				}))
			}
		})
	}
	f.Fuzz(func(t *testing.T, store, table uint8, key uint64, value []byte) {
		fs := stores[int(store)%len(stores)].tampered(t, func(tx *transaction.Tx) {
			if kv.Table(table) == kv.Meta {
				tx.Write.SetMeta(kv.MetaKey(key), value)
			} else {
				tx.Write.Run(kv.Table(table)).Set(key, value)
			}
		})
		db, err := engine.Open(simDir, engine.InMiniature(engine.Options{}, fs))
		if err == nil {
			_, err = contents(db)
			err = errors.Join(err, db.Check(t.Context()), db.Close())
		}
		if err != nil {
			require.NotContains(t, err.Error(), "internal error")
		}
	})
}
