package train

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/match"
)

// Variant says how a Dataset was made.
type Variant string

// The variants. Cross-validation reports all but the last two.
const (
	Labelled    Variant = "labelled"     // a real table with duplicates
	Thinned     Variant = "thinned"      // the same with 1.5% duplicates left
	Distinct    Variant = "distinct"     // a real table with no duplicates
	FewInjected Variant = "distinct+1%"  // the same with 1% duplicates added
	Injected    Variant = "distinct+10%" // and with 10%
	Derived     Variant = "derived"      // any other table made from a real one
	Generated   Variant = "generated"
)

// Dataset is a table to train or evaluate on.
type Dataset struct {
	synth.Table
	Variant Variant
	// Family is shared by the datasets that are held out together. It is empty
	// for generated ones, which are never held out.
	Family string
	// Weight is the dataset's part in training, whatever its size.
	Weight float64
	// SampleSize, if not zero, is how many of the rows the model is fitted on, as that of a large table is.
	SampleSize int
}

// relatedTables lists the public tables that share records or a publisher's habits.
var relatedTables = [][]string{
	{"sanctions_people", "sanctions_un_uk", "sanctions_companies"}, {"assignees_umass", "assignees_nber"},
	{"alaska_cameras", "alaska_monitors"}, {"sigmod_altosight", "sigmod_notebooks"}, {"dblp_acm", "dblp_scholar"},
	{"review_cardiac", "review_haematology"}, {"airports_dafif", "airports"}, {"sec_nasdaq", "listed_companies"},
}

func findFamily(tableName string) string {
	for _, names := range relatedTables {
		if slices.Contains(names, tableName) {
			return names[0]
		}
	}
	return tableName
}

// BuildCorpus returns the real tables, cut to about maxRows rows, the tables
// derived from each, and generated tables. The same arguments give the same corpus.
func BuildCorpus(tables []synth.Table, maxRows int) ([]Dataset, error) {
	var corpus []Dataset
	for i := range tables {
		d := deriver{table: &tables[i], random: rand.New(rand.NewPCG(xxhash.Sum64String(tables[i].Name), 1))}
		if err := d.findSubjectColumn(); err != nil {
			return nil, err
		}
		if len(d.table.Rows) > maxRows {
			d.table = new(d.sample(maxRows))
		}
		if d.table.HasDuplicates() {
			d.deriveFromLabelled()
		} else {
			d.deriveFromDistinct()
		}
		corpus = append(corpus, d.datasets...)
	}
	generated, err := generateDatasets(maxRows)
	return append(corpus, generated...), err
}

// deriver makes the datasets of one real table.
type deriver struct {
	table  *synth.Table
	random *rand.Rand
	// subjectColumn names what a row is about. It is never dropped.
	subjectColumn               int
	hasOrganisations, hasPeople bool
	datasets                    []Dataset
}

func (d *deriver) findSubjectColumn() error {
	head := *d.table
	head.Rows = head.Rows[:min(len(head.Rows), 500)]
	model, err := match.FitWith(makeInput(&head), nil)
	if err != nil {
		return err
	}
	d.hasOrganisations, d.hasPeople = model.OrganisationRate > 0.3, len(model.PersonColumns) > 0
	d.subjectColumn = max(0, slices.IndexFunc(model.Describe(), func(c match.ColumnReport) bool {
		return c.Kind == match.Name || c.Kind == match.FullName || c.Kind == match.FamilyName
	}))
	return nil
}

func (d *deriver) add(t synth.Table, variant Variant, weight float64) {
	if len(t.Rows) > 1 {
		t.Name = d.table.Name
		d.datasets = append(d.datasets, Dataset{Table: t, Variant: variant, Family: findFamily(d.table.Name), Weight: weight})
	}
}

// addSampled adds a table whose model is fitted on a fraction of its rows.
func (d *deriver) addSampled(t synth.Table, weight float64) {
	if sampleSize := len(t.Rows) / int(d.choose(2, 5, 12)); sampleSize >= 250 {
		d.add(t, Derived, weight)
		d.datasets[len(d.datasets)-1].SampleSize = sampleSize
	}
}

func (d *deriver) sample(rowCount int) synth.Table {
	return sampleEntities(d.table, rowCount, d.subjectColumn, min(max(rowCount/8, 2), 40), d.random)
}

func (d *deriver) choose(values ...float64) float64 { return values[d.random.IntN(len(values))] }

// smallSizes are the row counts of the cuts that teach what to do without table statistics.
var smallSizes = []int{5, 8, 12, 20, 40, 100, 300}

func weighSmall(rowCount int) float64 { return 0.02 * math.Pow(float64(rowCount), 0.4) }

func (d *deriver) deriveFromLabelled() {
	t, random := d.table, d.random
	d.add(*t, Labelled, 4)
	d.addSampled(*t, 0.8)
	thinned := Thin(t, 0.015, 4, random)
	d.add(sampleEntities(&thinned, 6000, d.subjectColumn, 40, random), Thinned, 1)
	for _, rate := range []float64{0.08, 0.4} {
		d.add(withoutSources(Thin(new(d.sample(2500)), rate, 4, random)), Derived, 0.35)
	}
	d.add(withoutSources(d.sample(1000)), Derived, 0.4)
	for _, rate := range []float64{0.3, 0.6} {
		d.add(dropColumns(new(d.sample(int(d.choose(500, 1000, 2000)))), d.subjectColumn, rate, random), Derived, 0.4)
	}
	if d.hasOrganisations {
		organisations := Thin(t, 0, 0, random)
		d.add(makeAffiliations(&organisations, d.subjectColumn, newWordPool(t, random), 1000, random), Derived, 0.3)
	}
	if len(t.Columns) > 1 {
		d.add(degradeColumns(d.sample(1200), d.subjectColumn, random), Derived, 0.4)
	}
	if t.LinkOnly {
		d.add(degradeColumns(d.sample(2000), d.subjectColumn, random), Derived, 0.6)
		d.add(Thin(new(d.sample(1500)), 0.15, 4, random), Derived, 0.4)
	}
	// A title that recurs with other details is more often another entity, as in a list of grants or lectures.
	for _, rowCount := range []int{300, 600, 1500} {
		if !d.hasOrganisations && !d.hasPeople {
			break
		}
		narrow := dropColumns(new(d.sample(rowCount)), d.subjectColumn, d.choose(0, 0.3, 0.6), random)
		d.add(makeTransactions(&narrow, rowCount, random), Derived, 0.4)
	}
	for _, rowCount := range smallSizes {
		small := Thin(new(d.sample(3*rowCount)), d.choose(0.1, 0.3, 1), 1, random)
		d.add(withoutSources(sampleEntities(&small, rowCount, d.subjectColumn, 3, random)), Derived, weighSmall(rowCount))
	}
}

func (d *deriver) deriveFromDistinct() {
	random := d.random
	d.add(*d.table, Distinct, 0.5)
	d.addSampled(injectDuplicates(d.table, d.choose(0.002, 0.02, 0.2), allCorruptions, 2, random), 0.4)
	cut := d.sample(1500)
	d.add(injectDuplicates(&cut, 0.01, mildCorruptions, 1, random), FewInjected, 0.5)
	cut = d.sample(1000)
	d.add(injectDuplicates(&cut, 0.1, mildCorruptions, 1, random), Injected, 0.3)
	narrow := dropColumns(new(d.sample(700)), d.subjectColumn, d.choose(0, 0.3, 0.6), random)
	catalogue := makeCatalogue(d.table, int(d.choose(60, 200, 600)), d.subjectColumn, random)
	d.add(injectDuplicates(&catalogue, d.choose(0.003, 0.02, 0.1, 0.3), allCorruptions, 2, random), Derived, 0.4)
	d.add(injectDuplicates(&narrow, d.choose(0.003, 0.03, 0.2, 0.5), allCorruptions, 2, random), Derived, 0.25)
	if words := newWordPool(d.table, random); len(words.words) >= 1000 {
		rowCount := int(d.choose(200, 500, 1200))
		d.add(makeListings(words, rowCount, random), Derived, 0.3)
		if d.hasOrganisations {
			d.add(makeAffiliations(d.table, d.subjectColumn, words, 2500, random), Derived, 0.8)
		} else {
			d.add(injectDuplicates(new(makeDescriptors(d.table, d.subjectColumn, words, rowCount, random)), d.choose(0.003, 0.02, 0.1), allCorruptions, 2, random), Derived, 0.3)
		}
	}
	for _, rowCount := range smallSizes {
		small := dropColumns(new(d.sample(rowCount)), d.subjectColumn, d.choose(0, 0.3, 0.6), random)
		d.add(injectDuplicates(&small, d.choose(0.03, 0.1, 0.3), allCorruptions, 2, random), Derived, weighSmall(rowCount)/2)
	}
}

// generateDatasets returns tables of every generator family, in many small schemas rather than a few large ones.
func generateDatasets(maxRows int) (datasets []Dataset, err error) {
	add := func(family string, rowCount int, weight float64) {
		if err == nil {
			var t synth.Table
			t, err = synth.Generate(family, rowCount, uint64(len(datasets)+1))
			datasets = append(datasets, Dataset{Table: t, Variant: Generated, Weight: weight, SampleSize: len(t.Rows) / 15 * min(len(t.Rows)/40_000, 1)})
		}
	}
	add("people", 4000, 2)
	add("people", 30_000, 4)
	add("people", 10*min(maxRows, 100_000), 4)
	add("contacts", 8000, 1)
	extraCounts := map[string]int{"contacts": 14, "companies": 7, "products": 7, "ledgers": 7, "assorted": 14, "rolls": 7, "battered": 7, "organisations": 7, "tiny": 500}
	for _, family := range synth.Families() {
		for k := range 7 + extraCounts[family] {
			rowCount := []int{8, 14, 25, 60, 150, 400, 1000}[k%7]
			if family == "tiny" {
				rowCount = 3 + k%10
			}
			add(family, rowCount, weighSmall(rowCount))
		}
	}
	random := rand.New(rand.NewPCG(1, 3))
	for _, family := range []string{"contacts", "companies", "restaurants", "biographies", "rolls", "mailing"} {
		for _, rowCount := range []int{15, 40, 100, 300, 600, 1000} {
			add(family, rowCount, 2*weighSmall(rowCount))
			if d := &datasets[len(datasets)-1]; err == nil {
				d.Table = makeTransactions(&d.Table, rowCount, random)
			}
		}
	}
	return datasets, err
}
