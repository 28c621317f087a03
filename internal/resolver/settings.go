package resolver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/store/catalog"
)

const (
	maxK                     = 10000
	defaultDistanceThreshold = 0.5
)

// ApplyDefaults fills in the unset settings of a new store, and validates the result.
func ApplyDefaults(s *catalog.Settings) error {
	s.Measure, s.Policy = cmp.Or(s.Measure, catalog.Auto), cmp.Or(s.Policy, catalog.Linkage)
	switch {
	case s.Measure != catalog.Auto:
		s.Tokens, s.Index, s.K = cmp.Or(s.Tokens, "words"), cmp.Or(s.Index, setindex.Adaptive), cmp.Or(s.K, catalog.DefaultK)
		s.Threshold = cmp.Or(s.Threshold, catalog.DefaultSetThreshold)
		s.IndexThreshold = s.Threshold
	case s.HostDistance:
		s.Threshold = cmp.Or(s.Threshold, defaultDistanceThreshold)
	}
	return ValidateSettings(s)
}

// ValidateSettings returns ErrOptions for settings that no resolver supports.
func ValidateSettings(s *catalog.Settings) error {
	switch {
	case !(s.Threshold >= 0 && s.Threshold <= 1):
		return errdefs.Optionsf("the threshold is %v, but must be above 0 and at most 1", s.Threshold)
	case s.K < 0 || s.K > maxK:
		return errdefs.Optionsf("k is %d, but must be from 1 to %d", s.K, maxK)
	case s.Policy != catalog.Linkage && s.Policy != catalog.Vote:
		return errdefs.Optionsf("unknown policy %q: use %s or %s", s.Policy, catalog.Linkage, catalog.Vote)
	case s.Policy == catalog.Vote && (s.Measure == catalog.Auto || s.LinkOnly):
		return errdefs.Optionsf("the vote policy needs the jaccard, cosine or dice measure, and cannot be link-only")
	case s.Policy == catalog.Vote && len(s.MustMatch) > 0:
		return errdefs.Optionsf("the vote policy takes no must-match columns")
	case s.Measure != catalog.Auto:
		if s.HostDistance || len(s.Kinds)+len(s.Veto) > 0 {
			return errdefs.Optionsf("a distance function, column kinds and vetoes need the auto measure")
		}
		_, err := parseSetConfig(s)
		return err
	case s.Index != "" && s.Index != setindex.Adaptive:
		return errdefs.Optionsf("the %s index would lose neighbours under the auto measure: choose the jaccard measure with it", s.Index)
	}
	if _, err := token.Parse(s.Tokens); err != nil {
		return errdefs.Optionsf("%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Kinds)) {
		if _, err := match.ParseKind(s.Kinds[name]); err != nil {
			return errdefs.Optionsf("column %q: %v", name, err)
		}
	}
	return nil
}

// ParseSetRule returns the rule of a set measure at a threshold.
func ParseSetRule(name catalog.Measure, threshold float64) (setsim.Rule, error) {
	measure, err := setsim.ParseMeasure(string(name))
	if err != nil {
		return setsim.Rule{}, errdefs.Optionsf("unknown measure %q: use auto, jaccard, cosine or dice", name)
	}
	fraction, err := setsim.ThresholdOf(threshold)
	if err != nil {
		return setsim.Rule{}, errdefs.Optionsf("%v", err)
	}
	return setsim.Rule{Measure: measure, Threshold: fraction}, nil
}

func parseSetConfig(s *catalog.Settings) (setindex.Config, error) {
	rule, err := ParseSetRule(s.Measure, s.IndexThreshold)
	if err != nil {
		return setindex.Config{}, err
	}
	tokens, err := token.Parse(s.Tokens)
	if err != nil {
		return setindex.Config{}, errdefs.Optionsf("%v", err)
	}
	return setindex.Config{Rule: rule, Tokens: tokens, Index: string(s.Index)}, nil
}
