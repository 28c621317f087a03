package kv

import (
	"encoding/binary"
	"fmt"
)

// Table is the first byte of a key. The numbers are part of the file format.
type Table byte

// The tables. A new one takes a new number and a line in tableNames.
const (
	Meta        Table = 0
	Records     Table = 1
	Tombstones  Table = 2
	RecordIDs   Table = 3
	Postings    Table = 4
	Signatures  Table = 5
	Memberships Table = 6
	Clusters    Table = 7
	Feed        Table = 8
	Decisions   Table = 9
	Buckets     Table = 10
	BucketPages Table = 11
	Models      Table = 12
	MustMatch   Table = 18

	Tokens       Table = 20
	Sets         Table = 21
	SetLeaders   Table = 22
	Followers    Table = 23
	Subkeys      Table = 24
	Sketches     Table = 25
	OtherSubkeys Table = 26

	QueryLog Table = 30
)

var tableNames = map[Table]string{
	Meta:        "meta",
	Records:     "records",
	Tombstones:  "tombstones",
	RecordIDs:   "record ids",
	Postings:    "postings",
	Signatures:  "signatures",
	Memberships: "memberships",
	Clusters:    "clusters",
	Feed:        "feed",
	Decisions:   "decisions",
	Buckets:     "buckets",
	BucketPages: "bucket pages",
	Models:      "models",
	MustMatch:   "must-match values",

	Tokens:       "tokens",
	Sets:         "token sets",
	SetLeaders:   "set leaders",
	Followers:    "set followers",
	Subkeys:      "subkeys",
	Sketches:     "set sketches",
	OtherSubkeys: "other subkeys",

	QueryLog: "query log",
}

// isArray reports whether a table's owner caches its rows, decoded.
func (t Table) isArray() bool { return t == Signatures || t == Memberships || t == Sketches }

func (t Table) String() string {
	if name, ok := tableNames[t]; ok {
		return name
	}
	return fmt.Sprintf("table %d", byte(t))
}

// MetaKey names a row of the Meta table. The numbers are part of the file format.
type MetaKey uint64

// The rows of the Meta table.
const (
	MetaCommit         MetaKey = 0 // the number of the last commit
	MetaPages          MetaKey = 1 // the page file's length and free pages
	MetaBuckets        MetaKey = 2 // the bucket cleaner's totals and cursor
	MetaErased         MetaKey = 3 // the updates and deletes that a compaction has erased
	MetaFork           MetaKey = 4 // present in a backup or a rebuilt store until its first feed event
	MetaStalePositions MetaKey = 5 // the feed positions that an erasure has made stale

	MetaSettings  MetaKey = 10 // the options that stay with the store
	MetaSchema    MetaKey = 11 // the names of columns and sources
	MetaCounts    MetaKey = 12 // the engine's counters and refit cursor
	MetaRecordIDs MetaKey = 13 // the layout of RecordIDs
	MetaPostings  MetaKey = 14 // the layout of Postings

	MetaMustMatch   MetaKey = 18 // the layout of MustMatch
	MetaFingerprint MetaKey = 19 // identifies the code that derived the model and the index

	MetaSets         MetaKey = 20 // the last token and group numbers, and the M-tree's root
	MetaSetLeaders   MetaKey = 21 // the layout of SetLeaders
	MetaSubkeys      MetaKey = 22 // the layout of Subkeys
	MetaOtherSubkeys MetaKey = 23 // the layout of OtherSubkeys

	MetaPivots   MetaKey = 30 // the high-frequency queries that have similarity tables
	MetaRows     MetaKey = 31 // the row counts of those tables
	MetaQueryLog MetaKey = 32 // the extent of QueryLog
)

const keySize = 9

func putKey(dst *[keySize]byte, t Table, key uint64) []byte {
	dst[0] = byte(t)
	binary.BigEndian.PutUint64(dst[1:], key)
	return dst[:]
}
