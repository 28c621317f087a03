package httpapi

import (
	"net/http"
	"strings"

	"github.com/erdb/erdb/engine"
)

// survivorshipParameter is the one parameter that may be repeated.
const survivorshipParameter = "survivorship"

type goldenRecord struct {
	Record member `json:"record"`
	// Provenance has the records that each value came from, by column.
	Provenance map[string][]engine.Key `json:"provenance,omitempty"`
}

func newGoldenRecord(g engine.GoldenRecord) goldenRecord {
	answer := goldenRecord{Record: member{Member: g.Member}, Provenance: map[string][]engine.Key{}}
	for i, keys := range g.Provenance {
		if len(keys) > 0 {
			answer.Provenance[g.Fields[i].Name] = keys
		}
	}
	return answer
}

func readGoldenOptions(r *http.Request) (options engine.GoldenOptions, err error) {
	options.Survivorship = map[string]string{}
	for _, assignment := range r.Form[survivorshipParameter] {
		column, rule, _ := strings.Cut(assignment, "=")
		if rule == "" || options.Survivorship[column] != "" {
			return options, badRequestf("%s takes COLUMN=RULE, once for each column, not %q", survivorshipParameter, assignment)
		}
		options.Survivorship[column] = rule
	}
	options.Provenance, err = readBoolean(r, "provenance")
	return options, err
}

func (s *server) getGolden(r *http.Request) (goldenRecord, error) {
	id, err := clusterID(r)
	if err != nil {
		return goldenRecord{}, err
	}
	options, err := readGoldenOptions(r)
	if err != nil {
		return goldenRecord{}, err
	}
	g, err := s.db.GoldenRecord(r.Context(), id, options)
	return newGoldenRecord(g), err
}

func (s *server) exportGolden(r *http.Request, write func(any) error) error {
	options, err := readGoldenOptions(r)
	if err != nil {
		return err
	}
	for g, err := range s.db.GoldenRecords(r.Context(), options) {
		if err == nil {
			err = write(newGoldenRecord(g))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
