package synth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

type product struct {
	brand, line, kind, size, colour, code, barcode string
	features                                       []string
	price                                          float64
}

// products is shops' listings. Siblings in a product line differ in size,
// colour or generation, and by a character or two of their model codes.
func products(g *gen) func() []entity {
	g.maybeLinked(0.6, 2)
	g.show("listing description/description/brand brand_again? model? price/price/price+category barcode?")
	if g.chance(0.15) {
		g.columns = g.columns[:1]
	}
	coded, siblings := g.pick(0, 0.6, 0.9, 0.95), g.span(0.3, 0.65)
	return func() []entity {
		brand := g.zipf(20+g.rows/15, 3)
		kind := g.shared("range", brand*8+g.below(4), func() string { return g.choice("product_kind") })
		kind, sizes, _ := strings.Cut(kind, "=")
		p := product{brand: g.shared("brand", brand, func() string { return g.word("brand_name") }), kind: kind, price: g.span(3, 30) * g.span(2, 40)}
		p.line, p.colour, p.size = g.word("product_line"), g.word("colour"), g.expand(sizes)
		for range g.between(3, 10) {
			p.features = append(p.features, g.word("feature"))
		}
		stem, number, hasCode := g.word("code_stem"), g.between(10, 9000), g.chance(coded)
		var group []entity
		for len(group) == 0 || len(group) < 8 && g.chance(siblings) {
			if hasCode {
				p.code = stem + strconv.Itoa(number) + strings.ToUpper(p.colour[:1]+p.colour[len(p.colour)-1:])
			}
			p.barcode = g.expand("0###########")
			one := p
			group = append(group, entity{p.brand + p.line + p.kind + p.size + p.colour, func(bool) { g.writeProduct(one) }})
			switch g.below(3) {
			case 0:
				p.colour = g.word("colour")
			case 1:
				p.size, p.price, number = g.expand(sizes), p.price*g.span(1.1, 1.5), number+g.pick(1, 10, 20, 100)
			default:
				p.line, p.price, number = g.word("product_line"), p.price*g.span(0.8, 1.4), number+g.between(1, 300)
				p.features = append(slices.Clone(p.features[1:]), g.word("feature"))
			}
		}
		return group
	}
}

// writeProduct gives the model code, or else all that tells siblings apart.
func (g *gen) writeProduct(p product) {
	f := g.fields
	code := p.code
	if g.slips("no code", 0.12) {
		code = ""
	}
	code = strings.ReplaceAll(code, "-", g.habit("code dash", "-", "", "", " "))
	f["brand"], f["code"], f["series"], f["size"], f["colour"] = p.brand, code, p.line, p.size, g.shortened("product_short", p.colour)
	f["product"] = g.pick(strings.Split(p.kind, "/")...)
	if g.chance(0.4) {
		f["size"] = g.rewrite("product_short", p.size)
	}
	if code != "" {
		for _, name := range []string{"series", "size", "colour"} {
			g.optional(name, f[name], 0.35)
		}
		if g.slips("base code", 0.2) { // Shops spell the colour their own way, or leave it out.
			colour := strings.ToUpper(p.colour)
			f["code"], f["colour"] = code[:len(code)-2]+g.pick("", "", colour[:1], colour[:3], colour[:1]+"/"+g.expand("$$")), g.pick(p.colour, p.colour, "")
		}
	}
	f["extra"] = g.pick("", "", g.pick(p.features...), g.word("sales_talk"), g.pick(p.features...)+" with "+g.word("feature"))
	if g.habit("stock numbers", "own", "none", "none") == "own" && g.chance(0.4) {
		f["series"], f["extra"] = g.pick(p.line, f["series"]), f["extra"]+g.expand(g.pick(" #####", " ####$###", " $$##-###"))
	}
	f["listing"] = g.worn("listing typo", g.compose("listing"), 0.04)
	var features []string
	share := map[string]float64{"long": 0.9, "short": 0.25}[g.habit("description", "long", "short")]
	for _, feature := range p.features {
		if g.chance(share) {
			features = append(features, feature)
		}
	}
	for range g.below(atoi(g.habit("own features", "1", "4", "9"))) {
		features = append(features, g.word("feature"))
	}
	if share > 0.5 {
		features = slices.Insert(features, 0, f["listing"])
	}
	g.optional("description", strings.Join(features, g.habit("bullet", "/ ", ", ", " - ", ". ")), 0.2)
	g.optional("brand_again", p.brand+g.habit("maker", "", "", " Inc.", " Electronics"), 0.3)
	g.optional("model", f["code"], 0.3)
	g.optional("barcode", strings.TrimPrefix(p.barcode, g.habit("barcode", "", "0")), 0.5)
	g.optional("category", g.pick(strings.Split(p.kind, "/")...), 0.2)
	price := float64(int(p.price*g.pick(1, g.span(0.75, 1.2)))) + g.pick(0, 0.99, 0.95)
	g.optional("price", fmt.Sprintf(g.habit("price", "%.2f", "$%.2f", "%.0f", "%.2f USD"), price), 0.3)
}

// orders is a ledger whose rows share customers, goods and days. Its only
// duplicates, if it has any, are rows entered twice.
func orders(g *gen) func() []entity {
	g.size = geometric(g.pick(0, 0, 0.02, 0.1), 0.05)
	g.show("order_number ordered customer_number/customer_number/city item/sku/sku+item quantity total state?")
	book := g.newAddressBook()
	days := g.pick(30, 365, 1500)
	return func() []entity {
		day, buyer, item, quantity := g.below(days), g.zipf(10+g.rows/3, 20), g.zipf(10+g.rows/20, 3), 1+g.zipf(12, 0.5)
		number, state := g.expand("SO-%#######"), g.word("order_state")
		return []entity{{number, func(bool) {
			f := g.fields
			f["order_number"], f["state"], f["quantity"] = number, state, strconv.Itoa(quantity)
			f["ordered"] = time.Date(2021, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(g.styles[0].date)
			f["customer_number"], f["sku"] = fmt.Sprintf("C%05d", 100+buyer), fmt.Sprintf("SKU-%04d", 1000+item)
			f["city"] = g.shared("buyer", buyer, book.address).name
			f["item"] = g.shared("item", item, func() string { return g.expand("{brand_name} {product_line} {^noun}") })
			f["total"] = fmt.Sprintf("%.2f", float64(quantity)*g.shared("price", item, func() float64 { return float64(g.between(3, 200)) - 0.01 }))
		}}}
	}
}
