package normalize

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// A cell of phone numbers, e-mail addresses or codes may hold a list. Each item
// has the tokens that it would have as the only value of the cell: two for an
// e-mail address, and otherwise one.

// maxItems is the number of items of a list that are kept.
const maxItems = 16

// ItemCount returns the number of items in a cell of the given role.
func (c *Cell) ItemCount(role Role) int {
	switch {
	case c.TokenCount == 1 || !role.In(IdentityRoles):
		return 1
	case role == RoleEmail:
		return int(c.TokenCount) / 2
	}
	return int(c.TokenCount)
}

// Item returns the item of c at index as a cell, with the hash that the item has
// as the only value of a cell. index must be less than c.ItemCount(role).
func (r *Record) Item(c *Cell, role Role, index int) Cell {
	item := *c
	item.TokenCount /= uint8(c.ItemCount(role))
	if item.TokenCount == c.TokenCount {
		return item
	}
	item.FirstToken += uint16(index) * uint16(item.TokenCount)
	tokens := r.TokensOf(&item)
	first, last := tokens[0], tokens[len(tokens)-1]
	item.Offset, item.End = first.Offset, last.Offset+uint16(last.Size)
	item.Hash, item.Bits = hashCell(r.TextOf(&item), tokens), first.Bits
	return item
}

// KeepFirstItem replaces the scanned value by its first item, if it is a list of
// phone numbers, e-mail addresses or codes. Column inference judges a list by that item.
func (pr *Profiler) KeepFirstItem() {
	if len(pr.Segments) < 2 || pr.Has&HasWide != 0 {
		return
	}
	var first []byte
	if at := bytes.IndexByte(pr.Folded, '@'); at > 0 && bytes.LastIndexByte(pr.Folded, '@') > at {
		first = pr.Folded[bytes.LastIndexAny(pr.Folded[:at], emailDelimiters)+1:]
		if end := bytes.IndexAny(first, emailDelimiters); end > 0 {
			first = first[:end]
		}
	} else if items := pr.splitCodeList(); items != nil && !slices.ContainsFunc(items, hasProseOrDecimal) {
		first = []byte(strings.Trim(items[0], ` "'[]`))
	}
	if slices.ContainsFunc(first, func(c byte) bool { return byteClass[c] != 0 }) {
		pr.Folded = append(pr.Folded[:0], first...)
		pr.split()
	}
}

// hasProseOrDecimal reports whether an item is part of an address, a timestamp or a coordinate pair, and not a code.
func hasProseOrDecimal(item string) bool {
	item = strings.Trim(item, ` "'[]`)
	return strings.Count(item, ".") == 1 || strings.Contains(item, ":") || strings.Contains(item, " ") && strings.ContainsFunc(item, unicode.IsLetter)
}
