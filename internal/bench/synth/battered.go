package synth

import "maps"

// battered is unrelated people whose every field is damaged on its own, each
// column in its own way and at its own rate. No field can be relied on, so only
// what the table shows of itself tells how to weigh one.
func battered(g *gen) func() []entity {
	g.grammar = grammars()[g.pick("en", "en", "gb", "de", "fr")]
	if g.maybeLinked(0.15, 4); !g.linkOnly {
		g.size = geometric(g.span(0.5, 0.95), g.span(0.3, 0.85))
	}
	g.show("given+surname/given+surname/given+surname/given+middle+surname/full_name " + g.pick(
		"born city email", "born city phone sex?", "born city postcode job sex?", "born city job employer",
		"born line city postcode ident?", "birth_year city postcode email?", "line city phone email", "born postcode email phone",
	))
	p := g.newPopulation()
	p.company, p.typos, p.towns = 0, 0, g.pick(40, 300, 3000)
	type wear struct{ blank, typo, wrong float64 }
	fields := []string{"given", "surname", "born", "birth_year", "city", "postcode", "line", "email", "phone", "ident", "job", "employer"}
	wears, harshness := make([]wear, len(fields)), g.span(0.5, 1.2)
	for i := range wears {
		wears[i] = wear{harshness * g.pick(0, 0.1, 0.25), harshness * g.pick(0.05, 0.15, 0.35), harshness * g.pick(0, 0, 0.03, 0.1, 0.25)}
	}
	anyone := func() *person {
		who := p.person(capital(g.word("family")), p.address())
		who.first = p.shown
		return who
	}
	return func() []entity {
		who := anyone()
		return []entity{{write: func(first bool) {
			p.write(anyone(), true)
			stranger := maps.Clone(g.fields)
			if p.write(who, true); first {
				return
			}
			for i, name := range fields {
				switch w := wears[i]; {
				case g.chance(w.blank):
					g.fields[name] = ""
				case g.chance(w.wrong) && (i > 1 || g.chance(0.3)):
					g.fields[name] = stranger[name]
				default:
					for g.chance(w.typo) {
						g.fields[name] = g.typo(g.fields[name])
					}
				}
			}
		}}}
	}
}
