package view

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"html/template"
	"slices"

	"github.com/erdb/erdb/engine"
)

// Overview is the whole of a store at a glance: the body of the report.
type Overview struct {
	Live     bool
	Settings engine.Settings
	Stats    engine.Stats
	// Duplicates is the records beyond the first of each cluster, and Groups
	// the clusters that have any.
	Duplicates, Groups uint64
	DuplicateShare     float64
	Threshold          float64
	// Close counts the pairs whose score is near the threshold.
	Close uint64

	Sizes, Scores chart
	Tables        []engine.TableReport
	Columns       []columnRow
	MoreColumns   int

	Weakest, Largest []Cluster
	// Missed are the doubtful pairs that are apart.
	Missed []Pair
	// Conflicts are the first must-match values that are in several clusters.
	Conflicts []engine.Conflict
}

func (Overview) template() string { return "overview" }

// columnRow has what differing and agreeing are worth on one axis, zero at its middle.
type columnRow struct {
	engine.ColumnReport
	Against, For  bar
	MovesWithMore int
}

// Overview surveys the store.
func (s Store) Overview(ctx context.Context) (Overview, error) {
	const weakest, largest, missed, surveyed = 10, 5, 10, 200
	survey, err := s.DB.Survey(ctx, surveyed)
	if err != nil {
		return Overview{}, err
	}
	o := Overview{
		Live: s.Live, Settings: s.DB.Settings(), Threshold: survey.Threshold,
		Sizes: sizeChart(survey.Sizes), Scores: scoreChart(survey.Scores, survey.Threshold),
	}
	if o.Stats, err = s.DB.Stats(ctx); err != nil {
		return o, err
	}
	o.Duplicates, o.Groups = o.Stats.Records-o.Stats.Clusters, o.Stats.Clusters-o.Stats.Singles
	o.DuplicateShare = float64(o.Duplicates) / float64(max(o.Stats.Records, 1))
	for _, b := range survey.Scores {
		if middle := (b.From + b.To) / 2; middle > o.Threshold-0.1 && middle < o.Threshold+0.1 {
			o.Close += b.Together + b.Apart
		}
	}
	model, err := s.DB.Model(ctx)
	if err != nil {
		return o, err
	}
	o.Tables = model.Tables
	o.addColumns(model.Columns)
	if o.Conflicts, err = s.DB.Conflicts(ctx, missed); err != nil {
		return o, err
	}
	if o.Weakest, err = s.clusters(ctx, survey.Weakest[:min(len(survey.Weakest), weakest)]); err != nil {
		return o, err
	}
	if o.Largest, err = s.clusters(ctx, survey.Largest[:min(len(survey.Largest), largest)]); err != nil {
		return o, err
	}
	apart := slices.DeleteFunc(survey.Doubts, func(d engine.Doubt) bool { return d.Together })
	for _, d := range apart[:min(len(apart), missed)] {
		x, err := s.DB.Explain(ctx, d.Left, d.Right)
		if err == nil {
			o.Missed = append(o.Missed, newPair(x, s.Live))
		} else if !errors.Is(err, engine.ErrNotFound) { // deleted since the survey
			return o, err
		}
	}
	return o, nil
}

func (o *Overview) addColumns(columns []engine.ColumnReport) {
	const shown, named = 200, 3
	o.MoreColumns, columns = max(0, len(columns)-shown), columns[:min(len(columns), shown)]
	reach := 1.0
	for _, c := range columns {
		reach = max(reach, c.Agree, -c.Disagree)
	}
	for _, c := range columns {
		place := func(weight float64) bar { return between(0.5, 0.5+weight/reach/2) }
		more := max(0, len(c.MovesWith)-named)
		c.MovesWith = c.MovesWith[:len(c.MovesWith)-more]
		o.Columns = append(o.Columns, columnRow{c, place(min(c.Disagree, 0)), place(max(c.Agree, 0)), more})
	}
}

func (s Store) clusters(ctx context.Context, outlines []engine.Outline) (clusters []Cluster, err error) {
	for _, outline := range outlines {
		var focus []engine.Key
		if outline.Link != nil {
			focus = []engine.Key{outline.Link.Left, outline.Link.Right}
		}
		c, err := s.cluster(ctx, outline.Cluster, room{records: 8, pairs: 6}, focus...)
		if errors.Is(err, engine.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		c.Link, c.Open = outline.Link, len(clusters) == 0
		clusters = append(clusters, c)
	}
	return clusters, nil
}

// Report is an Overview as a document that stands alone.
type Report struct {
	Title string
	Overview
}

func (Report) template() string { return "report" }

// Style is the style sheet, to go in the document.
func (Report) Style() template.CSS { return template.CSS(Style) }

// Policy is a content security policy that allows that style sheet and nothing else.
func (Report) Policy() string {
	digest := sha256.Sum256([]byte(Style))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'; base-uri 'none'; form-action 'none'"
}

// Shell is the review page before its script has fetched anything. It shows
// nothing of the store.
type Shell struct{}

func (Shell) template() string { return "shell" }
