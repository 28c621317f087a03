package pipeline

import (
	"github.com/erdb/erdb/internal/base/extsort"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/record"
)

// Records that share a value in a must-match column are put in one component, so
// that the Cluster stage sees all of them when it applies the constraint.

// blankValue, in place of a code index, marks the posting of a value that the model treats as blank.
const blankValue = 1

// emitValues adds the postings of a record's must-match values, if there are such columns.
func (j *job) emitValues(worker int, recordNumber uint64, row record.Row, values *extsort.Sorter) {
	if j.mustMatch[worker] == nil {
		return
	}
	j.mustMatch[worker].VisitCodes(row, func(code uint64, isBlank bool) {
		posting := recordNumber << 32
		if isBlank {
			posting |= blankValue
		}
		values.Add(worker, code, posting, nil)
	})
}

// scanValues rewrites the must-match index, and joins the components of each value's records.
func (j *job) scanValues(values *extsort.Sorter) error {
	if len(j.tx.MustMatch)+len(j.tx.Next.MustMatch) == 0 {
		j.progress.advance(values.PartitionCount())
		return nil
	}
	if j.indexOnly {
		return j.scanBuckets(values, resolver.MustMatchIndex(), nil)
	}
	return j.scanBuckets(values, resolver.MustMatchIndex(), func(_ int, b *bucket) {
		j.forestMu.Lock()
		defer j.forestMu.Unlock()
		for i, member := range b.members {
			if b.codeIndexes[i] != blankValue {
				j.forest.Union(int32(b.members[0]), int32(member))
			}
		}
	})
}

// newEqualValueFinder returns the FindEqualValues of a policy that clusters exactly records, or nil.
func (j *job) newEqualValueFinder(worker int, records []resolver.ParsedRecord) func([]uint32) ([][]int32, error) {
	if j.mustMatch[worker] == nil {
		return nil
	}
	return func([]uint32) (classes [][]int32, _ error) {
		rows := make([]record.Row, len(records))
		for i, r := range records {
			rows[i] = r.Row
		}
		for _, group := range j.mustMatch[worker].GroupRows(rows) {
			classes = append(classes, group.Indexes)
		}
		return classes, nil
	}
}
