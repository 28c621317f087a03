package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/erdb/erdb/engine"
)

// reference names a record in a body: by an address, as a string or a number, or
// exactly, by an object with its id and source.
type reference struct {
	engine.Key
	exact bool
}

func (ref *reference) UnmarshalJSON(b []byte) error {
	switch c := b[0]; {
	case c == '{':
		ref.exact = true
		return json.Unmarshal(b, &ref.Key)
	case c == '"':
		return json.Unmarshal(b, &ref.ID)
	case c == '-' || c >= '0' && c <= '9':
		ref.ID = string(b)
		return nil
	}
	return errors.New("not the name of a record")
}

// resolveReferences replaces each address by its record's key.
func (s *server) resolveReferences(ctx context.Context, example string, references ...*reference) (err error) {
	for _, ref := range references {
		if ref.ID == "" {
			return badRequestf("name two records, or one to detach, as in %s", example)
		}
		if !ref.exact {
			if ref.Key, err = s.db.Resolve(ctx, ref.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// decisionBody names a pair with Left and Right, or one record with Record.
type decisionBody struct {
	Left    reference `json:"left"`
	Right   reference `json:"right"`
	Record  reference `json:"record"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Replace bool      `json:"replace"`
	// IfTime is a decision's time, or "" for no decision.
	IfTime *string `json:"if_time"`
}

// decisionResponse has the explanation of a pair, or the detached record.
type decisionResponse struct {
	*explanation
	Record *member `json:"record,omitempty"`
	engine.DecisionResult
}

// serveDecision completes request from the body and applies it. A withdrawal takes
// either a pair or one record.
func (s *server) serveDecision(request engine.DecisionRequest) func(*http.Request) (decisionResponse, error) {
	return func(r *http.Request) (response decisionResponse, err error) {
		request, err := s.readDecisionRequest(r, request)
		if err != nil {
			return response, err
		}
		if response.DecisionResult, err = s.db.Decide(r.Context(), request); err != nil {
			return response, err
		}
		if request.Detached {
			m, err := s.db.Record(r.Context(), request.Left)
			response.Record = &member{Member: m}
			return response, err
		}
		x, err := s.db.Explain(r.Context(), request.Left, request.Right)
		response.explanation = new(newExplanation(x))
		return response, err
	}
}

func (s *server) readDecisionRequest(r *http.Request, request engine.DecisionRequest) (engine.DecisionRequest, error) {
	example := `{"left": "1", "right": "2"}`
	if request.Detached {
		example = `{"record": "1"}`
	}
	body, err := readJSON[decisionBody](r, example)
	if err != nil {
		return request, err
	}
	request.Detached = request.Detached || request.Withdraw && body.Record.ID != ""
	switch {
	case request.Detached && body.Left.ID+body.Right.ID == "":
		err = s.resolveReferences(r.Context(), example, &body.Record)
		request.Left = body.Record.Key
	case !request.Detached && body.Record.ID == "":
		err = s.resolveReferences(r.Context(), example, &body.Left, &body.Right)
		request.Left, request.Right = body.Left.Key, body.Right.Key
	default:
		err = badRequestf("the body should be JSON such as %s", example)
	}
	request.Author, request.Time, request.Replace = body.Author, body.Time, body.Replace
	if body.IfTime != nil {
		if request.IfTime = new(time.Time); *body.IfTime != "" && request.IfTime.UnmarshalText([]byte(*body.IfTime)) != nil {
			return request, badRequestf(`if_time is %q, but must be a decision's time, or "" for no decision`, *body.IfTime)
		}
	}
	return request, err
}

type decisionList struct {
	Decisions []engine.Decision `json:"decisions"`
}

func (s *server) decisions(r *http.Request) (decisionList, error) {
	decisions, err := s.db.Decisions(r.Context())
	return decisionList{listed(decisions)}, err
}

type conflictList struct {
	Conflicts []engine.Conflict `json:"conflicts"`
}

func (s *server) listConflicts(r *http.Request) (conflictList, error) {
	limit, err := whole(r, "limit", defaultList, 1, maxList)
	if err != nil {
		return conflictList{}, err
	}
	conflicts, err := s.db.Conflicts(r.Context(), limit)
	return conflictList{conflicts}, err
}
