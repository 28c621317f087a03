package normalize

import (
	"fmt"
	"slices"
	"strings"
)

// Kind says what a column holds. The empty Kind asks Fit to infer it.
type Kind string

// The kinds of column.
const (
	GivenName  Kind = "given-name"
	MiddleName Kind = "middle-name"
	FamilyName Kind = "family-name"
	FullName   Kind = "person-name"
	Name       Kind = "name" // what the record is called: a company, product, title or place
	Text       Kind = "text"
	Date       Kind = "date"
	Phone      Kind = "phone"
	Email      Kind = "email"
	Address    Kind = "address"
	Place      Kind = "place"
	Postcode   Kind = "postcode"
	Coordinate Kind = "coordinate"
	Code       Kind = "code"
	Number     Kind = "number"
	Gender     Kind = "gender"
	Category   Kind = "category"
	Noise      Kind = "noise" // row numbers, load times and the like: never compared
)

// Kinds lists every kind that a column can be declared to hold.
func Kinds() []Kind {
	return []Kind{
		GivenName, MiddleName, FamilyName, FullName, Name, Text, Date, Phone, Email,
		Address, Place, Postcode, Coordinate, Code, Number, Gender, Category, Noise,
	}
}

// ParseKind returns the kind with this name. The empty name infers.
func ParseKind(name string) (Kind, error) {
	kind := Kind(strings.ToLower(name))
	if kind == "" || slices.Contains(Kinds(), kind) {
		return kind, nil
	}
	var names []string
	for _, k := range Kinds() {
		names = append(names, string(k))
	}
	return "", fmt.Errorf("unknown column kind %q: choose one of %s", name, strings.Join(names, ", "))
}

// Role is how a column of this kind is read, before the table refines it.
func (k Kind) Role() Role {
	switch k {
	case Name:
		return RoleName
	case Date:
		return RoleDate
	case Phone:
		return RolePhone
	case Email:
		return RoleEmail
	case Address:
		return RoleAddress
	case Place:
		return RolePlace
	case Postcode:
		return RolePostcode
	case Coordinate:
		return RoleCoordinate
	case Code, Noise:
		return RoleCode
	case Number:
		return RoleNumber
	case Gender:
		return RoleGender
	case Category:
		return RoleCategory
	}
	return RoleText
}
