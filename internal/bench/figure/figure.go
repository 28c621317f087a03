// Package figure draws line and bar charts, side by side in one PNG file.
package figure

import (
	"bytes"
	"errors"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Series is one line, or one colour of bars. A name has the same colour in
// every panel of a figure.
type Series struct {
	Name string
	X, Y []float64 // bars have no X
}

// Panel is one chart. It has bars if it has Categories, and lines otherwise.
type Panel struct {
	Title, XLabel, YLabel string
	// LogX and LogY apply to lines. A logarithmic axis leaves out the points
	// that are not positive; a linear Y axis includes zero.
	LogX, LogY bool
	Categories []string
	Series     []Series
}

const (
	panelWidth   = 13 * vg.Centimeter
	panelHeight  = 9.5 * vg.Centimeter
	legendHeight = 0.7 * vg.Centimeter
	margin       = 0.4 * vg.Centimeter
)

// The colours stay apart for colour-blind readers, and the glyphs in grey.
var (
	colours = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {60, 60, 60, 255}}
	glyphs  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.SquareGlyph{}, draw.PyramidGlyph{}, draw.CrossGlyph{}, draw.RingGlyph{}, draw.BoxGlyph{}, draw.TriangleGlyph{}}
)

// Save draws the panels two abreast, and creates the file's folder if need be.
func Save(path string, panels ...Panel) error {
	if len(panels) == 0 {
		return errors.New("a figure needs a panel")
	}
	tiles := draw.Tiles{Cols: min(len(panels), 2), Rows: (len(panels) + 1) / 2}
	image := vgimg.NewWith(vgimg.UseWH(vg.Length(tiles.Cols)*panelWidth, vg.Length(tiles.Rows)*panelHeight), vgimg.UseDPI(120))
	var names []string
	for i, panel := range panels {
		for _, s := range panel.Series {
			if !slices.Contains(names, s.Name) {
				names = append(names, s.Name)
			}
		}
		tile := tiles.At(draw.New(image), i%2, i/2)
		if err := panel.draw(draw.Crop(tile, margin, -margin, margin/2, -margin), names); err != nil {
			return fmt.Errorf("drawing %q: %w", panel.Title, err)
		}
	}
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: image}).WriteTo(&png); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, png.Bytes(), 0o666)
}

// draw puts the legend under the chart, where it can hide no data.
func (panel Panel) draw(c draw.Canvas, names []string) error {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = panel.Title, panel.XLabel, panel.YLabel
	p.Title.Padding = 6
	p.Title.TextStyle.Font = sans(11)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(10), sans(9)
		axis.Tick.Marker = plainTicks{plot.DefaultTicks{}}
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, nil
	p.Add(grid)
	legend := draw.Crop(c, 2*margin, 0, 0, legendHeight-c.Size().Y)
	for i, s := range panel.Series {
		add := panel.addLine
		if len(panel.Categories) > 0 {
			add = panel.addBars
		}
		thumbs, err := add(p, i, slices.Index(names, s.Name)%len(colours))
		if err != nil {
			return err
		}
		if s.Name != "" {
			entry := plot.NewLegend()
			entry.Left, entry.TextStyle.Font, entry.ThumbnailWidth = true, sans(9), 14
			entry.Add(s.Name, thumbs...)
			entry.Draw(legend)
			legend.Min.X += entry.Rectangle(legend).Size().X + margin
		}
	}
	panel.scale(p)
	p.Draw(draw.Crop(c, 0, 0, legendHeight, 0))
	return nil
}

func sans(points vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: points}
}

func (panel Panel) addLine(p *plot.Plot, i, style int) ([]plot.Thumbnailer, error) {
	s := panel.Series[i]
	if len(s.X) != len(s.Y) {
		return nil, fmt.Errorf("series %q has %d x values and %d y values", s.Name, len(s.X), len(s.Y))
	}
	var points plotter.XYs
	for j, x := range s.X {
		if (x > 0 || !panel.LogX) && (s.Y[j] > 0 || !panel.LogY) {
			points = append(points, plotter.XY{X: x, Y: s.Y[j]})
		}
	}
	line, marks, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	line.Color, line.Width = colours[style], 1.4
	marks.GlyphStyle = draw.GlyphStyle{Color: colours[style], Radius: 2.4, Shape: glyphs[style]}
	p.Add(line)
	if len(points) <= 40 { // more would blot out the line
		p.Add(marks)
	}
	return []plot.Thumbnailer{line, marks}, nil
}

func (panel Panel) addBars(p *plot.Plot, i, style int) ([]plot.Thumbnailer, error) {
	width := panelWidth * 0.55 / vg.Length(max(len(panel.Categories), 3)*len(panel.Series))
	bars, err := plotter.NewBarChart(plotter.Values(panel.Series[i].Y), width)
	if err != nil {
		return nil, err
	}
	bars.Color, bars.LineStyle.Width = colours[style], 0
	bars.Offset = width * vg.Length(2*i+1-len(panel.Series)) / 2
	p.Add(bars)
	return []plot.Thumbnailer{bars}, nil
}

// scale sets the axes, once the data has given them their ranges.
func (panel Panel) scale(p *plot.Plot) {
	bars := len(panel.Categories) > 0
	if bars {
		p.NominalX(panel.Categories...)
		p.X.Min, p.X.Max = -0.5, float64(len(panel.Categories))-0.5
		if len(panel.Categories) > 7 {
			p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/5, draw.XRight, draw.YCenter
		}
	} else if panel.LogX {
		logarithmic(&p.X)
	}
	if panel.LogY && !bars {
		logarithmic(&p.Y)
		p.Y.Min, p.Y.Max = math.Pow(10, math.Floor(math.Log10(p.Y.Min))), math.Pow(10, math.Ceil(math.Log10(p.Y.Max)))
		return
	}
	if p.Y.Min, p.Y.Max = min(p.Y.Min, 0), p.Y.Max*1.05; p.Y.Max <= p.Y.Min {
		p.Y.Max = p.Y.Min + 1
	}
}

func logarithmic(axis *plot.Axis) {
	switch {
	case axis.Min > axis.Max: // no points
		axis.Min, axis.Max = 1, 10
	case axis.Min == axis.Max:
		axis.Min, axis.Max = axis.Min/2, axis.Max*2
	}
	axis.Scale, axis.Tick.Marker = plot.LogScale{}, plainTicks{plot.LogTicks{}}
}

// plainTicks labels ticks as 20k and 1M, not with exponents.
type plainTicks struct{ plot.Ticker }

func (t plainTicks) Ticks(lo, hi float64) []plot.Tick {
	ticks := t.Ticker.Ticks(lo, hi)
	for i, tick := range ticks {
		switch size := math.Abs(tick.Value); {
		case tick.IsMinor():
		case size >= 1e6:
			ticks[i].Label = fmt.Sprintf("%.6gM", tick.Value/1e6)
		case size >= 1e3:
			ticks[i].Label = fmt.Sprintf("%.6gk", tick.Value/1e3)
		default:
			ticks[i].Label = fmt.Sprintf("%.6g", tick.Value)
		}
	}
	return ticks
}
