package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/erdb/erdb/hfq"
	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	tablefile "github.com/erdb/erdb/internal/table"
)

type hfqExperiment struct {
	hfqSettings
	rule          setsim.Rule
	friends, near setsim.Threshold

	records          *join.Collection
	data             *hfq.Data
	adapt, signature *join.Index
}

func (e *hfqExperiment) load(ctx context.Context, path string) error {
	lines, err := readSetLines(ctx, path)
	if err != nil {
		return err
	}
	if len(lines) < slices.Max(e.Originals) {
		return fmt.Errorf("%s has %d sets, fewer than --originals asks for", path, len(lines))
	}
	scheme, err := token.Parse("space")
	if err != nil {
		return err
	}
	if e.records, err = join.Load(ctx, scheme, join.Lines(lines)); err != nil {
		return err
	}
	if e.adapt, err = e.records.NewIndex(e.rule, join.Adapt); err != nil {
		return err
	}
	if e.signature, err = e.records.NewIndex(e.rule, join.Signature); err != nil {
		return err
	}
	e.data, err = hfq.NewData(e.records, e.rule.Measure)
	return err
}

// readSetLines reads a set file or a bag of words, and gives one set a line.
func readSetLines(ctx context.Context, path string) (lines []string, err error) {
	t, err := tablefile.Open(ctx, path, tablefile.Options{Format: tablefile.Text})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, t.Close()) }()
	var document string
	var words strings.Builder
	bag := false
	for row, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		if !bag {
			lines = append(lines, row.Values[0])
			if bag = len(lines) == 4 && isBagOfWords(lines); !bag {
				continue
			}
			lines = nil
		}
		fields := strings.Fields(row.Values[0])
		if len(fields) != 3 {
			return nil, t.Errorf(row.Line, "a bag of words has a document, a word and a count on each line")
		}
		if fields[0] != document {
			document, lines = fields[0], append(lines, "")
			words.Reset()
		}
		words.WriteString(fields[1] + " ")
		lines[len(lines)-1] = words.String()
	}
	return lines, nil
}

// isBagOfWords recognises the start of the UCI format: three lines of one total
// each, then a line of three numbers.
func isBagOfWords(lines []string) bool {
	for i, want := range []int{1, 1, 1, 3} {
		fields := strings.Fields(lines[i])
		if len(fields) != want || slices.ContainsFunc(fields, func(f string) bool { _, err := strconv.Atoi(f); return err != nil }) {
			return false
		}
	}
	return true
}

// workload is the original queries of a cell, and the two halves of its set.
type workload struct{ originals, train, test [][]uint32 }

func (e *hfqExperiment) generate(cell hfqCell) workload {
	// The cells with one number of originals share them, so their lines compare.
	rng := rand.New(rand.NewPCG(e.Seed, uint64(cell.Originals)))
	var w workload
	for _, item := range rng.Perm(e.records.Len())[:cell.Originals] {
		w.originals = append(w.originals, e.records.Tokens(item))
	}
	queries := make([][]uint32, e.Queries)
	for i := range queries {
		if i*100 < e.Queries*cell.Related {
			queries[i] = mutate(rng, w.originals[rng.IntN(cell.Originals)], cell.Mutation, e.records.Vocabulary())
		} else {
			queries[i] = e.records.Tokens(rng.IntN(e.records.Len()))
		}
	}
	rng.Shuffle(len(queries), func(i, j int) { queries[i], queries[j] = queries[j], queries[i] })
	w.train, w.test = queries[:len(queries)/2], queries[len(queries)/2:]
	return w
}

// mutate edits a percentage of a set's tokens. Each edit is as likely to be an
// insertion as a deletion or a substitution, and new tokens are drawn uniformly.
func mutate(rng *rand.Rand, set []uint32, percent, vocabulary int) []uint32 {
	kept := slices.Clone(set)
	var added []uint32
	for range (len(set)*percent + 50) / 100 {
		edit := rng.IntN(3)
		if edit != 0 {
			i := rng.IntN(len(kept))
			kept = slices.Delete(kept, i, i+1)
		}
		if edit != 1 {
			added = append(added, uint32(rng.IntN(vocabulary)))
		}
	}
	kept = append(kept, added...)
	slices.Sort(kept)
	return slices.Compact(kept)
}

// timeAnswers answers the queries with search three times, and gives the best
// time in microseconds a query.
func timeAnswers(ctx context.Context, queries [][]uint32, search func([]uint32) hfq.Answer) ([]hfq.Answer, float64, error) {
	answers, micros := make([]hfq.Answer, len(queries)), math.Inf(1)
	for range 3 {
		start := time.Now()
		for i, query := range queries {
			answers[i] = search(query)
		}
		micros = min(micros, time.Since(start).Seconds()*1e6/float64(len(queries)))
	}
	for _, a := range answers {
		slices.Sort(a.Items)
	}
	return answers, micros, ctx.Err()
}

func (e *hfqExperiment) measure(ctx context.Context, cell hfqCell) ([]hfqResult, error) {
	w := e.generate(cell)
	base := hfqResult{hfqCell: cell}
	truth, micros, err := timeAnswers(ctx, w.test, e.data.Searcher(e.adapt, e.rule.Threshold))
	if err != nil {
		return nil, err
	}
	base.AdaptMicros = micros
	if _, base.SignatureMicros, err = timeAnswers(ctx, w.test, e.data.Searcher(e.signature, e.rule.Threshold)); err != nil {
		return nil, err
	}
	var results []hfqResult
	for _, m := range []struct {
		name   string
		method hfq.Method
	}{{"Original", ""}, {"brute force", hfq.BruteForce}, {"DBRAN", hfq.DBRAN}, {"DBSM", hfq.DBSM}} {
		r, start := base, time.Now()
		pivots, err := e.choose(ctx, w, m.method)
		if err != nil {
			return nil, err
		}
		r.Method, r.Tables, r.ChooseSeconds = m.name, len(pivots), time.Since(start).Seconds()
		if err := e.test(ctx, &r, pivots, w.test, truth); err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

// choose picks pivots by a method, or takes the originals if there is none.
func (e *hfqExperiment) choose(ctx context.Context, w workload, method hfq.Method) (pivots []hfq.Pivot, err error) {
	if method == "" {
		for _, original := range w.originals {
			pivots = append(pivots, hfq.Pivot{Tokens: original})
		}
		return pivots, nil
	}
	o := hfq.Options{
		Method: method, Friends: e.friends, MinFriends: e.MinF, Seed: e.Seed,
		Threshold: e.rule.Threshold, Rows: hfq.Rows(e.Rows), Patience: e.Patience,
	}
	if method == hfq.BruteForce {
		o.Max = cmp.Or(e.MaxF, len(w.originals))
	}
	return e.data.Choose(ctx, w.train, o)
}

// test fills in how the pivots' tables do on the queries.
func (e *hfqExperiment) test(ctx context.Context, r *hfqResult, pivots []hfq.Pivot, queries [][]uint32, truth []hfq.Answer) error {
	filter := e.data.NewMemory(pivots, e.near, e.rule.Threshold, hfq.Rows(e.Rows), e.adapt)
	if err := filter.Build(ctx, queries); err != nil {
		return err
	}
	answers, micros, err := timeAnswers(ctx, queries, filter.Search)
	if err != nil {
		return err
	}
	covered, adapt := 0, 0
	for i, a := range answers {
		if !slices.Equal(a.Items, truth[i].Items) {
			return fmt.Errorf("the %s tables and AdaptSearch disagree on test query %d of %+v", r.Method, i+1, r.hfqCell)
		}
		if a.Covered {
			covered, adapt, r.Candidates = covered+1, adapt+truth[i].Candidates, r.Candidates+a.Candidates
		}
	}
	each := 1 / float64(max(covered, 1))
	r.Micros, r.Coverage = micros, 100*float64(covered)/float64(len(queries))
	r.CandidatesEach, r.AdaptCandidatesEach = float64(r.Candidates)*each, float64(adapt)*each
	r.CandidatesPercent = 100 * r.CandidatesEach / float64(e.records.Len())
	return nil
}
