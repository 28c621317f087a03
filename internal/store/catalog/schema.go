package catalog

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/store/record"
)

// The limits of a Schema.
const (
	MaxNameBytes = 1 << 10
	MaxColumns   = 1 << 12
	MaxSources   = 1 << 16
)

// Key identifies a record.
type Key struct{ Source, ID string }

// String formats the key as [SOURCE:]ID.
func (k Key) String() string {
	if k.Source == "" {
		return k.ID
	}
	return k.Source + ":" + k.ID
}

// Schema numbers the columns and sources in order of first arrival. The Schema
// of a State is immutable.
type Schema struct {
	Columns Names
	Sources Names // number 0 is the empty source
	// Epoch counts the times that columns have been dropped since the store was
	// opened. It is not stored.
	Epoch int
}

// Names maps names to their indexes in List.
type Names struct {
	List    []string
	numbers map[string]uint32
}

// NewNames indexes list. A repeated name gets its first index.
func NewNames(list []string) Names {
	n := Names{List: list, numbers: make(map[string]uint32, len(list))}
	for i, name := range slices.Backward(list) {
		n.numbers[name] = uint32(i)
	}
	return n
}

// Number returns the index of name.
func (n Names) Number(name string) (number uint32, found bool) {
	number, found = n.numbers[name]
	return number, found
}

func (n Names) clone() Names { return Names{slices.Clone(n.List), maps.Clone(n.numbers)} }

func (n *Names) add(name, unit string, limit int) (uint32, error) {
	if err := ValidateName(name); err != nil {
		return 0, err
	}
	if len(n.List) >= limit {
		return 0, errdefs.LimitExceeded(unit+" in one store", int64(limit))
	}
	n.numbers[name] = uint32(len(n.List))
	n.List = append(n.List, name)
	return n.numbers[name], nil
}

func (n Names) hasPrefix(prefix Names) bool {
	return len(prefix.List) <= len(n.List) && slices.Equal(n.List[:len(prefix.List)], prefix.List)
}

// ValidateName checks the length and encoding of an id, a source or a column name.
func ValidateName(name string) error {
	if len(name) > MaxNameBytes {
		return errdefs.LimitExceeded("bytes in an id, a source or a column's name", MaxNameBytes)
	}
	if !utf8.ValidString(name) {
		return fmt.Errorf("%w: %q is not UTF-8", errdefs.ErrInvalid, name)
	}
	return nil
}

// Clone returns a copy that may be modified.
func (s *Schema) Clone() *Schema { return &Schema{s.Columns.clone(), s.Sources.clone(), s.Epoch} }

// SelectColumns returns the next epoch's schema, which has only the given columns.
func (s *Schema) SelectColumns(columns []int) *Schema {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = s.Columns.List[column]
	}
	return &Schema{NewNames(names), s.Sources, s.Epoch + 1}
}

// NamesColumn reports whether a setting refers to a column by name.
func (s *Settings) NamesColumn(name string) bool {
	_, hasKind := s.Kinds[name]
	return hasKind || name == s.IDColumn || s.IsSource(name) || slices.Contains(slices.Concat(s.Columns, s.Ignore, s.Veto, s.MustMatch), name)
}

// AddColumn appends a column and returns its number.
func (s *Schema) AddColumn(name string) (uint32, error) {
	return s.Columns.add(name, "columns", MaxColumns)
}

// AddSource appends a source and returns its number.
func (s *Schema) AddSource(name string) (uint32, error) {
	return s.Sources.add(name, "sources", MaxSources)
}

// Extends reports whether every name of other has the same number in s.
func (s *Schema) Extends(other *Schema) bool {
	return s == other || s.Columns.hasPrefix(other.Columns) && s.Sources.hasPrefix(other.Sources)
}

// Width is the number of columns.
func (s *Schema) Width() int { return len(s.Columns.List) }

// ColumnNumbers returns the distinct numbers of the named columns, ascending.
func (s *Schema) ColumnNumbers(names []string) (columns []int, err error) {
	for _, name := range names {
		column, found := s.Columns.Number(name)
		if !found {
			return nil, errdefs.Optionsf("the store has no column %q", name)
		}
		columns = append(columns, int(column))
	}
	slices.Sort(columns)
	return slices.Compact(columns), nil
}

// KeyOf returns the key of a row.
func (s *Schema) KeyOf(row record.Row) Key {
	source, id := row.Key()
	if int(source) >= len(s.Sources.List) {
		return Key{ID: id}
	}
	return Key{Source: s.Sources.List[source], ID: id}
}

// KeysWithID returns the key that id would have in each source.
func (s *Schema) KeysWithID(id string) []Key {
	keys := []Key{{ID: id}}
	for _, source := range s.Sources.List {
		if source != "" {
			keys = append(keys, Key{Source: source, ID: id})
		}
	}
	return keys
}

// ParseAddress returns every reading of address as SOURCE:ID whose source is known.
func (s *Schema) ParseAddress(address string) []Key {
	var keys []Key
	for offset := 0; offset <= MaxNameBytes; offset++ {
		next := strings.IndexByte(address[offset:], ':')
		if next < 0 {
			break
		}
		offset += next
		if _, found := s.Sources.Number(address[:offset]); found {
			keys = append(keys, Key{Source: address[:offset], ID: address[offset+1:]})
		}
	}
	return keys
}

func (s *Schema) encode() []byte {
	var b []byte
	for _, list := range [][]string{s.Columns.List, s.Sources.List[1:]} {
		b = binary.AppendUvarint(b, uint64(len(list)))
		for _, name := range list {
			b = codec.AppendString(b, name)
		}
	}
	return b
}

func decodeSchema(b []byte) (*Schema, error) {
	if b == nil {
		return &Schema{Columns: NewNames(nil), Sources: NewNames([]string{""})}, nil
	}
	d := codec.NewDecoder(b)
	readNames := func(list []string) Names {
		for range d.Count() {
			list = append(list, d.String())
		}
		return NewNames(list)
	}
	return &Schema{Columns: readNames(nil), Sources: readNames([]string{""})}, d.Finish()
}
