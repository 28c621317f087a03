package cluster

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// letterSets is a source and a partition over sets of letters, at δ = 0.5.
type letterSets struct {
	sets     []string // by record number less one; "" is deleted
	clusters map[uint32]uint64
	opened   uint64
	polls    int
}

func (l *letterSets) Nearest(num uint32, k int, below uint32) ([]Neighbour, error) {
	l.polls++
	var found []Neighbour
	for i, set := range l.sets {
		other, shared := uint32(i+1), 0
		for _, letter := range set {
			shared += strings.Count(l.sets[num-1], string(letter))
		}
		union := len(set) + len(l.sets[num-1]) - shared
		if other != num && (below == 0 || other < below) && 2*shared >= union {
			found = append(found, Neighbour{other, float64(union-shared) / float64(union)})
		}
	}
	slices.SortStableFunc(found, func(a, b Neighbour) int { return cmp.Compare(a.Distance, b.Distance) })
	return found[:min(k, len(found))], nil
}

func (l *letterSets) ClusterOf(num uint32) (uint64, error) { return l.clusters[num], nil }

func (l *letterSets) Alone(num uint32) (bool, error) {
	for other, id := range l.clusters {
		if other != num && id == l.clusters[num] {
			return false, nil
		}
	}
	return true, nil
}

func (l *letterSets) Move(num uint32, cluster uint64, _ float64) error {
	if cluster == 0 {
		l.opened++
		cluster = l.opened
	}
	l.clusters[num] = cluster
	return nil
}

func (l *letterSets) String() string {
	var groups []string
	for id := range l.opened {
		var members []string
		for i, set := range l.sets {
			if l.clusters[uint32(i+1)] == id+1 {
				members = append(members, set)
			}
		}
		if members != nil {
			groups = append(groups, strings.Join(members, " "))
		}
	}
	return strings.Join(groups, " | ")
}

func voteOn(t *testing.T, sets ...string) *letterSets {
	l := &letterSets{sets: sets, clusters: map[uint32]uint64{}}
	for i := range uint32(len(sets)) {
		require.NoError(t, Vote{K: 10}.Insert(l, l, i+1, i+2))
	}
	return l
}

func TestVote(t *testing.T) {
	for _, c := range []struct{ name, arrivals, want string }{
		{"a tie opens a cluster", "cd ab abcd", "cd | ab | abcd"},
		{"order matters", "abcd cd ab", "abcd cd ab"},
		{"an identical record outvotes the rest", "cd ab abcd abcd", "cd ab abcd abcd"},
		{"a far record stays out", "abc cde abcd", "abc abcd | cde"},
		{"propagation comes to rest", "ab cd abcd abde", "cd | ab abcd abde"},
	} {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.want, voteOn(t, strings.Fields(c.arrivals)...).String())
		})
	}
}

func TestVoteReviseParts(t *testing.T) {
	l := voteOn(t, "abcd", "cd", "ab")
	l.sets[0] = ""
	delete(l.clusters, 1)
	require.NoError(t, Vote{K: 10}.Revise(l, l, []uint32{2, 3}, 0))
	require.Equal(t, "ab | cd", l.String())
	require.EqualValues(t, 2, l.opened, "the last member keeps the cluster")
}

func TestVoteRestsAndKeepsTwinsTogether(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		sets := make([]string, 14)
		for i := range sets {
			letters := rng.Perm(6)[:1+rng.IntN(4)]
			slices.Sort(letters)
			for _, letter := range letters {
				sets[i] += string(rune('a' + letter))
			}
		}
		l := voteOn(t, sets...)
		require.Less(t, l.polls, maxRevisions, sets)
		for i, set := range sets {
			require.Equal(t, l.clusters[uint32(slices.Index(sets, set)+1)], l.clusters[uint32(i+1)], sets)
		}
	}
}
