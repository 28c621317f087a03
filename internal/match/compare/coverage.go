package compare

import "github.com/erdb/erdb/internal/match/normalize"

// Coverage is the bits of each side's tokens, and how many of them have a counterpart.
type Coverage struct {
	Total, Shared       [2]float32
	MaxUnmatched        [2]float32    // bits of the rarest token without a counterpart
	MaxMatched          float32       // bits of the rarest token with one
	UnmatchedSorts      [2]TokenSorts // the sorts of word that have none
	unmatchedDimensions [2]uint16     // a bit for the dimension of each quantity that has none
}

// TokenSorts is a set of sorts of word.
type TokenSorts uint8

// The sorts of token.
const (
	SortWord      TokenSorts = 1 << iota
	SortAttribute            // a colour, size or side
	SortEdition              // Pro, Mini and the like
	SortCount                // a short number
	SortCode                 // a longer one, or letters and digits
	SortQualifier            // see ConflictQualifier
	SortNumeric   = SortCount | SortCode
)

// Clashes reports whether each side has such a word that the other lacks.
func (c *Coverage) Clashes(s TokenSorts) bool {
	return c.UnmatchedSorts[0]&s != 0 && c.UnmatchedSorts[1]&s != 0
}

// AllUnmatchedSorts is the sorts of word that either side has alone.
func (c *Coverage) AllUnmatchedSorts() TokenSorts { return c.UnmatchedSorts[0] | c.UnmatchedSorts[1] }

// Fractions returns the matched fraction of each side's bits, in ascending order.
func (c *Coverage) Fractions() (low, high float32) {
	x, y := c.Shared[0]/(c.Total[0]+1e-3), c.Shared[1]/(c.Total[1]+1e-3)
	return min(x, y), max(x, y)
}

// Overlap returns the matched fraction of both sides' bits.
func (c *Coverage) Overlap() float32 {
	return (c.Shared[0] + c.Shared[1]) / (c.Total[0] + c.Total[1] + 1e-3)
}

// Add merges d into c.
func (c *Coverage) Add(d *Coverage) {
	for s := range 2 {
		c.Total[s] += d.Total[s]
		c.Shared[s] += d.Shared[s]
		c.MaxUnmatched[s], c.UnmatchedSorts[s] = max(c.MaxUnmatched[s], d.MaxUnmatched[s]), c.UnmatchedSorts[s]|d.UnmatchedSorts[s]
	}
	c.MaxMatched = max(c.MaxMatched, d.MaxMatched)
}

// Contrasts reports whether each side has a word that the other lacks.
func (c *Coverage) Contrasts() bool { return c.MaxUnmatched[0] > 0 && c.MaxUnmatched[1] > 0 }

// DiffersInVariantOnly reports whether two names differ only in a number, a colour, a size or an edition.
func (c *Coverage) DiffersInVariantOnly() bool {
	return c.AllUnmatchedSorts()&(SortWord|SortCode) == 0 && (c.Clashes(SortCount) || c.Clashes(SortAttribute) || c.Clashes(SortEdition))
}

// addCoverage adds one side's cell to the outcome's coverage.
func (cp *Comparer) addCoverage(o *Outcome, side int, c *normalize.Cell) {
	if c == nil {
		return
	}
	v, codes := &o.Coverage, &cp.Pair.Codes
	r := cp.record(side)
	tokens := r.TokensOf(c)
	if o.Role == normalize.RoleEmail {
		tokens = tokens[:1]
	}
	for i, t := range tokens {
		bits, got := t.Bits.Bits(), cp.Pair.found[side][int(c.FirstToken)+i]
		shared := bits * float32(got) / float32(qualityExact)
		v.Total[side] += bits
		v.Shared[side] += shared
		v.MaxMatched = max(v.MaxMatched, shared)
		if got < qualityWeak {
			v.MaxUnmatched[side] = max(v.MaxUnmatched[side], bits)
		}
		if got <= qualityWeak {
			v.UnmatchedSorts[side] |= cp.sortOf(t, got, o.Role)
			if t.Class() == normalize.ClassQuantity {
				v.unmatchedDimensions[side] |= 1 << normalize.ParseQuantity(r.TokenText(t)).Dimension()
			} else if o.Role == normalize.RoleName && got == 0 && cp.isQualifier(r, c, i) {
				v.UnmatchedSorts[side] |= SortQualifier
			}
		}
		if isModelNumber(t) && (o.Role == normalize.RoleName || o.Role == normalize.RoleCode) {
			if got >= qualityRespaced {
				codes.Same = max(codes.Same, bits)
			} else if got <= qualityWeak {
				codes.MaxUnmatched[side] = max(codes.MaxUnmatched[side], bits)
			}
		}
	}
}

// isModelNumber reports whether a token is a code or a long number.
func isModelNumber(t normalize.Token) bool {
	return t.Class() == normalize.ClassCode || t.Class() == normalize.ClassNumber && t.Size >= 4
}

// sortOf classifies a token that has no counterpart, or only a weak one.
func (cp *Comparer) sortOf(t normalize.Token, got Quality, r normalize.Role) TokenSorts {
	switch class := t.Class(); {
	case class == normalize.ClassNumber && t.Size <= 4, class == normalize.ClassQuantity:
		return SortCount
	case class == normalize.ClassNumber, class == normalize.ClassCode:
		return SortCode
	case got == qualityWeak:
		return 0
	case class == normalize.ClassAttribute:
		return SortAttribute
	case r == normalize.RoleName && cp.Vocab.Find(t.Hash&^normalize.ClassMask).Traits&normalize.IsEdition != 0:
		return SortEdition
	}
	return SortWord
}

// setFullCoverage sets the coverage of two cells that are equal or one edit apart.
func (cp *Comparer) setFullCoverage(o *Outcome) {
	weight := float32(min(o.A.TokenBits, o.B.TokenBits)) / 4
	o.Coverage.Total, o.Coverage.Shared = [2]float32{weight, weight}, [2]float32{weight, weight}
	for _, t := range cp.A.TokensOf(o.A) {
		o.Coverage.MaxMatched = max(o.Coverage.MaxMatched, min(t.Bits.Bits(), weight))
		if o.Role == normalize.RoleName && isModelNumber(t) {
			cp.Pair.Codes.Same = max(cp.Pair.Codes.Same, t.Bits.Bits())
		}
	}
}

// setLevelFromCoverage derives the outcome's level and bits from its coverage.
func (o *Outcome) setLevelFromCoverage() {
	v := &o.Coverage
	low, high := v.Fractions()
	if o.A == nil || o.B == nil {
		if c := o.A; high >= 0.6 {
			if c == nil {
				c = o.B
			}
			o.Level, o.Bits = LevelMoved, c.Bits.Bits()*high-1
			side := 0
			if o.A == nil {
				side = 1
			}
			v.Total[1-side], v.Shared[1-side] = v.Shared[side], v.Shared[side]
		}
		o.Bits = max(o.Bits, 0)
		return
	}
	switch {
	case (v.Clashes(SortNumeric) || v.Clashes(SortAttribute)) && high >= 0.4:
		o.Level = LevelClash
	case low >= 0.97:
		o.Level = LevelVariant
	case low >= 0.75 && v.MaxUnmatched[0] == 0 && v.MaxUnmatched[1] == 0:
		o.Level = LevelTypo
	case high >= 0.9 || high >= 0.6 && min(v.MaxUnmatched[0], v.MaxUnmatched[1]) == 0:
		o.Level = LevelWithin
	case high >= 0.6:
		o.Level = LevelSimilar
	case high >= 0.3:
		o.Level = LevelPartial
	default:
		o.Level = LevelDiffers
	}
	// The words of a value are correlated, so all but the rarest count half.
	shared := min(v.Shared[0], v.Shared[1])
	o.Bits = min(shared, (v.MaxMatched+shared)/2, min(o.A.Bits, o.B.Bits).Bits()) * (1 + high) / 2
	if min(o.A.TokenCount, o.B.TokenCount) > 16 { // long texts share some words by chance
		o.Bits *= min(1, 2*high*high)
	}
}
