// Package compare computes the comparison vector of two profiles: for each field, a
// Level of similarity and the information content of the agreement, in bits.
package compare
