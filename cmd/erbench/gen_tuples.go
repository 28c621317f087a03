package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// tuples is a stream of token sets, each as one line of text.
type tuples struct {
	texts    []string
	entities []int // nil if they are unknown
}

// lineage makes tuples as the first paper describes: each one either founds a
// cluster, or is a variation of an earlier tuple of a cluster.
//
// Clusters are founded at an even rate, and a variation goes to any cluster so
// far with equal chance. So duplicates do not arrive together, and yet a tuple
// has about as many earlier neighbours near the start of the stream as at its end.
type lineage struct {
	rng *rand.Rand
	// found returns the items that a new cluster may use, and how many of them,
	// from the front, make its first tuple.
	found func() (items []string, size int)
}

// family is a cluster in the making. Its members are indexes into its items.
type family struct {
	items   []string
	members [][]uint16
}

func (l lineage) generate(count, clusters int) tuples {
	var out tuples
	families := make([]family, 0, clusters)
	for i := range count {
		entity := len(families)
		var member []uint16
		if i == 0 || l.rng.IntN(count-i) < clusters-len(families) {
			items, size := l.found()
			for item := range size {
				member = append(member, uint16(item))
			}
			families = append(families, family{items: items})
		} else {
			entity = l.rng.IntN(len(families))
			member = l.vary(families[entity])
		}
		f := &families[entity]
		f.members = append(f.members, member)
		words := make([]string, len(member))
		for j, item := range member {
			words[j] = f.items[item]
		}
		out.texts, out.entities = append(out.texts, strings.Join(words, " ")), append(out.entities, entity)
	}
	return out
}

// vary drops items from one of the family's tuples, and adds others of its own,
// but stays within Jaccard distance 0.2. A tuple too short for that is copied.
func (l lineage) vary(f family) []uint16 {
	parent := f.members[l.rng.IntN(len(f.members))]
	member, shared, union := slices.Clone(parent), len(parent), len(parent)
	for range 1 + l.rng.IntN(max(1, len(parent)/5)) {
		// The spare items are picked as often as the founder's, which keeps a
		// family from dwindling.
		item, founder := l.rng.IntN(len(f.items)), len(f.members[0])
		if l.rng.IntN(2) == 0 && founder < len(f.items) {
			item = founder + l.rng.IntN(len(f.items)-founder)
		}
		at, has := slices.BinarySearch(member, uint16(item))
		switch {
		case has != slices.Contains(parent, uint16(item)): // already changed
		case has && 5*(shared-1) >= 4*union:
			member, shared = slices.Delete(member, at, at+1), shared-1
		case !has && 5*shared >= 4*(union+1):
			member, union = slices.Insert(member, at, uint16(item)), union+1
		}
	}
	return member
}

// paperShape is the parameters of the paper's synthetic data.
type paperShape struct {
	size     int // T, the mean number of items in a tuple
	domain   int // |M|
	clusters int // C
	count    int // N
}

// sizeSpread is how far the size of a cluster's first tuple strays from T.
const sizeSpread = 4

func (p paperShape) validate() error {
	switch largest := (p.size + sizeSpread) * 6 / 5; {
	case p.size < 1 || p.size > 10_000:
		return usagef("the set size must be from 1 to 10000")
	case p.domain <= 2*largest:
		return usagef("--domain must be over %d for sets of %d items", 2*largest, p.size)
	case p.clusters < 1 || p.clusters > p.count:
		return usagef("--clusters must be from 1 to the number of records")
	}
	return nil
}

// paperTuples gives each cluster a uniformly random subset of the domain.
func paperTuples(p paperShape, seed uint64) tuples {
	rng, spread := rand.New(rand.NewPCG(seed, uint64(p.size))), min(sizeSpread, p.size-1)
	return lineage{rng: rng, found: func() (items []string, size int) {
		size = p.size - spread + rng.IntN(2*spread+1)
		for len(items) < size+max(1, size/5) {
			items = appendNew(items, fmt.Sprint("i", rng.IntN(p.domain)))
		}
		return items, size
	}}.generate(p.count, p.clusters)
}

func appendNew(items []string, item string) []string {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

const (
	// bankRecords is the size of the paper's private data set.
	bankRecords = 105_140
	// bankTuplesPerCustomer gives a tuple about 8 neighbours within distance 0.2,
	// which is what the paper reports for that set.
	bankTuplesPerCustomer = 11
)

// bankTuples is a stand-in for the paper's customers of an Italian bank: made-up
// names and addresses of 8 to 13 words, whose frequencies follow Zipf's law.
func bankTuples(count int, seed uint64) tuples {
	rng := rand.New(rand.NewPCG(seed, 0))
	zipf := func(offset float64, words uint64) func() uint64 {
		return rand.NewZipf(rng, 1.01, offset, words-1).Uint64
	}
	given, surname, street, house, town := zipf(4, 3_000), zipf(60, 300_000), zipf(8, 40_000), zipf(8, 400), zipf(1.5, 8_000)
	kinds := []string{"via", "via", "via", "via", "via", "via", "corso", "piazza", "viale", "largo"}
	titles := []string{"sig", "sig", "dott", "avv", "ing", "rag"}
	return lineage{rng: rng, found: func() (items []string, size int) {
		place := town()
		words := []string{madeUpWord(given(), "o"), madeUpWord(surname(), "i"), kinds[rng.IntN(len(kinds))]}
		for range 1 + rng.IntN(2) {
			words = append(words, madeUpWord(street(), "a"))
		}
		postcode := 10_000 + 10*place + uint64(rng.IntN(1+int(10/(place+1))))
		words = append(words, fmt.Sprint(1+house()), fmt.Sprint(postcode), madeUpWord(place, "e"), madeUpWord(place%107, "u"))
		// The words that some of a customer's tuples have, and others lack.
		spare := []string{titles[rng.IntN(len(titles))], madeUpWord(given(), "o"), "italia", madeUpWord(surname(), "i")}
		rng.Shuffle(len(spare), func(i, j int) { spare[i], spare[j] = spare[j], spare[i] })
		for _, word := range append(words, spare[:2+rng.IntN(3)]...) {
			items = appendNew(items, word)
		}
		return items, len(items) - 2
	}}.generate(count, int(math.Ceil(float64(count)/bankTuplesPerCustomer)))
}

// madeUpWord spells a number in syllables. Each ending has words of its own.
func madeUpWord(number uint64, ending string) string {
	const consonants, vowels = "bcdfglmnprstvz", "aeiou"
	var word []byte
	for number += 70; number > 0; number /= 70 {
		word = append(word, consonants[number%14], vowels[number/14%5])
	}
	return string(word) + "n" + ending
}
