package segment

import (
	"encoding/json"
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/match"
)

// plan assigns rows to segments.
type plan struct {
	// Columns is the store's columns, as the user declared them.
	Columns []match.Column
	Groups  []*group
}

// Model is a plan, and a fitted match.Model for each of its segments. It is immutable, and safe to share.
type Model struct {
	plan
	baseline baseline
	// segments are in the order of the groups. Each model is indexed by the store's columns.
	segments []segment
}

type segment struct {
	*match.Model
	group *group
}

// listSegments returns the segments of the plan, without models.
func (p *plan) listSegments() (segments []segment) {
	for _, g := range p.Groups {
		if segments = append(segments, segment{group: g}); g.Names != nil {
			segments = append(segments, segment{group: g})
		}
	}
	return segments
}

// Threshold is the probability at which records are best linked.
func (m *Model) Threshold() float64 { return m.segments[0].Threshold() }

// header is the part of an encoded Model that precedes the segments' models.
type header struct {
	Plan     plan
	Baseline baseline
}

// MarshalBinary encodes the model: a JSON header and then each segment's model, each after its length.
func (m *Model) MarshalBinary() ([]byte, error) {
	encoded, err := json.Marshal(header{m.plan, m.baseline})
	if err != nil {
		return nil, err
	}
	out := codec.AppendString(nil, string(encoded))
	for _, s := range m.segments {
		if encoded, err = s.MarshalBinary(); err != nil {
			return nil, err
		}
		out = codec.AppendString(out, string(encoded))
	}
	return out, nil
}

// Unmarshal decodes what MarshalBinary wrote.
func Unmarshal(b []byte) (*Model, error) {
	d := codec.NewDecoder(b)
	var h header
	if err := json.Unmarshal(d.Bytes(), &h); err != nil {
		return nil, codec.Corruptf("model header: %v", err)
	}
	if err := h.Plan.validate(); err != nil {
		return nil, err
	}
	m := &Model{plan: h.Plan, baseline: h.Baseline, segments: h.Plan.listSegments()}
	for i := range m.segments {
		fitted, err := match.Unmarshal(d.Bytes())
		if err != nil {
			return nil, err
		}
		if len(fitted.Columns) != len(m.Columns) {
			return nil, codec.Corruptf("segment %d has %d columns, but the model has %d", i, len(fitted.Columns), len(m.Columns))
		}
		m.segments[i].Model = fitted
	}
	return m, d.Finish()
}

// validate checks what a Worker relies on to stay within its slices.
func (p *plan) validate() error {
	if len(p.Groups) == 0 || len(p.Groups) > maxGroups || slices.Contains(p.Groups, nil) {
		return codec.Corruptf("model has %d groups, or a null one; expected 1 to %d", len(p.Groups), maxGroups)
	}
	for _, g := range p.Groups {
		columns := g.Mapping.listColumns()
		if g.Names != nil {
			columns = append(columns, g.Names.Column)
		}
		for _, column := range columns {
			if column < 0 || column >= len(p.Columns) {
				return codec.Corruptf("model refers to column %d of %d", column, len(p.Columns))
			}
		}
	}
	return nil
}
