package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
)

// maxF1Loss is how far a table may score below its score in a store of its own.
const maxF1Loss = 0.02

// labelledTable is records, by column name, with their true entities.
type labelledTable struct {
	rows     []map[string]string
	columns  []string
	entities []int
	sources  []string // by row, or nil
}

// generateLabelled generates a table. people has first_name, surname, dob, street, city, zip, phone and email.
func generateLabelled(t *testing.T, family string, rowCount int, seed uint64) labelledTable {
	generated, err := synth.Generate(family, rowCount, seed)
	require.NoError(t, err)
	table := labelledTable{columns: generated.Columns, entities: generated.Entity}
	for _, values := range generated.Rows {
		row := map[string]string{}
		for i, value := range values {
			row[generated.Columns[i]] = value
		}
		table.rows = append(table.rows, row)
	}
	return table
}

// generateCompanies generates a table of name, street, city, phone, category and status.
func generateCompanies(t *testing.T, rowCount int) labelledTable {
	return generateLabelled(t, "companies", rowCount, 2)
}

// reshape returns a table with other columns, whose rows convert makes.
func (table labelledTable) reshape(columns string, convert func(index int, row map[string]string) map[string]string) labelledTable {
	reshaped := labelledTable{columns: strings.Fields(columns), entities: table.entities}
	for i, row := range table.rows {
		reshaped.rows = append(reshaped.rows, convert(i, row))
	}
	return reshaped
}

// listRecords numbers the records from firstID.
func (table labelledTable) listRecords(firstID int) []engine.Record {
	records := make([]engine.Record, len(table.rows))
	for i, row := range table.rows {
		if records[i].ID = strconv.Itoa(firstID + i); table.sources != nil {
			records[i].Source = table.sources[i]
		}
		for _, column := range table.columns {
			if value, found := row[column]; found {
				records[i].Fields = append(records[i].Fields, engine.Field{Name: column, Value: value})
			}
		}
	}
	return records
}

// loadTables imports the tables in turn. It adds those after the first in batches of batchSize, unless that is 0.
func loadTables(t *testing.T, batchSize int, tables ...labelledTable) *engine.DB {
	db, firstID := openStore(t, t.TempDir(), engine.Options{}), 0
	for i, table := range tables {
		records := table.listRecords(firstID)
		if firstID += len(records); i == 0 || batchSize == 0 {
			_, err := db.Import(t.Context(), streamOf(records), engine.ImportOptions{})
			require.NoError(t, err)
			continue
		}
		for batch := range slices.Chunk(records, batchSize) {
			_, err := db.Add(t.Context(), batch...)
			require.NoError(t, err)
		}
	}
	return db
}

// measureF1 returns the pairwise F1 of each of the tables that loadTables stored in db.
func measureF1(t *testing.T, db *engine.DB, tables ...labelledTable) (f1 []float64) {
	labels := labelsOf(t, db)
	for _, table := range tables {
		measure := score.Pairwise(labels[:len(table.rows)], table.entities)
		t.Logf("%d rows of %v: %+v", len(table.rows), table.columns, measure)
		f1, labels = append(f1, measure.F1), labels[len(table.rows):]
	}
	return f1
}

func measureF1Alone(t *testing.T, table labelledTable) float64 {
	return measureF1(t, loadTables(t, 0, table), table)[0]
}

func describeColumns(t *testing.T, db *engine.DB) map[string]engine.ColumnReport {
	model, err := db.Model(t.Context())
	require.NoError(t, err)
	reports := map[string]engine.ColumnReport{}
	for _, report := range model.Columns {
		reports[report.Name] = report
	}
	return reports
}

func checkOwnColumns(t *testing.T, personCount, companyCount int, batchSizes ...int) {
	people, companies := generateLabelled(t, "people", personCount, 1), generateCompanies(t, companyCount)
	peopleAlone, companiesAlone := measureF1Alone(t, people), measureF1Alone(t, companies)
	for _, batchSize := range batchSizes {
		db := loadTables(t, batchSize, people, companies)
		f1 := measureF1(t, db, people, companies)
		assert.GreaterOrEqual(t, f1[0], peopleAlone-maxF1Loss, "people, batch size %d", batchSize)
		assert.GreaterOrEqual(t, f1[1], companiesAlone-maxF1Loss, "companies, batch size %d", batchSize)
		assert.EqualValues(t, "name", describeColumns(t, db)["name"].Kind)
	}
}

// The tables share street, city and phone.
func TestCompaniesBesidePeopleScoreAsAlone(t *testing.T) { checkOwnColumns(t, 4000, 400, 0) }

// splitIntoSystems gives each row of people the shape of one of three systems. Each
// list in columns has a system's names for the columns that it exports.
func splitIntoSystems(people labelledTable, columns [3]string) labelledTable {
	join := func(separator string, parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
	}
	var allColumns, sources []string
	for _, column := range strings.Fields(strings.Join(columns[:], " ")) {
		if !slices.Contains(allColumns, column) {
			allColumns = append(allColumns, column)
		}
	}
	table := people.reshape(strings.Join(allColumns, " "), func(index int, p map[string]string) map[string]string {
		formatBirth := func(layout string) string {
			if date, err := time.Parse(time.DateOnly, p["dob"]); err == nil {
				return date.Format(layout)
			}
			return p["dob"]
		}
		system, row := index%3, map[string]string{}
		values := [3][]string{
			{p["first_name"], p["surname"], p["dob"], p["street"], p["city"], p["zip"], p["phone"], p["email"]},
			{join(" ", p["first_name"], p["surname"]), formatBirth("02/01/2006"), join(", ", p["street"], join(" ", p["city"], p["zip"])), p["phone"], p["email"]},
			{p["surname"], p["first_name"], formatBirth("1/2/2006"), p["street"], p["city"], p["zip"], p["phone"], p["email"]},
		}[system]
		for i, column := range strings.Fields(columns[system]) {
			row[column] = values[i]
		}
		sources = append(sources, "system"+strconv.Itoa(system))
		return row
	})
	table.sources = sources
	return table
}

func checkSystems(t *testing.T, rowCount int) {
	if testing.Short() {
		t.Skip("fits models to thousands of rows")
	}
	const first = "first_name surname dob street city zip phone email"
	people := generateLabelled(t, "people", rowCount, 1)
	oneShape := measureF1Alone(t, people)
	unmapped := splitIntoSystems(people, [3]string{first, "Customer Born Address Tel Mail", "LNAME FNAME BIRTH_DT ADDR1 MUNI POSTAL CONTACT_NO EMAIL_ADDR"})
	db := loadTables(t, 0, unmapped)
	unmappedF1 := measureF1(t, db, unmapped)[0]
	assert.GreaterOrEqual(t, unmappedF1, oneShape-maxF1Loss)
	reports := describeColumns(t, db)
	findTarget := func(column string) string {
		if target := reports[column].AlignedWith; target != "" {
			return target
		}
		return column
	}
	for _, aligned := range []string{
		"first_name FNAME", "surname LNAME", "dob Born BIRTH_DT", "street Address ADDR1", "city MUNI", "zip POSTAL", "phone Tel CONTACT_NO", "email Mail EMAIL_ADDR",
	} {
		columns := strings.Fields(aligned)
		assert.Contains(t, columns, findTarget(columns[0]))
		for _, column := range columns[1:] {
			assert.Equal(t, findTarget(columns[0]), findTarget(column), column)
		}
	}
	mapped := splitIntoSystems(people, [3]string{first, "Customer dob street phone email", "surname first_name dob street city zip phone email"})
	assert.GreaterOrEqual(t, measureF1Alone(t, mapped), unmappedF1-0.002)
}

func TestSystemsWithOtherColumnsLinkWithAndWithoutRenaming(t *testing.T) { checkSystems(t, 3000) }

func checkOffice(t *testing.T, personCount, staffCount int, batchSizes ...int) {
	if testing.Short() {
		t.Skip("fits models to thousands of rows")
	}
	people := generateLabelled(t, "people", personCount, 1)
	staff := generateLabelled(t, "people", staffCount, 2)
	for _, row := range staff.rows {
		row["phone"], row["email"] = "212-736-4100", "reception@marlowe-finch.com"
	}
	staffAlone := measureF1Alone(t, staff)
	for _, batchSize := range batchSizes {
		db := loadTables(t, batchSize, people, staff)
		assert.GreaterOrEqual(t, measureF1(t, db, people, staff)[1], staffAlone-maxF1Loss, "batch size %d", batchSize)
		model, err := db.Model(t.Context())
		require.NoError(t, err)
		t.Logf("batch size %d: %d fits", batchSize, model.Version)
		assert.Greater(t, model.Version, uint64(1))
	}
}

// The staff are too few to make a scheduled refit due.
func TestSharedOfficeContactsCauseARefit(t *testing.T) { checkOffice(t, 5000, 200, 200, 1) }

func TestOrdinaryWritesCauseNoEarlyRefit(t *testing.T) {
	if testing.Short() {
		t.Skip("fits models to thousands of rows")
	}
	people := generateLabelled(t, "people", 5200, 1)
	first, rest := people, people
	first.rows, rest.rows = people.rows[:5000], people.rows[5000:]
	model, err := loadTables(t, 4, first, rest).Model(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 1, model.Version)
}

// generateOnePerson returns records of one person in which each value may be blank or have a typo.
func generateOnePerson(rowCount int, typoRate float64) labelledTable {
	person := map[string]string{
		"first_name": "Margaret", "surname": "Okonkwo", "dob": "1971-04-23", "street": "48 Larchmont Avenue",
		"city": "Springfield", "zip": "62704", "phone": "217-642-8831", "email": "m.okonkwo@fastmail.com",
	}
	table := labelledTable{columns: strings.Fields("first_name surname dob street city zip phone email"), entities: make([]int, rowCount)}
	random := rand.New(rand.NewPCG(1, 2))
	for range rowCount {
		row := map[string]string{}
		for _, column := range table.columns {
			value := []byte(person[column])
			switch i, draw := random.IntN(len(value)), random.Float64(); {
			case draw < 0.1:
				value = nil
			case draw >= 0.1+typoRate:
			case value[i] >= '0' && value[i] <= '9':
				value[i] = byte('0' + random.IntN(10))
			case random.IntN(3) == 0:
				value = slices.Delete(value, i, i+1)
			default:
				value[i] = byte('a' + random.IntN(26))
			}
			row[column] = string(value)
		}
		table.rows = append(table.rows, row)
	}
	return table
}

func checkOnePerson(t *testing.T, table labelledTable) {
	if testing.Short() {
		t.Skip("fits models to thousands of rows")
	}
	db := loadTables(t, 0, table)
	labels := labelsOf(t, db)
	slices.Sort(labels)
	t.Logf("%d clusters", len(slices.Compact(labels)))
	assert.GreaterOrEqual(t, measureF1(t, db, table)[0], 1-maxF1Loss)
}

func TestNoisyRecordsOfOnePersonFormOneCluster(t *testing.T) {
	checkOnePerson(t, generateOnePerson(2000, 0.25))
}

func checkSharedNameColumn(t *testing.T, personCount, companyCount int) {
	if testing.Short() {
		t.Skip("fits models to thousands of rows")
	}
	const columns = "name street city phone"
	people := generateLabelled(t, "people", personCount, 1).reshape(columns, func(_ int, row map[string]string) map[string]string {
		row["name"] = fmt.Sprint(row["first_name"], " ", row["surname"])
		return row
	})
	companies := generateCompanies(t, companyCount).reshape(columns, func(_ int, row map[string]string) map[string]string { return row })
	f1 := measureF1(t, loadTables(t, 0, people, companies), people, companies)
	assert.GreaterOrEqual(t, f1[0], measureF1Alone(t, people)-maxF1Loss, "people")
	assert.GreaterOrEqual(t, f1[1], measureF1Alone(t, companies)-maxF1Loss, "companies")
}

func TestPeopleAndCompaniesInOneColumnScoreAsAlone(t *testing.T) {
	checkSharedNameColumn(t, 1500, 1500)
}
