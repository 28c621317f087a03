package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// openOneCluster stores rows of "|"-separated values as one cluster, with the ids 1, 2 and so on.
// Only a constant column is compared, so the first row is the medoid.
func openOneCluster(t *testing.T, header string, rows ...string) *engine.DB {
	t.Helper()
	options := engine.Options{Measure: engine.Jaccard, Columns: []string{"entity"}, SourceColumn: "system"}
	db := openStore(t, t.TempDir(), options)
	for i, row := range rows {
		r := engine.Record{ID: fmt.Sprint(i + 1)}
		for column, value := range strings.Split(row, "|") {
			r.Fields = append(r.Fields, engine.Field{Name: strings.Split(header, "|")[column], Value: value})
		}
		r.Fields = append(r.Fields, engine.Field{Name: "entity", Value: "same"})
		mustAdd(t, db, r)
	}
	return db
}

// readGolden returns the values and the provenance of the cluster of openOneCluster, without its constant column.
func readGolden(t *testing.T, db *engine.DB, rules map[string]string) (values, provenance string, err error) {
	t.Helper()
	options := engine.GoldenOptions{Survivorship: rules, Provenance: true}
	g, err := db.GoldenRecord(t.Context(), 1, options)
	if err != nil {
		return "", "", err
	}
	require.Equal(t, []engine.GoldenRecord{g}, collect(t, db.GoldenRecords(t.Context(), options)))
	for i, f := range g.Fields[:len(g.Fields)-1] {
		values += "|" + f.Value
		provenance += "|"
		for _, key := range g.Provenance[i] {
			provenance += key.ID
		}
	}
	return values[1:], provenance[1:], nil
}

func TestSurvivorshipRules(t *testing.T) {
	db := openOneCluster(t, "system|email|street|city|updated",
		"crm|a@x|4 Elm Rd||2020-01-01",
		"web|bb@x|88 Quay St|Bristol|2026-03-01",
		"erp|bb@x|88 Quay St|Bristol|2019-01-01",
		"old|cccc@x|1 Long Meadow Lane|Ayr|",
		"new||||2026-04-01")
	for _, c := range []struct {
		rules              map[string]string
		values, provenance string
	}{
		{nil, "crm|a@x|4 Elm Rd||2020-01-01", "|1|1||1"},
		{map[string]string{"*": "most-recent:updated"}, "crm|bb@x|88 Quay St|Bristol|2026-04-01", "|2|2|2|5"},
		{map[string]string{"*": "source:new,old,web"}, "crm|cccc@x|1 Long Meadow Lane|Ayr|2026-04-01", "|4|4|4|5"},
		{map[string]string{"*": "most-frequent", "email": "longest"}, "crm|cccc@x|88 Quay St|Bristol|2020-01-01", "|4|2|2|1"},
		{map[string]string{"email": "all", "street": "longest"}, "crm|a@x; bb@x; cccc@x|1 Long Meadow Lane|Ayr|2020-01-01", "|124|4|4|1"},
		{map[string]string{"city": "source:crm", "*": "longest"}, "crm|cccc@x|88 Quay St|Bristol|2020-01-01", "|4|2|2|1"},
		{map[string]string{"city": "all"}, "crm|a@x|4 Elm Rd|Bristol; Ayr|2020-01-01", "|1|1|24|1"},
	} {
		values, provenance, err := readGolden(t, db, c.rules)
		require.NoError(t, err)
		require.Equal(t, [2]string{c.values, c.provenance}, [2]string{values, provenance}, "%v", c.rules)
	}
	for column, rule := range map[string]string{"email": "newest", "mail": "all", "system": "all", "city": "source:none", "street": "most-recent:when", "*": "most-recent:email"} {
		_, _, err := readGolden(t, db, map[string]string{column: rule})
		if column == "*" {
			require.NoError(t, err, "values without digits are undated")
			continue
		}
		require.ErrorIs(t, err, engine.ErrOptions, column)
	}
	_, err := db.GoldenRecord(t.Context(), 99, engine.GoldenOptions{})
	require.ErrorIs(t, err, engine.ErrNotFound)
}

func TestGoldenGroupsThePartsOfAnAddressOrAName(t *testing.T) {
	for _, c := range [][]string{ // the header, the expected values, the rows
		{"street|apt|city|email_address", "4 Elm Rd|||b@x", "4 Elm Rd|||", "88 Quay St|2|Bristol|b@x"},
		{"street|city|zip", "4 ELM RD|Hull|HU1", "4 Elm Rd||", "88 Quay St|Bristol|BS1", "4 ELM RD|Hull|HU1"},
		{"Title|firstName|Middle Name|last_name", "|Ann||Lee", "|Ann||Lee", "Mrs|Ann|May|Smith"},
		{"title|name", "Manager|Ann Lee", "|Ann Lee", "Manager|A Lee"},
		{"billing_street|billing_city|shipping_street|shipping_city", "4 Elm Rd||9 Mill Rd|York", "4 Elm Rd|||", "88 Quay St|Bristol|9 Mill Rd|York"},
		{"home_street|city|birth_city", "4 Elm Rd||Ayr", "4 Elm Rd||", "88 Quay St|Bristol|Ayr"},
	} {
		values, _, err := readGolden(t, openOneCluster(t, c[0], c[2:]...), nil)
		require.NoError(t, err)
		require.Equal(t, c[1], values, c[0])
	}
}

func TestNoRuleInventsAnAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20 {
		var rows, addresses []string
		for range 2 + random.IntN(4) {
			parts := make([]string, 3)
			for i := range parts {
				parts[i] = strings.Repeat("x", random.IntN(3))
			}
			addresses = append(addresses, strings.Join(parts, "|"))
			rows = append(rows, fmt.Sprintf("%d|%s", random.IntN(9), addresses[len(addresses)-1]))
		}
		db := openOneCluster(t, "version|street|city|postcode", rows...)
		for _, rule := range []string{"", "longest", "most-frequent", "most-recent:version"} {
			for _, column := range []string{"*", "city"} {
				values, _, err := readGolden(t, db, map[string]string{column: rule})
				require.NoError(t, err)
				require.Contains(t, addresses, values[2:], "%s=%s", column, rule)
			}
		}
	}
}

func TestMostRecentComparesInstants(t *testing.T) {
	rules := map[string]string{"note": "most-recent:updated"}
	for _, timestamps := range [][]string{ // the last is the latest
		{"9", "10"}, {"2026-01-01T12:00:00+02:00", "2026-01-01 11:00:00"}, {"2026-01-01 09:00:00+00", "2026-01-01T09:00:00.5Z"},
		{"31/01/2026", "02/03/2026", "01/04/2026"}, {"01/04/2026", "01/31/2026 1:00 PM", "02/03/26"}, {"02.03.2026", "01.04.2026"},
		{"1767225600000", "20260102", "1767398400"}, {"n/a", "", "1969-12-31"}, {"Dec 1, 2025", "2 January 2026"},
	} {
		var rows []string
		for i, timestamp := range timestamps {
			rows = append(rows, fmt.Sprintf("%d|%s", i+1, timestamp))
		}
		values, _, err := readGolden(t, openOneCluster(t, "note|updated", rows...), rules)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(len(rows)), values[:1], "%q", timestamps)
	}
	for expected, rows := range map[string][]string{"day or the month first": {"1|02/03/2026", "2|01/04/2026"}, "is not a date": {"1|2026-01-01", "2|week 3"}} {
		_, _, err := readGolden(t, openOneCluster(t, "note|updated", rows...), rules)
		require.ErrorContains(t, err, expected)
	}
}
