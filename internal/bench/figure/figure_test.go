package figure

import (
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSaveDrawsEverySeries(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "figure.png")
	require.NoError(t, Save(path,
		Panel{Title: "log", LogX: true, LogY: true, Series: []Series{{X: []float64{0, 1, 100}, Y: []float64{5, 2, 3000}}}},
		Panel{Title: "bars", Categories: []string{"a", "b"}, Series: []Series{{Name: "x", Y: []float64{1, 2}}, {Name: "y", Y: []float64{2, 1}}}},
		Panel{Title: "nothing positive", LogY: true, Series: []Series{{X: []float64{1}, Y: []float64{0}}}},
	))
	file, err := os.Open(path)
	require.NoError(t, err)
	image, err := png.Decode(file)
	require.NoError(t, err)
	require.NoError(t, file.Close())
	pixels := map[color.Color]int{}
	for y := range image.Bounds().Dy() {
		for x := range image.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(image.At(x, y))]++
		}
	}
	for _, colour := range colours[:3] {
		require.Greater(t, pixels[colour], 200)
	}
}

func TestSaveRefusesRaggedSeries(t *testing.T) {
	err := Save(filepath.Join(t.TempDir(), "f.png"), Panel{Series: []Series{{X: []float64{1}}}})
	require.ErrorContains(t, err, "1 x values and 0 y values")
}
