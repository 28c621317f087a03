package match

import "github.com/erdb/erdb/internal/match/classify"

// ScorePairsWithRules is ScorePairs, and also returns the rule that determined each score.
func (s *Set) ScorePairsWithRules() ([]classify.Rule, error) {
	rules := make([]classify.Rule, len(s.Pairs))
	return rules, s.each(len(s.Pairs), func(w *Worker, i int) {
		e := &s.Pairs[i]
		e.Score = w.Score(s.Profiles[e.A], s.Profiles[e.B])
		rules[i] = w.scorer.LastRule()
	})
}
