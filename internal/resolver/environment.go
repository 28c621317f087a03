package resolver

import (
	"log/slog"
	"sync/atomic"

	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// Environment is what the resolvers of one open store share.
type Environment struct {
	// Logger, if not nil, receives the fits.
	Logger *slog.Logger
	// Distance is the host's distance function, or nil.
	Distance func(schema *catalog.Schema, a, b record.Row) float64
	// CacheBytes bounds the cache of signatures.
	CacheBytes        int64
	PageSize          int
	NoInline, NoCache bool

	// comparisonCount excludes the comparisons of the set index in use, which counts its own.
	comparisonCount atomic.Uint64
	outdatedColumns columnCache
}

// New returns the resolver of a store that has the settings and no derived data.
func (e *Environment) New(settings *catalog.Settings) (Resolver, error) {
	if settings.Measure == catalog.Auto {
		return &learned{env: e, signatures: newSignatureColumn(e.CacheBytes)}, nil
	}
	return e.newTokenSet(settings)
}

// Load returns the resolver of a snapshot. It reuses the models and caches of
// recent, which may be nil, where they still apply.
func (e *Environment) Load(s catalog.Snapshot, recent Resolver) (r Resolver, err error) {
	if IsOutdated(s.State) {
		return outdated{}, nil
	}
	if r = recent; r == nil || !canServe(r, s.Settings) {
		if r, err = e.New(s.Settings); err != nil {
			return nil, err
		}
	}
	if l, ok := r.(*learned); ok {
		return l.loadModels(s)
	}
	return r, nil
}

// canServe reports whether r's index configuration is that of settings.
func canServe(r Resolver, settings *catalog.Settings) bool {
	switch r := r.(type) {
	case *tokenSet:
		config, err := parseSetConfig(settings)
		return err == nil && config == r.config
	case *learned:
		return settings.Measure == catalog.Auto
	}
	return false
}

// hostScore maps the host's distance to a score from 0 to 1, even if it is NaN.
func (e *Environment) hostScore(schema *catalog.Schema, a, b record.Row) float64 {
	if distance := e.Distance(schema, a, b); distance < 1 {
		return 1 - max(distance, 0)
	}
	return 0
}
