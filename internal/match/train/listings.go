package train

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/bench/synth"
)

// Few labelled tables have entities of dozens of rows, each worded by another
// author. These functions make such tables from the words of a real one.

// wordPool draws words of a table, the frequent ones more often.
type wordPool struct {
	words  []string
	random *rand.Rand
}

func newWordPool(t *synth.Table, random *rand.Rand) wordPool {
	p, seen := wordPool{random: random}, map[string]bool{}
	for _, row := range t.Rows {
		for word := range strings.FieldsSeq(strings.Join(row, " ")) {
			if word = strings.Trim(word, ",;:.()[]'\""); isWords(word) && len(word) < 14 && !seen[word] && len(p.words) < 3000 {
				seen[word], p.words = true, append(p.words, word)
			}
		}
	}
	return p
}

// draw returns one of poolSize words, counted from index first.
func (p wordPool) draw(first, poolSize int) string {
	return p.words[(first+int(math.Pow(float64(poolSize), p.random.Float64()))-1)%len(p.words)]
}

func (p wordPool) drawPhrase(first, poolSize, wordCount int) string {
	words := make([]string, wordCount)
	for i := range words {
		words[i] = p.draw(first, poolSize)
	}
	return strings.Join(words, " ")
}

// drawRowCount returns the size of an entity, from 1 to maxSize.
func drawRowCount(maxSize float64, random *rand.Rand) int {
	return int(math.Pow(maxSize, random.Float64()) + 0.5)
}

// product is an entity of makeListings.
type product struct {
	brand, series, prefix, number, suffix string
	specifications                        []string
}

// drawProductLine returns products that differ in little but their model numbers.
func drawProductLine(words wordPool, random *rand.Rand) (line []product) {
	drawLetters := func(count int) (letters string) {
		for range count {
			letters += string(rune('A' + random.IntN(26)))
		}
		return letters
	}
	p := product{brand: words.draw(0, 12), series: words.draw(20, 40), prefix: drawLetters(1 + random.IntN(3))}
	number := int(math.Pow(10, 1+3*random.Float64()))
	for range 1 + random.IntN(6) {
		switch random.IntN(4) {
		case 0:
			p.suffix = drawLetters(1 + random.IntN(2))
		default:
			number += []int{1, 5, 10, 100}[random.IntN(4)]
		}
		p.number, p.specifications = fmt.Sprint(number), slices.Clone(p.specifications)
		for i, unit := range []string{" inch", " W", " GB", " ms"} {
			if value := fmt.Sprint(2<<random.IntN(5), unit); i >= len(p.specifications) {
				p.specifications = append(p.specifications, value)
			} else if random.IntN(4) == 0 {
				p.specifications[i] = value
			}
		}
		if !slices.ContainsFunc(line, func(q product) bool { return q.number == p.number && q.suffix == p.suffix }) {
			line = append(line, p)
		}
	}
	return line
}

// makeListings returns about rowCount offers of products by many sellers. Only
// the model number identifies a product. Sellers add their own boilerplate, sales
// words and stock numbers, and fill the attribute columns unevenly.
func makeListings(words wordPool, rowCount int, random *rand.Rand) synth.Table {
	t := synth.Table{Columns: []string{"title", "brand", "size", "power", "capacity", "price", "sku", "details"}}
	maxSize, verbosity := []float64{4, 12, 40, 120}[random.IntN(4)], 1+random.IntN(9)
	boilerplates := make([]string, 3+random.IntN(20))
	for i := range boilerplates {
		boilerplates[i] = words.drawPhrase(100+7*i, 8, random.IntN(4))
	}
	for entity := 0; len(t.Rows) < rowCount; {
		for _, p := range drawProductLine(words, random) {
			entity++
			for range drawRowCount(maxSize, random) {
				seller := int(float64(len(boilerplates)) * random.Float64() * random.Float64())
				keep := func(rate float64, value string) string { return strings.Repeat(value, int(random.Float64()+rate)) }
				sku := fmt.Sprint(1_000_000 + (entity*7919+random.IntN(4)*104_729)%9_000_000)
				separator := []string{"", "", "", "-", " "}[random.IntN(5)]
				parts := []string{keep(0.95, p.brand), keep(0.7, p.series), p.prefix + separator + p.number + p.suffix}
				extras := []string{words.drawPhrase(300, 300, random.IntN(verbosity+1)), keep(0.3, sku), keep(0.15, fmt.Sprint(random.IntN(90), "mm"))}
				for _, s := range p.specifications {
					extras = append(extras, keep(0.45, s))
				}
				parts = slices.Concat([]string{keep(0.2, words.draw(300, 20))}, parts, shuffle(extras, random), boilerplates[seller:seller+1])
				title := []func(string) string{strings.Clone, strings.Clone, strings.ToUpper, strings.ToLower}[seller%4](strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
				fillRate := float64(seller%5) / 5
				t.Rows, t.Entity = append(t.Rows, []string{
					title, keep(fillRate+0.2, p.brand), keep(fillRate, p.specifications[0]), keep(fillRate, p.specifications[1]), keep(fillRate, p.specifications[2]),
					keep(0.7, fmt.Sprintf("%.2f", float64(50+entity%40*10)*(0.6+random.Float64()))), keep(fillRate/2, sku), keep(fillRate, words.drawPhrase(700, 60, 5)),
				}), append(t.Entity, entity)
			}
		}
	}
	return dropColumns(&t, 0, []float64{0, 0.4, 1}[random.IntN(3)], random)
}

// makeAffiliations returns about rowCount mentions of the organisations in the
// subject column of t, often with a department before and a location after.
func makeAffiliations(t *synth.Table, subjectColumn int, words wordPool, rowCount int, random *rand.Rand) synth.Table {
	s := synth.Table{Columns: []string{[]string{"affiliation", "institution", "employer", "name"}[random.IntN(4)]}}
	maxSize, departmentRate, locationRate := []float64{6, 30, 100}[random.IntN(3)], random.Float64(), 0.7*random.Float64()
	seen := map[string]bool{}
	for _, i := range random.Perm(len(t.Rows)) {
		name := t.Rows[i][subjectColumn]
		if name == "" || seen[strings.ToLower(name)] || len(s.Rows) >= rowCount {
			continue
		}
		seen[strings.ToLower(name)] = true
		location := words.draw(500, 200)
		for range drawRowCount(maxSize, random) {
			row := []string{name}
			if random.IntN(6) == 0 {
				[]corruption{addTypo, changeCase, changePunctuation}[random.IntN(3)](row, random)
			}
			for k := 0; k < 2 && random.Float64() < departmentRate/float64(1+2*k); k++ {
				unit := []string{"Department of", "Dept. of", "School of", "Institute for", "Division of", "Center for", "Laboratory of"}[random.IntN(7)]
				row[0] = unit + " " + words.drawPhrase(0, 400, 1+random.IntN(3)) + ", " + row[0]
			}
			if random.Float64() < locationRate {
				row[0] += ", " + location
			}
			s.Rows, s.Entity = append(s.Rows, row), append(s.Entity, i)
		}
	}
	return s
}

// makeDescriptors returns about rowCount different entities, whose names extend
// those in the subject column of t by comma-separated attributes, as in a food list.
func makeDescriptors(t *synth.Table, subjectColumn int, words wordPool, rowCount int, random *rand.Rand) synth.Table {
	s, seen := synth.Table{Columns: []string{"description", "group"}}, map[string]bool{}
	maxSize, slotCount, omissionRate := []float64{6, 20, 60}[random.IntN(3)], 2+random.IntN(5), 0.5*random.Float64()
	for _, i := range random.Perm(len(t.Rows)) {
		group, style := words.draw(900, 20), random.IntN(6)
		for range drawRowCount(maxSize, random) {
			parts := []string{t.Rows[i][subjectColumn]}
			for slot := range slotCount {
				if first := 40*slot + 6*style; random.Float64() >= omissionRate {
					parts = append(parts, strings.ToLower(strings.Repeat(words.draw(first+5, 1)+" ", slot%2)+words.draw(first, 5)))
				}
			}
			if name := strings.Join(parts, ", "); !seen[strings.ToLower(name)] && len(s.Rows) < rowCount {
				seen[strings.ToLower(name)], s.Rows, s.Entity = true, append(s.Rows, []string{name, group}), append(s.Entity, len(s.Rows))
			}
		}
	}
	return dropColumns(&s, 0, 0.5, random)
}
