package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
)

// withStore calls use with the store at dir open, and upgraded unless it is read-only.
func (a *app) withStore(dir string, options engine.Options, use func(remote.Store) error) error {
	return a.withStoreNoUpgrade(dir, options, func(db remote.Store) error {
		if !options.ReadOnly {
			if err := a.upgradeIfNeeded(db, dir); err != nil {
				return err
			}
		}
		return use(db)
	})
}

// reading is withStore for a command that never writes.
func (a *app) reading(dir string, use func(remote.Store) error) error {
	return a.withStore(dir, engine.Options{ReadOnly: true, MustExist: true}, use)
}

// writing is withStore for a command that changes a store that exists.
func (a *app) writing(dir string, use func(remote.Store) error) error {
	return a.withStore(dir, engine.Options{MustExist: true}, use)
}

// withCure adds what the user can do about an error of the engine.
func withCure(dir string, err error) error {
	switch {
	case errors.Is(err, engine.ErrOptions):
		return usagef("%s", strings.ReplaceAll(err.Error(), engine.ErrOptions.Error()+": ", ""))
	case errors.Is(err, engine.ErrNotStore):
		return fmt.Errorf("%w\nA store is a folder that 'ercli add STORE FILE' creates, and its name comes first", err)
	case errors.Is(err, engine.ErrCorrupt):
		return fmt.Errorf("%w\nRun 'ercli rebuild %s NEW' to save what is left", err, shellWord(dir))
	}
	return err
}

// resolve finds the record that [SOURCE:]ID addresses. A source that is named
// after a file may be given without the extension.
func resolve(ctx context.Context, db remote.Store, address string) (engine.Key, error) {
	key, err := db.Resolve(ctx, address)
	if source, id, ok := strings.Cut(address, ":"); ok && errors.Is(err, engine.ErrNotFound) {
		var found []engine.Key
		for _, extension := range []string{".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".csv.gz"} {
			if key, err := db.Resolve(ctx, source+extension+":"+id); err == nil {
				found = append(found, key)
			}
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	return key, err
}

func resolvePair(ctx context.Context, db remote.Store, addresses []string) (left, right engine.Key, err error) {
	if left, err = resolve(ctx, db, addresses[0]); err == nil {
		right, err = resolve(ctx, db, addresses[1])
	}
	return left, right, err
}

// storeSize is how many records and clusters a store holds.
type storeSize struct {
	Records  uint64 `json:"records"`
	Clusters uint64 `json:"clusters"`
	// Duplicates is the records beyond the first of each cluster.
	Duplicates uint64 `json:"duplicates"`
	// Groups is the clusters of more than one record.
	Groups uint64 `json:"clusters_with_duplicates"`
}

func sizeOf(stats engine.Stats) storeSize {
	return storeSize{stats.Records, stats.Clusters, stats.Records - stats.Clusters, stats.Clusters - stats.Singles}
}

func (s storeSize) String() string {
	found := "no duplicates"
	if s.Duplicates > 0 {
		found = fmt.Sprintf("%s in %s", count(s.Duplicates, "duplicate"), count(s.Groups, "group"))
	}
	return fmt.Sprintf("%s in %s: %s", count(s.Records, "record"), count(s.Clusters, "cluster"), found)
}

// shellWord quotes text for a command line that the user may copy.
func shellWord(text string) string {
	plain := func(r rune) bool {
		return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("-_./:@+", r)
	}
	if text != "" && strings.TrimLeftFunc(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
