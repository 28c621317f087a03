package setindex

import (
	"slices"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/pagefile"
)

// Postings returns the table that holds the index's buckets. It is empty under
// an M-tree.
func (x *Index) Postings(v *transaction.View) (featureindex.Postings, error) {
	r, err := x.open(v)
	if err != nil {
		return featureindex.Postings{}, err
	}
	return x.subkeysIn(r.state.side).Postings, nil
}

// Codes returns, ascending, the codes of the buckets in which a stored record
// finds its candidates.
func (x *Index) Codes(v *transaction.View, num uint32) ([]uint64, error) {
	r, err := x.open(v)
	if err != nil || x.scheme == nil {
		return nil, err
	}
	rows, err := r.rows([]uint32{num})
	if err != nil {
		return nil, err
	}
	probes, _, err := x.subkeysIn(r.state.side).Open(v).Probes([][]uint32{rows[0].tokens}, x.config.Rule, nil)
	if err != nil {
		return nil, err
	}
	var codes []uint64
	for _, p := range probes[0] {
		codes = append(codes, p.Code)
	}
	slices.Sort(codes)
	return slices.Compact(codes), nil
}

// Pages lists the pages that the index owns, apart from those of its buckets.
func (x *Index) Pages(v *transaction.View) ([]pagefile.Ref, error) {
	r, err := x.open(v)
	if err != nil {
		return nil, err
	}
	var refs []pagefile.Ref
	if f, ok := r.finder.(*treeFinder); ok {
		err = f.tree.Check(func(ref pagefile.Ref) error {
			refs = append(refs, ref)
			return nil
		}, func(uint32, []byte) error { return nil })
	}
	return refs, err
}
