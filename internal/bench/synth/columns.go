package synth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A style is the habits of one source.
type style struct {
	seed     uint64
	letters  func(string) string // Changes case or drops accents; may be nil.
	blank    string              // What it writes for a missing value.
	date     string              // A time layout.
	shortens float64             // Chance of abbreviating.
}

func (g *gen) setStyles(n int) {
	g.styles = make([]style, n)
	for i := range g.styles {
		s := style{
			seed:     g.source.Uint64(),
			letters:  g.pick(nil, nil, nil, nil, strings.ToUpper, strings.ToLower, unaccented),
			date:     g.pick(time.DateOnly, time.DateOnly, "01/02/2006", "02/01/2006", "1/2/06", "2 Jan 2006", "January 2, 2006", "20060102", "02.01.2006", "02-Jan-06"),
			shortens: g.pick(0.05, 0.3, 0.5, 0.95),
		}
		if g.chance(0.2) {
			s.blank = g.word("blank")
		}
		if i > 0 && g.chance(0.5) {
			s.date, s.letters = g.styles[0].date, g.styles[0].letters
		}
		g.styles[i] = s
	}
}

// habit is the choice that the current source always makes about a topic.
func (g *gen) habit(topic string, choices ...string) string {
	d := diceOf(g.style.seed, hash(topic))
	return d.pick(choices...)
}

// usual is the current source's habitual choice from a rule, not yet expanded.
func (g *gen) usual(name string) string { return g.habit(name, g.grammar[name].choices...) }

// rate scales a chance by a factor that the table keeps for each topic, so that
// one table has gaps in its dates and another typos in its surnames.
func (g *gen) rate(topic string, p float64) float64 {
	if g.steady {
		return p
	}
	d := diceOf(g.seed, hash(topic))
	return min(p*d.pick(0, 0.3, 0.7, 1, 1, 1.5, 2.2), 0.75)
}

// slips reports whether this record has a fault whose usual chance is p.
func (g *gen) slips(topic string, p float64) bool { return g.chance(g.rate(topic, p) * g.wear) }

// optional sets a field that is blank with a usual chance of gap.
func (g *gen) optional(name, value string, gap float64) {
	if g.chance(g.rate(name, gap)) {
		value = ""
	}
	g.fields[name] = value
}

// A column shows the field of its name, or else its rule, or else is noise.
type column struct {
	name  string
	noise func(row int) string
}

// show adds columns. A name that ends in "?" is added half the time, and
// "a+b/c" adds either a and b, or c.
func (g *gen) show(spec string) {
	for part := range strings.FieldsSeq(spec) {
		part, optional := strings.CutSuffix(part, "?")
		if optional && g.chance(0.5) {
			continue
		}
		for name := range strings.SplitSeq(g.pick(strings.Split(part, "/")...), "+") {
			g.columns = append(g.columns, column{name: name})
		}
	}
}

func (g *gen) shows(names ...string) bool {
	return slices.ContainsFunc(g.columns, func(c column) bool { return slices.Contains(names, c.name) })
}

// addNoise may add columns that describe the row and not the entity.
func (g *gen) addNoise() {
	if g.chance(0.5) {
		return
	}
	start := time.Date(2015+g.below(8), 1, 1, 0, 0, 0, 0, time.UTC)
	base, step := g.between(1, 90000), time.Duration(g.between(40, 40000))*time.Second
	kinds := []column{
		{"row", func(row int) string { return strconv.Itoa(base + row) }},
		{"reference", func(row int) string { return fmt.Sprintf("R-%07d", base+row*3+g.below(3)) }},
		{"uuid", func(int) string {
			return fmt.Sprintf("%08x-%04x-4%03x-%012x", g.below(1<<30), g.below(1<<16), g.below(1<<12), g.source.Uint64()>>16)
		}},
		{"created", func(row int) string { return start.Add(time.Duration(row%200000) * step).Format(time.DateTime) }},
		{"updated", func(int) string { return start.AddDate(0, 0, g.below(1500)).Format(time.DateOnly) }},
		{"amount", func(int) string { return fmt.Sprintf("%.2f", g.span(1, 40)*g.span(1, 40)) }},
		{"visits", func(int) string { return strconv.Itoa(g.zipf(200, 2)) }},
		{"status", func(int) string { return g.word("status") }},
		{"channel", func(int) string { return g.word("channel") }},
		{"remark", func(int) string { return g.word("remark") }},
		{"owner", func(int) string {
			return g.shared("owner", g.below(9), func() string { return g.expand("{^male} {^family}") })
		}},
		{"currency", func(int) string { return "USD" }},
		{"unused", func(int) string { return "" }},
	}
	g.shuffle(kinds)
	g.columns = append(g.columns, kinds[:g.between(1, 4)]...)
}

// finishColumns settles the order of the columns and returns their headers.
func (g *gen) finishColumns() []string {
	naming := 0.0
	if !g.steady {
		naming = g.float()
		if g.chance(0.25) {
			g.shuffle(g.columns)
		}
	}
	headers := make([]string, len(g.columns))
	for i, c := range g.columns {
		header := c.name
		if others := g.grammar["="+c.name].choices; len(others) > 0 {
			header = others[0]
			if naming > 0.3 {
				header = g.pick(others...)
			}
		}
		switch {
		case naming > 0.75:
			header = "col" + strconv.Itoa(i+1)
		case naming > 0.65:
			header = strings.ToUpper(header)
		case naming > 0.5:
			header = titleCase(strings.ReplaceAll(header, "_", " "))
		}
		if slices.Contains(headers, header) {
			header += "_" + strconv.Itoa(i+1)
		}
		headers[i] = header
	}
	return headers
}

// cells turns the fields just written into a row.
func (g *gen) cells(row int) []string {
	values := make([]string, len(g.columns))
	for i, c := range g.columns {
		if c.noise != nil {
			values[i] = g.shared(c.name+" noise", row, func() string { return c.noise(row) })
			continue
		}
		value, ok := g.fields[c.name]
		if !ok {
			value = g.compose(c.name)
		}
		if value == "" {
			value = g.style.blank
		} else if g.style.letters != nil {
			value = g.style.letters(value)
		}
		values[i] = value
	}
	return values
}

var dangling = strings.NewReplacer(" ,", ",", ",,", ",", "()", "", "[]", "", " .", "", `""`, "")

// compose joins fields by the source's usual layout, the rule "@name", and
// clears away the punctuation that blank fields leave.
func (g *gen) compose(name string) string {
	if len(g.grammar["@"+name].choices) == 0 {
		return ""
	}
	text := g.expand(g.usual("@" + name))
	for before := ""; before != text; {
		before, text = text, dangling.Replace(strings.Join(strings.Fields(text), " "))
	}
	return strings.Trim(strings.TrimLeft(text, "号"), " ,-/:")
}
