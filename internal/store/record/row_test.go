package record_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/store/record"
)

func TestRowBytes(t *testing.T) {
	row := record.Append(nil, 1, "7", []string{"Zoë", "", "x", "", ""})
	require.Equal(t, []byte{1, 1, '7', 4, 'Z', 'o', 0xc3, 0xab, 0, 1, 'x'}, row)
	require.Equal(t, []string{"Zoë", "", "x", ""}, record.Row(row).Values(nil, 4))
}

func FuzzRow(f *testing.F) {
	f.Add(record.Append(nil, 300, "id", []string{"", strings.Repeat("long ", 40)}))
	f.Add([]byte{0, 5, 'x'})
	f.Fuzz(func(t *testing.T, b []byte) {
		if !record.Valid(b) {
			return
		}
		source, id := record.Row(b).Key()
		values := record.Row(b).Values(nil, len(b))
		again := record.Row(record.Append(nil, source, id, values))
		require.Equal(t, values, again.Values(nil, len(b)))
	})
}
