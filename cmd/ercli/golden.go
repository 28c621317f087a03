package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/remote"
	"github.com/erdb/erdb/internal/table"
)

// goldenFlags say how each cluster is merged into one row.
type goldenFlags struct {
	golden, provenance bool
	survivorship       []string
}

// provenanceSuffix ends the name of the column that says where another's values came from.
const provenanceSuffix = "_from"

func (g *goldenFlags) register(cmd *cobra.Command) {
	f := pflag.NewFlagSet("Golden records", pflag.ContinueOnError)
	f.BoolVar(&g.golden, "golden", false, "write one merged row for each cluster")
	f.StringArrayVar(&g.survivorship, "survivorship", nil,
		"choose values by `COLUMN=RULE`: most-recent:COLUMN, source:A,B, most-frequent, longest or all; * is every other column (repeatable)")
	f.BoolVar(&g.provenance, "provenance", false, "add COLUMN"+provenanceSuffix+", the id of the record that each value came from")
	addFlagSection(cmd, f)
}

func (g *goldenFlags) validate() error {
	if !g.golden && (g.provenance || len(g.survivorship) > 0) {
		return usagef("--survivorship and --provenance apply only to --golden")
	}
	return nil
}

// buildOptions parses the rules, and spells their columns as the store does.
func (g *goldenFlags) buildOptions(columns []string) (options engine.GoldenOptions, err error) {
	options = engine.GoldenOptions{Survivorship: map[string]string{}, Provenance: g.provenance}
	spell := spellAmong(columns)
	for _, assignment := range g.survivorship {
		column, rule, _ := strings.Cut(assignment, "=")
		if column == "" || rule == "" {
			return options, usagef("--survivorship takes COLUMN=RULE, such as email=most-recent:updated_at, not %q", assignment)
		}
		if column != "*" {
			if column, err = spell("--survivorship", column); err != nil {
				return options, err
			}
		}
		if timestampColumn, found := strings.CutPrefix(rule, "most-recent:"); found {
			if timestampColumn, err = spell("--survivorship", timestampColumn); err != nil {
				return options, err
			}
			rule = "most-recent:" + timestampColumn
		}
		if _, repeated := options.Survivorship[column]; repeated {
			return options, usagef("--survivorship has two rules for the column %q", column)
		}
		options.Survivorship[column] = rule
	}
	return options, nil
}

// writeGolden writes one row for each cluster.
func (f *exportFlags) writeGolden(ctx context.Context, db remote.Store, given []string, out *exportWriter) error {
	options, err := f.buildOptions(db.Columns())
	if err != nil {
		return err
	}
	// Golden records need no model, so an outdated store has no aligned columns.
	model, err := db.Model(ctx)
	if err != nil && !errors.Is(err, engine.ErrUpgradeRequired) {
		return err
	}
	layout := newRecordLayout(db.Settings(), slices.DeleteFunc(slices.Clone(given), func(name string) bool {
		return slices.ContainsFunc(model.Columns, func(c engine.ColumnReport) bool { return c.Name == name && c.AlignedWith != "" })
	}), len(db.Sources()) > 0)
	results, provenanceIndexes := slices.Clone(placementColumns), map[string]int{}
	for index, name := range layout.columns {
		if f.provenance && index != layout.idAt && index != layout.sourceAt {
			provenanceIndexes[name] = len(layout.columns) + len(results)
			results = append(results, table.Strings(name+provenanceSuffix)...)
		}
	}
	if err := out.start(append(layout.header(results), results...)); err != nil {
		return err
	}
	row := make([]string, len(layout.columns)+len(results))
	return overlap(ctx, db.GoldenRecords(ctx, options), func(g *engine.GoldenRecord) error {
		for i, keys := range g.Provenance {
			if index, found := provenanceIndexes[g.Fields[i].Name]; found {
				row[index] = joinKeys(keys)
			}
		}
		return f.writeMember(out, layout, row, &g.Member)
	})
}

func joinKeys(keys []engine.Key) string {
	addresses := make([]string, len(keys))
	for i, key := range keys {
		addresses[i] = key.String()
	}
	return strings.Join(addresses, "; ")
}
