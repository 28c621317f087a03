package httpapi

import (
	_ "embed"
	"net/http"

	"github.com/erdb/erdb/engine"
)

// The length of a list that the client has not chosen, and the most that it may choose.
const (
	defaultList = 20
	maxList     = engine.MaxExamples
)

//go:embed openapi.json
var openAPI []byte

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	send(w, jsonType, openAPI)
	return nil
}

type health struct {
	Status string `json:"status"`
}

// health reads the store, so it fails once that is closed or cannot recover.
func (s *server) health(r *http.Request) (health, error) {
	_, err := s.db.Find(r.Context(), "", 0)
	return health{"ok"}, err
}

type stats struct {
	engine.Stats
	Columns  []string        `json:"columns"`
	Settings engine.Settings `json:"settings"`
}

func (s *server) stats(r *http.Request) (stats, error) {
	counts, err := s.db.Stats(r.Context())
	return stats{counts, listed(s.db.Columns()), s.db.Settings()}, err
}

func (s *server) model(r *http.Request) (engine.ModelReport, error) {
	model, err := s.db.Model(r.Context())
	model.Columns = listed(model.Columns)
	return model, err
}

func (s *server) survey(r *http.Request) (engine.Survey, error) {
	limit, err := whole(r, "limit", defaultList, 0, maxList)
	if err != nil {
		return engine.Survey{}, err
	}
	return s.db.Survey(r.Context(), limit)
}
