package view

import (
	"fmt"
	"math"

	"github.com/erdb/erdb/engine"
)

// chart is a histogram on a logarithmic axis, since the bins that matter hold
// thousands of times fewer than the fullest. Coordinates run from 0 to 1, y downward.
type chart struct {
	Summary string
	Columns []column
	X, Y    []tick
	// Line is where the threshold stands, if the chart has one.
	Line *tick
}

type column struct {
	X, Y        bar
	Tone, Title string
	// Label, if any, stands above the bar.
	Label string
}

type tick struct {
	At    float64
	Label string
}

// scale gives the chart an axis that reaches most, and returns the bar of a count.
func (c *chart) scale(most uint64) func(n uint64) bar {
	const floor = 0.4 // the powers of ten below 1, so that a count of 1 shows
	top := floor + math.Log10(float64(max(most, 10)))
	y := func(n uint64) float64 { return 1 - (floor+math.Log10(float64(n)))/top }
	for n := uint64(1); n <= max(most, 10); n *= 10 {
		c.Y = append(c.Y, tick{y(n), brief(n)})
	}
	return func(n uint64) bar { return between(y(n), 1) }
}

// brief spells a count in a few characters.
func brief(n uint64) string {
	scaled := func(unit float64) string {
		if n := float64(n) / unit; n < 10 {
			return fmt.Sprint(math.Round(10*n) / 10)
		}
		return fmt.Sprint(math.Round(float64(n) / unit))
	}
	switch {
	case n >= 999_500:
		return scaled(1e6) + "M"
	case n >= 1000:
		return scaled(1e3) + "k"
	}
	return fmt.Sprint(n)
}

func sizeChart(bins []engine.SizeBin) chart {
	c, most := chart{Summary: "Clusters by their number of records"}, uint64(0)
	for _, b := range bins {
		most = max(most, b.Clusters)
	}
	height, width := c.scale(most), 1/float64(max(len(bins), 5))
	for i, b := range bins {
		label, sizes := fmt.Sprint(b.To), count(b.To, "record")
		if b.From < b.To {
			label, sizes = brief(uint64(b.From))+"–"+brief(uint64(b.To)), number(b.From)+" to "+sizes
		}
		// Only some of the labels fit under a long axis.
		if len(bins) <= 9 || i%((len(bins)+6)/7) == 0 {
			c.X = append(c.X, tick{(float64(i) + 0.5) * width, label})
		}
		tone := "for"
		if b.To == 1 {
			tone = "neutral"
		}
		if b.Clusters > 0 {
			c.Columns = append(c.Columns, column{
				bar{(float64(i) + 0.14) * width, 0.72 * width}, height(b.Clusters), tone, count(b.Clusters, "cluster") + " of " + sizes, brief(b.Clusters),
			})
		}
	}
	return c
}

func scoreChart(bins []engine.ScoreBin, threshold float64) chart {
	c, most := chart{Summary: "Pairs by their score", Line: &tick{threshold, "threshold " + share(threshold)}}, uint64(0)
	for _, b := range bins {
		most = max(most, b.Together, b.Apart)
	}
	height := c.scale(most)
	for _, b := range bins {
		width := b.To - b.From
		add := func(n uint64, offset float64, tone, state string) {
			if n > 0 {
				title := fmt.Sprintf("%s from %s to %s, %s", count(n, "pair"), share(b.From), share(b.To), state)
				c.Columns = append(c.Columns, column{bar{b.From + offset*width, 0.42 * width}, height(n), tone, title, ""})
			}
		}
		add(b.Apart, 0.08, "against", "kept apart")
		add(b.Together, 0.5, "for", "in one cluster")
	}
	for at := 0.0; at <= 1; at += 0.25 {
		c.X = append(c.X, tick{at, share(at)})
	}
	return c
}
