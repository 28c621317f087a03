// Package train makes the weights of the auto measure from labelled tables, and
// cross-validates them.
//
// Fitting a table, finding its candidates and extracting their features use no
// trained weights. So each table is prepared once, and a fold's weights owe
// nothing to the families that it holds out.
package train

import (
	"slices"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/neural"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Trainer holds a prepared corpus.
type Trainer struct {
	// Schedule is that of each network.
	Schedule     neural.Schedule
	NetworkCount int
	// errorBudget is the fraction of a dataset's weight that its errors may reach before they are discounted.
	errorBudget float32
	datasets    []*preparedDataset
}

// DefaultSteps is the length of the shipped networks' training.
const DefaultSteps = 16_000

// NewTrainer prepares each dataset of the corpus.
func NewTrainer(corpus []Dataset) (*Trainer, error) {
	_, tableFeatureCount := classify.CountFeatures()
	t := &Trainer{
		Schedule:     neural.Schedule{Steps: DefaultSteps, Rate: 0.005, Decay: 0.1, Blur: 0.15, Drop: 0.02, ConstantInputs: tableFeatureCount, ConstantBlur: 0.6},
		NetworkCount: 4, errorBudget: 0.2, datasets: make([]*preparedDataset, len(corpus)),
	}
	return t, par.Ranges(len(corpus), 1, func(_, i, _ int) (err error) {
		t.datasets[i], err = prepareDataset(&corpus[i], uint64(i))
		return err
	})
}

// Train returns weights trained on every dataset but those of the heldOut families.
// A short run comes first, whose errors set the weights of the examples.
func (t *Trainer) Train(heldOut ...string) (*classify.Weights, error) {
	datasets := slices.DeleteFunc(slices.Clone(t.datasets), func(d *preparedDataset) bool { return slices.Contains(heldOut, d.Family) })
	var examples []neural.Example
	for _, d := range datasets {
		examples = append(examples, d.direct...)
	}
	featureCount, _ := classify.CountFeatures()
	schedule := t.Schedule
	schedule.Steps = (schedule.Steps + 2) / 3
	pilot := neural.Train(featureCount, examples, schedule)
	examples = examples[:0]
	for _, d := range datasets {
		examples = t.appendReweighted(examples, d, pilot)
	}
	weights := &classify.Weights{Networks: make([]*neural.Net, t.NetworkCount)}
	return weights, par.Ranges(t.NetworkCount, 1, func(_, i, _ int) error {
		schedule := t.Schedule
		schedule.Seed += uint64(1 + i)
		weights.Networks[i] = neural.Train(featureCount, examples, schedule)
		return nil
	})
}

// appendReweighted appends the examples of a dataset. F1 is bounded and the
// logistic loss is not, so a dataset that the pilot cannot fit, such as one with
// wrong labels, is discounted. Otherwise a few of those would outweigh the rest.
func (t *Trainer) appendReweighted(examples []neural.Example, d *preparedDataset, pilot *neural.Net) []neural.Example {
	var scratch neural.Scratch
	first, errorWeight := len(examples), float32(0)
	add := func(e neural.Example) float32 {
		residual := scalar.Sigmoid(pilot.Eval(&scratch, e.Inputs, classify.HeadDirect))
		if e.Truth {
			residual = 1 - residual
		}
		e.Oversampling = 0.25 + 4*residual
		examples = append(examples, e)
		return e.Weight * residual
	}
	for _, e := range d.direct {
		errorWeight += add(e)
	}
	for _, e := range d.indirect {
		// The offset allows for the false edges of unseen tables, which score higher than these.
		if margin := pilot.Eval(&scratch, e.edge, classify.HeadDirect); margin > -5 {
			e.Weight *= scalar.Sigmoid(margin + 1.5)
			add(e.Example)
		}
	}
	budget := t.errorBudget * float32(d.Weight)
	for i := range examples[first:] {
		examples[first+i].Weight *= budget / (budget + errorWeight)
	}
	return examples
}

// Result is the accuracy of one dataset.
type Result struct {
	Table   string  `json:"table"`
	Variant Variant `json:"variant"`
	score.Measure
	// FalseMergeRate is the fraction of rows that share a cluster with another entity.
	FalseMergeRate float64 `json:"false_merge_rate"`
}

// CrossValidate divides the families into foldCount folds, and evaluates each
// fold with weights trained on the others.
func (t *Trainer) CrossValidate(foldCount int) ([]Result, error) {
	folds := t.assignFolds(foldCount)
	weights := make([]*classify.Weights, foldCount)
	err := par.Ranges(foldCount, 1, func(_, fold, _ int) (err error) {
		weights[fold], err = t.Train(folds[fold]...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t.evaluate(func(d *Dataset) *classify.Weights {
		return weights[slices.IndexFunc(folds, func(families []string) bool { return slices.Contains(families, d.Family) })]
	})
}

// assignFolds deals out the families in the order of the corpus.
func (t *Trainer) assignFolds(foldCount int) [][]string {
	folds, assigned := make([][]string, foldCount), map[string]bool{}
	for _, d := range t.datasets {
		if d.Family != "" && !assigned[d.Family] {
			fold := len(assigned) % foldCount
			folds[fold], assigned[d.Family] = append(folds[fold], d.Family), true
		}
	}
	return folds
}

// Evaluate scores the real tables and their reported variants with one set of weights.
func (t *Trainer) Evaluate(weights *classify.Weights) ([]Result, error) {
	return t.evaluate(func(*Dataset) *classify.Weights { return weights })
}

func (t *Trainer) evaluate(weightsFor func(*Dataset) *classify.Weights) ([]Result, error) {
	datasets := slices.DeleteFunc(slices.Clone(t.datasets), func(d *preparedDataset) bool { return d.set == nil })
	results := make([]Result, len(datasets))
	return results, par.Ranges(len(datasets), 1, func(_, i, _ int) error {
		d := datasets[i]
		d.set.Model.Weights = weightsFor(d.Dataset)
		if err := d.set.ScorePairs(); err != nil {
			return err
		}
		labels, _, err := d.set.Cluster()
		results[i] = Result{d.Name, d.Variant, score.Pairwise(labels, d.Entity), score.FalseMergeRate(labels, d.Entity)}
		return err
	})
}
