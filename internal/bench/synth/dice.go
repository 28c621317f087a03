package synth

import (
	"math"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"
)

// dice is a random source cheap enough to seed afresh for every word.
type dice struct{ source rand.PCG }

func diceOf(a, b uint64) dice {
	var d dice
	d.source.Seed(mix(a, b), mix(b, ^a))
	return d
}

func mix(a, b uint64) uint64 {
	x := (a ^ a>>31) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29 + b) * 0xbf58476d1ce4e5b9
	return x ^ x>>32
}

func hash(s string) uint64 { return xxhash.Sum64String(s) }

func (d *dice) float() float64              { return float64(d.source.Uint64()>>11) / (1 << 53) }
func (d *dice) chance(p float64) bool       { return d.float() < p }
func (d *dice) span(lo, hi float64) float64 { return lo + d.float()*(hi-lo) }
func (d *dice) below(n int) int             { return int(d.float() * float64(n)) }

// between includes both ends.
func (d *dice) between(lo, hi int) int { return lo + d.below(hi-lo+1) }

// zipf draws a rank below n with weight 1/(rank+flat).
func (d *dice) zipf(n int, flat float64) int {
	return min(int(flat*(math.Pow(1+float64(n)/flat, d.float())-1)), n-1)
}

func (d *dice) pick[T any](from ...T) T { return from[d.below(len(from))] }

func (d *dice) shuffle[T any](s []T) {
	for i := len(s) - 1; i > 0; i-- {
		j := d.below(i + 1)
		s[i], s[j] = s[j], s[i]
	}
}

// shared makes the rank-th member of a pool that many entities draw on, such as
// towns or authors: the same every time it is asked for.
func (g *gen) shared[T any](pool string, rank int, build func() T) T {
	saved := g.dice
	g.dice = diceOf(g.seed^hash(pool), uint64(rank))
	v := build()
	g.dice = saved
	return v
}
