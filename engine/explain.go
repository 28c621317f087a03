package engine

import (
	"context"
	"time"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/review"
	"github.com/erdb/erdb/internal/store/catalog"
)

// Evidence is what one column says about two records.
type Evidence struct {
	Column string `json:"column"`
	Left   string `json:"left"`
	Right  string `json:"right"`
	// Verdict says in plain words how the values compare.
	Verdict string `json:"verdict"`
	// Weight is, under Auto, the bits for a match, or if negative against.
	Weight float64 `json:"weight"`
}

// Explanation says why two records are, or are not, in one cluster.
type Explanation struct {
	Left     Member `json:"left"`
	Right    Member `json:"right"`
	Together bool   `json:"together"`
	// Reason is one sentence on what settled it.
	Reason string `json:"reason"`
	// Decision is "same" or "different" if a user has decided on this very pair.
	Decision string `json:"decision,omitempty"`
	// Author and Time are those of that decision.
	Author string    `json:"author,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Implied says that decisions on other records, or a must-match column, determine Together.
	Implied   bool    `json:"implied,omitempty"`
	Score     float64 `json:"score"`
	Threshold float64 `json:"threshold"`
	// Prior and the weights of the Evidence add up, under Auto, to the base-2
	// logarithm of the odds of a match.
	Prior    float64    `json:"prior"`
	Evidence []Evidence `json:"evidence"`
}

// Explain compares two stored records field by field.
func (db *DB) Explain(ctx context.Context, a, b Key) (Explanation, error) {
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Explanation, error) {
		recordNumbers, rows, err := s.LookUp(catalog.Key(a), catalog.Key(b))
		if err != nil {
			return Explanation{}, err
		}
		members, err := decodeMembers(s, recordNumbers, rows)
		if err != nil {
			return Explanation{}, err
		}
		sameCluster := members[0].Cluster == members[1].Cluster
		x, err := review.Explain(s, recordNumbers, rows, sameCluster)
		if err != nil {
			return Explanation{}, err
		}
		explanation := Explanation{
			Left: members[0], Right: members[1], Together: sameCluster, Reason: x.Reason, Decision: x.Decision,
			Score: x.Score, Threshold: x.Threshold, Prior: x.Prior, Implied: x.Implied,
		}
		if d := s.Decisions.Between(recordNumbers[0], recordNumbers[1]); x.Decision != "" {
			explanation.Author, explanation.Time = d.Author, fromMicroseconds(d.Time)
		}
		for _, e := range x.Evidence {
			explanation.Evidence = append(explanation.Evidence, Evidence(e))
		}
		return explanation, nil
	})
}
