package train

import (
	"slices"

	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/classify"
)

// Ablation is the accuracy of one dataset under the shipped weights, with all
// rules and without each.
type Ablation struct {
	WithAll Result
	// Without has an entry for each rule that determined the score of a candidate pair.
	Without map[classify.Rule]Result
}

// Ablate switches off one rule at a time. The model is fitted once, with all rules.
func Ablate(d *Dataset) (Ablation, error) {
	set, err := findCandidates(&d.Table)
	if err != nil {
		return Ablation{}, err
	}
	rules, err := set.ScorePairsWithRules()
	if err != nil {
		return Ablation{}, err
	}
	ablation := Ablation{Without: map[classify.Rule]Result{}}
	if ablation.WithAll, err = measureClusters(d, set); err != nil {
		return ablation, err
	}
	pairs, worker := set.Pairs, set.Model.NewWorker()
	for rule := classify.FirstOptionalRule; rule < classify.RuleCount; rule++ {
		if !slices.Contains(rules, rule) {
			continue
		}
		set.Model.DisabledRules, set.Pairs = 1<<rule, slices.Clone(pairs)
		for i := range set.Pairs {
			if e := &set.Pairs[i]; rules[i] == rule {
				e.Score = worker.Score(set.Profiles[e.A], set.Profiles[e.B])
			}
		}
		if ablation.Without[rule], err = measureClusters(d, set); err != nil {
			return ablation, err
		}
	}
	return ablation, nil
}

// findCandidates fits a model to t, and returns its rows with their candidate pairs.
func findCandidates(t *synth.Table) (*match.Set, error) {
	in := makeInput(t)
	model, err := match.Fit(in)
	if err != nil {
		return nil, err
	}
	set, err := model.NewSet(in.Sample)
	if err == nil {
		_, err = set.FindPairs()
	}
	return set, err
}

// measureClusters clusters the scored pairs of set, whose rows are those of d.
func measureClusters(d *Dataset, set *match.Set) (Result, error) {
	labels, _, err := set.Cluster()
	return Result{d.Name, d.Variant, score.Pairwise(labels, d.Entity), score.FalseMergeRate(labels, d.Entity)}, err
}
