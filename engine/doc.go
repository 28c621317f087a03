// Package engine is an embedded database that knows which of its records are
// the same real-world thing.
//
// Open a DB and Add, change or Delete records: it keeps them in clusters of
// duplicates, comparing each with a few others however large the store. Match
// finds a record's duplicates without storing it, Record and Cluster read the
// result, and Changes lists everything that has happened to the clusters. With
// zero Options, the DB learns from the records themselves how to compare them.
//
// # Cluster ids
//
// A ClusterID survives additions, deletions that leave a member, refits and
// reopening. When clusters merge or split, the larger part keeps the id. A
// retired id is never used again, and Cluster follows it to its successor.
//
// # Durability
//
// A call that writes is atomic, and durable when it returns nil. Import and
// Recluster, which may be larger than memory, are a series of such commits.
// After an I/O error the call is either wholly there or wholly absent, and
// repeating it is safe.
//
// # Upgrades
//
// A store that an earlier version wrote opens with all its data. The first call
// that needs its model or index derives them again; see [DB.Upgrade].
//
// # Concurrency
//
// A DB is safe for use by many goroutines. Writes take turns, and small ones
// that wait together share a sync. A read or an iterator sees one committed
// state and never waits for a writer. One process owns a store at a time.
//
// What a method returns belongs to the caller, and a DB keeps no reference to
// what it is given. The package never prints, exits or panics, and runs no work
// of its own between calls but the tidying of its files.
package engine
