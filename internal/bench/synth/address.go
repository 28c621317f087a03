package synth

import (
	"math"
	"strconv"
	"strings"
)

type town struct{ name, region, postcode, dialling string }

type address struct {
	town
	number       int
	street, unit string
}

// addressBook draws addresses from a part of the world of a fixed extent.
type addressBook struct {
	*gen
	towns, streets int // No limit on streets if 0.
}

func (g *gen) newAddressBook() addressBook {
	return addressBook{gen: g, towns: g.pick(1, 6, 40, 400, 5000, 30000)}
}

func (b addressBook) address() address {
	a := address{number: int(math.Pow(10, b.span(0, float64(atoi(b.choice("house_digits"))))))}
	a.town = b.shared("town", b.zipf(b.towns, 1+float64(b.towns)/150), func() town {
		return town{b.word("town_name"), b.word("region_name"), b.word("postcode_area"), b.word("dialling")}
	})
	a.postcode += b.word("postcode_end")
	if b.streets > 0 {
		a.street = b.shared("street", b.below(b.streets), func() string { return b.word("street_name") })
	} else {
		a.street = b.word("street_name")
	}
	if b.chance(0.15) {
		a.unit = b.word("unit_number")
	}
	return a
}

// neighbour is another door of the same building or street.
func (b addressBook) neighbour(a address) address {
	if a.unit == "" {
		a.number += b.between(1, 12)
		return a
	}
	for was := a.unit; a.unit == was; {
		a.unit = b.word("unit_number")
	}
	return a
}

func (b addressBook) phone(a address) string { return a.dialling + b.expand("%######") }

// writeAddress sets the address fields. Without the door, only the town is given.
func (g *gen) writeAddress(a address, door bool) {
	f := g.fields
	f["number"], f["street"], f["unit"] = "", "", ""
	if door {
		f["number"] = g.worn("number", strconv.Itoa(a.number), 0.02)
		f["street"] = g.worn("street", g.shortened("street_short", a.street), 0.1)
		if a.unit != "" && !g.slips("unit", 0.2) {
			f["unit"] = strings.ReplaceAll(g.usual("unit_form"), "_", a.unit)
		}
	}
	postcode := g.worn("postcode typo", a.postcode, 0.03)
	switch g.habit("postcode", "", "", "", "", "number", "tight") {
	case "number":
		postcode = strings.TrimLeft(postcode, "0")
	case "tight":
		postcode = strings.ReplaceAll(postcode, " ", "")
	}
	g.optional("postcode", postcode, 0.1)
	g.optional("city", g.worn("city typo", a.name, 0.05), 0.05)
	region, code, _ := strings.Cut(a.region, "=")
	if code != "" && g.habit("region", "code", "code", "name") == "code" {
		region = code
	}
	g.optional("region", region, 0.08)
	g.optional("country", g.usual("country_name"), 0.1)
}

func (g *gen) writePhone(name, digits string) {
	g.fields[name] = ""
	if digits != "" {
		g.fields[name] = masked(g.usual("phone_mask"), g.worn("phone typo", digits, 0.04))
	} else if g.chance(0.5) {
		g.fields[name] = g.habit("no phone", "", "", "", "", "", "", "000-000-0000", "9999999999", "555-555-5555")
	}
}

// addresses is one column of postal addresses, with next-door neighbours.
func addresses(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "gb", "de", "es", "fr")]
	b := g.newAddressBook()
	g.dirt = min(g.dirt, 1)
	g.show("address/address/address/line+city+postcode")
	return func() []entity {
		var group []entity
		for a := b.address(); len(group) == 0 || g.chance(0.3); a = b.neighbour(a) {
			group = append(group, g.door(a))
		}
		return group
	}
}

// door is an address as an entity. Its numbers are all that tell it from next
// door, so they are always right.
func (g *gen) door(a address) entity {
	return entity{strconv.Itoa(a.number) + a.street + a.unit, func(bool) {
		g.writeAddress(a, true)
		g.fields["number"] = strconv.Itoa(a.number)
		if a.unit != "" {
			g.fields["unit"] = strings.ReplaceAll(g.usual("unit_form"), "_", a.unit)
		}
	}}
}
