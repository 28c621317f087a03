package engine

import (
	"context"
	"iter"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/review/golden"
	"github.com/erdb/erdb/internal/store/record"
)

// GoldenOptions say how the members of a cluster are merged. The zero value works.
type GoldenOptions struct {
	// Survivorship maps a column's name, or "*" for every other column, to a rule that
	// selects among the members that have a value:
	//
	//	most-recent:COLUMN  the member with the latest date, time or number in COLUMN
	//	source:A,B          a member of source A, else of B, else of any other
	//	most-frequent       the value that most members have
	//	longest             the value with the most characters
	//	all                 every distinct value, joined by "; "
	//
	// A column without a rule has the value of the member that is most similar to the
	// others, or if that is blank the most frequent one. That member also wins ties.
	//
	// The parts of one address or one name all come from one member, so a rule for one
	// part holds for the rest. Only "all", or different rules for two parts, separates them.
	Survivorship map[string]string
	// Provenance fills in GoldenRecord.Provenance.
	Provenance bool
}

// GoldenRecord represents one cluster. It has the key and the placement of the member
// that is most similar to the others, and the values that survive. A column that the
// model has aligned with another (ColumnReport.AlignedWith) is blank: the other has its values.
type GoldenRecord struct {
	Member
	// Provenance has, for each of Fields, the records that the value came from: none
	// for a blank, the id or the source, and more than one only under the rule "all".
	Provenance [][]Key `json:"provenance,omitempty"`
}

// Golden is GoldenRecords with zero options.
func (db *DB) Golden(ctx context.Context) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		db.GoldenRecords(ctx, GoldenOptions{})(func(g GoldenRecord, err error) bool { return yield(g.Member, err) })
	}
}

// GoldenRecords iterates over the golden record of each cluster, oldest first.
func (db *DB) GoldenRecords(ctx context.Context, options GoldenOptions) iter.Seq2[GoldenRecord, error] {
	return func(yield func(GoldenRecord, error) bool) {
		var builder *golden.Builder
		db.core.Stream(ctx, 1, func(s mvcc.Snapshot, firstID uint64) (_ []GoldenRecord, _ uint64, err error) {
			if builder == nil {
				if builder, err = db.newGoldenBuilder(ctx, s, options); err != nil {
					return nil, 0, err
				}
			}
			block, err := readClusterBlock(s, firstID)
			if err != nil {
				return nil, 0, err
			}
			records, err := buildGoldenRecords(s, builder, block)
			return records, block.nextID, err
		})(yield)
	}
}

// GoldenRecord returns the golden record of one cluster. It follows a retired id as Cluster does.
func (db *DB) GoldenRecord(ctx context.Context, id ClusterID, options GoldenOptions) (GoldenRecord, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (GoldenRecord, error) {
		builder, err := db.newGoldenBuilder(ctx, s, options)
		if err != nil {
			return GoldenRecord{}, err
		}
		id, recordNumbers, err := findLiveCluster(s, id)
		if err != nil {
			return GoldenRecord{}, err
		}
		block := clusterBlock{ids: []ClusterID{id}, starts: []int{0, len(recordNumbers)}, recordNumbers: recordNumbers}
		if block.rows, err = s.FetchRows(recordNumbers); err != nil {
			return GoldenRecord{}, err
		}
		records, err := buildGoldenRecords(s, builder, block)
		if err != nil {
			return GoldenRecord{}, err
		}
		return records[0], nil
	})
}

func (db *DB) newGoldenBuilder(ctx context.Context, s mvcc.Snapshot, options GoldenOptions) (*golden.Builder, error) {
	columns, err := db.core.Environment.DescribeColumns(ctx, s.Snapshot, s.Resolver)
	if err != nil {
		return nil, err
	}
	return golden.NewBuilder(ctx, s.Snapshot, db.core.Environment, columns, options.Survivorship, options.Provenance)
}

func buildGoldenRecords(s mvcc.Snapshot, builder *golden.Builder, block clusterBlock) ([]GoldenRecord, error) {
	clusters := make([][]record.Row, len(block.ids))
	for i := range clusters {
		clusters[i] = block.rows[block.starts[i]:block.starts[i+1]]
	}
	merged, err := builder.Build(clusters)
	if err != nil {
		return nil, err
	}
	recordNumbers, rows := make([]uint32, len(merged)), make([]record.Row, len(merged))
	for i, r := range merged {
		recordNumbers[i], rows[i] = block.recordNumbers[block.starts[i]+r.Medoid], clusters[i][r.Medoid]
	}
	medoids, err := decodeMembers(s, recordNumbers, rows)
	records := make([]GoldenRecord, len(medoids))
	for i, medoid := range medoids {
		records[i].Member = medoid
		for column, value := range merged[i].Values {
			medoid.Fields[column].Value = value
		}
		for _, indexes := range merged[i].Origins {
			var keys []Key
			for _, index := range indexes {
				keys = append(keys, Key(s.Schema.KeyOf(clusters[i][index])))
			}
			records[i].Provenance = append(records[i].Provenance, keys)
		}
	}
	return records, err
}
