package match

import (
	"slices"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
)

// TableReport is what the model took a table, or one type of row in it, for.
type TableReport struct {
	// Subject is "people", "organisations" or "other entities".
	Subject string `json:"subject"`
	// Style is "dirty list", "curated catalogue", "event log", "transactions"
	// or, below minStyleRows rows, "small table".
	Style string `json:"style"`
	// Records is the number of records at the time of the fit.
	Records int `json:"records"`
}

const (
	minStyleRows = 30
	// maxEntityVolatility is the FieldVariation.Volatility above which a field describes only its row.
	maxEntityVolatility = 0.5
)

// DescribeTable summarises the statistics of the fit. The classifier reads those statistics, and not this summary.
func (m *Model) DescribeTable() TableReport {
	report := TableReport{Subject: "other entities", Style: m.describeStyle(), Records: m.RowCount}
	if len(m.PersonColumns) > 0 {
		report.Subject = "people"
	} else if m.OrganisationRate >= 0.2 {
		report.Subject = "organisations"
	}
	return report
}

func (m *Model) describeStyle() string {
	var noisyRate, neighborRate float32
	for contrast, rate := range m.Neighbors.Rate {
		noisyRate, neighborRate = noisyRate+rate*m.Neighbors.NoiseRate[contrast], neighborRate+rate
	}
	var volatile normalize.RoleSet
	hasTime := false
	for i, f := range m.Fields {
		if hasTime = hasTime || f.HasTime && f.Role == normalize.RoleDate; m.Variations[i].Volatility > maxEntityVolatility {
			volatile |= 1 << f.Role
		}
	}
	isDirty := noisyRate > 0.12*neighborRate && noisyRate > 0.02 || m.Neighbors.Rate[compare.ContrastRespelling] > 0.1
	hasName := m.Roles&(normalize.PersonRoles|1<<normalize.RoleName) != 0
	hasRepeatedEvents := m.Neighbors.RepeatedNameRate > 0.3 && normalize.RoleDate.In(volatile)
	switch {
	case m.RowCount < minStyleRows:
		return "small table"
	case hasRepeatedEvents && (isDirty || normalize.RoleAmount.In(volatile) && m.OrganisationRate >= 0.2):
		return "transactions"
	case isDirty, m.LinkOnly:
		return "dirty list"
	case hasTime, hasRepeatedEvents, !hasName && normalize.RoleDate.In(m.Roles):
		return "event log"
	}
	return "curated catalogue"
}

// listFields returns the compared fields that a column supplies.
func (m *Model) listFields(column int) []int {
	kind := m.Columns[column].Kind
	switch part := slices.Index(partKinds[:], kind); {
	case m.Fields[column].Role != normalize.RoleNone:
		return []int{column}
	case slices.Contains(m.BirthColumns, column):
		return m.BirthColumns[:1]
	case !slices.Contains(m.PersonColumns, column), kind == Category:
		return nil
	case part >= 0:
		return []int{len(m.Columns) + part}
	}
	return []int{len(m.Columns) + normalize.PartGiven, len(m.Columns) + normalize.PartFamily}
}

// Describe says what the model believes about each column.
func (m *Model) Describe() []ColumnReport {
	reports := make([]ColumnReport, len(m.Columns))
	for i, c := range m.Columns {
		r := &reports[i]
		*r = ColumnReport{Name: c.Name, Kind: c.Kind, Declared: c.Declared, Veto: c.Veto, Placeholders: slices.Clone(c.PlaceholderTexts), Note: c.Note}
		switch {
		case slices.Contains(m.BirthColumns, i):
			r.Note = "compared as part of the date of birth"
		case m.Fields[i].Role != normalize.RoleNone:
		case slices.Contains(m.PersonColumns, i):
			r.Note = "compared as part of the person's name"
		default:
			r.Ignored = true
			continue
		}
		r.Describes = "entity"
		for _, field := range m.listFields(i) {
			m.describeField(r, field)
		}
	}
	return reports
}

// describeField adds one of a column's fields to its report.
func (m *Model) describeField(r *ColumnReport, field int) {
	f := &m.Fields[field]
	if f.Role == normalize.RoleNone {
		return
	}
	r.Filled = max(r.Filled, float64(f.FillRate))
	r.Agree += float64(m.Levels[field].Match[compare.LevelSame] + f.MeanBits)
	r.Disagree += float64(m.Levels[field].Match[compare.LevelDiffers] + f.MismatchBits)
	// In a catalogue or a log each row is an entity, and what varies under one name tells them apart.
	if style := m.describeStyle(); m.Variations[field].Volatility > maxEntityVolatility && !f.Role.In(normalize.PersonRoles) && (style == "transactions" || style == "dirty list") {
		r.Describes = "row"
	}
	for j := range m.Fields {
		g := &m.Fields[j]
		if g.Role == normalize.RoleNone || j == field || g.MeanBits < 4 || g.FillRate < 0.05 {
			continue
		}
		if name := m.Columns[m.columnOf(j)].Name; name != r.Name && m.ConditionalBits[g.Slot*m.ComparedCount+f.Slot].Bits() <= 2 && !slices.Contains(r.MovesWith, name) {
			r.MovesWith = append(r.MovesWith, name)
		}
	}
}
