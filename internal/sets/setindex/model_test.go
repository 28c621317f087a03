package setindex

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/transaction"
)

func ruleOf(t testing.TB, measure setsim.Measure, threshold string) setsim.Rule {
	parsed, err := setsim.ParseThreshold(threshold)
	require.NoError(t, err)
	return setsim.Rule{Measure: measure, Threshold: parsed}
}

// rig is an index in a store, beside a plain copy of its records.
type rig struct {
	*Index
	t       testing.TB
	fs      vfs.FS
	store   *transaction.Store
	records map[uint32][]string // sorted distinct tokens
	last    uint32
}

func newRig(t testing.TB, c Config) *rig {
	r := &rig{Index: &Index{config: c}, t: t, fs: vfs.NewMem(), records: map[uint32][]string{}}
	r.reopen()
	t.Cleanup(func() { require.NoError(t, r.store.Close()) })
	return r
}

func (r *rig) reopen() {
	if r.store != nil {
		require.NoError(r.t, r.store.Close())
	}
	var err error
	r.store, err = transaction.Open("db", transaction.Options{FS: r.fs, PageSize: r.config.PageSize, NoCache: r.config.NoCache})
	require.NoError(r.t, err)
	r.Index, err = New(r.config)
	require.NoError(r.t, err)
}

func (r *rig) transact(do func(tx *transaction.Tx)) {
	tx, err := r.store.Begin(false)
	require.NoError(r.t, err)
	defer tx.Abort()
	do(tx)
	require.NoError(r.t, tx.Commit(nil))
}

// apply commits a batch, and calls during, if it is not nil, before the flush.
func (r *rig) apply(remove []uint32, put []Doc, during func(*Session)) {
	for _, num := range remove {
		delete(r.records, num)
	}
	for _, doc := range put {
		r.records[doc.Num] = tokensOf(doc.Values)
	}
	r.transact(func(tx *transaction.Tx) {
		s, err := r.Begin(tx)
		require.NoError(r.t, err)
		require.NoError(r.t, s.Apply(remove, put))
		if during != nil {
			during(s)
		}
		require.NoError(r.t, s.Flush())
	})
}

func (r *rig) docs(texts ...string) (docs []Doc) {
	for _, text := range texts {
		r.last++
		docs = append(docs, Doc{Num: r.last, Values: []string{text}})
	}
	return docs
}

func (r *rig) find(text string, rule setsim.Rule, k int) []Neighbour {
	v, err := r.store.View()
	require.NoError(r.t, err)
	defer v.Release()
	found, err := r.Search(v, [][]string{{text}}, rule, k)
	require.NoError(r.t, err)
	return found[0]
}

func (r *rig) check() error {
	v, err := r.store.View()
	require.NoError(r.t, err)
	defer v.Release()
	return r.Check(v, func(visit func(Doc) error) error {
		for num, tokens := range r.records {
			if err := visit(Doc{Num: num, Values: tokens}); err != nil {
				return err
			}
		}
		return nil
	})
}

func tokensOf(values []string) []string {
	return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.Join(values, " "))))
}

func (r *rig) bruteForce(query []string, self, below uint32, rule setsim.Rule, k int) (found []Neighbour) {
	for num, tokens := range r.records {
		overlap := 0
		for _, t := range query {
			if _, shared := slices.BinarySearch(tokens, t); shared {
				overlap++
			}
		}
		if num != self && (below == 0 || num < below) && rule.Matches(overlap, len(query), len(tokens)) {
			found = append(found, Neighbour{num, rule.Measure.Similarity(overlap, len(query), len(tokens))})
		}
	}
	slices.SortFunc(found, func(a, b Neighbour) int {
		return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), cmp.Compare(a.Num, b.Num))
	})
	if k > 0 && len(found) > k {
		found = found[:k]
	}
	return found
}

// randomText is often a copy or a near copy of a record, and has skewed tokens.
func (r *rig) randomText(rng *rand.Rand, longest int) string {
	var tokens []string
	fresh := rng.IntN(longest + 1)
	if like := r.records[1+rng.Uint32N(r.last+1)]; len(like) > 0 && rng.IntN(4) > 0 {
		tokens, fresh = slices.Clone(like), rng.IntN(2)
		for range rng.IntN(min(len(like), 2+longest/20)) {
			at := rng.IntN(len(tokens))
			tokens = slices.Delete(tokens, at, at+1)
		}
	}
	for range min(fresh, longest-len(tokens)) {
		tokens = append(tokens, fmt.Sprint("t", rng.IntN(1+rng.IntN(3*longest))))
	}
	return strings.Join(tokens, " ")
}

// churn makes random adds, updates, deletes, purges and reopens, and holds every
// kind of search to brute force as it goes.
func (r *rig) churn(seed uint64, rounds, longest int) {
	t, rule, rng := r.t, r.config.Rule, rand.New(rand.NewPCG(seed, 0))
	for round := range rounds {
		var remove []uint32
		var put []Doc
		stored := slices.Sorted(maps.Keys(r.records))
		for _, i := range rng.Perm(len(stored))[:rng.IntN(len(stored)/8+1)] {
			if remove = append(remove, stored[i]); rng.IntN(2) == 0 {
				put = append(put, Doc{Num: stored[i], Values: []string{r.randomText(rng, longest)}})
			}
		}
		for range 1 + rng.IntN(40) {
			put = append(put, r.docs(r.randomText(rng, longest))...)
			r.records[r.last] = tokensOf(put[len(put)-1].Values)
		}
		r.apply(remove, put, func(s *Session) {
			nums := slices.Sorted(maps.Keys(r.records))
			rng.Shuffle(len(nums), func(i, j int) { nums[i], nums[j] = nums[j], nums[i] })
			nums = nums[:min(len(nums), 25)]
			k, below := rng.IntN(5), rng.Uint32N(2)*rng.Uint32N(r.last)
			found, err := s.Nearest(nums, k, below)
			require.NoError(t, err)
			require.NoError(t, s.Load(nums))
			for i, num := range nums {
				require.Equal(t, r.bruteForce(r.records[num], num, below, rule, k), found[i], "seed %d round %d record %d", seed, round, num)
				alone, err := s.Nearest(nums[i:i+1], k, below) // this goes through the memo
				require.NoError(t, err)
				require.Equal(t, found[i], alone[0])
				for _, n := range found[i] {
					if slices.Contains(nums, n.Num) {
						require.Equal(t, n.Similarity, s.Similarity(num, n.Num))
					}
				}
			}
		})
		switch rng.IntN(6) {
		case 0:
			r.reopen()
		case 1:
			r.transact(func(tx *transaction.Tx) { require.NoError(t, r.Purge(tx)) })
		}
		require.NoError(t, r.check(), "seed %d round %d", seed, round)
		for _, rule := range []setsim.Rule{rule, rule, rule, ruleOf(t, rule.Measure, "0.85"), ruleOf(t, setsim.Dice, "0.2")} {
			text, k := r.randomText(rng, longest)+strings.Repeat(" unseen", rng.IntN(2)), rng.IntN(4)
			require.Equal(t, r.bruteForce(tokensOf([]string{text}), 0, 0, rule, k), r.find(text, rule, k), "seed %d round %d query %q", seed, round, text)
		}
	}
}

func TestExactIndexesAgreeWithBruteForce(t *testing.T) {
	const eightBits = 32
	jaccard, cosine, dice := setsim.Jaccard, setsim.Cosine, setsim.Dice
	for seed, c := range []struct {
		measure   setsim.Measure
		threshold string
		longest   int
		Config
	}{
		{jaccard, "0.5", 6, Config{splitLimit: 3}},
		{jaccard, "0.8", 12, Config{splitLimit: 3, NoInline: true, NoCache: true}},
		{jaccard, "0.2", 8, Config{splitLimit: 3}},
		{jaccard, "1", 3, Config{splitLimit: 3}},
		{jaccard, "0.95", 90, Config{splitLimit: 3}},
		{jaccard, "0.6", 110, Config{splitLimit: 30}},
		{jaccard, "0.6", 8, Config{}},
		{cosine, "0.7", 8, Config{splitLimit: 3}},
		{dice, "2/3", 8, Config{splitLimit: 3}},
		{jaccard, "0.5", 6, Config{splitLimit: 3, dropBits: eightBits}},
		{jaccard, "0.8", 30, Config{splitLimit: 3, dropBits: eightBits}},
		{cosine, "0.6", 5, Config{splitLimit: 5, dropBits: eightBits}},
		{dice, "0.8", 10, Config{splitLimit: 5, dropBits: eightBits + 4}},
		{jaccard, "0.8", 12, Config{Index: Significant}},
		{cosine, "0.8", 7, Config{Index: Significant, dropBits: eightBits}},
		{jaccard, "0.7", 12, Config{Index: MTree, PageSize: 512}},
		{jaccard, "0.3", 18, Config{Index: MTreeRandom, PageSize: 512}},
	} {
		c.Rule = ruleOf(t, c.measure, c.threshold)
		t.Run(fmt.Sprint(cmp.Or(c.Index, Adaptive), c.Rule, c.longest, c.dropBits), func(t *testing.T) {
			t.Parallel()
			rounds := 12
			if testing.Short() {
				rounds = 4
			}
			newRig(t, c.Config).churn(uint64(seed), rounds, c.longest)
		})
	}
}
