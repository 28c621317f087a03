package engine

import (
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/base/memory"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/catalog"
)

// Measure is a string that names a way to compare records.
type Measure = catalog.Measure

// Auto learns from the records what their columns hold and what agreeing on
// them is worth. The others compare sets of tokens, exactly.
const (
	Auto    Measure = catalog.Auto
	Jaccard Measure = catalog.Jaccard
	Cosine  Measure = "cosine"
	Dice    Measure = "dice"
)

// Index is a string that names a way to find neighbours under a set measure.
type Index = catalog.Index

// All but MinHash are exact, and give the same clusters. Adaptive is the
// default and the fastest; the others are there to compare it with.
const (
	Adaptive    Index = "adaptive"
	Significant Index = "significant"
	MinHash     Index = "minhash"
	// MTree splits nodes by mM_RAD, and MTreeRandom at random.
	MTree       Index = "mtree"
	MTreeRandom Index = "mtree-random"
)

// Policy is a string that names a way to form clusters from neighbours.
type Policy = catalog.Policy

const (
	// Linkage joins groups whose members match on average, so clusters merge
	// and split as records come and go. It is the default.
	Linkage Policy = catalog.Linkage
	// Vote puts each record in the cluster that its K nearest neighbours vote
	// for (Cesario, Folino, Manco and Pontieri, 2005). It needs a set measure.
	Vote Policy = catalog.Vote
)

// Kind says what a column holds, such as "given-name", "date" or "phone".
type Kind = match.Kind

// Kinds lists the kinds that a column can be declared to hold.
func Kinds() []Kind { return match.Kinds() }

// Options configure a DB. The zero value works, for a new store and for any
// existing one.
type Options struct {
	Settings

	// Distance replaces the Auto measure's score. It returns 0 for records that
	// are surely the same and 1 for unrelated ones; they match when one minus
	// that reaches Threshold, which defaults to 0.5. It is asked only about
	// records that share an uncommon value, from many goroutines at once, and
	// must not call the DB. A store made with it needs it for every write.
	Distance func(a, b Record) float64

	// Memory is roughly the bytes that caches and an Import may use, whatever
	// the size of the store. Zero is DefaultMemory, or half of the memory limit
	// of the container or the machine if that is less.
	Memory int64
	// Logger, if not nil, is told of what makes a call slow: fits, upgrades,
	// compactions, write stalls and recoveries, each with its duration. It is never
	// given a record's id or values, and its handler must not call the DB.
	Logger *slog.Logger
	// ReadOnly changes no file, and lets other read-only openers share the store.
	ReadOnly bool
	// MustExist refuses to create the store.
	MustExist bool
	// NoSync is for a store that will be thrown away: a power cut may destroy it.
	NoSync bool
	// NoCache and NoInline make every block and bucket that is needed come from
	// a file. They are for counting I/O, and slow.
	NoCache, NoInline bool

	fs       vfs.FS // nil is the operating system's
	pageSize int
	bulkFrom int // records in an edit; zero is mvcc.BulkRecords
}

// DefaultMemory is the Memory of zero Options, where memory is plentiful.
const DefaultMemory = memory.MaxDefaultBudget

// Settings are the options that stay with a store. They are fixed once it has
// had a record: after that a zero field means "as stored", and one that differs
// is refused with ErrOptions.
type Settings struct {
	Measure Measure `json:"measure"`
	// Tokens is "words" (the default), "stems", "space" or "qgram:N". It and
	// Index apply to the set measures.
	Tokens string `json:"tokens,omitempty"`
	Index  Index  `json:"index,omitempty"`
	Policy Policy `json:"policy"`
	// K is how many neighbours a record is linked to, or polls, under a set
	// measure. The default is 10.
	K int `json:"k,omitempty"`

	// Columns, if any, are the only ones compared. The rest are still stored.
	Columns []string `json:"columns,omitempty"`
	// IDColumn and SourceColumn name fields that hold a record's ID and Source,
	// and are not compared. IDColumn defaults to "id" in any letter case.
	IDColumn     string `json:"id_column,omitempty"`
	SourceColumn string `json:"source_column,omitempty"`
	// LinkOnly promises that no source holds the same thing twice, so a cluster
	// has at most one record of each.
	LinkOnly bool `json:"link_only,omitempty"`

	Tuning
}

// Tuning is the settings that Recluster can change.
type Tuning struct {
	// Threshold is the least match probability under Auto, where zero lets the
	// model choose. Under a set measure it is the least similarity, 0.8 by default.
	Threshold float64 `json:"threshold,omitempty"`
	// Ignore names columns that are stored but not compared.
	Ignore []string `json:"ignore,omitempty"`
	// Kinds declares what columns hold, in place of what Auto would infer.
	Kinds map[string]Kind `json:"kinds,omitempty"`
	// Veto names columns in which differing values forbid a match under Auto.
	Veto []string `json:"veto,omitempty"`
	// MustMatch names columns, such as a customer number, in which an equal value
	// makes records one entity. Blanks and placeholders join nothing. A veto,
	// LinkOnly and decisions take precedence; DB.Conflicts lists where they did.
	MustMatch []string `json:"must_match,omitempty"`
}
