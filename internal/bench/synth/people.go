package synth

import (
	"strings"
	"time"
)

// customers is one sensible customer table, with about 2.4 records a person.
func customers(g *gen) func() []entity {
	g.steady, g.dirt, g.repeats, g.size = true, 1, 0.02, geometric(0.62, 0.55)
	g.styles = []style{{seed: 1, date: time.DateOnly, shortens: 0.15}, {seed: 2, date: time.DateOnly, shortens: 0.7}}
	g.grammar = grammars()["plain"]
	g.show("given surname born line city postcode phone email")
	p := g.newPopulation()
	p.towns, p.company, p.moves, p.namesakes = 30000, 0.35, 0.1, 0.005
	return p.group
}

// contacts is any list of people, in a language written in Latin letters.
func contacts(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "en", "en", "gb", "gb", "de", "es", "fr")]
	return anyPeople(g)
}

func anyPeople(g *gen) func() []entity {
	g.maybeLinked(0.12, 3)
	g.show("given+surname/given+surname/given+surname/given+middle+surname/honorific+given+surname+suffix/full_name/full_name")
	const home = "line+city+postcode/line+city+region+postcode/line+city/number+street+unit+city+postcode/address/line+city+region+postcode+country"
	g.show(g.pick(
		"born "+home+" phone? email? sex?",
		"born "+home+" phone email ident?",
		"born "+home+" ident",
		home+" phone? email?",
		home,
		"email phone? city?",
		"email phone employer job? city?",
		"born city email",
		"born/birth_day+birth_month+birth_year sex? postcode/city ident? phone?",
		"phone city/postcode age? sex?",
		"account age/born sex? city?",
		"age/birth_year "+home+" phone? sex? party?",
	))
	p := g.newPopulation()
	p.neighbours = g.pick(0, 0, 0.2)
	g.addNoise()
	return p.group
}

// script is people or businesses in a locale with its own writing.
func script(locale string) func(*gen) func() []entity {
	return func(g *gen) func() []entity {
		g.grammar = grammars()[locale]
		if locale == "zh" || locale == "ja" {
			g.dirt /= 2 // One character is a third of a name.
		}
		if g.chance(0.45) {
			return anyFirms(g)
		}
		return anyPeople(g)
	}
}

// census is whole households along a few streets, taken down by ear, with
// little but names and doors.
func census(g *gen) func() []entity {
	g.maybeLinked(0.25, 2)
	if !g.linkOnly && g.chance(0.6) {
		g.size = geometric(g.span(0.3, 0.9), 0.02)
	}
	g.show("surname given middle_initial/middle_initial/middle number+street/number+street/line")
	if g.chance(0.5) {
		g.show("age/birth_year/born sex? party? city+postcode?")
	}
	p := g.newPopulation()
	p.towns, p.streets = g.between(1, 4), 5+g.rows/g.between(20, 80)
	p.company, p.neighbours, p.moves, p.gaps = g.span(0.5, 0.7), 0.6, 0, 0.2
	p.typos = g.pick(0.1, 0.2, 0.3)
	return p.group
}

// rolls is people who are no relation, as in a staff list or an electoral roll.
// Their columns are few, or else any one of many may be wholly wrong.
func rolls(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "gb", "de")]
	g.maybeLinked(0.2, 3)
	if g.maybeNarrow(); g.chance(0.6) {
		g.seldomRepeated()
	}
	g.show("given+surname " + g.pick(
		"city postcode", "city postcode sex? age?", "born", "born job city?", "birth_day+birth_month+birth_year", "born sex city",
		"email job city", "email employer phone job?", "number+street city postcode region born ident", "line city postcode born ident phone?",
	))
	g.addNoise()
	p := g.newPopulation()
	p.company, p.careless, p.moves, p.gaps = 0, 0, p.moves/2, g.pick(0.1, 0.5, 1)
	if p.shown == 0 {
		p.towns = max(p.towns, 40)
	}
	return func() []entity {
		who := p.person(capital(g.word("family")), p.address())
		e := entity{write: func(first bool) {
			p.write(who, first)
			if !first && p.shown&factNumber != 0 {
				p.replaceSome()
			}
		}}
		if p.shown == 0 && p.towns < 100 {
			e.key = who.given + who.surname + who.home.name
		}
		return []entity{e}
	}
}

// replaceSome gives a record a stranger's value in up to two fields.
func (p *population) replaceSome() {
	for range 2 {
		if p.chance(0.25) {
			other := p.person(capital(p.word("family")), p.address())
			values := []string{"given", other.given, "surname", other.surname, "born", other.born.Format(p.style.date), "ident", other.number, "city", other.home.name}
			at := 2 * p.below(len(values)/2)
			p.fields[values[at]] = values[at+1]
		}
	}
}

// biographies is unrelated people who each have many damaged records, in
// columns that partly repeat one another.
func biographies(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "gb")]
	g.size = geometric(0.92, g.span(0.6, 0.9))
	g.dirt = g.span(1.3, 2.4)
	g.show("full_name+given+surname/full_name+short_name+given+surname/given+surname/given+surname born city postcode/email sex? job?")
	p := g.newPopulation()
	p.company, p.gaps, p.typos, p.towns = 0, 2, 0.15, g.pick(60, 600, 5000)
	return func() []entity {
		who := p.person(capital(g.word("family")), p.address())
		who.first = p.shown
		return []entity{{write: func(first bool) {
			p.write(who, first)
			if !first {
				g.thin()
			}
		}}}
	}
}

// thin blanks or spoils up to two fields of a record that has plenty.
func (g *gen) thin() {
	for range 2 {
		name := g.pick("given", "surname", "born", "city", "postcode", "email")
		switch {
		case g.slips("thin", 0.25):
			g.fields[name] = ""
		case g.slips("spoil", 0.25):
			g.fields[name] = g.typo(g.fields[name])
		}
	}
}

// names is one column of people's names. Relatives share a surname, but no two
// people share both names.
func names(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "gb", "de", "es")]
	g.dirt = min(g.dirt, 1)
	g.show("full_name")
	p := g.newPopulation()
	p.company = min(p.company, 0.3)
	return func() []entity {
		var group []entity
		for _, who := range p.household(address{}) {
			group = append(group, entity{who.given + " " + who.surname, func(bool) { p.writeName(who, false) }})
		}
		return group
	}
}

// sparse mixes people and organisations in 40 mostly empty columns. Each source
// puts the same fact in a column of its own choosing.
func sparse(g *gen) func() []entity {
	g.setStyles(g.between(3, 5))
	g.sourced = g.chance(0.6)
	g.show(`kind given middle surname full_name suffix honorific firm_name trading_name sex born ident passport licence
		issuer tax_number website email other_email phone mobile fax address line city region postcode country
		address_kind employer job sector founded staff`)
	for _, name := range []string{"status", "channel", "tier", "balance", "flag", "batch"} {
		g.columns = append(g.columns, column{name, func(int) string { return g.pick("", g.word(name)) }})
	}
	p := g.newPopulation()
	p.gaps = 2.6
	b := &businesses{addressBook: p.addressBook, name: "firm", branches: 0.1}
	return func() []entity {
		kind, group := "PERSON", p.group
		if g.chance(0.3) {
			kind, group = "ORGANIZATION", b.group
		}
		members := group()
		for i, e := range members {
			members[i].write = func(first bool) {
				e.write(first)
				g.scatter(kind)
			}
		}
		return members
	}
}

// scatter moves fields to the columns that the current source uses for them.
func (g *gen) scatter(kind string) {
	f := g.fields
	f["kind"], f["address_kind"] = kind, g.pick("", "", "HOME", "MAILING", "PRIMARY")
	join := func(whole string, parts string) {
		f[whole] = ""
		if g.habit(whole, "whole", "parts", "parts") == "whole" {
			f[whole] = g.compose(whole)
			for part := range strings.FieldsSeq(parts) {
				f[part] = ""
			}
		}
	}
	join("full_name", "given middle surname suffix honorific")
	join("address", "line city region postcode country")
	for _, columns := range [][]string{
		{"phone", "phone", "mobile"}, {"email", "email", "email", "other_email"},
		{"firm_name", "firm_name", "firm_name", "trading_name"}, {"ident", "passport", "licence"},
	} {
		value := f[columns[0]]
		f[columns[0]] = ""
		f[g.habit(columns[0]+" column", columns...)] = value
	}
	if f["passport"] != "" || f["licence"] != "" {
		f["issuer"] = g.usual("country_name")
	}
	for _, name := range []string{"honorific", "sex", "job", "employer", "sector", "founded", "staff", "country", "website"} {
		if g.habit(name+" kept", "yes", "no", "no") == "no" {
			f[name] = ""
		}
	}
}
