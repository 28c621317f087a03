package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

type dedupeFlags struct {
	addFlags
	exportFlags
	dir, report string
}

func (a *app) newDedupeCommand() *cobra.Command {
	var f dedupeFlags
	cmd := &cobra.Command{
		Use:   "dedupe FILE...",
		Short: "Find the duplicates in one or more files",
		Long: `Write the records of the files again with three more columns: cluster_id, which
duplicates share, cluster_size and confidence. It needs no configuration.

Files may be CSV, TSV, JSON, Parquet, XLSX or one record a line, and "-" is standard input.
Without --store nothing is left behind.`,
		Example: `  ercli dedupe customers.csv -o clusters.csv
  ercli dedupe customers.xlsx --golden -o clean.xlsx
  ercli dedupe crm.csv billing.csv --link-only --map Customer=name -o linked.csv`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.dedupe(cmd.Context(), args, &f) },
	}
	cmd.Flags().StringVar(&f.dir, "store", "", "keep the records in the store `DIR`, to add to or ask about later")
	cmd.Flags().StringVar(&f.report, "report", "", "also describe the result in the HTML `FILE`")
	f.exportFlags.register(cmd)
	f.addFlags.register(cmd)
	return cmd
}

type dedupeSummary struct {
	addSummary
	exportSummary
	reportSummary
}

func (a *app) dedupe(ctx context.Context, paths []string, f *dedupeFlags) (err error) {
	if err := f.validate(); err != nil {
		return err
	}
	out, err := a.createOutput(&f.output, append(slices.Clone(paths), f.dir)...)
	if err != nil {
		return err
	}
	defer out.discard()
	var html *table.File
	if f.report != "" {
		if filepath.Clean(f.report) == filepath.Clean(f.output.path) {
			return usagef("--report and -o name the same file")
		}
		if html, err = createReport(f.report, append(slices.Clone(paths), f.dir)...); err != nil {
			return err
		}
		defer html.Discard()
	}
	_, statErr := os.Lstat(f.dir)
	to := destination{dir: f.dir, scratch: f.dir == ""}
	if to.scratch {
		if to.dir, err = os.MkdirTemp("", "erdb-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(to.dir)) }()
	}
	bar := a.newProgress()
	defer bar.end()
	var s dedupeSummary
	if to.scratch && html == nil && !f.golden && !f.duplicates {
		to.usePreview = func(preview *engine.Preview, settings engine.Settings, inputs tables) (err error) {
			out.typeSources = inputs
			layout := newRecordLayout(settings, inputs.columns(preview.Columns()...), preview.HasSources())
			s.exportSummary, err = f.writeOutput(out, bar, func(w *exportWriter) error { return f.writeRecords(ctx, preview.Records(ctx), layout, w) })
			return err
		}
	}
	s.addSummary, err = f.add(ctx, a, to, paths, bar, func(db remote.Store, inputs tables) (err error) {
		if statErr != nil { // a new store has no values but those of the inputs
			out.typeSources = inputs
		}
		s.exportSummary, err = f.export(ctx, db, inputs.columns(db.Columns()...), out, bar)
		if err != nil || html == nil {
			return err
		}
		if err := writeReportTo(ctx, html, db, cmp.Or(titleOf(f.dir), titleOf(paths...))); err != nil {
			return err
		}
		s.Report = f.report
		return html.Commit()
	})
	if bar.end(); err != nil {
		return err
	}
	s.Notes = append(s.Notes, out.notes()...)
	if to.scratch && f.store.linkOnly && f.store.source == "" && len(paths) == 1 {
		s.Notes = append(s.Notes, "with --link-only the one file is one source, so nothing can match; name a column with --source")
	}
	return a.summarise(s, func(p *page) {
		if out.options.Terminal {
			p.linef("")
		}
		p.styledf(bold, "%s%s.", s.storeSize, s.took())
		s.exportSummary.compose(p)
		s.reportSummary.compose(p)
		p.notes(s.Notes)
		f.suggestNext(p, s.storeSize)
	})
}

func (f *dedupeFlags) suggestNext(p *page, size storeSize) {
	var tips [][2]string
	tip := func(useful bool, what, why string) {
		if useful {
			tips = append(tips, [2]string{what, why})
		}
	}
	found, store := size.Duplicates > 0, shellWord(f.dir)
	if f.dir == "" {
		tip(found && f.report == "", "--report report.html", "shows the matches and their evidence in a browser")
		tip(found && !f.duplicates && !f.golden, "--duplicates", "shows only the duplicates, side by side")
		tip(found && !f.golden, "--golden", "gives one merged row for each cluster")
		tip(!found && size.Records > 1, "--threshold 0.2", "accepts weaker matches")
		tip(size.Records > 0, "--store DIR", "keeps the result, to explain a match or add records later")
	} else {
		tip(found, "ercli export "+store+" --golden", "gives one merged row for each cluster")
		tip(found, "ercli serve "+store, "lets you review the least certain pairs in a browser")
		tip(size.Records > 1, "ercli explain "+store+" ID ID", "says why two records match or not")
		tip(size.Records > 0, "ercli inspect "+store+" model", "shows what was learned about the columns")
	}
	width := 0
	for _, t := range tips {
		width = max(width, len(t[0]))
	}
	for i, t := range tips {
		if i == 0 {
			p.styledf(dim, "Try next:")
		}
		p.styledf(dim, "  %-*s  %s", width, t[0], t[1])
	}
}
