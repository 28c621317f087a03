package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/store/catalog"
)

// toCatalog returns a copy of the settings in their stored form, without defaults.
func (o Options) toCatalog() *catalog.Settings {
	return &catalog.Settings{
		Measure: o.Measure, Tokens: o.Tokens, Index: o.Index, Policy: o.Policy, K: o.K,
		Columns: slices.Clone(o.Columns), IDColumn: o.IDColumn, SourceColumn: o.SourceColumn, LinkOnly: o.LinkOnly,
		Threshold: o.Threshold, Ignore: slices.Clone(o.Ignore), Kinds: convertKinds[string](o.Kinds), Veto: slices.Clone(o.Veto),
		MustMatch: slices.Clone(o.MustMatch), HostDistance: o.Distance != nil,
	}
}

// Settings returns the options that stay with the store, defaults filled in.
func (db *DB) Settings() Settings {
	s := db.core.Latest().Settings
	return Settings{
		Measure: s.Measure, Tokens: s.Tokens, Index: s.Index, Policy: s.Policy, K: s.K,
		Columns: slices.Clone(s.Columns), IDColumn: s.IDColumn, SourceColumn: s.SourceColumn, LinkOnly: s.LinkOnly,
		Threshold: s.Threshold, Ignore: slices.Clone(s.Ignore), Kinds: convertKinds[Kind](s.Kinds), Veto: slices.Clone(s.Veto),
		MustMatch: slices.Clone(s.MustMatch),
	}
}

// IsReadOnly reports whether the store was opened with Options.ReadOnly.
func (db *DB) IsReadOnly() bool { return db.core.ReadOnly }

// convertKinds copies a map of column kinds. A nil map stays nil.
func convertKinds[To, From ~string](kinds map[string]From) map[string]To {
	if kinds == nil {
		return nil
	}
	converted := make(map[string]To, len(kinds))
	for name, kind := range kinds {
		converted[name] = To(kind)
	}
	return converted
}

// Compares reports whether a store with these settings compares a column.
func (s Settings) Compares(column string) bool {
	selection := catalog.Settings{Columns: s.Columns, Ignore: s.Ignore, IDColumn: s.IDColumn, SourceColumn: s.SourceColumn}
	return selection.Compares(column)
}

// findConflicts returns an error for each setting that is given and differs from the stored one.
func findConflicts(stored, given *catalog.Settings) error {
	const (
		immutable = "it is fixed when a store is created: leave it out, or use a new store"
		tunable   = "recluster the store to change it"
	)
	idColumn := given.IDColumn
	if stored.IDColumn == "" && stored.IsID(idColumn) {
		idColumn = ""
	}
	return errors.Join(
		compareSetting("measure", stored.Measure, given.Measure, immutable),
		compareSetting("tokens", cmp.Or(stored.Tokens, "words"), given.Tokens, immutable),
		compareSetting("index", cmp.Or(stored.Index, Adaptive), given.Index, immutable),
		compareSetting("policy", stored.Policy, given.Policy, immutable),
		compareSetting("k", cmp.Or(stored.K, catalog.DefaultK), given.K, immutable),
		compareSetting("columns", catalog.FormatNameSet(stored.Columns), catalog.FormatNameSet(given.Columns), immutable),
		compareSetting("id column", stored.IDColumn, idColumn, immutable),
		compareSetting("source column", stored.SourceColumn, given.SourceColumn, immutable),
		compareSetting("link-only", stored.LinkOnly, given.LinkOnly, immutable),
		compareSetting("distance function", stored.HostDistance, given.HostDistance, immutable),
		compareSetting("threshold", stored.Threshold, given.Threshold, tunable),
		compareSetting("ignored columns", catalog.FormatNameSet(stored.Ignore), catalog.FormatNameSet(given.Ignore), tunable),
		compareSetting("veto columns", catalog.FormatNameSet(stored.Veto), catalog.FormatNameSet(given.Veto), tunable),
		compareSetting("must-match columns", catalog.FormatNameSet(stored.MustMatch), catalog.FormatNameSet(given.MustMatch), tunable),
		compareSetting("column kinds", formatKinds(stored.Kinds), formatKinds(given.Kinds), tunable),
	)
}

func compareSetting[T comparable](name string, stored, given T, hint string) error {
	var unset T
	switch {
	case given == unset || given == stored:
		return nil
	case stored == unset:
		return errdefs.Optionsf("%s is given as %v, but the store has none; %s", name, given, hint)
	}
	return errdefs.Optionsf("%s is given as %v, but the store has %v; %s", name, given, stored, hint)
}

func formatKinds(kinds map[string]string) string {
	var pairs []string
	for name, kind := range kinds {
		pairs = append(pairs, name+"="+kind)
	}
	return catalog.FormatNameSet(pairs)
}
