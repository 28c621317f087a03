package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/match/train"
)

func TestAblationCreditsTheRuleThatSeparatesFatherAndSon(t *testing.T) {
	family := synth.Table{
		Columns: []string{"full name", "street", "phone"},
		Rows: [][]string{
			{"Walter Grabowski Sr", "64 Slate Avenue", "570-555-0190"},
			{"Walter Grabowski Jr", "64 Slate Avenue", "570-555-0190"},
			{"Walter Grabowski Jr.", "64 Slate Ave", "570-555-0190"},
		},
		Entity: []int{0, 1, 1},
	}
	gains, err := measureRuleGains([]train.Dataset{{Table: family}})
	require.NoError(t, err)
	require.Equal(t, ruleGain{Rule: "generation", TableCount: 1, F1: [4]float64{3: 0.5}}, gains[0])
}
