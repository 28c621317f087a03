package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/erdb/erdb/engine"
)

func person(id, name, email, address string) engine.Record {
	return engine.Record{ID: id, Fields: []engine.Field{
		{Name: "name", Value: name}, {Name: "email", Value: email}, {Name: "address", Value: address},
	}}
}

// A whole host program: it stores customers, looks a visitor up among them, and
// follows the change feed.
func Example() {
	dir, err := os.MkdirTemp("", "customers")
	if err != nil {
		log.Fatal(err)
	}
	if err := keepCustomers(context.Background(), dir); err != nil {
		log.Fatal(err)
	}
	if err := os.RemoveAll(dir); err != nil {
		log.Fatal(err)
	}
	// Output:
	// record 1 is in cluster 1
	// record 2 is in cluster 2
	// record 3 is in cluster 1
	// the visitor is probably record 2
	// change 1: created cluster 1 [1 3]
	// change 2: created cluster 2 [2]
	// change 3: deleted cluster 1 [1]
}

func keepCustomers(ctx context.Context, dir string) error {
	db, err := engine.Open(dir, engine.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // every write is durable already

	results, err := db.Add(ctx,
		person("1", "Katherine Obuya", "k.obuya@example.com", "12 Wharf Road, Leith"),
		person("2", "Tomas Lindgren", "tomas@example.org", "7 Mill Lane, Ely"),
		person("3", "Kate Obuya", "K.Obuya@example.com", "12 Wharf Rd, Leith"))
	if err != nil {
		return err
	}
	for _, r := range results {
		fmt.Println("record", r.ID, "is in cluster", r.Cluster)
	}

	matches, err := db.Match(ctx, person("", "Tomas Lindgern", "tomas@example.org", ""), engine.MatchOptions{})
	if err != nil {
		return err
	}
	for _, m := range matches {
		fmt.Println("the visitor is probably record", m.ID)
	}

	if _, err := db.Delete(ctx, engine.Key{ID: "1"}); err != nil {
		return err
	}
	for change, err := range db.Changes(ctx, 0) {
		if err != nil {
			return err
		}
		fmt.Printf("change %d: %s cluster %d %v\n", change.Seq, change.Kind, change.Cluster, change.Records)
	}
	return nil
}
