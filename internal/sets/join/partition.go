package join

// The default join works a token at a time. The sets that have a token in their
// prefixes form a group, whose key is that token, and a pair is reported by the
// one group whose key is the pair's first shared tokens. So no state passes
// between groups, and each is compared within the processor's cache.
//
// A small group is swept: each member meets the earlier ones that sizes and
// positions allow, and their signatures settle nearly every meeting. That is
// quadratic, so a large group is split by the next shared token, which lies at
// most one place further into each set, and so on down. The prefix filter's
// long lists thus cost little more than their length.

import (
	"context"
	"math/bits"
	"runtime"
	"slices"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// member is a set within a group.
type member struct {
	signature [2]uint64
	set       uint32
	kind      uint32 // twice the class, plus the side
	next      uint32 // indexes Collection.tokens, just past the key's last token
	reach     int32  // the key and the tokens after it: the most it can share
}

// follow makes m the member that from becomes when its key takes a further
// token, skipping some.
func (m *member) follow(from *member, skipped uint32) {
	m.signature, m.set, m.kind = from.signature, from.set, from.kind
	m.next, m.reach = from.next+skipped+1, from.reach-int32(skipped)
}

// classRule is what the rule asks of the sets of one class.
type classRule struct {
	size int32
	// A member must reach least to match any set, and own to match one that is
	// as large. Only a member that reaches own waits for later members.
	least, own int32
	with       []pairRule // by class, up to this one
}

// pairRule is the overlap that two classes need, and the number of tokens that
// they may then have to themselves. It is {0, -1} if their sizes cannot match.
type pairRule struct{ need, slack int32 }

// partitions is what the workers of one join share.
type partitions struct {
	c       *Collection
	classes []classRule
	heads   []member // by set, with an empty key
	lists   lists
	cross   uint32 // 1 if members meet only those of the other side
	// Long sets fill a member's signature, and get a second of this many words.
	words int
	wide  []uint64
}

// unit is some tokens' groups, or one of several shares of a single large group.
type unit struct {
	from, to uint32
	share
}

// share is the index-th of count consecutive pieces of some work.
type share struct{ index, count int }

var whole = share{0, 1}

func (s share) of(n int) (lo, hi int) { return n * s.index / s.count, n * (s.index + 1) / s.count }

func (c *Collection) planPartitions(rule setsim.Rule) (plan, error) {
	p := &partitions{c: c, cross: bit(c.twoSided), classes: make([]classRule, len(c.classSize))}
	windows := make([]window, len(c.classSize))
	for class, n := range c.classSize {
		r := classRule{int32(n), int32(rule.MinOverlap(n)), int32(rule.Overlap(n, n)), make([]pairRule, class+1)}
		for other, m := range c.classSize[:class+1] {
			r.with[other] = pairRule{0, -1}
			if m >= int(r.least) {
				need := rule.Overlap(n, m)
				r.with[other] = pairRule{int32(need), int32(n + m - 2*need)}
			}
		}
		p.classes[class], windows[class] = r, prefix(n, int(r.least))
	}
	err := p.sign()
	if err != nil {
		return plan{}, err
	}
	if p.lists, err = c.invert(windows, c.singles, nil); err != nil {
		return plan{}, err
	}
	units := p.cut()
	workers := make([]*partitioner, par.Workers())
	return plan{len(units), func(ctx context.Context, worker, i int, out *sink) {
		if workers[worker] == nil {
			workers[worker] = &partitioner{partitions: p}
		}
		workers[worker].run(ctx, units[i], out)
	}}, nil
}

// sign computes every set's signatures.
func (p *partitions) sign() error {
	c := p.c
	if words := c.signatureWords(); words > 2 {
		p.words = words
		p.wide = make([]uint64, p.words*c.sets())
	}
	p.heads = make([]member, c.sets())
	return par.Ranges(c.sets(), 1024, func(_, lo, hi int) error {
		c.eachSet(lo, hi, func(s uint32, class int) {
			set, head := c.set(s), &p.heads[s]
			head.set, head.kind, head.next, head.reach = s, uint32(class)<<1|c.side(s), c.tokenStart[s], int32(len(set))
			setsim.WideSignature(head.signature[:], set)
			if p.words > 0 {
				setsim.WideSignature(p.wideOf(s), set)
			}
		})
		return nil
	})
}

func (p *partitions) wideOf(s uint32) []uint64 { return p.wide[int(s)*p.words:][:p.words] }

// cut makes units of about equal numbers of postings.
func (p *partitions) cut() []unit {
	const unitPostings = 4096
	workers, start := runtime.GOMAXPROCS(0), p.lists.start
	var units []unit
	from := p.c.singles
	for t := from; int(t) < p.c.Vocabulary(); t++ {
		if size := int(start[t+1] - start[t]); size > unitPostings && size > len(p.lists.postings)/(4*workers) {
			units = append(units, unit{from, t, whole})
			for i := range workers {
				units = append(units, unit{t, t + 1, share{i, workers}})
			}
			from = t + 1
		} else if start[t+1]-start[from] >= unitPostings {
			units = append(units, unit{from, t + 1, whole})
			from = t + 1
		}
	}
	return append(units, unit{from, uint32(p.c.Vocabulary()), whole})
}

// partitioner is one worker's scratch space.
type partitioner struct {
	*partitions
	ctx     context.Context
	out     *sink
	members []member
	waiting [2][]member // by side
	levels  [maxDepth]level
	childOf []uint32 // by token: its place in level.children, from 1, during a split
}

func (w *partitioner) run(ctx context.Context, u unit, out *sink) {
	w.ctx, w.out = ctx, out
	// One loop gathers all the unit's members, so that its cache misses overlap.
	start := w.lists.start[u.from : u.to+1]
	postings := w.lists.postings[start[0]:start[len(start)-1]]
	w.members = slices.Grow(w.members[:0], len(postings))[:len(postings)]
	members, heads := w.members, w.heads
	for i, p := range postings {
		members[i].follow(&heads[p.set], p.position)
	}
	for i, end := range start[1:] {
		if end-start[i] > 1 {
			w.join(w.members[start[i]-start[0]:end-start[0]], 1, u.share)
		}
	}
}

// join reports the matches whose first depth shared tokens are the group's key.
// The group ascends by set.
func (w *partitioner) join(group []member, depth int32, s share) {
	if len(group) < minSplit || !w.split(group, depth, s) {
		w.sweep(group, depth, setsim.MaxSize, s)
	}
}

// sweep compares the members directly. It reports only the pairs that need an
// overlap from depth to most, and whose later member is in the share.
func (w *partitioner) sweep(group []member, depth, most int32, s share) {
	lo, hi := s.of(len(group))
	waiting := &w.waiting
	waiting[0], waiting[1] = waiting[0][:0], waiting[1][:0]
	var pruned *classRule
	for i := range group[:hi] {
		x := &group[i]
		rule, side := &w.classes[x.kind>>1], x.kind&1
		if rule.least > most {
			return
		}
		reach, others := min(x.reach, most), &waiting[side^w.cross&1]
		if i%pruneEvery == pruneEvery-1 {
			if w.ctx.Err() != nil {
				return
			}
			if rule != pruned {
				pruned, waiting[0], waiting[1] = rule, prune(waiting[0], rule), prune(waiting[1], rule)
			}
		}
		for rest := *others; i >= lo && len(rest) > 0; rest = rest[1:] {
			if rest = skipFar(rest, rule.with, x.signature[0], x.signature[1], reach); len(rest) == 0 {
				break
			}
			if need := rule.with[rest[0].kind>>1].need; need >= depth && need <= rest[0].reach {
				w.verify(&rest[0], x, int(depth), int(need))
			}
		}
		// Whether a member waits is unpredictable, so this avoids a branch.
		waiting[side] = append(waiting[side], *x)[:len(waiting[side])+int(bit(reach >= rule.own))]
	}
}

// pruneEvery is how many members pass between two prunings, at least.
const pruneEvery = 16

// prune drops the waiting members that can match neither a class nor any larger.
func prune(waiting []member, rule *classRule) []member {
	kept := 0
	for i := range waiting {
		y := &waiting[i]
		need := rule.with[y.kind>>1].need
		keep := bit(need > 0) & bit(need <= y.reach)
		waiting[kept] = *y
		kept += int(keep)
	}
	return waiting[:kept]
}

// skipFar skips the members whose signatures differ too much from the given
// one. Needs ascend, so the first beyond reach ends the search. This is the
// innermost loop, kept apart so that it has the registers to itself.
//
//go:noinline
func skipFar(waiting []member, with []pairRule, signature0, signature1 uint64, reach int32) []member {
	for i := range waiting {
		y := &waiting[i]
		rule := with[y.kind>>1]
		if rule.need > reach {
			break
		}
		if int32(bits.OnesCount64(signature0^y.signature[0])+bits.OnesCount64(signature1^y.signature[1])) <= rule.slack {
			return waiting[i:]
		}
	}
	return nil
}

// around gives a member's tokens before the last of the key, and after it.
func (w *partitioner) around(m *member, depth int) (before, after []uint32) {
	next := int(m.next)
	end := next + int(m.reach) - depth
	return w.c.tokens[end-int(w.classes[m.kind>>1].size) : next-1], w.c.tokens[next:end]
}

func (w *partitioner) verify(a, b *member, depth, need int) {
	if w.words > 0 {
		n, m := int(w.classes[a.kind>>1].size), int(w.classes[b.kind>>1].size)
		if setsim.WideOverlapBound(w.wideOf(a.set), w.wideOf(b.set), n, m) < need {
			return
		}
	}
	beforeA, afterA := w.around(a, depth)
	beforeB, afterB := w.around(b, depth)
	// The pair belongs to another group if it shares a token, before the key's
	// end, that is not in the key. Similar sets usually share the very last.
	if i, j := len(beforeA)-1, len(beforeB)-1; depth == 1 && i >= 0 && j >= 0 && beforeA[i] == beforeB[j] || setsim.Shares(beforeA, beforeB, depth) {
		return
	}
	w.out.Candidates++
	if w.out.send == nil {
		if setsim.Shares(afterA, afterB, need-depth) {
			w.out.add(a.set, b.set, need)
		}
	} else if overlap, ok := setsim.Verify(afterA, afterB, need-depth); ok {
		w.out.add(a.set, b.set, depth+overlap)
	}
}
