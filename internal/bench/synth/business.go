package synth

import (
	"slices"
	"strconv"
	"strings"
)

type business struct {
	name, form, sector string
	site               address
	phone, domain, tax string
	founded, staff     int
	branch             bool // Only the site tells it from another.
}

// businesses makes firms or shops, with their branches and the strangers who
// share their buildings.
type businesses struct {
	addressBook
	name     string // The rule for names.
	branches float64
}

func (b *businesses) business(site address) business {
	name := b.word(b.name)
	domain := handle(name)
	if domain == "" {
		domain = b.expand("{syllable}{syllable}{syllable}")
	}
	return business{
		name: name, form: b.choice(b.name + "_form"), sector: b.word(b.name + "_sector"), site: site,
		phone: b.phone(site), domain: domain + b.word("web_ending"), tax: b.expand("%########"),
		founded: b.between(1950, 2022), staff: 1 + b.zipf(5000, 3),
	}
}

func (b *businesses) group() []entity {
	all := []business{b.business(b.address())}
	switch u := b.float(); {
	case u < b.branches && b.shows("line", "address"):
		all[0].branch = true
		for len(all) < 2 || len(all) < 15 && b.chance(0.55) {
			branch := all[0]
			branch.site = b.address()
			branch.phone, branch.tax = b.phone(branch.site), b.expand("%########")
			all = append(all, branch)
		}
	case u > 0.95 && strings.Count(all[0].name, " ") > 0: // Sister firms differ in their last word.
		sister := b.business(b.pick(all[0].site, all[0].site, b.address()))
		sister.name = all[0].name[:strings.LastIndexByte(all[0].name, ' ')+1] + sister.name[strings.LastIndexByte(sister.name, ' ')+1:]
		all = append(all, sister)
	case u < b.branches+0.12:
		switchboard := b.chance(0.25)
		for len(all) < 2 || len(all) < 10 && b.chance(0.45) {
			tenant := b.business(b.pick(all[0].site, b.neighbour(all[0].site)))
			if switchboard {
				tenant.phone = all[0].phone[:len(all[0].phone)-2] + b.expand("##")
			}
			all = append(all, tenant)
		}
	}
	group := make([]entity, len(all))
	for i, one := range all {
		group[i] = entity{one.name, func(first bool) { b.write(one, first) }}
		if one.branch {
			group[i].key += one.site.street
		}
	}
	return group
}

// trading writes a business's name in one of the ways that people do.
func (g *gen) trading(name, form string) string {
	name = g.shortened("firm_short", name)
	if g.slips("firm variant", 0.2) {
		name = g.rewrite("firm_variant", name)
	}
	name = g.worn("firm typo", name, 0.08)
	if form == "" || g.chance(0.3) {
		return name
	}
	name = strings.ReplaceAll(g.pick(strings.Split(form, "/")...), "_", name)
	return strings.Replace(name, "The The ", "The ", 1)
}

func (b *businesses) write(one business, first bool) {
	f := b.fields
	name, site, phone, door := one.name, one.site, one.phone, true
	// At most one of the name, the site and the phone changes much.
	switch words := strings.Fields(name); {
	case first:
	case len(words) > 2 && b.shows("line", "address") && b.slips("short name", 0.12):
		name = strings.TrimRight(strings.Join(words[:len(words)-1], " "), " &,")
	case b.slips("long name", 0.06):
		name += " " + b.pick(site.name, "("+site.name+")", "- "+site.name)
	case !one.branch && b.shows("phone", "website", "tax_number") && b.slips("moved", 0.06):
		moved := b.address()
		site.number, site.street, site.unit = moved.number, moved.street, moved.unit
	case !one.branch && b.slips("no door", 0.08):
		door = false
	case b.slips("other line", 0.12):
		phone = b.pick(phone[:len(phone)-2]+b.expand("##"), b.phone(site))
	}
	f["firm_name"] = b.trading(name, one.form)
	b.writeAddress(site, door)
	if door && b.slips("directions", 0.08) {
		f["unit"] = b.word("directions")
	}
	if door && site == one.site && b.chance(b.rate("no phone", 0.2)) {
		phone = ""
	}
	b.writePhone("phone", phone)
	sector := b.pick(strings.Split(one.sector, "/")...)
	if b.slips("other sector", 0.1) {
		sector, _, _ = strings.Cut(b.word(b.name+"_sector"), "/")
	}
	b.optional("sector", sector, 0.15)
	b.optional("website", b.habit("web", "", "www.", "https://www.", "http://")+one.domain+b.pick("", "", "", "/"), 0.3)
	b.optional("email", b.pick("info", "info", "office", "sales", "contact", handle(b.word("syllable"))+"son")+"@"+one.domain, 0.35)
	b.optional("tax_number", masked(b.habit("tax", "", "__-_______"), b.worn("tax typo", one.tax, 0.03)), 0.35)
	b.optional("founded", strconv.Itoa(one.founded), 0.3)
	b.optional("staff", strconv.Itoa(int(float64(one.staff)*b.pick(1, 1, 1.1, 1.3))), 0.3)
	f["rating"] = b.expand(b.pick("3.#", "4.#", "4.#"))
}

func companies(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "en", "gb", "gb", "de", "es", "fr")]
	return anyFirms(g)
}

func anyFirms(g *gen) func() []entity {
	g.maybeLinked(0.2, 3)
	g.show("firm_name line+city/line+city+postcode/line+city+region+postcode/address/city+country phone?")
	if g.chance(0.5) {
		g.show("website? email? tax_number? sector? founded/staff?")
	}
	g.addNoise()
	b := &businesses{addressBook: g.newAddressBook(), name: "firm", branches: g.pick(0, 0.04, 0.12)}
	return b.group
}

// restaurants is places to eat and shops in a few cities, chains among them.
func restaurants(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "gb")]
	g.maybeLinked(0.3, 3)
	g.show("firm_name line+city/line+city/line+city+postcode/address phone/phone/phone/website sector/sector/sector+rating/rating")
	if g.chance(0.3) {
		g.addNoise()
	}
	book := addressBook{gen: g, towns: g.pick(1, 4, 12, 60), streets: 20 + g.rows/g.between(3, 12)}
	b := &businesses{addressBook: book, name: "shop", branches: g.pick(0.02, 0.06, 0.12)}
	return b.group
}

// organisations is one column of names: either firms, or institutions as
// authors give them, with departments and towns that do not change the entity.
func organisations(g *gen) func() []entity {
	g.show("firm_name")
	if g.chance(0.45) {
		g.grammar = grammars()[g.pick("en", "en", "gb", "de")]
		return func() []entity {
			name, form := g.word("firm"), g.choice("firm_form")
			return []entity{{name, func(bool) { g.fields["firm_name"] = g.trading(name, form) }}}
		}
	}
	if g.chance(0.7) {
		g.size = g.heavyTail()
	}
	book := addressBook{gen: g, towns: 50 + g.rows}
	return func() []entity {
		site, country := book.address(), g.word("nation")
		var group []entity
		for len(group) == 0 || g.chance(0.3) {
			name := strings.ReplaceAll(g.word("institution"), "_", site.name)
			group = append(group, entity{name, func(bool) { g.writeAffiliation(name, site, country) }})
		}
		return group
	}
}

func (g *gen) writeAffiliation(name string, site address, country string) {
	var acronym string
	for word := range strings.FieldsSeq(name) {
		if len(word) > 3 {
			acronym += initial(word)
		}
	}
	switch {
	case g.chance(0.25):
		name = g.rewrite("institution_short", name)
	case len(acronym) > 2 && g.chance(0.1):
		name += " (" + acronym + ")"
	case len(acronym) > 2 && g.chance(0.05):
		name = acronym
	}
	parts := []string{g.worn("name typo", name, 0.04)}
	if g.chance(0.5) {
		parts = append(parts, g.shortened("institution_short", g.word("department")))
		if g.chance(0.85) {
			parts[0], parts[1] = parts[1], parts[0]
		}
	}
	if g.chance(0.12) {
		parts = slices.Insert(parts, 0, titleCase(g.word("topic"))+g.pick(" Laboratory", " Group", " Center"))
	}
	if g.chance(0.1) {
		parts = append(parts, strconv.Itoa(site.number)+" "+site.street)
	}
	if g.chance(0.6) {
		_, code, _ := strings.Cut(site.region, "=")
		parts = append(parts, site.name+g.pick("", "", ", "+code, ", "+code+" "+site.postcode))
	}
	if g.chance(0.4) {
		parts = append(parts, country)
	}
	if g.chance(0.04) {
		parts = append(parts, "E-mail: "+handle(g.word("family"))+"@"+handle(acronym)+".example")
	}
	g.fields["firm_name"] = strings.Join(parts, g.pick(", ", ", ", ", ", " "))
}
