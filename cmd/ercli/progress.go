package main

import (
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/erdb/erdb/engine"
)

// progressDelay keeps the bar away from commands that are over at once.
const progressDelay = 300 * time.Millisecond

// A progress shows the stage of a long command on a terminal, and leaves
// nothing behind. In a subprocess it writes events. Elsewhere it does nothing.
type progress struct {
	bars  *mpb.Progress
	bar   *mpb.Bar
	start time.Time
	// loadStage is the label of a staged load's bar, or nil under any other bar.
	loadStage *atomic.Pointer[string]

	events *console
	event  progressEvent
}

func (a *app) newProgress() *progress {
	if isSubprocess() {
		return &progress{events: &a.stderr}
	}
	if !a.stderr.terminal || a.quiet {
		return &progress{}
	}
	started := make(chan any)
	time.AfterFunc(progressDelay, func() { close(started) })
	a.lastProgress = &progress{start: time.Now(), bars: mpb.New(mpb.WithOutput(a.stderr.File), mpb.WithWidth(40), mpb.WithRenderDelay(started))}
	return a.lastProgress
}

// stage replaces the line with a bar up to total, or a spinner if that is 0.
func (p *progress) stage(name string, total int) {
	p.emit(progressEvent{Stage: name, Total: total})
	if p.bars == nil {
		return
	}
	p.drop()
	label, elapsed := mpb.PrependDecorators(decor.Name(name)), decor.NewElapsed(decor.ET_STYLE_GO, p.start)
	if total == 0 {
		p.bar = p.bars.New(0, mpb.SpinnerStyle(), label, mpb.BarWidth(1), mpb.AppendDecorators(elapsed))
		return
	}
	counts := decor.Any(func(s decor.Statistics) string { return number(s.Current) + " of " + number(s.Total) + "  " })
	p.bar = p.bars.AddBar(int64(total), label, mpb.BarRemoveOnComplete(), mpb.AppendDecorators(counts, elapsed))
}

// newImportOptions returns the options that show an import's stage or its committed batches.
func (p *progress) newImportOptions() engine.ImportOptions {
	isCounting, isStaged := false, false
	return engine.ImportOptions{
		Progress: func(done, total int) {
			// Nothing is counted until the first batch is in, which may be the only one.
			switch {
			case isStaged:
				return
			case done == 0:
				p.stage("Matching "+count(total, "record"), 0)
			case !isCounting:
				isCounting = true
				p.stage("Matching", total)
			}
			p.set(done)
		},
		StageProgress: func(stage string, fraction float64) {
			isStaged = true
			p.showLoad("Matching: "+stage, fraction)
		},
	}
}

// showLoad shows the stage of a staged load, the fraction of it that is done, and the time left.
func (p *progress) showLoad(label string, fraction float64) {
	const stepCount = 1000
	p.emit(progressEvent{label, int(100 * fraction), 100})
	if p.bars == nil {
		return
	}
	if p.loadStage == nil {
		p.drop()
		stage, start := new(atomic.Pointer[string]), time.Now()
		stage.Store(&label)
		p.loadStage, p.bar = stage, p.bars.AddBar(stepCount+1,
			mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return *stage.Load() }, decor.WC{W: len("Matching: candidates"), C: decor.DindentRight})),
			mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string {
				return formatTimeLeft(time.Since(start), float64(s.Current)/stepCount)
			})))
	}
	p.loadStage.Store(&label)
	p.bar.SetCurrent(int64(fraction * stepCount))
}

// formatTimeLeft extrapolates from elapsed, once the fraction done is large enough to go by.
func formatTimeLeft(elapsed time.Duration, fraction float64) string {
	const minFraction = 0.1
	if fraction < minFraction {
		return ""
	}
	left := time.Duration(float64(elapsed) * (1 - fraction) / fraction)
	return "about " + max(left.Round(time.Second), time.Second).String() + " left"
}

func (p *progress) emit(event progressEvent) {
	if p.events != nil && event != p.event {
		p.event = event
		_ = p.events.printJSON(event) // progress must not fail the command
	}
}

func (p *progress) set(done int) {
	p.emit(progressEvent{p.event.Stage, done, p.event.Total})
	if p.bar != nil {
		p.bar.SetCurrent(int64(done))
	}
}

func (p *progress) drop() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.bar, p.loadStage = nil, nil
	}
}

// end clears the line. It may be called again.
func (p *progress) end() {
	if p.bars != nil {
		p.drop()
		p.bars.Wait()
		p.bars = nil
	}
}
