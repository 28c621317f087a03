package resolver

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMustMatchKeepsThePunctuationOfEmailAddresses(t *testing.T) {
	normalize := func(value string) string { return string(normalizeIdentifier(nil, value)) }
	assert.Equal(t, normalize("jo.ann@okafor.example"), normalize(" Jo.Ann@Okafor.example "))
	assert.NotEqual(t, normalize("jo.ann@okafor.example"), normalize("joann@okafor.example"))
	assert.Equal(t, normalize("AB-1207"), normalize("ab 1207"))
}
