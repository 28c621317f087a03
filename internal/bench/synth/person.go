package synth

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// facts is a set of the things, beyond a name, that identify a person.
type facts uint8

const (
	factBirth facts = 1 << iota
	factHome
	factPhone
	factEmail
	factNumber
)

type person struct {
	female                         bool
	given, middle, surname, suffix string
	born                           time.Time
	home                           address
	phone, email, number           string
	employer                       string

	seed      uint64 // Of everything that few records need: a second home, a married name.
	first     facts  // What the first record holds. Every other record shares some of it.
	own       facts  // What no relative shares.
	twin      bool   // Only the given name tells this person from another.
	inherited bool   // Only the birth date does.
}

// population makes people, and their records.
type population struct {
	addressBook
	shown      facts
	company    float64 // Chance of each further member of a household.
	twins      float64
	namesakes  float64
	typos      float64
	gaps       float64 // Scales how often a fact is missing.
	moves      float64 // Chance that a record has a newer address, phone or e-mail.
	neighbours float64
	careless   float64 // Chance that a name is badly damaged even though little else is known.
}

// newPopulation suits the columns that g already has.
func (g *gen) newPopulation() *population {
	p := &population{
		addressBook: g.newAddressBook(), company: g.pick(0, 0.1, 0.3, 0.4, 0.55),
		twins: 0.05, namesakes: 0.02, typos: 0.1, gaps: 1, moves: g.pick(0, 0.05, 0.12, 0.2),
	}
	if !g.steady && g.rows > 100 && g.shows("line", "street", "address") {
		p.careless = g.pick(0, 0, 0.5, 1)
	}
	for i, columns := range [][]string{{"born", "birth_day"}, {"line", "street", "address"}, {"phone"}, {"email"}, {"ident"}} {
		if g.shows(columns...) {
			p.shown |= 1 << i
		}
	}
	return p
}

func (p *population) givenName(female bool) string {
	if female {
		return capital(p.word("female"))
	}
	return capital(p.word("male"))
}

func (p *population) mailbox(who *person) string {
	given, surname := handle(who.given), handle(who.surname)
	if given == "" || surname == "" {
		given, surname = p.expand("{syllable}{syllable}"), p.expand("{syllable}{syllable}")
	}
	local := p.pick(given+"."+surname, given[:1]+surname, given+surname, given+"_"+surname[:1], surname+"."+given[:1])
	if who.employer != "" && p.chance(0.7) {
		return local + "@" + handle(who.employer) + ".com"
	}
	return local + p.expand(p.pick("", "%", "##", "##", "###")) + "@" + p.word("mail_host")
}

func (p *population) person(surname string, home address) *person {
	who := &person{female: p.chance(0.5), surname: surname, home: home, seed: p.source.Uint64(), own: factBirth | factEmail | factNumber}
	who.given = p.givenName(who.female)
	if p.chance(0.7) {
		who.middle = capital(p.word(map[bool]string{true: "female_middle", false: "male_middle"}[who.female]))
	}
	who.born = time.Date(1938, 1, 1+p.below(25000), 0, 0, 0, 0, time.UTC)
	who.phone, who.number = p.phone(home), p.expand("%########")
	if p.shows("employer") && p.chance(0.8) {
		who.employer = p.shared("employer", p.zipf(20+p.rows/4, 5), func() string { return p.word("firm") })
	}
	who.email = p.mailbox(who)
	for who.first == 0 && p.shown != 0 {
		who.first = p.present()
	}
	return who
}

// present draws which of the shown facts a record has.
func (p *population) present() facts {
	have := p.shown
	for i, gap := range [...]float64{0.1, 0.08, 0.25, 0.3, 0.2} {
		if p.chance(p.rate(strconv.Itoa(i), gap*p.gaps)) {
			have &^= 1 << i
		}
	}
	return have
}

// household makes people who share a door, and perhaps a namesake elsewhere.
func (p *population) household(home address) []*person {
	head := p.person(capital(p.word("family")), home)
	all := []*person{head}
	lodgers := 0
	if p.company > 0 && p.chance(0.002) {
		lodgers = p.between(5, 25) // A hostel or a care home.
	}
	for len(all) <= lodgers || len(all) < 7 && p.chance(p.company) {
		surname := head.surname
		if lodgers > 0 || p.chance(0.2) {
			surname = capital(p.word("family"))
		}
		who := p.person(surname, home)
		if slices.ContainsFunc(all, func(other *person) bool { return confusable(who.given, other.given) }) {
			lodgers-- // A locale may have few given names.
			continue
		}
		p.relate(who, all[len(all)-1], head)
		all = append(all, who)
	}
	if p.chance(p.namesakes) && bits.OnesCount8(uint8(p.shown)) > 1 {
		other := p.person(head.surname, p.address())
		other.given, other.female = head.given, head.female
		other.email = p.mailbox(other)
		other.first, head.first = p.shown, p.shown
		all = append(all, other)
	}
	return all
}

// relate gives a new member of a household what relatives have in common.
func (p *population) relate(who, last, head *person) {
	if p.chance(0.35) {
		who.phone = head.phone
	}
	switch u := p.float(); {
	case u < p.twins:
		who.born, who.twin, last.twin = last.born, true, true
		who.number = strconv.Itoa(atoi(last.number) + 1 + p.below(30)*11)
	case u < p.twins+0.04 && p.shown&factBirth != 0 && who.surname == head.surname && !head.inherited:
		who.given, who.female, who.inherited, head.inherited = head.given, head.female, true, true
		who.born = head.born.AddDate(p.between(20, 38), 0, p.between(20, 340))
		who.email = p.mailbox(who)
		who.first, head.first = who.first|factBirth, head.first|factBirth
		if !who.female && p.chance(0.6) {
			who.suffix, head.suffix = p.word("junior"), p.word("senior")
		}
	case u < p.twins+0.06 && p.shown&factNumber != 0 && who.surname == head.surname && !head.inherited:
		who.given, who.female, who.inherited, head.inherited = head.given, head.female, true, true
		who.first, head.first = who.first|factNumber, head.first|factNumber
	case u < 0.5:
		who.born = head.born.AddDate(0, 0, p.between(-2000, 2000))
	}
	if p.chance(0.06) {
		who.email = head.email
		who.own, head.own = who.own&^factEmail, head.own&^factEmail
	}
}

// group is a household, with its neighbours.
func (p *population) group() []entity {
	var group []entity
	for home := p.address(); len(group) == 0 || len(group) < 12 && p.chance(p.neighbours); home = p.neighbour(home) {
		for _, who := range p.household(home) {
			e := entity{write: func(first bool) { p.write(who, first) }}
			if bits.OnesCount8(uint8(p.shown)) < 2 && p.shown&(factEmail|factNumber) == 0 && p.rows < 20000 {
				e.key = who.given + " " + who.surname
			}
			group = append(group, e)
		}
	}
	return group
}

// write makes a record that shares a fact with the person's first record. Its
// name is only badly damaged if it shares two, one of them the person's own.
func (p *population) write(who *person, first bool) {
	have, changed := who.first, facts(0)
	for !first && p.shown != 0 {
		have, changed = p.present(), 0
		for _, fact := range []facts{factHome, factPhone, factEmail} {
			if p.chance(p.moves) {
				changed |= fact
			}
		}
		if who.inherited {
			have |= factBirth
		}
		if have&^changed&who.first != 0 {
			break
		}
	}
	common := have &^ changed & who.first
	now := *who
	if changed != 0 {
		later := p.shared("later", int(who.seed>>34)+p.below(2), func() person {
			return person{home: p.address(), phone: p.phone(who.home), email: p.mailbox(who)}
		})
		if changed&factHome != 0 {
			now.home = later.home
		}
		if changed&factPhone != 0 {
			now.phone = later.phone
		}
		if changed&factEmail != 0 {
			now.email = later.email
		}
	}
	p.writeName(who, !first && common&who.own != 0 && bits.OnesCount8(uint8(common)) > 1 || p.careless > 0 && p.chance(p.careless))
	p.writeFacts(&now, have)
}

func (p *population) writeName(who *person, spare bool) {
	given, middle, surname := who.given, who.middle, who.surname
	if who.female {
		surname = p.inflect(surname)
	}
	if p.slips("nickname", 0.1) {
		given = p.nickname(given)
	}
	given, surname = p.worn("given typo", given, p.typos), p.worn("surname typo", surname, p.typos)
	switch {
	case !spare:
	case !who.twin && p.slips("initial", 0.05):
		given = initial(given)
	case !who.twin && p.slips("no given", 0.04*p.gaps):
		given = ""
	case !who.twin && middle != "" && p.shows("middle") && p.slips("known by middle", 0.03):
		given, middle = middle, given
	case p.slips("no surname", 0.03*p.gaps):
		surname = ""
	case who.female && p.slips("married", 0.07):
		married := p.shared("married", int(who.seed>>34), func() string { return capital(p.word("family")) })
		surname = p.pick(married, married, surname+"-"+married)
	}
	if p.slips("swapped", 0.02) {
		given, surname = surname, given
	}
	if p.chance(p.style.shortens) {
		middle = initial(middle)
	}
	f := p.fields
	f["given"], f["surname"] = given, surname
	p.optional("middle", middle, 0.35)
	p.optional("suffix", who.suffix, 0.2)
	f["middle_initial"] = initial(f["middle"])
	sex := 0
	if who.female != p.slips("wrong sex", 0.01) {
		sex = 1
	}
	p.optional("sex", strings.Split(p.usual("sexes"), "/")[sex], 0.1)
	p.optional("honorific", p.word([]string{"male_title", "female_title"}[sex]), 0.3)
}

// inflect gives a woman's form of a surname, where the language has one.
func (g *gen) inflect(surname string) string {
	for _, pair := range g.grammar["feminine"].choices {
		from, to, _ := strings.Cut(pair, "=")
		if stem, ok := strings.CutSuffix(surname, from); ok {
			return stem + to
		}
	}
	return surname
}

func (p *population) writeFacts(who *person, have facts) {
	f := p.fields
	p.writeAddress(who.home, have&factHome != 0 || p.shown&factHome == 0)
	p.writeBirth(who.born, have&factBirth != 0)
	if have&factPhone == 0 {
		who.phone = ""
	}
	p.writePhone("phone", who.phone)
	f["email"], f["ident"] = "", ""
	if have&factEmail != 0 {
		f["email"] = p.worn("email typo", who.email, 0.05)
	} else if p.chance(0.4) {
		f["email"] = p.habit("no email", "", "", "", "", "", "", "none@none.com", "noemail@example.com", "x@x.com")
	}
	if have&factNumber != 0 {
		f["ident"] = masked(p.habit("ident", "", "", "___-__-____"), p.worn("ident typo", who.number, 0.06))
	}
	if p.steady {
		return
	}
	p.optional("account", strconv.FormatUint(1e6+hash(who.home.street+strconv.Itoa(who.home.number))%9e6, 10), 0.05)
	p.optional("employer", p.worn("employer typo", p.shortened("firm_short", who.employer), 0.05), 0.2)
	p.optional("job", p.shared("job", int(who.seed>>34)+p.below(8)/7, func() string { return p.word("job_name") }), 0.3)
	p.optional("party", p.shared("party", int(who.seed>>34), func() string { return p.word("party_name") }), 0.1)
}

func (p *population) writeBirth(born time.Time, known bool) {
	f := p.fields
	switch year, month, day := born.Date(); {
	case day <= 12 && p.slips("day for month", 0.04):
		born = time.Date(year, time.Month(day), int(month), 0, 0, 0, 0, time.UTC)
	case p.slips("birth typo", 0.05):
		off := p.pick([3]int{1, 0, 0}, [3]int{-1, 0, 0}, [3]int{10, 0, 0}, [3]int{0, 1, 0}, [3]int{0, 0, 1}, [3]int{0, 0, -2}, [3]int{0, 0, 10})
		born = born.AddDate(off[0], off[1], off[2])
	}
	p.optional("age", strconv.Itoa(2045-born.Year()+p.below(5)/4), 0.08)
	p.optional("birth_year", strconv.Itoa(born.Year()), 0.05)
	f["born"], f["birth_day"], f["birth_month"] = "", "", ""
	if known {
		f["born"], f["birth_day"], f["birth_month"] = born.Format(p.style.date), strconv.Itoa(born.Day()), strconv.Itoa(int(born.Month()))
	} else {
		f["born"] = p.habit("no birth", "", "", "", "", "", "", "1900-01-01", "01/01/1970", "0000-00-00")
	}
}
