package synth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The families here have rows that are much alike and yet seldom duplicates.

// seldomRepeated gives a table no duplicates, or a few.
func (g *gen) seldomRepeated() { g.size = geometric(g.pick(0, 0, 0.01, 0.04, 0.15), 0.05) }

// maybeNarrow gives some tables the coincidences of a far larger one.
func (g *gen) maybeNarrow() { g.narrow = g.pick(0, 0, 0, 40, 120, 400) }

// fixed is an entity whose records all have the same fields, given as names and values in turn.
func (g *gen) fixed(key string, fields ...string) entity {
	return entity{key, func(bool) {
		for pair := range slices.Chunk(fields, 2) {
			g.fields[pair[0]] = pair[1]
		}
	}}
}

// ledgers is events: payments, sales or readings. The same few names recur, spelt
// the same way each time, and only an event entered twice is a duplicate.
func ledgers(g *gen) func() []entity {
	g.seldomRepeated()
	g.styles = g.styles[:1]
	g.show(g.pick(
		"ordered payee total state?",
		"ordered payee total customer_number",
		"ordered customer_number item quantity price state?",
		"ordered item quantity total city?",
		"moment sensor reading level state?",
	))
	if first := g.between(1, 90000); g.chance(0.5) {
		g.size = geometric(0, 0)
		g.columns = slices.Insert(g.columns, 0, column{"order_number", func(row int) string { return strconv.Itoa(first + row) }})
	}
	pool, flat, days := 2+g.rows/g.pick(4, 12, 40), g.pick(2.0, 1000), g.pick(60, 365, 1500)
	return func() []entity {
		who, buyer, quantity := g.zipf(pool, flat), g.below(5+g.rows/4), 1+g.zipf(6, 0.5)
		at := time.Date(2022, 1, 1+g.below(days), 0, 5*g.below(288), 0, 0, time.UTC)
		price := g.shared("price", who, func() float64 { return float64(g.between(3, 120)) })
		total := price * float64(quantity)
		if g.shows("payee") {
			total = price * g.span(0.2, 2)
		}
		key := fmt.Sprint(who, at.YearDay(), at.Year())
		if g.shows("moment") {
			key += at.Format(time.TimeOnly)
		}
		return []entity{g.fixed(key,
			"ordered", at.Format(g.styles[0].date), "moment", at.Format(time.DateTime),
			"payee", g.shared("payee", who, func() string { return g.word(g.pick("shop", "firm")) }),
			"item", g.shared("item", who, func() string { return g.expand("{brand_name} {^noun}") }),
			"city", g.shared("branch", g.below(8), func() string { return g.word("town_name") }),
			"sensor", g.shared("site", who/4, func() string { return g.word("noun") })+"-"+strconv.Itoa(1+who%4),
			"customer_number", fmt.Sprintf("C%04d", buyer), "quantity", strconv.Itoa(quantity), "state", g.word("order_state"),
			"price", fmt.Sprintf("%.2f", price), "total", fmt.Sprintf("%.2f", total),
			"reading", fmt.Sprintf("%.1f", price/5+g.span(0, 1)), "level", strconv.Itoa(40+g.below(6)),
		)}
	}
}

// inventory is things that come in runs, and differ in one short value: the
// sizes of a garment, the flats of a building, cars of one model.
func inventory(g *gen) func() []entity {
	g.seldomRepeated()
	g.dirt = min(g.dirt, 0.6)
	return g.pick(variants, variants, flats, vehicles)(g)
}

func variants(g *gen) func() []entity {
	g.show("sku? listing brand? category? price")
	return func() []entity {
		kind, sizes, _ := strings.Cut(g.choice("stock_kind"), "=")
		brand := g.shared("brand", g.zipf(3+g.rows/60, 3), func() string { return g.word("brand_name") })
		name, code, price := g.expand("{^adjective} "+kind), g.expand("$$-%##"), g.expand("%#.99")
		var group []entity
		for range g.between(1, 3) {
			colour := g.word("colour")
			for size := range strings.SplitSeq(sizes, "/") {
				if len(group) > 0 && g.chance(0.3) {
					continue
				}
				group = append(group, entity{name + colour + size, func(bool) {
					f := g.fields
					f["listing"] = g.worn("name typo", name, 0.1) + fmt.Sprintf(g.habit("variant", " %s %s", ", %s, %s", " - %s (%s)"), colour, size)
					f["brand"], f["category"], f["price"] = brand, kind, price
					f["sku"] = strings.ToUpper(strings.Join([]string{code, strings.ReplaceAll(size, " ", ""), colour[:3]}, g.habit("sku", "-", "-", "")))
				}})
			}
		}
		return group
	}
}

func flats(g *gen) func() []entity {
	g.show("number+street+unit/line/building+unit city postcode?")
	book := g.newAddressBook()
	return func() []entity {
		a, first := book.address(), g.pick(1, 1, 101)
		group := make([]entity, g.between(1, 10))
		for i := range group {
			a.unit = strconv.Itoa(first + i)
			group[i] = g.door(a)
		}
		return group
	}
}

func vehicles(g *gen) func() []entity {
	g.show("year brand model serial colour? mileage? price?")
	return func() []entity {
		model := g.zipf(3+g.rows/20, 3)
		year, miles := strconv.Itoa(g.between(2015, 2023)), g.between(2000, 120000)
		serial := g.shared("plant", model, func() string { return g.expand("%$#$$$$#") }) + g.expand("#$$######")
		e := g.fixed(serial, "year", year, "serial", serial, "colour", g.word("colour"), "price", g.expand("%#500"),
			"brand", g.shared("brand", model/3, func() string { return g.word("brand_name") }),
			"model", g.shared("model", model, func() string { return g.word("product_line") }))
		return []entity{{serial, func(first bool) {
			e.write(first)
			g.fields["mileage"] = strconv.Itoa(miles + g.below(2)*g.below(900))
		}}}
	}
}

// mailing is subscribers, known by little but a mailbox. One that differs in a
// word, an initial or its number is somebody else's.
func mailing(g *gen) func() []entity {
	g.size = geometric(g.pick(0, 0.02, 0.1, 0.3), 0.15)
	g.show(g.pick("email", "email given surname", "email given surname", "email full_name", "email given surname phone city"))
	if len(g.columns) > 1 {
		g.addNoise()
	}
	p := g.newPopulation()
	unnamed := g.pick(0, 0.1, 0.4)
	return func() []entity {
		var group []entity
		for who := p.person(capital(g.word("family")), p.address()); len(group) == 0 || g.chance(0.2); {
			one := *who
			group = append(group, entity{one.email, func(first bool) {
				p.writeName(&one, false)
				p.writeFacts(&one, one.first)
				if g.chance(unnamed) {
					g.fields["given"], g.fields["surname"] = g.pick("", g.fields["given"]), ""
					g.fields["middle"], g.fields["middle_initial"], g.fields["honorific"] = "", "", ""
				}
				g.fields["email"] = one.email
				if !first {
					g.fields["email"] = g.pick(one.email, one.email, capital(one.email), g.rewrite("mail_slip", one.email))
				}
			}})
			who = p.person(capital(g.word("family")), p.address())
			switch {
			case g.chance(0.5):
				who.given, who.female = one.given, one.female
			case g.shows("phone") && g.chance(0.5):
				who.given, who.female, who.surname, who.first = one.given, one.female, one.surname, p.shown
			default:
				who.surname = one.surname
			}
			who.email = p.mailbox(who)
		}
		return group
	}
}
