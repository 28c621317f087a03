package synth

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type author struct{ given, middle, surname string }

func (g *gen) author(rank int) author {
	return g.shared("author", rank, func() author {
		return author{capital(g.word(g.pick("male", "female"))), g.expand(g.pick("", "$")), capital(g.word("family"))}
	})
}

// byline writes a name in one of the forms of the rule "byline".
func (a author) byline(form string) string {
	middle := ""
	if a.middle != "" {
		middle = " " + a.middle + "."
	}
	return strings.NewReplacer("GIVEN", a.given, "G.", initial(a.given)+".", " M.", middle, "SURNAME", a.surname).Replace(form)
}

type paper struct {
	title, publisher, town     string
	venue                      []string // Its spellings.
	authors                    []author
	year, volume, page, length int
}

// citations is references to papers. A team writes several on one subject, and
// a journal's regular column has one title for years.
func citations(g *gen) func() []entity {
	g.maybeLinked(0.4, 3)
	if !g.linkOnly && g.chance(0.4) {
		g.size = g.heavyTail()
	}
	tidy := g.linkOnly || g.chance(0.3)
	if tidy {
		g.show("title authors venue year pages?")
	} else {
		g.show("authors+title+venue+year+pages+volume+publisher+city+month+note/authors+title+venue+year+pages/reference_text")
	}
	venues, teams := g.pick(5, 30, 200), 3+g.rows/g.pick(2, 10, 100)
	return func() []entity {
		team, topic, year := g.zipf(teams, 4), g.word("topic"), g.between(1985, 2020)
		regular := g.chance(0.02)
		var group []entity
		var p paper
		for len(group) == 0 || len(group) < 8 && g.chance(0.35) || regular && len(group) < 4 {
			was := p
			p = g.shared("venue", g.zipf(venues, 3), g.venue)
			p.title = capital(strings.ReplaceAll(g.word("paper_title"), "_", topic))
			for _, i := range []int{g.below(2), 2 + g.below(2), 4, 5 + g.below(30)}[:g.between(1, 4)] {
				p.authors = append(p.authors, g.author(team*3+i))
			}
			g.shuffle(p.authors)
			key := p.title
			switch {
			case regular && len(group) == 0:
				p.title, p.authors = g.word("regular_column"), p.authors[:1]
			case regular:
				p = was
				key += strconv.Itoa(year)
			case len(group) > 0 && g.chance(0.15):
				p.title, p.authors = was.title+g.word("sequel_paper"), was.authors
			}
			p.year, p.volume, p.page, p.length = year, year-1980+g.below(3), g.between(1, 900), g.between(4, 30)
			year += g.between(1, 2)
			one := p
			group = append(group, entity{key, func(bool) { g.writePaper(one, tidy || regular) }})
		}
		return group
	}
}

func (g *gen) venue() paper {
	subject := titleCase(g.word("topic"))
	full := strings.ReplaceAll(g.word("venue_name"), "_", subject)
	short := full
	for range 4 {
		short = g.rewrite("venue_short", short)
	}
	acronym := strings.Map(func(r rune) rune {
		if r < 'A' || r > 'Z' {
			return -1
		}
		return r
	}, full)
	return paper{venue: []string{full, full, short, acronym, "In " + full}, publisher: g.word("publisher_name"), town: g.word("town_name")}
}

// writePaper writes as a catalogue does if tidy, and else as authors do: each
// in their own way, with gaps.
func (g *gen) writePaper(p paper, tidy bool) {
	f := g.fields
	choose, gap := g.habit, 0.01
	if !tidy {
		choose, gap = func(_ string, from ...string) string { return g.pick(from...) }, 0.2
	}
	authors, form := slices.Clone(p.authors), choose("byline", g.grammar["byline"].choices...)
	if tidy && g.habit("author order", "kept", "lost") == "lost" {
		g.shuffle(authors)
	}
	var bylines []string
	for _, a := range authors {
		bylines = append(bylines, a.byline(form))
	}
	list := strings.Join(bylines, choose("and", ", ", ", ", " and ", "; "))
	if len(bylines) > 2 && g.slips("et al", 0.06) {
		list = bylines[0] + " et al."
	}
	title := p.title
	if main, _, ok := strings.Cut(title, ": "); ok && len(main) > 25 && g.slips("no subtitle", 0.15) {
		title = main
	}
	if choose("capitals", "title", "sentence") == "title" {
		title = titleCase(title)
	}
	f["title"] = g.reworded("title", title, 0.12) + choose("stop", "", "", ".")
	if words := strings.Fields(f["title"]); !tidy && len(words) > 5 && g.slips("spilt title", 0.06) {
		f["title"] = g.pick(strings.Join(words[:len(words)*2/3], " ")+" …", bylines[0]+" "+f["title"], f["title"]+" "+g.pick(p.venue...))
	}
	if g.slips("title note", 0.03) {
		f["title"] += g.pick(" (extended abstract)", " (abstract)", " [poster]")
	}
	year := p.year
	if !tidy && g.slips("wrong year", 0.04) {
		year--
	}
	g.optional("authors", g.worn("authors typo", list, 0.1), 0.02)
	venue := choose("venue", p.venue...)
	if !tidy && g.slips("preprint", 0.08) {
		venue, p.page = g.pick("Technical Report "+g.expand("$$-##"), "Unpublished manuscript", g.word("town_name")+" University"), 1
	}
	g.optional("venue", g.reworded("venue typo", venue, gap), gap)
	g.optional("year", fmt.Sprintf(choose("year", "%d", "%d", "%d", "(%d)", "%d."), year), gap/2)
	g.optional("pages", fmt.Sprintf(choose("pages", "%d-%d", "pp. %d-%d", "pages %d--%d"), p.page, p.page+p.length), gap*2)
	g.optional("volume", fmt.Sprintf(choose("volume", "%d", "vol. %d", "%d(2)"), p.volume), 0.6)
	g.optional("publisher", p.publisher, 0.7)
	g.optional("city", p.town, 0.7)
	g.optional("month", g.grammar["month_name"].choices[p.page%12], 0.75)
	f["note"] = g.word("citation_note")
	if !tidy && g.slips("misparsed", 0.06) {
		a, b := g.pick("venue", "pages", "year"), g.pick("volume", "publisher", "note")
		f[a], f[b] = f[b], f[a]
	}
}

// longText is articles or advertisements, reposted with cuts and additions.
// Different ones share their subject and their publisher's boilerplate.
func longText(g *gen) func() []entity {
	g.show("body/body/title+body/title+body+authors")
	length := g.pick(3, 8, 20)
	return func() []entity {
		topic, site := g.word("topic"), g.zipf(5+g.rows/50, 2)
		sentence := func() string { return capital(strings.ReplaceAll(g.word("sentence"), "_", topic)) + "." }
		footer := g.shared("footer", site, func() string { return g.word("boilerplate") })
		var group []entity
		for len(group) == 0 || len(group) < 4 && g.chance(0.3) {
			title, by := capital(strings.ReplaceAll(g.word("paper_title"), "_", topic)), g.author(site*4+g.below(4))
			sentences := make([]string, g.between(length, 2*length))
			for i := range sentences {
				sentences[i] = sentence()
			}
			group = append(group, entity{write: func(bool) {
				var kept []string
				for i, s := range sentences {
					if i < 2 || !g.slips("cut", 0.08) {
						kept = append(kept, g.reworded("edit", s, 0.15))
					}
					if g.slips("added", 0.03) {
						kept = append(kept, sentence())
					}
				}
				kept = append(kept, g.pick(footer, footer, "", g.word("boilerplate")))
				g.fields["body"] = strings.TrimSpace(strings.Join(kept, " "))
				g.optional("title", g.reworded("title", title, 0.2), 0.05)
				g.optional("authors", by.byline(g.usual("byline")), 0.2)
			}})
		}
		return group
	}
}
