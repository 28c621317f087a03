package table

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// jsonColumns collects the member paths of JSON records. Each spelling is spooled
// as a column of its own, because only the end of the file shows whether "a_b"
// and "ab" are one column or two.
type jsonColumns struct {
	indexes   map[string]int // of spellings, by name
	groups    map[string]*spellingGroup
	spellings []jsonSpelling
}

type jsonSpelling struct {
	name    string
	group   *spellingGroup
	stats   columnStats
	hasData bool
}

// A spellingGroup is the names that share a Key.
type spellingGroup struct {
	lastRecord, lastIndex int
	distinct              bool // one record has two of them
}

// findOrAdd returns the index of the spelling path, which the record numbered record has.
func (c *jsonColumns) findOrAdd(path []byte, record int) (int, error) {
	index, ok := c.indexes[string(path)]
	if !ok {
		if index = len(c.spellings); index == MaxColumns {
			return 0, fmt.Errorf("the records have more than the limit of %d different fields", MaxColumns)
		}
		name := string(path)
		group := cmp.Or(c.groups[textnorm.ColumnKey(name)], &spellingGroup{})
		c.indexes[name], c.groups[textnorm.ColumnKey(name)] = index, group
		c.spellings = append(c.spellings, jsonSpelling{name: name, group: group})
	}
	group := c.spellings[index].group
	group.distinct = group.distinct || group.lastRecord == record && group.lastIndex != index
	group.lastRecord, group.lastIndex = record, index
	return index, nil
}

// findNullParents marks the spellings that only stand for a null in place of an object.
func (c *jsonColumns) findNullParents() []bool {
	isNullParent := make([]bool, len(c.spellings))
	for _, s := range c.spellings {
		for i := range s.name {
			if s.name[i] != '.' {
				continue
			}
			if parent, ok := c.indexes[s.name[:i]]; ok && !c.spellings[parent].hasData {
				isNullParent[parent] = true
			}
		}
	}
	return isNullParent
}

// define sets the columns and rows of t, merging the spellings that no record has together.
func (c *jsonColumns) define(t *Table, spool *rowSpool) {
	var (
		names    []string
		targets  = make([]int, len(c.spellings)) // the column of each spelling, or -1
		assigned = map[*spellingGroup]int{}
	)
	for i, isNullParent := range c.findNullParents() {
		s := c.spellings[i]
		if targets[i] = -1; isNullParent {
			continue
		}
		target, ok := assigned[s.group]
		if !ok || s.group.distinct {
			target = len(names)
			assigned[s.group], names, t.stats = target, append(names, s.name), append(t.stats, columnStats{})
		}
		targets[i] = target
		t.stats[target].merge(s.stats)
	}
	t.setColumns(names)
	t.rows = mapRows(spool.rows(len(targets), 0), func(values []string) []string {
		for i, target := range targets { // target <= i, so this works in place
			if value := values[i]; target != i {
				if values[i] = ""; target >= 0 && value != "" {
					values[target] = value
				}
			}
		}
		return slices.Clip(values[:len(names)])
	})
}
