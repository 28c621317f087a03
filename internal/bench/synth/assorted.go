package synth

import (
	"fmt"
	"strconv"
	"strings"
)

// An attribute is a column of an assorted table. Its value is drawn for each
// entity or for a whole group, and each record may then spoil it.
type attribute struct {
	field   string
	draw    func() string
	respell func(string) string
	// Chances that a group shares the value, that a record lacks it, and that a record has another.
	common, gap, unstable float64
}

// assorted is things of no particular kind: a name, and a few columns drawn at
// random, each with its own worth and its own faults.
func assorted(g *gen) func() []entity {
	g.maybeLinked(0.4, 3)
	if g.chance(0.4) {
		g.seldomRepeated()
	}
	attributes := g.attributes()
	g.shuffle(attributes)
	attributes = attributes[:g.between(1, 6)]
	g.show("listing")
	for i := range attributes {
		a := &attributes[i]
		a.common, a.gap, a.unstable = g.pick(0, a.common, a.common), g.pick(0, 0, 0.05, 0.2, 0.6), a.unstable*g.pick(0.0, 1, 1, 3)
		g.show(a.field)
	}
	g.addNoise()
	homonyms := len(attributes) > 2
	if homonyms {
		g.maybeNarrow()
	}
	rule, more, prefixed := g.pick("work_title", "work_title", "brew", "brew", "paper_title", "shop", "firm"), g.pick(0.1, 0.4, 0.7), g.chance(0.3)
	ranges := g.chance(0.25)
	return func() []entity {
		var group []entity
		var values []string
		var stem string
		for topic := g.word("topic"); len(group) == 0 || len(group) < 10 && g.chance(more); {
			name, own := titleCase(strings.ReplaceAll(g.word(rule), "_", topic)), make([]string, len(attributes))
			if stem == "" || !ranges {
				stem = name
			} else {
				name = stem + " " + g.word("range_member")
			}
			for i, a := range attributes {
				if own[i] = a.draw(); values != nil && g.chance(a.common) {
					own[i] = values[i]
				}
			}
			values = own
			key := name
			if homonyms {
				key += own[0] + own[1]
			}
			group = append(group, entity{key, func(first bool) {
				g.writeAssorted(name, attributes, own, first)
				if maker := g.fields["brand"]; prefixed && g.habit("maker first", "yes", "no") == "yes" {
					g.fields["listing"] = strings.TrimSpace(maker + " " + g.fields["listing"])
				}
			}})
		}
		return group
	}
}

func (g *gen) writeAssorted(name string, attributes []attribute, values []string, first bool) {
	name = g.reworded("name", g.shortened("firm_short", name), 0.15)
	if g.slips("clipped", 0.08) {
		name = g.clipped(name)
	}
	if g.slips("name note", 0.12) {
		name += " " + g.pick(g.word("edition"), "("+g.word("noun")+")", "- "+g.word("work_title"))
	}
	g.fields["listing"] = name
	for i, a := range attributes {
		value := values[i]
		if !first && g.chance(a.unstable) {
			value = a.draw()
		}
		if g.chance(a.gap) || g.habit(a.field+" kept", "", "", "", "", "", "", "", "no") == "no" {
			value = ""
		} else if a.respell != nil {
			value = a.respell(value)
		}
		g.fields[a.field] = value
	}
}

// clipped shortens a long word of a phrase, as people abbreviate when no list says how.
func (g *gen) clipped(phrase string) string {
	words := strings.Fields(phrase)
	if i := g.below(len(words)); len(words) > 1 && len(words[i]) > 5 && len(words[i]) == len([]rune(words[i])) {
		words[i] = words[i][:g.between(3, 4)] + g.pick("", ".", words[i][len(words[i])-1:])
	}
	return strings.Join(words, " ")
}

func (g *gen) attributes() []attribute {
	pooled := func(name string, size int, rule string) func() string {
		return func() string { return g.shared(name, g.zipf(size, 5), func() string { return g.word(rule) }) }
	}
	several := func(rule, glue string, least, most int) func() string {
		return func() string {
			parts := make([]string, g.between(least, most))
			for i := range parts {
				parts[i] = strings.ReplaceAll(g.word(rule), "_", "it")
			}
			return strings.Join(parts, glue)
		}
	}
	edited := func(topic string) func(string) string {
		return func(s string) string { return g.reworded(topic, g.reworded(topic, s, 0.3), 0.2) }
	}
	number := func(lo, hi int) func() string { return func() string { return strconv.Itoa(g.between(lo, hi)) } }
	return []attribute{
		{field: "brand", draw: pooled("maker", 5+g.rows/5, g.pick("firm", "band", "brand_name")), respell: edited("maker"), common: 0.95, unstable: 0.01},
		{field: "authors", draw: pooled("person", 5+g.rows/2, "band"), respell: edited("person"), common: 0.8, unstable: 0.02},
		{field: "contents", draw: several("work_title", " / ", 5, 14), respell: edited("contents"), unstable: 0.01},
		{field: "body", draw: several("sentence", ". ", 1, 4), respell: edited("body"), common: 0.2, unstable: 0.3},
		{field: "tags", draw: several("noun", ", ", 2, 5), common: 0.5, unstable: 0.2},
		{field: "genre", draw: pooled("genre", 30, "music_genre"), common: 0.8, unstable: 0.15},
		{field: "city", draw: pooled("town", 5+g.rows/8, "town_name"), respell: edited("town"), common: 0.8, unstable: 0.03},
		{field: "year", draw: number(1975, 2024), common: 0.5, unstable: 0.04},
		{field: "quantity", draw: number(1, g.pick(9, 60, 900)), common: 0.3, unstable: 0.08},
		{field: "sku", draw: func() string { return g.expand("$$#####") }, unstable: 0.1},
		{field: "released", draw: func() string { return g.expand("201#-0%-1#") }, common: 0.4, unstable: 0.1},
		{field: "price", draw: func() string { return g.expand("%#.#0") }, common: 0.4, unstable: 0.1, respell: func(s string) string {
			x, _ := strconv.ParseFloat(s, 64) // It was written just above.
			return fmt.Sprintf("%.2f", x*g.pick(1, 1, 1+g.rate("price", 0.1)*g.span(-1, 1)))
		}},
	}
}

// wares is goods with no model code, as two shops list them: each in its own
// words, with its own stock numbers and its own description.
func wares(g *gen) func() []entity {
	g.maybeLinked(0.75, 2)
	g.show("listing description brand_again/brand_again/brand price")
	return func() []entity {
		brand := g.shared("brand", g.zipf(10+g.rows/8, 5), func() string { return g.word("brand_name") })
		name, price, features := g.word("ware"), g.span(3, 20)*g.span(3, 15), g.expand("{feature}, {feature}, {topic}")
		var group []entity
		for edition, version := g.word("ware_edition"), g.word("ware_version"); len(group) == 0 || len(group) < 5 && g.chance(0.4); {
			parts, cost := []string{name, edition, version}, price
			group = append(group, entity{brand + name + edition + version, func(bool) { g.writeWare(brand, parts, features, cost) }})
			if price *= g.span(0.5, 2); g.chance(0.6) {
				edition = g.word("ware_edition")
			} else {
				version = g.word("ware_version")
			}
		}
		return group
	}
}

func (g *gen) writeWare(brand string, parts []string, features string, price float64) {
	f := g.fields
	f["ware_name"], f["grade"], f["version"] = parts[0], g.shortened("ware_short", parts[1]), parts[2]
	if g.slips("no version", 0.1) {
		f["version"] = ""
	}
	f["brand"], f["stock"], f["extra"] = brand, g.expand(g.pick("", "#####", "$$###$#")), g.word("ware_talk")
	if f["listing"] = g.reworded("listing", g.compose("ware_listing"), 0.1); g.slips("clipped", 0.1) {
		f["listing"] = g.clipped(f["listing"])
	}
	prose := []string{g.pick("", f["listing"]), g.pick("", features)}
	for range g.below(atoi(g.habit("prose", "1", "2", "7"))) {
		prose = append(prose, strings.ReplaceAll(g.word("sentence"), "_", parts[0]))
	}
	g.optional("description", strings.TrimSpace(strings.Join(prose, " ")), 0.15)
	if f["brand_again"] = brand; g.habit("maker", "given", "seldom") == "seldom" && g.chance(0.85) {
		f["brand_again"], f["brand"] = "", ""
	}
	g.optional("price", fmt.Sprintf("%.2f", price*g.span(0.8, 1.15)), 0.1)
}
