// Package synth generates labelled tables for training, testing and timing,
// and reads labelled tables from disk.
//
// A family is a kind of table. The seed picks its columns and their headers,
// how dirty it is, how many duplicates it has and the habits of its sources.
// Entities come in groups of near misses (a household, a product line, an
// album), and a duplicate keeps enough to be recognised by a careful reader.
// Only "people" has the same shape for every seed.
package synth

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Table is records with their true entities. It has no id or source column.
type Table struct {
	Name     string
	Columns  []string
	Rows     [][]string
	Entity   []int    // Rows are duplicates exactly when these are equal.
	Source   []string // By row; nil if the table has no sources.
	LinkOnly bool     // No source repeats an entity.
}

// MaxRows is the largest table that can be generated.
const MaxRows = 1 << 28

// An entity writes one of its records into g.fields each time it is asked.
type entity struct {
	key   string // If set, a later entity with the same key is left out, as nothing could tell them apart.
	write func(first bool)
}

// A family sets the columns of g, and returns its maker of groups of entities.
type family struct {
	name string
	plan func(g *gen) (group func() []entity)
}

func families() []family {
	return []family{
		{"people", customers}, {"contacts", contacts}, {"census", census}, {"biographies", biographies},
		{"sparse", sparse}, {"companies", companies}, {"restaurants", restaurants},
		{"products", products}, {"orders", orders}, {"citations", citations},
		{"songs", songs}, {"films", films}, {"books", books}, {"places", places},
		{"organisations", organisations}, {"names", names}, {"addresses", addresses}, {"text", longText},
		{"cyrillic", script("ru")}, {"greek", script("el")}, {"arabic", script("ar")},
		{"chinese", script("zh")}, {"japanese", script("ja")}, {"thai", script("th")},
		{"tiny", tiny}, {"ledgers", ledgers}, {"inventory", inventory}, {"mailing", mailing},
		{"assorted", assorted}, {"wares", wares}, {"rolls", rolls}, {"battered", battered},
	}
}

// Families lists the names that Generate takes.
func Families() []string {
	var all []string
	for _, f := range families() {
		all = append(all, f.name)
	}
	return all
}

// Generate makes a table of the given number of rows, in shuffled order. The
// "tiny" family stops at 2 to 12 rows. The same arguments give the same table.
func Generate(family string, rows int, seed uint64) (Table, error) {
	s, err := NewStream(family, rows, seed)
	if err != nil {
		return Table{}, err
	}
	t := Table{Name: fmt.Sprintf("%s/%d", family, seed), Columns: s.Columns, LinkOnly: s.LinkOnly}
	for i := range s.Len() {
		row := s.Row(i)
		t.Rows, t.Entity = append(t.Rows, row.Values), append(t.Entity, row.Entity)
		if s.Sourced {
			t.Source = append(t.Source, row.Source)
		}
	}
	return t, nil
}

// Stream makes the rows of Generate on demand, holding 16 bytes for each. It
// is for one goroutine.
type Stream struct {
	Columns  []string
	Sourced  bool
	LinkOnly bool

	g     *gen
	group func() []entity
	slots []slot
}

// A slot is all that is needed to make a row again.
type slot struct {
	group, entity uint32
	member, draw  uint16 // Draw 0 is the entity's first and cleanest record.
	style         uint8
}

// Row is one generated record.
type Row struct {
	Values []string
	Entity int
	Source string // Empty unless the stream is Sourced.
}

// NewStream plans a table.
func NewStream(name string, rows int, seed uint64) (*Stream, error) {
	at := slices.Index(Families(), name)
	if at < 0 {
		return nil, fmt.Errorf("unknown family %q: choose from %s", name, strings.Join(Families(), ", "))
	}
	if rows < 0 || rows > MaxRows {
		return nil, fmt.Errorf("cannot generate %d rows: choose from 0 to %d", rows, MaxRows)
	}
	g := newGen(mix(seed, hash(name)), rows)
	s := &Stream{g: g, group: families()[at].plan(g)}
	s.Columns, s.Sourced, s.LinkOnly = g.finishColumns(), g.sourced, g.linkOnly
	if s.deal(); s.Len() < g.rows {
		return nil, fmt.Errorf("%s with seed %d runs out of distinct entities at %d rows", name, seed, s.Len())
	}
	return s, nil
}

func (s *Stream) members(group uint32) []entity {
	s.g.dice = diceOf(s.g.seed, uint64(group))
	return s.group()
}

// deal decides which entities have how many records, and in what order. It stops
// short if group after group brings no entity that is new.
func (s *Stream) deal() {
	g := s.g
	d := diceOf(g.seed, hash("deal"))
	s.slots = make([]slot, 0, g.rows)
	seen := map[uint64]bool{}
	const patience = 200
	var entities, fruitful uint32
	for group := uint32(0); len(s.slots) < g.rows && group-fruitful < patience; group++ {
		for member, e := range s.members(group) {
			if e.key != "" {
				key := hash(strings.ToLower(e.key))
				if seen[key] {
					continue
				}
				seen[key] = true
			}
			entities, fruitful = entities+1, group
			var draw uint16
			for _, style := range g.recordStyles(&d) {
				if len(s.slots) < g.rows {
					s.slots = append(s.slots, slot{group, entities, uint16(member), draw, style})
				}
				if !d.chance(g.repeats) {
					draw++
				}
			}
		}
	}
	d.shuffle(s.slots)
}

// recordStyles draws the size of an entity, as the style of each of its records.
func (g *gen) recordStyles(d *dice) []uint8 {
	var styles []uint8
	if !g.linkOnly {
		for range g.size(d) {
			styles = append(styles, uint8(d.below(len(g.styles))))
		}
		return styles
	}
	everywhere := d.chance(g.overlap)
	home := d.below(len(g.styles))
	for i := range g.styles {
		if i == home || everywhere && (len(g.styles) == 2 || d.chance(0.7)) {
			styles = append(styles, uint8(i))
		}
	}
	d.shuffle(styles)
	return styles
}

// Len is the number of rows.
func (s *Stream) Len() int { return len(s.slots) }

// Row makes row i, for i from 0 up to Len.
func (s *Stream) Row(i int) Row {
	g, at := s.g, s.slots[i]
	e := s.members(at.group)[at.member]
	g.dice = diceOf(mix(g.seed, uint64(at.entity)), uint64(at.draw))
	g.style = &g.styles[at.style]
	g.wear = g.dirt
	if at.draw == 0 {
		g.wear /= 3
	}
	e.write(at.draw == 0)
	row := Row{Values: g.cells(i), Entity: int(at.entity)}
	clear(g.fields)
	if s.Sourced {
		row.Source = string(rune('a' + at.style))
	}
	return row
}

// gen is the state that a family draws on: the table's traits, the dice and the
// record being written.
type gen struct {
	dice
	seed    uint64
	rows    int
	grammar grammar
	columns []column

	steady   bool // The seed varies the values only.
	narrow   int  // If set, no vocabulary has more words, so that strangers often share a name.
	dirt     float64
	size     func(*dice) int // Records of an entity, unless linkOnly.
	repeats  float64         // Chance that a record is entered again unchanged.
	sourced  bool
	linkOnly bool
	overlap  float64 // Chance that an entity is in several sources, if linkOnly.
	styles   []style

	style  *style
	wear   float64 // The dirt of this record.
	fields map[string]string
}

func newGen(seed uint64, rows int) *gen {
	g := &gen{dice: diceOf(seed, hash("plan")), seed: seed, rows: rows, grammar: grammars()["en"], fields: map[string]string{}}
	g.dirt = g.pick(0.3, 0.6, 1, 1, 1.4, 2)
	g.repeats = g.pick(0, 0, 0.03, 0.1, 0.35)
	switch u := g.float(); {
	case u < 0.08:
		g.size = geometric(0, 0)
	case u < 0.30:
		g.size = geometric(g.span(0.01, 0.12), 0.1)
	case u < 0.52:
		g.size = geometric(g.span(0.15, 0.6), 0.25)
	case u < 0.80:
		g.size = geometric(g.span(0.6, 0.95), g.span(0.3, 0.7))
	case u < 0.88:
		g.size = geometric(0.95, 0.88)
	default:
		g.size = g.heavyTail()
	}
	g.setStyles(g.between(1, 4))
	return g
}

// geometric sizes: the chance of a second record, then of each further one.
func geometric(second, further float64) func(*dice) int {
	return func(d *dice) int {
		n := 1
		for p := second; d.chance(p); p = further {
			n++
		}
		return n
	}
}

// heavyTail sizes follow a power law, up to hundreds of records.
func (g *gen) heavyTail() func(*dice) int {
	shape, limit := g.span(0.7, 1.3), float64(min(max(g.rows/12, 3), 400))
	return func(d *dice) int { return int(min(math.Pow(1-d.float(), -1/shape), limit*d.span(0.5, 1))) }
}

// maybeLinked makes the table, with chance p, a linkage of up to most sources.
// Some other tables name their sources without promising anything.
func (g *gen) maybeLinked(p float64, most int) {
	if g.chance(p) {
		g.sourced, g.linkOnly, g.repeats = true, true, 0
		g.overlap = g.pick(0.1, 0.35, 0.6, 0.85, 0.98)
		g.setStyles(g.between(2, most))
		return
	}
	g.sourced = len(g.styles) > 1 && g.chance(0.15)
}

// tiny is a handful of rows of another family.
func tiny(g *gen) func() []entity {
	g.rows = min(g.rows, g.between(2, 12))
	group := g.pick(contacts, contacts, contacts, contacts, census, companies, companies, restaurants,
		products, assorted, citations, books, films, places, addresses, names, script("ru"), script("zh"), script("ja"))(g)
	g.sourced, g.linkOnly = false, false
	g.dirt = min(g.dirt, 1)
	g.size = geometric(g.pick(0, 0.3, 0.5, 0.7), 0.3)
	return func() []entity {
		members := group()
		return members[:min(len(members), g.between(1, 3))]
	}
}
