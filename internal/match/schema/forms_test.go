package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/match/normalize"
)

func TestKindOfListsAndAnglesWithoutHeaders(t *testing.T) {
	for _, c := range []struct {
		kind   normalize.Kind
		values []string
	}{
		{normalize.Phone, []string{"303-555-0142; 720-555-0178", `["(719) 281-6630", "970-434-2291"]`, "303-555-0199, 720-555-0111"}},
		{normalize.Email, []string{"a.b@c.example.org; d.e@f.example.org", "g.h@i.example.org, j.k@l.example.org"}},
		{normalize.Coordinate, []string{`40°42'46"N 74°00'22"W`, `51°30′26″N 0°7′39″W`, `33°52'04"S 151°12'26"E`}},
		{normalize.Address, []string{"120 Elm Street, Dover 19901", "4100 Oak Road, Salem 97301"}},
	} {
		var rows []normalize.Row
		for _, value := range c.values {
			rows = append(rows, normalize.Row{Values: []string{value}})
		}
		inferred := normalize.Schema{RowCount: len(rows)}
		require.NoError(t, Infer(&inferred, make([]normalize.Column, 1), rows))
		assert.Equal(t, c.kind, inferred.Columns[0].Kind, c.values[0])
	}
}
