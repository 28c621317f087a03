package textnorm

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAppendWordsDropsCaseAccentsAndPunctuation(t *testing.T) {
	assert.Equal(t, "jose  o neil 42 ", string(AppendWords(nil, "JOSÉ, O'Neil-42")))
	assert.Equal(t, AppendWords(nil, "οδός"), AppendWords(nil, []byte("ΟΔΟΣ")))
}

func TestAppendFoldedTransliterates(t *testing.T) {
	for text, expected := range map[string]string{"Straße": "Strasse", "Иванов": "ivanov", "Łódź": "lodz", "४२": "42"} {
		assert.Equal(t, expected, string(AppendFolded(nil, text)), text)
	}
	assert.Equal(t, AppendFolded(nil, "张"), AppendFolded(nil, "張"))
	assert.NotEqual(t, AppendFolded(nil, "张"), AppendFolded(nil, "王"))
}
