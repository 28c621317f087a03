package table

import (
	"math/bits"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// A Type says how a format that has types stores a column.
type Type int

// A value of any type but String is blank, which is written as null, or has the form given here.
const (
	String  Type = iota
	Integer      // fits int64
	Real         // fits float64
	Decimal      // a number that only its digits represent exactly
	Boolean      // true or false
)

// A Column is one column of an output.
type Column struct {
	Name     string
	Type     Type
	Nullable bool // a blank String is written as null

	parquetType parquet.Type // of a column that was read from Parquet; it overrides Type there
}

// Strings returns a String column for each name.
func Strings(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i].Name = name
	}
	return columns
}

func columnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// InheritType gives c the type that the column of its name has in inputs. It
// returns c unchanged if no input has that column, or one has it without a type.
func InheritType(c Column, inputs []*Table) Column {
	var (
		merged columnStats
		found  bool
	)
	for _, t := range inputs {
		index := textnorm.FindColumn(t.Columns, c.Name)
		if index < 0 {
			continue
		}
		if t.stats == nil {
			return c
		}
		merged.merge(t.stats[index])
		found = true
	}
	if !found {
		return c
	}
	c.Type, c.Nullable = merged.commonType(), merged.hasNull || !merged.hasEmpty
	if merged.parquetTypeIsExact() {
		c.parquetType = merged.parquetType
	}
	return c
}

// columnStats record what converting a typed column to text discards.
type columnStats struct {
	types             uint // bit 1<<t is set for each Type t seen
	hasNull, hasEmpty bool
	hasLongInteger    bool // one that a float64 may not hold
	parquetType       parquet.Type
	hasOtherEncoding  bool // some value did not come from a column of parquetType
}

// maxFloatDigits is how many decimal digits a float64 always preserves.
const maxFloatDigits = 15

// observe records a value that is not null.
func (s *columnStats) observe(t Type, text []byte) {
	s.types |= 1 << t
	s.hasEmpty = s.hasEmpty || len(text) == 0
	s.hasLongInteger = s.hasLongInteger || t == Integer && len(text) > maxFloatDigits
}

func (s *columnStats) merge(other columnStats) {
	switch {
	case other.parquetType == nil:
		s.hasOtherEncoding = s.hasOtherEncoding || other.types != 0
	case s.parquetType == nil:
		s.parquetType = other.parquetType
	case !parquet.EqualTypes(s.parquetType, other.parquetType):
		s.hasOtherEncoding = true
	}
	s.types |= other.types
	s.hasNull, s.hasEmpty = s.hasNull || other.hasNull, s.hasEmpty || other.hasEmpty
	s.hasLongInteger, s.hasOtherEncoding = s.hasLongInteger || other.hasLongInteger, s.hasOtherEncoding || other.hasOtherEncoding
}

func (s *columnStats) parquetTypeIsExact() bool { return s.parquetType != nil && !s.hasOtherEncoding }

// commonType returns the narrowest type that holds every observed value.
func (s *columnStats) commonType() Type {
	const numbers = 1<<Integer | 1<<Real | 1<<Decimal
	switch {
	case bits.OnesCount(s.types) == 1:
		return Type(bits.TrailingZeros(s.types))
	case s.types == 0 || s.types&^numbers != 0:
		return String
	case s.types&(1<<Decimal) != 0 || s.hasLongInteger:
		return Decimal
	}
	return Real
}

// classifyNumber returns the narrowest type that holds a JSON number exactly.
func classifyNumber(literal []byte) Type {
	isInteger := true
	for _, c := range literal {
		isInteger = isInteger && c <= '9' && c != '.'
	}
	if isInteger {
		if _, err := strconv.ParseInt(string(literal), 10, 64); err == nil {
			return Integer
		}
		return Decimal
	}
	f, err := strconv.ParseFloat(string(literal), 64)
	if err == nil && (len(literal) <= maxFloatDigits || string(AppendNumber(nil, f, 64)) == string(literal)) {
		return Real
	}
	return Decimal
}
