package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/match/lexicon"
)

// makeRecord takes alternating field names and values.
func makeRecord(id string, namesAndValues ...string) engine.Record {
	r := engine.Record{ID: id}
	for pair := range slices.Chunk(namesAndValues, 2) {
		r.Fields = append(r.Fields, engine.Field{Name: pair[0], Value: pair[1]})
	}
	return r
}

func matchIDs(t *testing.T, db *engine.DB, namesAndValues ...string) (ids []string) {
	t.Helper()
	matches, err := db.Match(t.Context(), makeRecord("", namesAndValues...), engine.MatchOptions{})
	require.NoError(t, err)
	for _, m := range matches {
		ids = append(ids, m.ID)
	}
	return ids
}

func openContacts(t *testing.T, count int) (*engine.DB, []engine.Record) {
	t.Helper()
	records := make([]engine.Record, count)
	for i := range records {
		given, family := lexicon.MaleNames[i%53], lexicon.Surnames[i%59]
		records[i] = makeRecord(strconv.Itoa(i), "first_name", given, "last_name", family, "city", []string{"Leeds", "York", "Hull"}[i%3],
			"postcode", strconv.Itoa(10000+i*7919%400*13), "phone", fmt.Sprintf("(212) %03d-%04d", 200+i*31%700, i*7919%9973),
			"email", fmt.Sprintf("%s.%s%d@example.org", given, family, i%89), "passport", fmt.Sprintf("K%07d", i*104729%9999991))
	}
	db := openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, db, records...)
	return db, records
}

func TestPartialQueryFindsItsRecord(t *testing.T) {
	for _, count := range []int{5, 1500} {
		db, records := openContacts(t, count)
		for i := 1; i < count; i += count/20 + 1 {
			f, expected := records[i].Fields, []string{records[i].ID}
			for _, identifier := range f[4:] {
				require.Equal(t, expected, matchIDs(t, db, identifier.Name, identifier.Value), identifier)
			}
			require.Equal(t, expected, matchIDs(t, db, "First Name", f[0].Value, "lastName", f[1].Value, "POSTCODE", f[3].Value))
			require.Equal(t, expected, matchIDs(t, db, "Name", f[0].Value+" "+f[1].Value, "postcode", f[3].Value))
			require.Empty(t, matchIDs(t, db, "first_name", f[0].Value), count)
			require.Empty(t, matchIDs(t, db, "first_name", f[0].Value, "city", f[2].Value), count)
			require.Empty(t, matchIDs(t, db, "postcode", f[3].Value), count)
			require.Empty(t, matchIDs(t, db, "phone", f[4].Value[:10]+"9999"), count)
		}
	}
}

func TestQueryWithoutMiddleNameFindsItsRecord(t *testing.T) {
	var records []engine.Record
	for i := range 600 {
		name := strings.Join([]string{lexicon.MaleNames[i%53], lexicon.MaleNames[60+i%37], lexicon.Surnames[i%59]}, " ")
		if i%2 == 1 {
			name = lexicon.Surnames[70+i/2] + []string{" Shipping Ltd", " Trading LLC", " Holdings Inc"}[i%3]
		}
		records = append(records, makeRecord(strconv.Itoa(i), "name", name, "country", []string{"Peru", "Chad", "Laos"}[i%3]))
	}
	db := openStore(t, t.TempDir(), engine.Options{})
	mustAdd(t, db, records...)
	for i := 0; i < len(records); i += 14 {
		words := strings.Fields(records[i].Fields[0].Value)
		require.Equal(t, []string{records[i].ID}, matchIDs(t, db, "name", words[0]+" "+words[2]), words)
	}
	require.Empty(t, matchIDs(t, db, "name", "Shipping Ltd"))
}

func TestQueryThatNamesNoColumnIsAnError(t *testing.T) {
	db, _ := openContacts(t, 5)
	_, err := db.Match(t.Context(), makeRecord("", "telefon", "212 555 0100"), engine.MatchOptions{})
	require.ErrorIs(t, err, engine.ErrInvalid)
	require.ErrorContains(t, err, `"telefon"`)
	require.Equal(t, []string{"telefon"}, db.UnknownFields("Phone", "telefon", "full_name"))
}

func TestModelReportsTheTableAndItsNameColumns(t *testing.T) {
	db := openStore(t, t.TempDir(), engine.Options{})
	records, _ := somePeople(t, 500, 1_000_003)
	mustAdd(t, db, records...)
	model, err := db.Model(t.Context())
	require.NoError(t, err)
	require.Equal(t, []engine.TableReport{{Subject: "people", Style: "dirty list", Records: 500}}, model.Tables)
	for _, c := range model.Columns {
		require.Equal(t, "entity", c.Describes, c.Name)
		require.Positive(t, c.Agree, c.Name)
	}
}

func TestExplainSaysWhenRecordsAreNotCandidates(t *testing.T) {
	db := openStore(t, t.TempDir(), engine.Options{Threshold: 0.5, Distance: func(_, _ engine.Record) float64 { return 0 }})
	records, _ := somePeople(t, 100, 1_000_003)
	mustAdd(t, db, append(records, makeRecord("unrelated", records[0].Fields[1].Name, "Zyxwq"))...)
	e, err := db.Explain(t.Context(), keyOf("0"), keyOf("unrelated"))
	require.NoError(t, err)
	require.Contains(t, e.Reason, "they share no index key")
}
