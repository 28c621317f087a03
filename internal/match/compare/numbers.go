package compare

import (
	"math"

	"github.com/erdb/erdb/internal/match/normalize"
)

func (cp *Comparer) compareNumbers(f *normalize.Field, x, y *normalize.Cell, bits float32) (Level, float32) {
	u, v := cp.A.Number(x, 0), cp.B.Number(y, 0)
	s, t := cp.A.TextOf(x), cp.B.TextOf(y)
	if cp.AreQuantities(x, y) {
		p, q := normalize.ParseQuantity(s), normalize.ParseQuantity(t)
		switch {
		case p.Equals(q):
			return LevelVariant, bits - 1
		case p.Dimension() != q.Dimension(), f.Role != normalize.RoleAmount:
			return LevelDiffers, 0
		}
		v = u * q.Value() / p.Value()
	}
	gap := math.Abs(u - v)
	if f.Role == normalize.RoleCoordinate {
		gap = cp.coordinateGap(x, y)
	}
	if math.IsNaN(gap) {
		return LevelDiffers, 0
	}
	if f.Unit == normalize.UnitDuration {
		low, high := min(u, v), max(u, v)
		for _, scale := range [...]float64{1, 60, 1000, 60000} {
			if off := math.Abs(low*scale/high - 1); off < 0.008 {
				return LevelVariant, 5
			}
		}
		return LevelDiffers, 0
	}
	closeness := min(float32(math.Log2(float64(f.TypicalGap)/(gap+1e-9))), bits)
	switch f.Role {
	case normalize.RoleCoordinate:
		return gradeGap(gap, 0.002, 0.015, 0.08, 0.4), closeness
	case normalize.RoleAmount:
		return gradeGap(gap/max(math.Abs(u), math.Abs(v)), 0.004, 0.03, 0.12, 0.35), closeness
	}
	switch {
	case gap == 0:
		return LevelWithin, bits - 1
	case gap <= 1:
		return LevelSimilar, min(closeness, bits-1.5)
	case f.Unit != normalize.UnitYear && max(len(s), len(t)) > 1 && cp.editor.distance(s, t) == 1:
		return LevelTypo, bits - 4
	}
	return LevelDiffers, 0
}

func gradeGap(gap, variant, typo, similar, partial float64) Level {
	switch {
	case gap <= variant:
		return LevelVariant
	case gap <= typo:
		return LevelTypo
	case gap <= similar:
		return LevelSimilar
	case gap <= partial:
		return LevelPartial
	}
	return LevelDiffers
}

// coordinateGap returns the distance between two coordinates or coordinate pairs, in degrees of a great circle.
func (cp *Comparer) coordinateGap(x, y *normalize.Cell) float64 {
	wrap := func(gap float64) float64 { return math.Abs(math.Remainder(gap, 360)) }
	latitude, first := cp.A.Number(x, 0), wrap(cp.A.Number(x, 0)-cp.B.Number(y, 0))
	second := wrap(cp.A.Number(x, 1) - cp.B.Number(y, 1))
	if math.IsNaN(second) {
		return first
	}
	if math.Abs(latitude) <= 90 {
		second *= math.Cos(max(math.Abs(latitude)-first, 0) * math.Pi / 180)
	}
	return math.Hypot(first, second)
}

const kilometresPerDegree = 111.2

// MeasureDistance returns the distance in kilometres between the coordinates of
// the open pair, and false if no coordinate field is filled on both sides. A
// longitude in a column of its own counts as it would at the equator.
func (cp *Comparer) MeasureDistance() (kilometres float32, ok bool) {
	var degrees float64
	for i := range cp.Pair.Outcomes {
		if o := &cp.Pair.Outcomes[i]; o.Role == normalize.RoleCoordinate {
			if gap := cp.coordinateGap(o.A, o.B); !math.IsNaN(gap) {
				degrees, ok = math.Hypot(degrees, gap), true
			}
		}
	}
	return float32(degrees * kilometresPerDegree), ok
}

// AreQuantities reports whether numeric cell x of record A and y of record B both have a unit.
func (cp *Comparer) AreQuantities(x, y *normalize.Cell) bool {
	return cp.A.Tokens[x.FirstToken].Class() == normalize.ClassQuantity && cp.B.Tokens[y.FirstToken].Class() == normalize.ClassQuantity
}
