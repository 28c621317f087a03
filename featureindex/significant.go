package featureindex

import "github.com/erdb/erdb/internal/sets/setsim"

// Significant is the scheme of Cesario, Folino, Manco and Pontieri (2005): a set
// is posted under each of its subsets that would match it. The tokens that two
// matching sets share are such a subset of both, so it is exact, and few
// candidates are false. But the keys grow exponentially with the set's size, so
// callers must refuse a set that is not within the limit.
type Significant struct{}

// MaxSignificantKeys is the most keys that one set may have. At Jaccard 0.8 it
// admits 24 tokens, and at 0.5 it admits 15.
const MaxSignificantKeys = 1 << 14

// Keys counts the keys of a set of n tokens, but stops once it is past the limit.
func (Significant) Keys(n int, rule setsim.Rule) int {
	total, ways := 1, 1
	for dropped := 1; dropped <= n-rule.MinOverlap(n) && total <= MaxSignificantKeys; dropped++ {
		ways = ways * (n - dropped + 1) / dropped
		total += ways
	}
	return total
}

// A subset's hash is the sum of its tokens' hashes, so that leaving a token out
// costs one subtraction.
func (Significant) roots(dst []key, owner int, tokens []uint32, rule setsim.Rule) []key {
	whole := key{owner: int32(owner), reach: int32(len(tokens))}
	hashes := make([]uint64, len(tokens))
	for i, token := range tokens {
		hashes[i] = extend(0, uint64(token))
		whole.hash += hashes[i]
	}
	return whole.subsets(dst, hashes, int32(rule.MinOverlap(len(tokens))))
}

// subsets appends k, and each key of at least need tokens that is k less some
// of the tokens with these hashes.
func (k key) subsets(dst []key, hashes []uint64, need int32) []key {
	dst = append(dst, k)
	for i := 0; i < len(hashes) && k.reach > need; i++ {
		dst = key{hash: k.hash - hashes[i], owner: k.owner, reach: k.reach - 1}.subsets(dst, hashes[i+1:], need)
	}
	return dst
}
