// Package setindex finds the neighbours of records under Jaccard, cosine or Dice
// similarity. It keeps a dictionary of tokens, each record's set of token
// numbers, and one index over those sets: a subkey scheme or an M-tree.
//
// Records with the same set are twins. Only the earliest, their leader, is in
// the index, so a million copies of one row cost a search no more than one does.
// A record with no tokens is stored, but matches nothing.
package setindex

import (
	"cmp"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/column"
	"github.com/erdb/erdb/internal/transaction"
)

// The values of Config.Index. All but MinHash are exact.
const (
	Adaptive    = "adaptive"
	Significant = "significant"
	MinHash     = "minhash"
	MTree       = "mtree"        // with mM_RAD splits
	MTreeRandom = "mtree-random" // with Random splits
)

// Config describes an index. Tokens, Index and the measure must stay the same for
// the life of a store, and a new threshold needs Rebuild.
type Config struct {
	Rule   setsim.Rule
	Tokens token.Scheme
	// Index is one of the names above; "" is Adaptive.
	Index string
	// PageSize is the store's, which limits a set under an M-tree. Zero is 4 KiB.
	PageSize int
	// NoInline keeps every bucket in the page file, and NoCache caches nothing.
	NoInline, NoCache bool
	// NoMemo makes each search of a session read for itself all that it needs.
	NoMemo bool

	// Tests shorten every hash by dropBits, split buckets early, and rebuild and
	// check a few records at a time.
	dropBits         uint8
	splitLimit, step int
}

// Doc is the compared values of a record.
type Doc struct {
	Num    uint32
	Values []string
	// Outdated tells Check that the set may have been made from other values.
	Outdated bool
}

// Neighbour is a record that matches a query.
type Neighbour struct {
	Num        uint32
	Similarity float64
}

// Compare puts the better neighbour first, and of two as good the earlier.
func Compare(a, b Neighbour) int {
	return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.Num, b.Num))
}

// Index serves one open store, and is safe for concurrent use.
type Index struct {
	config Config
	// scheme is nil under an M-tree.
	scheme featureindex.Scheme
	// sketches is nil for an index that has too few false candidates to filter.
	sketches  *column.Array[sketch]
	distances atomic.Uint64
}

const (
	sketchCacheBytes = 128 << 20
	// defaultStep is how many records a rebuild or a check holds at a time.
	defaultStep = 1 << 15
)

// leaders maps the hash of a whole set to the leader of its twins.
var leaders = featureindex.Postings{Table: kv.SetLeaders, Meta: kv.MetaSetLeaders, Inline: featureindex.Unpaged}

// New refuses an index that would lose neighbours under the measure.
func New(c Config) (*Index, error) {
	if c.Rule.Threshold.Num == 0 {
		return nil, fmt.Errorf("a %s store needs a threshold above 0", c.Rule.Measure)
	}
	c.Index, c.step = cmp.Or(c.Index, Adaptive), cmp.Or(c.step, defaultStep)
	x := &Index{config: c}
	cacheBytes := int64(sketchCacheBytes)
	if c.NoCache {
		cacheBytes = 0
	}
	var err error
	switch c.Index {
	case Adaptive:
		x.scheme, x.sketches = featureindex.Adaptive{Limit: c.splitLimit}, column.New(sketchFormat, cacheBytes)
	case Significant:
		x.scheme = featureindex.Significant{}
	case MinHash, MTree, MTreeRandom:
		if c.Rule.Measure != setsim.Jaccard {
			return nil, fmt.Errorf("the %s index would lose neighbours under %s: use the jaccard measure or the adaptive index", c.Index, c.Rule.Measure)
		}
		if c.Index == MinHash {
			x.scheme, err = featureindex.NewMinHash(c.Rule.Threshold)
		}
	default:
		err = fmt.Errorf("%q is not an index: use %s", c.Index, strings.Join(Names(), ", "))
	}
	if err != nil {
		return nil, err
	}
	return x, nil
}

// Names lists the values of Config.Index.
func Names() []string { return []string{Adaptive, Significant, MinHash, MTree, MTreeRandom} }

// Distances counts the pairs of sets that have been compared token by token.
func (x *Index) Distances() uint64 { return x.distances.Load() }

// MissRate is the chance of missing a neighbour that lies exactly on the
// threshold; nearer ones are missed less. It is 0 for an exact index.
func (x *Index) MissRate() float64 {
	if m, ok := x.scheme.(featureindex.MinHash); ok {
		return m.MissRate(x.config.Rule.Threshold.Float())
	}
	return 0
}

// Search returns each query's k best matches (all of them if k is 0), best first
// and ties to the earlier record. A rule that is looser than the store's, or has
// another measure, is answered exactly too, but by reading every set.
func (x *Index) Search(v *transaction.View, queries [][]string, rule setsim.Rule, k int) ([][]Neighbour, error) {
	r, err := x.open(v)
	if err != nil {
		return nil, err
	}
	sets, _, err := r.number(queries)
	if err != nil {
		return nil, err
	}
	return r.search(request{rule: rule, k: k}, len(sets), func(lo, hi int) ([]uint32, [][]uint32, error) {
		return make([]uint32, hi-lo), sets[lo:hi], nil
	})
}
