package match

import (
	"github.com/erdb/erdb/internal/match/blocking"
	"github.com/erdb/erdb/internal/match/normalize"
)

// The types of the subpackages that callers of this package use.
type (
	// Kind says what a column holds. The empty Kind asks Fit to infer it.
	Kind = normalize.Kind
	// Column is what the user has declared about one column.
	Column = normalize.Column
	// Row is one record's values, by column.
	Row = normalize.Row
	// Profile is a row prepared for comparison.
	Profile = normalize.Profile
	// Signature is a sketch of a record, from which Rank estimates similarity.
	Signature = blocking.Signature
	// Bucket is the records that share one key.
	Bucket = blocking.Bucket
)

// The kinds of column.
const (
	GivenName  = normalize.GivenName
	MiddleName = normalize.MiddleName
	FamilyName = normalize.FamilyName
	FullName   = normalize.FullName
	Name       = normalize.Name
	Text       = normalize.Text
	Date       = normalize.Date
	Phone      = normalize.Phone
	Email      = normalize.Email
	Address    = normalize.Address
	Place      = normalize.Place
	Postcode   = normalize.Postcode
	Coordinate = normalize.Coordinate
	Code       = normalize.Code
	Number     = normalize.Number
	Gender     = normalize.Gender
	Category   = normalize.Category
	Noise      = normalize.Noise
)

// Window is the number of members of a bucket that a record is ranked against.
const Window = blocking.Window

// Kinds lists every kind that a column can be declared to hold.
func Kinds() []Kind { return normalize.Kinds() }

// ParseKind returns the kind with this name. The empty name infers.
func ParseKind(name string) (Kind, error) { return normalize.ParseKind(name) }
