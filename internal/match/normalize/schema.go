package normalize

import "github.com/erdb/erdb/internal/match/scalar"

// Column is what the user has said about one column.
type Column struct {
	Name   string
	Kind   Kind
	Ignore bool
	// Veto forbids a match between rows whose values are both present and differ.
	Veto bool
}

// Row is one record's values, by column. It may be shorter or longer than the
// model's columns.
type Row struct {
	Values []string
	Source uint32 // 0 is none
}

// Schema says how to turn the rows of one table into profiles: what each column holds, and how frequent its values are.
type Schema struct {
	Columns []ColumnSpec
	// Fields has one entry for each column, then one for each part of a person's name.
	Fields        []Field
	PersonColumns []int // the columns that name the row's subject, if that is a person
	BirthColumns  []int // the columns of the year, month and day of birth, if it has three
	// OrganisationRate is the fraction of the subjects' names that have a legal form or a word such as "University".
	OrganisationRate float32
	LinkOnly         bool
	RowCount         int // rows in the table

	// Frequencies maps each value and word that several entities hold to its information content, in Quarters.
	Frequencies  HashTable
	RareWordBits Quarters // the bits of any other word
	// ExtraBitsLimit is how far the sample lets a value's bits exceed the estimate from its form.
	ExtraBitsLimit Quarters

	// Derive computes the remaining fields.
	ComparedCount int     // number of fields whose role is not RoleNone
	RowCountBits  float32 // log2 of RowCount
	RowBits       float32 // bits in a typical row
	Roles         RoleSet
	RepeatedRoles RoleSet // roles that several fields have
	HasSharedCode bool    // some field has SharedCode set

	surrogateColumns []int // see Surrogate
}

// ColumnSpec is a Column with what was inferred about it.
type ColumnSpec struct {
	Column
	Declared         bool
	FamilyFirst      bool
	Placeholders     []uint32 // hashes of values that mean blank
	PlaceholderTexts []string // those of them that are too common to be anyone's own
	Note             string
}

// Field is one value that is compared: a column, or a part of a person's name.
type Field struct {
	Role           Role
	Slot           int // its index among the fields that are compared
	DayFirst       bool
	MostlyDistinct bool // most values are different
	SharedCode     bool // it is a code that people with different names hold
	HasTime        bool // its dates have times of day
	Discriminating bool // another value means another entity: a colour, a size, the time of an event
	IsKey          bool // it is a code that duplicates share, and not a surrogate key
	Unit           Unit
	TypicalGap     float32 // the typical gap between unrelated numbers

	FillRate     float32  // fraction of rows with a value
	MeanBits     float32  // mean bits of a value
	MeanTokens   float32  // mean tokens in a value
	UniqueBits   Quarters // bits of a value that one entity holds
	MismatchBits float32  // information content of two unrelated values differing
}

// Unit says how the values of a numeric or birth field are read.
type Unit uint8

// The units.
const (
	UnitPlain Unit = iota
	UnitYear
	UnitAge
	UnitDuration
)

// Derive computes the fields of the schema that follow from the others.
func (sch *Schema) Derive() {
	sch.RowCountBits = scalar.Log2(float32(max(sch.RowCount, 2)))
	sch.RowBits, sch.RepeatedRoles, sch.HasSharedCode, sch.ComparedCount = 1e-3, 0, false, 0
	var seen RoleSet
	for i := range sch.Fields {
		if f := &sch.Fields[i]; f.Role != RoleNone {
			// In a table of a few rows, a blank column is probably just blank so far.
			sch.RowBits += max(f.FillRate, 3/float32(sch.RowCount+4)*scalar.Indicator(f.Role != RoleMiddle)) * f.MeanBits
			sch.RepeatedRoles |= seen & (1 << f.Role)
			seen |= 1 << f.Role
			sch.HasSharedCode = sch.HasSharedCode || f.SharedCode
			f.Slot = sch.ComparedCount
			sch.ComparedCount++
		}
	}
	sch.Roles, sch.surrogateColumns = seen, sch.findSurrogateColumns()
}
