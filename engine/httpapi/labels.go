package httpapi

import (
	"context"
	"net/http"

	"github.com/erdb/erdb/engine"
)

const labelsExample = `{"labels": [{"left": "1", "right": "2", "match": true}]}`

type labelBody struct {
	Left  reference `json:"left"`
	Right reference `json:"right"`
	Match *bool     `json:"match"`
}

func (s *server) resolveLabels(ctx context.Context, bodies []labelBody) ([]engine.Label, error) {
	labels := make([]engine.Label, len(bodies))
	for i, body := range bodies {
		if body.Match == nil {
			return nil, badRequestf("label %d has no match; the body should be JSON such as %s", i+1, labelsExample)
		}
		if err := s.resolveReferences(ctx, labelsExample, &body.Left, &body.Right); err != nil {
			return nil, &engine.LabelError{Index: i, Err: err}
		}
		labels[i] = engine.Label{Left: body.Left.Key, Right: body.Right.Key, Match: *body.Match}
	}
	return labels, nil
}

type labelsResponse struct {
	Changed int `json:"changed"`
}

func (s *server) applyLabels(r *http.Request) (response labelsResponse, err error) {
	body, err := readJSON[struct {
		Labels  []labelBody `json:"labels"`
		Author  string      `json:"author"`
		Replace bool        `json:"replace"`
	}](r, labelsExample)
	if err != nil {
		return response, err
	}
	labels, err := s.resolveLabels(r.Context(), body.Labels)
	if err == nil {
		response.Changed, err = s.db.Label(r.Context(), labels, engine.LabelOptions{Author: body.Author, Replace: body.Replace})
	}
	return response, err
}

func (s *server) evaluateThresholds(r *http.Request) (engine.ThresholdReport, error) {
	body, err := readJSON[struct {
		Labels    []labelBody `json:"labels"`
		Precision float64     `json:"precision"`
	}](r, labelsExample)
	if err != nil {
		return engine.ThresholdReport{}, err
	}
	labels, err := s.resolveLabels(r.Context(), body.Labels)
	if err != nil {
		return engine.ThresholdReport{}, err
	}
	return s.db.Thresholds(r.Context(), labels, body.Precision)
}

type pairList struct {
	Pairs []engine.Doubt `json:"pairs"`
	More  bool           `json:"more"`
}

func (s *server) listPairs(r *http.Request) (pairList, error) {
	list := pairList{Pairs: []engine.Doubt{}}
	offset, err := whole(r, "offset", 0, 0, 1<<31-1)
	if err != nil {
		return list, err
	}
	limit, err := whole(r, "limit", maxList, 1, maxList)
	if err != nil {
		return list, err
	}
	for pair, err := range s.db.Pairs(r.Context()) {
		if list.More = len(list.Pairs) == limit; err != nil || list.More {
			return list, err
		}
		if offset--; offset < 0 {
			list.Pairs = append(list.Pairs, pair)
		}
	}
	return list, nil
}
