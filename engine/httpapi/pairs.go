package httpapi

import (
	"net/http"

	"github.com/erdb/erdb/engine"
)

// explanation is engine.Explanation with its records flat.
type explanation struct {
	Left  member `json:"left"`
	Right member `json:"right"`
	engine.Explanation
}

func newExplanation(x engine.Explanation) explanation {
	x.Evidence = listed(x.Evidence)
	return explanation{member{Member: x.Left}, member{Member: x.Right}, x}
}

// pair explains the two records that the query names.
func (s *server) pair(r *http.Request) (engine.Explanation, error) {
	var keys [2]engine.Key
	for i, side := range []string{"left", "right"} {
		if r.Form.Get(side) == "" {
			return engine.Explanation{}, badRequestf("name two records, as in ?left=1&right=2")
		}
		var err error
		if keys[i], err = s.key(r, r.Form.Get(side), side+"_source"); err != nil {
			return engine.Explanation{}, err
		}
	}
	return s.db.Explain(r.Context(), keys[0], keys[1])
}

func (s *server) explain(r *http.Request) (explanation, error) {
	x, err := s.pair(r)
	return newExplanation(x), err
}

type doubtList struct {
	Doubts []engine.Doubt `json:"doubts"`
}

func (s *server) doubts(r *http.Request) (doubtList, error) {
	limit, err := whole(r, "limit", defaultList, 1, maxList)
	if err != nil {
		return doubtList{}, err
	}
	doubts, err := s.db.Doubts(r.Context(), limit)
	return doubtList{listed(doubts)}, err
}
