package setindex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/mtree"
)

func words(prefix string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, " %s%d", prefix, i)
	}
	return text.String()
}

// dump returns the rows of a table, keys included.
func (r *rig) dump(table kv.Table) (rows []byte) {
	v, err := r.store.View()
	require.NoError(r.t, err)
	defer v.Release()
	require.NoError(r.t, v.KV.Scan(table, 0, func(key uint64, value []byte) (bool, error) {
		rows = append(fmt.Appendf(rows, "\n%x ", key), value...)
		return true, nil
	}))
	return rows
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		index, threshold string
		measure          setsim.Measure
		want             string
	}{
		{MTree, "0.8", setsim.Cosine, "would lose neighbours under cosine"},
		{MTreeRandom, "0.8", setsim.Dice, "would lose neighbours under dice"},
		{MinHash, "0.8", setsim.Cosine, "would lose neighbours"},
		{MinHash, "0.05", setsim.Jaccard, "raise it to 0.09"},
		{"btree", "0.8", setsim.Jaccard, "use adaptive, significant"},
	} {
		_, err := New(Config{Index: c.index, Rule: ruleOf(t, c.measure, c.threshold)})
		require.ErrorContains(t, err, c.want)
	}
	_, err := New(Config{Index: MinHash, Rule: ruleOf(t, setsim.Jaccard, "0.09")})
	require.NoError(t, err)
}

func TestLimitsOnARecord(t *testing.T) {
	for _, c := range []struct {
		index, threshold string
		most             int
		want             string
	}{
		{Significant, "0.8", 24, "16384 subkeys"},
		{Significant, "0.5", 15, "16384 subkeys"},
		{MTree, "0.8", 242, mtree.ErrTooLarge.Error()},
	} {
		r := newRig(t, Config{Index: c.index, Rule: ruleOf(t, setsim.Jaccard, c.threshold)})
		longest, tooLong := words("w", c.most), words("w", c.most+1)
		require.NoError(t, r.Validate([]string{longest, longest}))
		require.ErrorContains(t, r.Validate([]string{tooLong}), c.want)
		r.apply(nil, r.docs(longest), nil)
		require.Len(t, r.find(tooLong, r.config.Rule, 0), 1, "a query has no limit")
	}
}

// Each of these makes every record a candidate for every other in a plain
// prefix index.
func TestWorkIsBoundedUnderSkew(t *testing.T) {
	const records, k = 2000, 5
	for _, c := range []struct{ name, threshold, text string }{
		{"identical rows", "0.5", "a b c%.0s"},
		{"one token everywhere", "0.5", "common u%s"},
		{"a template that matches", "0.8", "u%s" + words("c", 9)},
		{"a template that just fails", "0.85", "u%s" + words("c", 9)},
		{"a long template", "0.8", "u%s" + words("c", 60)},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, c.threshold)})
			texts := make([]string, records)
			for i := range texts {
				texts[i] = fmt.Sprintf(c.text, fmt.Sprint(i))
			}
			r.apply(nil, r.docs(texts[1:]...), nil)
			r.apply([]uint32{1}, r.docs(texts[0]), func(s *Session) {
				found, err := s.Nearest([]uint32{records}, k, 0)
				require.NoError(t, err)
				require.Equal(t, r.bruteForce(r.records[records], records, 0, r.config.Rule, k), found[0])
			})
			require.LessOrEqual(t, r.Distances(), uint64(sieveChunk))
		})
	}
}

func TestACommonTokenGivesNoCandidates(t *testing.T) {
	r := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, "0.5")})
	var texts []string
	for i := range 500 {
		texts = append(texts, fmt.Sprint("common u", i))
	}
	r.apply(nil, r.docs(texts...), func(s *Session) {
		probes, _, err := s.finder.(*subkeyFinder).draft.Probes([][]uint32{s.tokensOf(7)}, r.config.Rule, nil)
		require.NoError(t, err)
		require.Len(t, probes[0], 1)
		require.Equal(t, []uint32{7}, probes[0][0].IDs)
	})
	require.Len(t, r.find("common", r.config.Rule, 0), 500)
}

func TestMinHashMissesAsFewAsItSays(t *testing.T) {
	const pairs = 1500
	r := newRig(t, Config{Index: MinHash, Rule: ruleOf(t, setsim.Jaccard, "0.8")})
	var texts []string
	var nums []uint32
	for i := range pairs {
		prefix := fmt.Sprint("p", i, "x")
		texts, nums = append(texts, words(prefix, 10), words(prefix, 8)), append(nums, uint32(2*i+1))
	}
	r.apply(nil, r.docs(texts...), func(s *Session) {
		found, err := s.Nearest(nums, 0, 0)
		require.NoError(t, err)
		missed := pairs - len(slices.Concat(found...))
		require.InDelta(t, r.MissRate(), float64(missed)/pairs, 0.015)
	})
	require.InDelta(t, 0.042, r.MissRate(), 0.001)
	r.apply(nums, nil, nil)
	require.NoError(t, r.check())
}

func TestPurgeForgetsOnlyUnusedText(t *testing.T) {
	r := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, "0.5")})
	r.apply(nil, r.docs("secret shared", "public shared"), nil)
	r.apply([]uint32{1}, nil, nil)
	require.Contains(t, string(r.dump(kv.Tokens)), "secret")
	r.transact(func(tx *transaction.Tx) { require.NoError(t, r.Purge(tx)) })
	require.NotContains(t, string(r.dump(kv.Tokens)), "secret")
	require.Equal(t, []Neighbour{{2, 2.0 / 3}}, r.find("secret public shared", r.config.Rule, 0))
}

var tables = []kv.Table{kv.Tokens, kv.Sets, kv.SetLeaders, kv.Followers, kv.Subkeys, kv.Sketches}

func TestSameBytesOnAnyNumberOfThreads(t *testing.T) {
	var dumps [2][]byte
	for i, threads := range []int{1, 4} {
		was := runtime.GOMAXPROCS(threads)
		r, rng := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, "0.7")}), rand.New(rand.NewPCG(3, 3))
		texts := make([]string, passageRecords+500)
		for i := range texts {
			texts[i] = r.randomText(rng, 7)
		}
		r.apply(nil, r.docs(texts...), nil)
		runtime.GOMAXPROCS(was)
		for _, table := range tables {
			dumps[i] = append(dumps[i], r.dump(table)...)
		}
		require.NoError(t, r.check())
	}
	require.True(t, bytes.Equal(dumps[0], dumps[1]))
}

func TestCheckMissesNoLostRow(t *testing.T) {
	for _, table := range tables {
		r := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, "0.5")})
		r.apply(nil, r.docs("a b", "a b", "b c"), nil)
		r.transact(func(tx *transaction.Tx) {
			require.NoError(t, tx.KV.Scan(table, 0, func(key uint64, _ []byte) (bool, error) {
				tx.Write.Run(table).Delete(key)
				return false, nil
			}))
		})
		r.reopen()
		require.ErrorIs(t, r.check(), codec.ErrCorrupt, table)
	}
}

func TestCheckFindsAStrayPosting(t *testing.T) {
	r := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, "0.5")})
	r.apply(nil, r.docs("a b"), nil)
	r.transact(func(tx *transaction.Tx) {
		require.NoError(t, r.subkeysIn(0).Postings.Update(tx, []uint64{5}, func(_, _ int, b *featureindex.Bucket) error {
			b.IDs = append(b.IDs, 1)
			return nil
		}))
	})
	require.ErrorContains(t, r.check(), "3 postings, but the records have 2 keys")
}

func FuzzRows(f *testing.F) {
	f.Add((&row{tokens: []uint32{1, 300}, leader: true, group: 4}).appendTo(nil))
	f.Add(appendWord(nil, 9, []byte("word")))
	f.Add(state{tokens: 5, groups: 1}.encode())
	f.Add([]byte{0xff, 0xff})
	f.Fuzz(func(t *testing.T, value []byte) {
		decoded, _, rowErr := decodeRow(1, value, nil)
		_, stateErr := decodeState(value)
		for _, err := range []error{rowErr, stateErr, eachWord(value, func(uint32, []byte) {})} {
			if err != nil {
				require.ErrorIs(t, err, codec.ErrCorrupt)
			}
		}
		distance := jaccardDistance(overlapOf(value, value[len(value)/2:]))
		require.True(t, distance >= 0 && distance <= 1)
		if rowErr == nil {
			again, _, err := decodeRow(1, decoded.appendTo(nil), nil)
			require.NoError(t, err)
			require.Equal(t, decoded, again)
		}
	})
}

func TestTooManyKeysForOneSession(t *testing.T) {
	r := newRig(t, Config{Index: Significant, Rule: ruleOf(t, setsim.Jaccard, "0.5")})
	texts := make([]string, 1025)
	for i := range texts {
		texts[i] = fmt.Sprint("u", i, words("c", 14))
	}
	require.Equal(t, 513, r.BatchSize(len(texts), func(i int) []string { return texts[i : i+1] }))
	r.transact(func(tx *transaction.Tx) {
		s, err := r.Begin(tx)
		require.NoError(t, err)
		require.ErrorContains(t, s.Apply(nil, r.docs(texts...)), "write 1024 or fewer at a time")
	})
}

func TestAnInterruptedRebuildLosesNothing(t *testing.T) {
	r := newRig(t, Config{Rule: ruleOf(t, setsim.Jaccard, "0.8"), splitLimit: 1, step: 2, NoInline: true})
	commit := func(do func(*transaction.Tx) error) error {
		r.transact(func(tx *transaction.Tx) { require.NoError(t, do(tx)) })
		return nil
	}
	looser := r.config
	looser.Rule = ruleOf(t, setsim.Jaccard, "0.5")
	next, err := New(looser)
	require.NoError(t, err)
	for seed := range uint64(2) { // the first rebuild is never adopted
		r.churn(seed, 3, 8)
		require.NoError(t, next.Rebuild(commit))
	}
	require.NoError(t, commit(next.Adopt))
	require.NoError(t, next.Sweep(commit))
	require.Empty(t, r.dump(kv.Subkeys))
	r.Index = next
	r.churn(2, 3, 8)
}
