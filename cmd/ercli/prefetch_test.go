package main

import (
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func TestPrefetchRecordsKeepsOrderAndStopsItsReader(t *testing.T) {
	const recordCount = 50_000
	errLast, isReading := errors.New("malformed line"), false
	records := prefetchRecords(func(yield func(engine.Record, error) bool) {
		isReading = true
		defer func() { isReading = false }()
		fields := make([]engine.Field, 1) // reused, as a file reader does
		for i := range recordCount {
			if fields[0].Value = strconv.Itoa(i); !yield(engine.Record{Fields: fields}, nil) {
				return
			}
		}
		yield(engine.Record{}, errLast)
	})
	index := 0
	for r, err := range records {
		if index == recordCount {
			require.ErrorIs(t, err, errLast)
		} else if err != nil || r.Fields[0].Value != strconv.Itoa(index) {
			t.Fatalf("record %d is %v, with the error %v", index, r, err)
		}
		index++
	}
	require.Equal(t, recordCount+1, index)
	for _, err := range records {
		require.NoError(t, err)
		break
	}
	require.False(t, isReading)
}
