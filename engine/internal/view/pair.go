package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/erdb/erdb/engine"
)

// Pair is two records side by side, with a waterfall of the evidence: each
// column's bar starts where the one above it ended.
type Pair struct {
	engine.Explanation
	// Live says that there is a server for links to lead to.
	Live bool
	// Weighed says that the score is a probability made up of the weights.
	Weighed bool
	// Rows has a step for each column, and Sums for the evidence of no one
	// column. Context has the fields that played no part, which may help a person.
	Rows, Sums, Context []step
	// Start and End are the prior and the total, and Line the threshold, on the
	// waterfall's axis.
	Start, End, Line float64
	Total            float64
}

type step struct {
	Column      string
	Left, Right []span
	// Full has the whole values, if Left or Right is an excerpt and the page can expand it.
	Full    [2][]span
	Verdict string
	Weight  float64
	Bar     bar
}

// Tone is the class that colours a step.
func (s step) Tone() string {
	switch {
	case s.Weight >= 0.05:
		return "for"
	case s.Weight <= -0.05:
		return "against"
	}
	return "neutral"
}

// Matches reports whether the score reaches the threshold.
func (p Pair) Matches() bool { return float32(p.Score) >= float32(p.Threshold) }

// Gist is enough of one record to recognise the pair by.
func (p Pair) Gist() string { return gist(p.Left) }

func newStep(e engine.Evidence, live bool) step {
	excerpts, full := diffValues(e.Left, e.Right)
	s := step{Column: e.Column, Left: excerpts[0], Right: excerpts[1], Verdict: e.Verdict, Weight: e.Weight}
	if live {
		s.Full = full
	}
	return s
}

func newPair(x engine.Explanation, live bool) Pair {
	p := Pair{Explanation: x, Live: live, Weighed: x.Prior != 0}
	var evidence []engine.Evidence
	compared := map[string]bool{}
	for _, e := range x.Evidence {
		switch {
		case e.Column == "" && e.Left == "" && e.Right == "":
			p.Sums = append(p.Sums, step{Verdict: e.Verdict, Weight: e.Weight})
		case e.Weight != 0 || e.Verdict != "ignored" && (e.Left != "" || e.Right != ""):
			evidence, compared[e.Column] = append(evidence, e), true
		}
	}
	if len(evidence) > shownColumns {
		slices.SortStableFunc(evidence, func(a, b engine.Evidence) int { return cmp.Compare(math.Abs(b.Weight), math.Abs(a.Weight)) })
		rest := step{Verdict: count(len(evidence)-shownColumns, "more column")}
		for _, e := range evidence[shownColumns:] {
			rest.Weight += e.Weight
		}
		evidence, p.Sums = evidence[:shownColumns], slices.Insert(p.Sums, 0, rest)
	}
	for _, e := range evidence {
		p.Rows = append(p.Rows, newStep(e, live))
	}
	for i, left := range x.Left.Fields {
		right := x.Right.Fields[i]
		if !compared[left.Name] && len(p.Rows)+len(p.Context) < shownColumns && (!inKey(x.Left, left) || !inKey(x.Right, right)) {
			e := engine.Evidence{Column: left.Name, Left: left.Value, Right: right.Value, Verdict: "not compared"}
			p.Context = append(p.Context, newStep(e, live))
		}
	}
	p.layOut()
	return p
}

// inKey reports whether a field says nothing that the record's name does not.
func inKey(m engine.Member, f engine.Field) bool {
	return f.Value == "" || f.Value == m.ID || f.Value == m.Source
}

func (p *Pair) layOut() {
	var steps []*step
	for _, list := range [][]step{p.Rows, p.Sums} {
		for i := range list {
			steps = append(steps, &list[i])
		}
	}
	const sure = 1e-6 // keeps the line finite at a threshold of 1
	line := math.Log2(max(p.Threshold, sure) / max(1-p.Threshold, sure))
	p.Total = p.Prior
	low, high := min(p.Prior, line), max(p.Prior, line)
	for _, s := range steps {
		p.Total += s.Weight
		low, high = min(low, p.Total), max(high, p.Total)
	}
	margin := max((high-low)/25, 0.5)
	place := func(weight float64) float64 { return (weight - low + margin) / (high - low + 2*margin) }
	p.Start, p.End, p.Line = place(p.Prior), place(p.Total), place(line)
	sum := p.Prior
	for _, s := range steps {
		s.Bar = between(place(sum), place(sum+s.Weight))
		sum += s.Weight
	}
}
