package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

// A view is one thing that inspect can show.
type view struct {
	name, argument, about string
	show                  func(a *app, ctx context.Context, db remote.Store, argument string) error
}

var views = []view{
	{"stats", "", "the store's size and settings (the default)", (*app).inspectStats},
	{"model", "", "what was learned about each column", (*app).inspectModel},
	{"record", "ID", "a record, its cluster and its index keys", (*app).inspectRecord},
	{"cluster", "ID", "a cluster's members; a retired id leads to its successor", (*app).inspectCluster},
	{"decisions", "", "the link, unlink and detach decisions in force", (*app).inspectDecisions},
	{"conflicts", "", "records with one must-match value that are kept apart, and why", (*app).inspectConflicts},
	{"bucket", "KEY", "the records under an index key, in hexadecimal", (*app).inspectBucket},
	{"page", "N", "a page of the page file, counting from 0", (*app).inspectPage},
}

func (a *app) newInspectCommand() *cobra.Command {
	long := "Show what a store holds. It never writes, but model and bucket upgrade an older store.\n"
	var names []string
	for _, v := range views {
		names = append(names, v.name)
		long += fmt.Sprintf("\n  %-11s %s", v.name+" "+v.argument, v.about)
	}
	return &cobra.Command{
		Use:   "inspect STORE [WHAT]",
		Short: "Show a store's statistics, model, records, clusters or pages",
		Long:  long,
		Example: `  ercli inspect crm.erdb
  ercli inspect crm.erdb model
  ercli inspect crm.erdb cluster 17 --json`,
		Args: arguments(1, 3),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return names, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "", "")
			i := slices.Index(names, cmp.Or(args[1], "stats"))
			if i < 0 {
				return usagef("cannot inspect %q; %s", args[1], suggest(args[1], names))
			}
			v := views[i]
			if (v.argument == "") != (args[2] == "") {
				return usagef("the call is: ercli inspect STORE %s %s", v.name, v.argument)
			}
			open := a.reading
			if v.name == "model" || v.name == "bucket" {
				open = a.readWithModel
			}
			return open(args[0], func(db remote.Store) error { return v.show(a, cmd.Context(), db, args[2]) })
		},
	}
}

// facts adds a label and a value a line, leaving out blank values.
func (p *page) facts(facts ...[2]string) {
	for _, fact := range facts {
		if fact[1] != "" {
			p.linef("%-14s %s", fact[0], fact[1])
		}
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (a *app) inspectStats(ctx context.Context, db remote.Store, _ string) error {
	stats, err := db.Stats(ctx)
	if err != nil {
		return err
	}
	s, size := db.Settings(), sizeOf(stats)
	var kinds []string
	for _, column := range slices.Sorted(maps.Keys(s.Kinds)) {
		kinds = append(kinds, fmt.Sprintf("%s=%s", column, s.Kinds[column]))
	}
	list := func(names []string) string { return strings.Join(names, ", ") }
	return a.report(struct {
		engine.Stats
		Columns  []string        `json:"columns"`
		Settings engine.Settings `json:"settings"`
	}{stats, db.Columns(), s}, func(p *page) {
		p.facts([][2]string{
			{"Records", number(stats.Records)},
			{"Clusters", fmt.Sprintf("%s, of which %s with duplicates", number(stats.Clusters), number(size.Groups))},
			{"Decisions", number(stats.Decisions)},
			{"Last change", strconv.FormatUint(stats.LastChange, 10)},
			{"Refit", when(stats.RefitPending > 0, count(stats.RefitPending, "record")+" still to revisit")},
			{"On disk", count(stats.DiskBytes, "byte")},
			{"Columns", list(db.Columns())},
			{"Compared", list(s.Columns)},
			{"Ignored", list(s.Ignore)},
			{"Veto", list(s.Veto)},
			{"Must match", list(s.MustMatch)},
			{"Kinds", list(kinds)},
			{"Id column", s.IDColumn},
			{"Source column", s.SourceColumn},
			{"Link only", when(s.LinkOnly, "yes")},
			{"Measure", string(s.Measure)},
			{"Threshold", when(s.Threshold > 0, decimal(s.Threshold))},
			{"Tokens", s.Tokens},
			{"Index", string(s.Index) + when(stats.MissRate > 0, ", which "+missRate(stats))},
			{"Neighbours", when(s.K > 0, number(s.K))},
			{"Policy", string(s.Policy)},
		}...)
	})
}

func (a *app) inspectModel(ctx context.Context, db remote.Store, _ string) error {
	model, err := db.Model(ctx)
	if err != nil {
		return err
	}
	return a.report(model, func(p *page) {
		switch measure := db.Settings().Measure; {
		case measure != engine.Auto:
			p.linef("Records match at a %s similarity of %s or more. Nothing is learned under this measure.", measure, decimal(model.Threshold))
		case model.Version == 0:
			p.linef("Nothing has been learned yet: the store has had no records.")
		default:
			composeModel(p, model)
		}
	})
}

func composeModel(p *page, model engine.ModelReport) {
	p.linef("Records match at a probability of %s or more (fit number %d).", decimal(model.Threshold), model.Version)
	for _, t := range model.Tables {
		p.linef("Taken for: %s, %s (%s).", t.Subject, t.Style, count(t.Records, "record"))
	}
	p.linef("")
	var rows [][]string
	var remarks []string
	for _, c := range model.Columns {
		remark := func(condition bool, text string) {
			if condition {
				remarks = append(remarks, c.Name+": "+text)
			}
		}
		if c.Ignored {
			rows = append(rows, []string{c.Name, "(not compared)", "", "", "", ""})
		} else {
			rows = append(rows, []string{c.Name, string(c.Kind) + when(c.Declared, " (declared)"), c.Describes, fmt.Sprintf("%.0f%%", 100*c.Filled), bits(c.Agree), bits(c.Disagree)})
		}
		remark(c.AlignedWith != "", "read as "+c.AlignedWith)
		remark(c.Veto, "differing values forbid a match")
		remark(len(c.MovesWith) > 0, "tends to agree along with "+strings.Join(c.MovesWith, ", ")+", so they count less together")
		remark(len(c.Placeholders) > 0, "treats as blank "+abridge(c.Placeholders, 8))
		remark(c.Note != "", c.Note)
	}
	p.table([]table.Column{
		{Name: "column"}, {Name: "holds"}, {Name: "describes"},
		{Name: "filled", Type: table.Real}, {Name: "if equal", Type: table.Real}, {Name: "if unlike", Type: table.Real},
	}, rows)
	p.linef("")
	p.styledf(dim, "Weights are in bits: +1 doubles the odds of a match, and -1 halves them.")
	for _, remark := range remarks {
		p.linef("%s", remark)
	}
}

func (a *app) inspectRecord(ctx context.Context, db remote.Store, address string) error {
	key, err := resolve(ctx, db, address)
	if err != nil {
		return err
	}
	m, err := db.Record(ctx, key)
	if err != nil {
		return err
	}
	codes, err := db.Codes(ctx, key)
	if err != nil && !errors.Is(err, engine.ErrUpgradeRequired) { // an outdated store has no keys to show
		return err
	}
	var keys []string
	for _, code := range codes {
		keys = append(keys, fmt.Sprintf("%010x", code))
	}
	return a.report(struct {
		engine.Member
		Keys []string `json:"keys,omitempty"`
	}{m, keys}, func(p *page) {
		p.facts([][2]string{
			{"Record", key.String()},
			{"Cluster", fmt.Sprintf("%d, which has %s", m.Cluster, count(m.ClusterSize, "record"))},
			{"Confidence", decimal(m.Confidence)},
			{"Index keys", strings.Join(keys, " ")},
		}...)
		p.linef("")
		var rows [][]string
		for _, f := range m.Fields {
			rows = append(rows, []string{f.Name, f.Value})
		}
		p.table(table.Strings("column", "value"), rows)
	})
}

func (a *app) inspectCluster(ctx context.Context, db remote.Store, text string) error {
	id, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return usagef("a cluster's id is a number, not %q", text)
	}
	cluster, err := db.Cluster(ctx, engine.ClusterID(id))
	if err != nil {
		return err
	}
	return a.report(cluster, func(p *page) {
		if uint64(cluster.ID) != id {
			p.linef("Cluster %d has retired; its records went to cluster %d.", id, cluster.ID)
		}
		p.linef("Cluster %d has %s.", cluster.ID, count(len(cluster.Members), "record"))
		p.linef("")
		layout, confidence := newRecordLayout(db.Settings(), db.Columns(), cluster.Members[0].Source != ""), placementColumns[2:]
		var rows [][]string
		for _, m := range cluster.Members {
			row := make([]string, len(layout.columns))
			layout.fill(row, &m.Record)
			rows = append(rows, append(row, decimal(m.Confidence)))
		}
		p.table(append(layout.header(confidence), confidence...), rows)
	})
}

func (a *app) inspectBucket(ctx context.Context, db remote.Store, text string) error {
	code, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 40)
	if err != nil {
		return usagef("a key is 10 hexadecimal digits, as 'inspect STORE record ID' lists them, not %q", text)
	}
	bucket, err := db.Bucket(ctx, code)
	if err != nil {
		return err
	}
	return a.report(bucket, func(p *page) {
		p.linef("Bucket %010x has %s%s.", code, count(len(bucket.Records), "record"), when(bucket.Split, ", and is split into longer keys"))
		for _, key := range bucket.Records {
			p.linef("%s", key)
		}
	})
}
