package httpapi

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/erdb/erdb/engine"
)

// A record travels as one flat object. The server adds its key and placement
// beside the fields, and moves a field that has one of those names, but not
// that meaning, into an object named shadowed.
const shadowed = "shadowed"

var (
	placementNames = []string{"cluster_id", "cluster_size", "confidence"}
	addedNames     = append([]string{"score", shadowed}, placementNames...)
)

// member is a stored record on its way out.
type member struct {
	engine.Member
	score *float64
}

func members(stored []engine.Member) []member {
	out := make([]member, len(stored))
	for i, m := range stored {
		out[i].Member = m
	}
	return out
}

func (m member) MarshalJSON() ([]byte, error) {
	b := appendMember(append(make([]byte, 0, 512), '{'), "id", m.ID)
	if m.Source != "" {
		b = appendMember(b, "source", m.Source)
	}
	var hidden []byte
	for _, f := range m.Fields {
		switch {
		case f.Value == "", f == engine.Field{Name: "id", Value: m.ID}, f == engine.Field{Name: "source", Value: m.Source}:
		case f.Name == "id", f.Name == "source" && m.Source != "", slices.Contains(addedNames, f.Name):
			hidden = appendMember(hidden, f.Name, f.Value)
		default:
			b = appendMember(b, f.Name, f.Value)
		}
	}
	if hidden != nil {
		b = fmt.Appendf(b, `%q:{%s},`, shadowed, hidden[:len(hidden)-1])
	}
	if m.score != nil {
		b = append(strconv.AppendFloat(append(b, `"score":`...), *m.score, 'g', -1, 64), ',')
	}
	return fmt.Appendf(b, `"cluster_id":%d,"cluster_size":%d,"confidence":%v}`, m.Cluster, m.ClusterSize, m.Confidence), nil
}

// appendMember appends "name":"value" and a comma. A store holds only UTF-8, so
// quoting cannot fail.
func appendMember(b []byte, name, value string) []byte {
	b, _ = jsontext.AppendQuote(b, name)
	b, _ = jsontext.AppendQuote(append(b, ':'), value)
	return append(b, ',')
}

// shaper turns flattened objects into records of one store.
type shaper struct {
	engine.Settings
	// spellings has each column under its own name and in lower case.
	spellings map[string]string
	// source is for the records that name none.
	source string
	// hasSources says that some stored record has a source.
	hasSources bool
}

func newShaper(db *engine.DB, r *http.Request) *shaper {
	columns := db.Columns()
	s := &shaper{Settings: db.Settings(), spellings: make(map[string]string, len(columns)), source: r.Form.Get("source"), hasSources: len(db.Sources()) > 0}
	for _, column := range slices.Backward(columns) {
		s.spellings[strings.ToLower(column)] = column
	}
	for _, column := range columns {
		s.spellings[column] = column
	}
	return s
}

// column returns the store's spelling of a name, so that "Name" beside "name"
// does not open a second column that is never compared with the first.
func (s *shaper) column(name string) (spelling string, known bool) {
	if spelling, known = s.spellings[name]; !known {
		spelling, known = s.spellings[strings.ToLower(name)]
	}
	return cmp.Or(spelling, name), known
}

func (s *shaper) record(fields []engine.Field) engine.Record {
	given := engine.Record{Fields: fields}
	// A record that the server sent comes back with more than its fields.
	returned := !slices.ContainsFunc(placementNames, func(name string) bool { return given.Get(name) == "" })
	idColumn, _ := s.column(cmp.Or(s.IDColumn, "id"))
	r := engine.Record{Fields: make([]engine.Field, 0, len(fields))}
	for _, f := range fields {
		switch {
		case returned && slices.Contains(addedNames, f.Name):
			continue
		case returned && strings.HasPrefix(f.Name, shadowed+"."):
			f.Name = f.Name[len(shadowed)+1:]
		case f.Name == "id" && idColumn != "id":
			if given.Get(idColumn) == "" {
				f.Name = idColumn
			} else if returned {
				continue
			}
		case f.Name == "source" && s.namesSource(given, returned):
			r.Source = f.Value
			continue
		}
		f.Name, _ = s.column(f.Name)
		r.Fields = append(r.Fields, f)
	}
	if s.SourceColumn == "" {
		r.Source = cmp.Or(r.Source, s.source)
	} else if r.Get(s.SourceColumn) == "" {
		r.Fields = slices.DeleteFunc(r.Fields, func(f engine.Field) bool { return f.Name == s.SourceColumn })
		r.Fields = append(r.Fields, engine.Field{Name: s.SourceColumn, Value: cmp.Or(r.Source, s.source)})
	}
	return r
}

// namesSource reports whether an object's "source" is part of its key, and no field.
func (s *shaper) namesSource(given engine.Record, returned bool) bool {
	_, column := s.column("source")
	switch {
	case strings.EqualFold(s.SourceColumn, "source"):
		return returned && s.SourceColumn != "source" && given.Get(s.SourceColumn) != ""
	case returned:
		return !column || s.LinkOnly || s.SourceColumn != "" && given.Get(s.SourceColumn) == given.Get("source")
	}
	return !column && (s.LinkOnly || s.SourceColumn != "" || s.hasSources && s.source == "") && given.Get(s.SourceColumn) == ""
}
