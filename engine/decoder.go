package engine

import (
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// decodeRecords decodes rows, with one allocation for all their fields.
func decodeRecords(schema *catalog.Schema, rows []record.Row, visit func(i int, r Record)) {
	width := schema.Width()
	allFields, values := make([]Field, len(rows)*width), make([]string, 0, width)
	for i, row := range rows {
		fields := allFields[i*width:][:width:width]
		for column, value := range row.Values(values, width) {
			fields[column] = Field{schema.Columns.List[column], value}
		}
		key := schema.KeyOf(row)
		visit(i, Record{ID: key.ID, Source: key.Source, Fields: fields})
	}
}

func decodeRecord(schema *catalog.Schema, row record.Row) (r Record) {
	decodeRecords(schema, []record.Row{row}, func(_ int, decoded Record) { r = decoded })
	return r
}

// decodeMembers decodes the rows of stored records and reads their placements.
func decodeMembers(s mvcc.Snapshot, recordNumbers []uint32, rows []record.Row) ([]Member, error) {
	placements, err := readPlacements(s, recordNumbers)
	if err != nil {
		return nil, err
	}
	members := make([]Member, len(recordNumbers))
	decodeRecords(s.Schema, rows, func(i int, r Record) { members[i] = Member{r, placements[i]} })
	return members, nil
}

// readMembers returns stored records by number.
func readMembers(s mvcc.Snapshot, recordNumbers []uint32) ([]Member, error) {
	rows, err := s.FetchRows(recordNumbers)
	if err != nil {
		return nil, err
	}
	return decodeMembers(s, recordNumbers, rows)
}

// readKeys returns the keys of stored records by number.
func readKeys(s mvcc.Snapshot, recordNumbers []uint32) ([]Key, error) {
	rows, err := s.FetchRows(recordNumbers)
	var keys []Key
	for _, row := range rows {
		keys = append(keys, Key(s.Schema.KeyOf(row)))
	}
	return keys, err
}

func readPlacements(s mvcc.Snapshot, recordNumbers []uint32) ([]Placement, error) {
	slots, sizes, err := s.Members.Locate(s.View, recordNumbers)
	placements := make([]Placement, len(slots))
	for i, slot := range slots {
		placements[i] = Placement{ClusterID(slot.Cluster()), sizes[i], slot.Confidence()}
	}
	return placements, err
}

// readMatches returns the records of each query's neighbours.
func readMatches(s mvcc.Snapshot, results [][]resolver.Neighbour, fetchRows resolver.RowFetcher) ([][]Match, error) {
	var recordNumbers []uint32
	for _, neighbours := range results {
		for _, n := range neighbours {
			recordNumbers = append(recordNumbers, n.Num)
		}
	}
	rows, err := fetchRows(recordNumbers)
	if err != nil {
		return nil, err
	}
	members, err := decodeMembers(s, recordNumbers, rows)
	if err != nil {
		return nil, err
	}
	matches := make([][]Match, len(results))
	for i, neighbours := range results {
		for _, n := range neighbours {
			matches[i], members = append(matches[i], Match{members[0], n.Similarity}), members[1:]
		}
	}
	return matches, nil
}
