package synth

import (
	"fmt"
	"strconv"
	"strings"
)

// songs is album tracks. Tracks of one album agree in most columns, other
// artists use the same titles, and sources pack fields into the title.
func songs(g *gen) func() []entity {
	g.maybeLinked(0.6, 5)
	g.show("song artist album year length track? language/genre?")
	more := g.pick(0.2, 0.5, 0.85)
	return func() []entity {
		artist := g.shared("artist", g.zipf(10+g.rows/2, 30), func() string { return g.word("band") })
		album, year, language, genre := titleCase(g.word("work_title")), g.between(1960, 2024), g.word("language_name"), g.word("music_genre")
		var group []entity
		for track := g.between(1, 8); len(group) == 0 || len(group) < 14 && g.chance(more); track++ {
			title, seconds := titleCase(g.word("work_title"))+g.word("song_version"), g.between(95, 480)
			if len(group) == 0 && g.chance(0.4) {
				title = album
			}
			group = append(group, entity{artist + title, func(bool) {
				f := g.fields
				f["title"] = g.reworded("title", title, 0.12)
				g.optional("artist", g.worn("artist typo", strings.TrimPrefix(artist, g.pick("", "The ")), 0.08), 0.08)
				g.optional("album", g.reworded("album typo", album, 0.1), 0.15)
				g.optional("track", fmt.Sprintf(g.habit("track", "%d", "%d", "%02d", "%03d"), track), 0.08)
				g.optional("year", g.habit("year", strconv.Itoa(year), strconv.Itoa(year), fmt.Sprintf("'%02d", year%100)), 0.2)
				g.optional("length", g.duration(seconds+g.pick(0, 0, 0, 1, -1)), 0.1)
				g.optional("language", g.habit("language", language, language, language[:3]+"."), 0.2)
				g.optional("genre", g.pick(genre, genre, genre, g.word("music_genre")), 0.2)
				f["song"] = g.compose("song")
				for _, packed := range []string{"artist", "album"} {
					if strings.Contains(g.usual("@song"), packed) && g.habit("packed", "moved", "moved", "copied") == "moved" {
						f[packed] = ""
					}
				}
			}})
		}
		return group
	}
}

func (g *gen) duration(seconds int) string {
	return g.habit("duration", fmt.Sprintf("%d:%02d", seconds/60, seconds%60), fmt.Sprintf("%02d:%02d", seconds/60, seconds%60),
		strconv.Itoa(seconds), strconv.Itoa(seconds*1000+g.below(1000)), fmt.Sprintf("%.2f", float64(seconds)/60))
}

// work is a film or a book.
type work struct {
	title, genre, publisher, isbn string
	maker                         author
	cast                          []string
	year, length                  int
}

func films(g *gen) func() []entity {
	g.show("title year director/director/director+cast/cast length? genre? rating?")
	return g.works()
}

func books(g *gen) func() []entity {
	g.show("title authors year? publisher? isbn? length? price?")
	return g.works()
}

// works makes series: sequels by one maker, and remakes under one title.
func (g *gen) works() func() []entity {
	g.maybeLinked(0.45, 3)
	if g.maybeNarrow(); g.chance(0.3) {
		g.seldomRepeated()
	}
	return func() []entity {
		series := titleCase(g.word("work_title"))
		w := work{title: series, genre: g.word("story_genre"), publisher: g.word("publisher_name"), year: g.between(1940, 2012)}
		w.maker = g.author(g.zipf(10+g.rows/3, 20))
		var group []entity
		for len(group) == 0 || len(group) < 5 && g.chance(0.25) {
			w.cast = append([]string(nil), w.cast[:len(w.cast)/2]...)
			for len(w.cast) < 4 {
				w.cast = append(w.cast, g.author(g.zipf(50+g.rows*2, 50)).byline("GIVEN SURNAME"))
			}
			w.isbn, w.length = g.expand("978##########"), g.between(80, 190)
			one := w
			group = append(group, entity{w.title + w.maker.surname, func(bool) { g.writeWork(one) }})
			w.year += g.between(2, 4)
			switch g.below(4) {
			case 0:
				w.title = series + " " + g.pick(strconv.Itoa(len(group)+1), []string{"II", "III", "IV", "V", "VI"}[len(group)-1])
			case 1:
				w.title = series + ": " + titleCase(g.word("work_title"))
			case 2:
				w.title = titleCase(g.word("work_title"))
			default:
				w.maker, w.cast, w.year = g.author(g.below(1<<20)), nil, w.year+g.between(8, 25)
			}
		}
		return group
	}
}

func (g *gen) writeWork(w work) {
	title := w.title
	if rest, ok := strings.CutPrefix(title, "The "); ok {
		title = g.habit("article", title, title, rest+", The", rest)
	}
	if g.slips("title variant", 0.25) {
		title = g.rewrite("title_variant", title)
	}
	title = g.worn("title typo", title, 0.08)
	if g.slips("edition", 0.12) {
		title += " " + g.pick("("+strconv.Itoa(w.year)+")", g.word("edition"))
	}
	g.fields["title"] = title
	maker := g.worn("maker typo", w.maker.byline(g.usual("byline")), 0.08)
	g.optional("director", maker, 0.05)
	g.optional("authors", maker, 0.02)
	g.optional("cast", strings.Join(w.cast[:g.between(2, 4)], g.habit("cast", ", ", "; ", " / ")), 0.1)
	g.optional("year", strconv.Itoa(w.year+g.below(15)/14), 0.08)
	g.optional("length", strconv.Itoa(w.length+g.pick(0, 0, 0, 1, -2))+g.habit("length", "", "", " min"), 0.2)
	g.optional("genre", g.pick(w.genre, w.genre, w.genre+", "+g.word("story_genre")), 0.15)
	g.optional("publisher", g.shortened("firm_short", w.publisher), 0.2)
	g.optional("isbn", masked(g.habit("isbn", "", "___-_-___-_____-_"), w.isbn), 0.3)
	g.optional("rating", fmt.Sprintf("%d.%d", 4+w.length%5, g.below(10)), 0.2)
	g.optional("price", g.expand(g.pick("%.99", "1#.99", "1#.50")), 0.2)
}

// places is gazetteers. Names recur far apart, and different places lie close.
func places(g *gen) func() []entity {
	g.maybeLinked(0.55, 4)
	g.show("place latitude+longitude/latitude+longitude/longitude+latitude/position")
	if g.chance(0.4) {
		g.show("country? population?")
	}
	extent := g.pick(3.0, 15, 60)
	return func() []entity {
		base, lat, lon := g.word("town_name"), 10+g.span(-extent, extent), g.span(-2.5*extent, 2.5*extent)
		country := g.shared("country", int(lat+90)/8*100+int(lon+180)/8, func() string { return g.word("nation") })
		var group []entity
		for name := base; len(group) == 0 || len(group) < 4 && g.chance(0.2); {
			group = append(group, g.place(name, country, lat, lon))
			lat, lon = lat+g.span(0.04, 0.2), lon+g.span(-0.2, 0.2)
			name = g.pick(g.word("town_name"), strings.ReplaceAll(g.word("nearby_place"), "_", base))
			if g.chance(0.25) {
				name, lat, lon = base, lat-g.span(2, 9), lon+g.span(2, 9)
			}
		}
		return group
	}
}

func (g *gen) place(name, country string, lat, lon float64) entity {
	population := 50 + g.zipf(900000, 300)
	return entity{fmt.Sprintf("%s %.0f %.0f", name, lat, lon), func(first bool) {
		f := g.fields
		written := g.worn("name typo", g.shortened("place_short", name), 0.07)
		f["place"] = g.habit("place", written, written, written+", "+country, written+" ("+country+")", written+g.word("place_kind"))
		drift := g.pick(0, 0, 0.002, 0.015)
		if g.slips("far centre", 0.05) {
			drift = g.span(0.02, 0.3)
		} else if drift == 0 && g.slips("other language", 0.02) {
			f["place"] = g.pick(g.word("town_name"), g.typo(g.typo(name)))
		}
		format := g.habit("precision", "%.2f", "%.4f", "%.4f", "%.6f")
		f["latitude"], f["longitude"] = fmt.Sprintf(format, lat+g.span(-drift, drift)), fmt.Sprintf(format, lon+g.span(-drift, drift))
		if !first && g.slips("no position", 0.07) {
			f["latitude"], f["longitude"] = "", ""
		}
		g.optional("country", country, 0.15)
		g.optional("population", strconv.Itoa(int(float64(population)*g.pick(1, g.span(0.9, 1.1)))), 0.3)
	}}
}
