package compare

import "github.com/erdb/erdb/internal/match/normalize"

// ToFractions scales s to sum to 1.
func ToFractions(s LevelFractions) LevelFractions {
	var sum float32
	for _, x := range s {
		sum += x
	}
	for i := range s {
		s[i] /= sum
	}
	return s
}

// Level is the degree of similarity of two values.
type Level uint8

// The levels, from most to least similar.
const (
	LevelSame    Level = iota
	LevelVariant       // another way to write it: a nickname, word order, day and month swapped
	LevelTypo
	LevelWithin // one is part of the other
	LevelInitial
	LevelSimilar
	LevelPartial
	LevelClash // similar, but different in a significant part: another number, another known name
	LevelDiffers
	LevelMoved // blank on one side, where another column has it
	LevelCount
)

// Agrees reports whether the values probably denote the same.
func (l Level) Agrees() bool { return l <= LevelWithin }

// LevelFractions is a distribution over levels.
type LevelFractions [LevelCount]float32

// LevelPrior is the distribution of levels assumed for a role before any data is seen.
type LevelPrior struct {
	// Match is for pairs of one entity, and HardNegative for similar pairs of different entities.
	Match, HardNegative LevelFractions
}

// LevelPriors has the prior of each role, in percent.
var LevelPriors = [normalize.RoleCount]LevelPrior{
	//                      same variant typo within initial similar partial clash differs moved
	normalize.RoleGiven:      {LevelFractions{70, 7, 10, 3, 3, 3, 1, 1, 2, 1}, LevelFractions{12, 1, 1, 1, 1, 2, 4, 2, 76, 1}},
	normalize.RoleMiddle:     {LevelFractions{65, 2, 4, 2, 18, 1, 1, 1, 6, 1}, LevelFractions{10, 1, 1, 1, 4, 1, 2, 1, 79, 1}},
	normalize.RoleFamily:     {LevelFractions{76, 1, 11, 3, 1, 3, 1, 1, 3, 1}, LevelFractions{52, 1, 7, 2, 1, 2, 2, 1, 32, 1}},
	normalize.RoleName:       {LevelFractions{48, 14, 10, 16, 1, 6, 3, 1, 1, 1}, LevelFractions{8, 2, 2, 8, 1, 18, 20, 14, 27, 1}},
	normalize.RoleText:       {LevelFractions{42, 12, 7, 16, 1, 7, 6, 2, 7, 3}, LevelFractions{22, 6, 3, 9, 1, 10, 14, 6, 29, 2}},
	normalize.RoleBirth:      {LevelFractions{84, 3, 6, 2, 1, 2, 1, 1, 2, 1}, LevelFractions{10, 1, 2, 1, 1, 3, 3, 1, 80, 1}},
	normalize.RoleDate:       {LevelFractions{45, 2, 4, 2, 1, 5, 5, 1, 38, 1}, LevelFractions{12, 1, 3, 1, 1, 6, 6, 1, 70, 1}},
	normalize.RolePhone:      {LevelFractions{74, 2, 5, 3, 1, 1, 1, 1, 14, 1}, LevelFractions{25, 1, 2, 1, 1, 2, 2, 1, 66, 1}},
	normalize.RoleEmail:      {LevelFractions{72, 3, 7, 1, 1, 3, 3, 1, 12, 1}, LevelFractions{10, 1, 1, 1, 1, 2, 5, 1, 80, 1}},
	normalize.RoleAddress:    {LevelFractions{55, 7, 10, 8, 1, 3, 2, 3, 12, 2}, LevelFractions{40, 5, 7, 5, 1, 3, 4, 9, 26, 1}},
	normalize.RolePlace:      {LevelFractions{76, 2, 6, 3, 1, 1, 1, 1, 10, 2}, LevelFractions{62, 2, 5, 2, 1, 1, 1, 1, 26, 1}},
	normalize.RolePostcode:   {LevelFractions{78, 1, 6, 2, 1, 2, 1, 1, 10, 2}, LevelFractions{56, 1, 6, 2, 1, 3, 3, 1, 29, 1}},
	normalize.RoleCoordinate: {LevelFractions{40, 25, 20, 1, 1, 8, 3, 1, 3, 1}, LevelFractions{8, 6, 8, 1, 1, 10, 14, 1, 52, 1}},
	normalize.RoleCode:       {LevelFractions{76, 1, 6, 2, 1, 2, 1, 1, 12, 1}, LevelFractions{6, 1, 4, 1, 1, 4, 4, 1, 80, 1}},
	normalize.RoleNumber:     {LevelFractions{78, 2, 5, 1, 1, 3, 2, 1, 10, 2}, LevelFractions{38, 1, 6, 1, 1, 6, 6, 1, 42, 1}},
	normalize.RoleAmount:     {LevelFractions{45, 8, 8, 1, 1, 12, 10, 1, 16, 1}, LevelFractions{14, 3, 5, 1, 1, 10, 14, 1, 53, 1}},
	normalize.RoleGender:     {LevelFractions{96, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 4, 0.1}, LevelFractions{55, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 45, 0.1}},
	normalize.RoleCategory:   {LevelFractions{66, 3, 3, 5, 1, 1, 2, 1, 20, 2}, LevelFractions{52, 2, 2, 4, 1, 1, 2, 1, 36, 2}},
}
