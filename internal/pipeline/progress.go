package pipeline

import "sync"

// Stage is a step of the pipeline.
type Stage int

// The stages, in order.
const (
	Fit Stage = iota
	Keys
	Candidates
	Rank
	Score
	Components
	Cluster
	Commit
)

// stages gives each stage's name and its typical percentage of a load's time.
var stages = [...]struct {
	name   string
	weight float64
}{{"fit", 5}, {"keys", 27}, {"candidates", 13}, {"rank", 9}, {"score", 29}, {"components", 3}, {"cluster", 10}, {"load", 4}}

func (s Stage) String() string { return stages[s].name }

// ProgressFunc receives the current stage and an estimate, from 0 to 1, of the
// fraction of all stages that is done. Calls do not overlap.
type ProgressFunc func(stage Stage, fraction float64)

// progressTracker converts counts of work within a stage to calls of a ProgressFunc.
type progressTracker struct {
	report      ProgressFunc
	totalWeight float64

	mu               sync.Mutex
	stage            Stage
	done, total      int
	finished, weight float64 // the weights of the earlier stages and of this one
	fraction         float64 // the last one reported
}

func newProgressTracker(report ProgressFunc, indexOnly bool) *progressTracker {
	t := &progressTracker{report: report, totalWeight: 100}
	if indexOnly {
		t.totalWeight = stages[Keys].weight + stages[Candidates].weight
	}
	return t
}

// startStage begins a stage that has total units of work.
func (t *progressTracker) startStage(stage Stage, total int) {
	t.stage, t.done, t.total = stage, 0, max(total, 1)
	t.finished, t.weight = t.finished+t.weight, stages[stage].weight
	t.advance(0)
}

func (t *progressTracker) advance(units int) {
	if t.report == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.done = min(t.done+units, t.total)
	t.fraction = max(t.fraction, (t.finished+t.weight*float64(t.done)/float64(t.total))/t.totalWeight)
	t.report(t.stage, t.fraction)
}

// extend adds units to the work of the current stage.
func (t *progressTracker) extend(units int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += units
}
