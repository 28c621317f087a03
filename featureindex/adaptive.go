package featureindex

import (
	"github.com/erdb/erdb/internal/sets/setsim"
)

// Adaptive is the exact scheme whose keys grow as long as the data demands.
//
// Take a set's tokens rarest first. If it has n of them and any match shares at
// least o, the i-th shared token is among its first n-o+i. So two sets that
// match share a one-token key from their prefixes. When that key's bucket grows
// too large it is marked split, and its members move to keys one token longer,
// where the same argument holds for the second shared token, and so on.
//
// A pair may share no further token. For that case a set whose key already has
// o tokens is also posted under a closing key, which is the key and the set's
// size. A query reads only the sizes for which so few tokens are enough, so a
// token that every set has makes no set a candidate for every other.
//
// A stored key stays in its split bucket once it has used up its budget. A query
// cannot know that, so it reads every bucket on its way down.
type Adaptive struct {
	// Limit is the size past which a bucket splits. Zero picks one that grows with
	// the length of a set's prefix. It may change during the life of an index.
	Limit int
}

// shortLimit is the default limit for a prefix of one token.
const shortLimit = 16

// These two decide where a set is posted, and so are part of the format.
const (
	// keyBudget bounds the keys of any one length below a one-token key.
	keyBudget = 36
	maxDepth  = 24
)

// roomBySlack is how far a one-token key may grow, by the number of later tokens
// that a match may lack. With slack s it has C(s+r, r) keys r tokens longer.
var roomBySlack = func() (room [keyBudget]uint8) {
	for slack := range room {
		for r, keys := 1, slack+1; r < maxDepth && keys <= keyBudget; r++ {
			room[slack] = uint8(r)
			keys = keys * (slack + r + 1) / (r + 1)
		}
	}
	return room
}()

func (a Adaptive) overfull(members, size int, rule setsim.Rule) bool {
	if a.Limit > 0 || members <= shortLimit {
		return a.Limit > 0 && members > a.Limit
	}
	// Splitting turns the p lookups of a prefix into about p²/2, and a lookup costs
	// far more than passing over a member, so it pays later for a long prefix.
	prefix := size - rule.MinOverlap(size) + 1
	return float64(members) > shortLimit*float64(prefix)*float64(max(1, prefix/3))
}

func (Adaptive) roots(dst []key, owner int, tokens []uint32, rule setsim.Rule) []key {
	first, need := len(dst), rule.MinOverlap(len(tokens))
	dst = key{owner: int32(owner), reach: int32(len(tokens))}.longer(dst, tokens, need)
	for i := first; i < len(dst); i++ {
		if slack := int(dst[i].reach) - need; slack < len(roomBySlack) {
			dst[i].room = roomBySlack[slack]
		}
	}
	return dst
}

// longer appends the keys that add one token to k and can still reach an overlap
// of need. The tokens left to add are the first reach-depth of the set.
func (k key) longer(dst []key, tokens []uint32, need int) []key {
	depth := int(k.depth)
	for reach := int(k.reach); reach >= need && reach > depth; reach-- {
		hash := extend(k.hash, uint64(tokens[reach-depth-1]))
		dst = append(dst, key{hash: hash, owner: k.owner, reach: int32(reach), depth: k.depth + 1, room: max(k.room, 1) - 1})
	}
	return dst
}

// closing is the key of the sets of one size that may share just k's tokens.
func (k key) closing(size int) key {
	return key{hash: extend(k.hash, 1<<32|uint64(size)), owner: k.owner, reach: int32(k.depth)}
}

// storedChildren appends the keys that replace k when its bucket is split.
func (k key) storedChildren(dst []key, tokens []uint32, rule setsim.Rule) []key {
	need := rule.MinOverlap(len(tokens))
	if int(k.depth) >= need {
		dst = append(dst, k.closing(len(tokens)))
	}
	return k.longer(dst, tokens, need)
}

// queryChildren appends the keys that a query reads below k's split bucket.
func (k key) queryChildren(dst []key, tokens []uint32, rule setsim.Rule) []key {
	depth := int(k.depth)
	for size := depth; size <= depth+maxQueryKeys && rule.Matches(depth, size, len(tokens)); size++ {
		dst = append(dst, k.closing(size))
	}
	return k.longer(dst, tokens, rule.MinOverlap(len(tokens)))
}
