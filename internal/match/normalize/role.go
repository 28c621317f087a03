package normalize

// Role is the function of a field in a comparison. It refines Kind, and is all that the classifier
// knows about a column.
type Role uint8

// The roles.
const (
	RoleGiven Role = iota
	RoleMiddle
	RoleFamily
	RoleName
	RoleText
	RoleBirth
	RoleDate
	RolePhone
	RoleEmail
	RoleAddress
	RolePlace
	RolePostcode
	RoleCoordinate
	RoleCode
	RoleNumber
	RoleAmount
	RoleGender
	RoleCategory
	RoleCount
	// RoleNone is a column that is not compared, or not by itself.
	RoleNone = RoleCount
)

// RoleSet is a set of roles.
type RoleSet uint32

// The groups of roles that are compared alike.
const (
	PersonRoles   RoleSet = 1<<RoleGiven | 1<<RoleMiddle | 1<<RoleFamily
	LocationRoles RoleSet = 1<<RoleAddress | 1<<RolePlace | 1<<RolePostcode | 1<<RoleCoordinate
	TextRoles     RoleSet = 1<<RoleName | 1<<RoleText | 1<<RoleAddress | 1<<RolePlace | 1<<RoleCategory
	NumericRoles  RoleSet = 1<<RoleNumber | 1<<RoleAmount | 1<<RoleCoordinate
	IdentityRoles RoleSet = 1<<RolePhone | 1<<RoleEmail | 1<<RoleCode
	DateRoles     RoleSet = 1<<RoleBirth | 1<<RoleDate
	MovableRoles          = TextRoles | IdentityRoles | 1<<RolePostcode | 1<<RoleNumber // may be in another column of the other record
)

// In reports whether r is in s.
func (r Role) In(s RoleSet) bool { return s>>r&1 != 0 }

// The sets of roles that describe a person.
const (
	GivenRole  RoleSet = 1 << RoleGiven
	FamilyRole RoleSet = 1 << RoleFamily
	BirthRole  RoleSet = 1 << RoleBirth
	NameRoles          = GivenRole | FamilyRole
	// ContactRoles are the ways to reach a person, which a household may share.
	ContactRoles RoleSet = 1<<RoleAddress | 1<<RolePhone | 1<<RoleEmail
)
