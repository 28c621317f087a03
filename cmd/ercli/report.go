package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

func (a *app) newReportCommand() *cobra.Command {
	var path, title string
	cmd := &cobra.Command{
		Use:   "report STORE",
		Short: "Describe a store in one HTML file",
		Long: `Write a page that works offline: totals, cluster sizes, scores against the threshold, what
each column is worth, and the largest and least certain clusters with their evidence.

It quotes some records, so share it as you would share them.`,
		Example: `  ercli report crm.erdb -o report.html
  ercli dedupe customers.csv -o clusters.csv --report report.html`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("title") {
				title = titleOf(args[0])
			}
			return a.writeReport(cmd.Context(), args[0], path, title)
		},
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE` (default standard output)")
	cmd.Flags().StringVar(&title, "title", "", "the `TEXT` of the heading (default the store's name)")
	return cmd
}

type reportSummary struct {
	Report string `json:"report,omitempty"`
}

func (s reportSummary) compose(p *page) {
	if s.Report != "" {
		p.linef("Wrote the report %s; open it in a browser.", s.Report)
	}
}

func (a *app) writeReport(ctx context.Context, dir, path, title string) error {
	if path == "" || path == "-" {
		if a.stdout.terminal {
			return usagef("the report is HTML, which is not for a terminal; add -o report.html")
		}
		return a.readWithModel(dir, func(db remote.Store) error { return writeReportTo(ctx, a.stdout, db, title) })
	}
	file, err := createReport(path, dir)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := a.readWithModel(dir, func(db remote.Store) error { return writeReportTo(ctx, file, db, title) }); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	s := reportSummary{path}
	return a.summarise(s, s.compose)
}

// createReport insists on the extension, so that "--report a.csv b.csv" cannot
// overwrite the file that was meant as an input.
func createReport(path string, inputs ...string) (*table.File, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".html" && extension != ".htm" {
		return nil, usagef("a report is HTML, so its name must end in .html, unlike %s", path)
	}
	return createFile(path, inputs...)
}

// titleOf names files or a store without saying where they are.
func titleOf(paths ...string) string {
	var names []string
	for _, path := range paths {
		if path != "" && path != "-" {
			names = append(names, filepath.Base(path))
		}
	}
	return strings.Join(names, ", ")
}

func writeReportTo(ctx context.Context, w io.Writer, db remote.Store, title string) error {
	html, err := db.RenderReport(ctx, title)
	if err == nil {
		_, err = w.Write(html)
	}
	return err
}
