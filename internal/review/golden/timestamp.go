package golden

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// timestamp is an instant, or a plain number read as Unix time, which keeps the order of version numbers.
type timestamp struct {
	time.Time
	isSet bool
}

func (t timestamp) isAfter(other timestamp) bool {
	return t.isSet && (!other.isSet || t.After(other.Time))
}

var (
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "2006-01"}
	clockLayouts = []string{
		"", " 15:04:05", "T15:04:05Z07:00", "T15:04:05", " 15:04:05Z07:00", " 15:04:05Z07", "T15:04:05Z0700", " 15:04:05Z0700", " 15:04:05 Z0700", " 15:04:05 Z07:00",
		" 15:04:05 UTC", " 15:04:05 GMT", " 15:04", "T15:04", "T15:04Z07:00", " 3:04:05 PM", " 3:04 PM",
	}
	// yearLastPattern matches a date whose first two numbers are the day and the month, in either order.
	yearLastPattern = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)\b(.*)$`)
	numberPattern   = regexp.MustCompile(`^\d+(\.\d+)?$`)
)

// timestampParser reads the column of a most-recent rule.
type timestampParser struct {
	ctx      context.Context
	snapshot catalog.Snapshot
	// dateOrders maps a [2]int of column and source to a function that returns its dateOrder.
	dateOrders sync.Map
}

type dateOrder int

const (
	unknownOrder dateOrder = iota
	dayFirst
	monthFirst
)

func newTimestampParser(ctx context.Context, s catalog.Snapshot) *timestampParser {
	return &timestampParser{ctx: ctx, snapshot: s}
}

// parse returns a member's timestamp, which is unset for a value without digits.
func (p *timestampParser) parse(m member, column int) (timestamp, error) {
	text := strings.TrimSpace(m.values[column])
	if !strings.ContainsFunc(text, unicode.IsDigit) || strings.HasPrefix(text, "0000-00-00") {
		return timestamp{}, nil
	}
	reject := func(reason string) (timestamp, error) {
		return timestamp{}, errdefs.Optionsf("most-recent: %q in the column %q of record %q %s; write it as 2026-12-31",
			m.values[column], p.snapshot.Schema.Columns.List[column], p.snapshot.Schema.KeyOf(m.row), reason)
	}
	if numberPattern.MatchString(text) {
		return timestamp{parseNumber(text), true}, nil
	}
	if parts := yearLastPattern.FindStringSubmatch(text); parts != nil {
		order := inferDateOrder(parts)
		if order == unknownOrder && parts[1] != parts[3] {
			source, _ := m.row.Key()
			var err error
			if order, err = p.findDateOrder(column, source); err != nil {
				return timestamp{}, err
			}
			if order == unknownOrder {
				return reject("could have the day or the month first, and no other date of its source shows which")
			}
		}
		day, month, year := parts[1], parts[3], parts[4]
		if order == monthFirst {
			day, month = month, day
		}
		if short, err := time.Parse("06", year); err == nil {
			year = strconv.Itoa(short.Year())
		}
		text = year + "-" + month + "-" + day + parts[5]
	}
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			if t, err := time.Parse(date+clock, text); err == nil {
				return timestamp{t, true}, nil
			}
		}
	}
	return reject("is not a date, a time or a number")
}

// parseNumber reads a compact date, or Unix time in seconds or a finer unit.
func parseNumber(text string) time.Time {
	for _, layout := range []string{"20060102", "20060102150405"} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= 1900 {
			return t
		}
	}
	seconds, _ := strconv.ParseFloat(text, 64)
	const maxSeconds = 1e11 // the year 5138
	for i := 0; i < 3 && seconds >= maxSeconds; i++ {
		seconds /= 1000
	}
	return time.UnixMicro(int64(min(seconds, maxSeconds) * 1e6))
}

// inferDateOrder returns the only order in which a match of yearLastPattern can be read.
func inferDateOrder(parts []string) dateOrder {
	first, _ := strconv.Atoi(parts[1])
	second, _ := strconv.Atoi(parts[3])
	switch {
	case second > 12:
		return monthFirst
	case first > 12 || parts[2] == ".":
		return dayFirst
	}
	return unknownOrder
}

// findDateOrder returns the order of the first unambiguous date in a column of one source.
func (p *timestampParser) findDateOrder(column int, source uint32) (dateOrder, error) {
	find, _ := p.dateOrders.LoadOrStore([2]int{column, int(source)}, sync.OnceValues(func() (order dateOrder, err error) {
		const blockRecords = 1024
		for from := uint32(1); p.ctx.Err() == nil; {
			recordNumbers, rows, err := record.Scan(p.snapshot.View, from, blockRecords)
			found := slices.ContainsFunc(rows, func(row record.Row) bool {
				if rowSource, _ := row.Key(); rowSource == source {
					if parts := yearLastPattern.FindStringSubmatch(strings.TrimSpace(row.Values(nil, column+1)[column])); parts != nil {
						order = inferDateOrder(parts)
					}
				}
				return order != unknownOrder
			})
			if found || err != nil || len(rows) == 0 {
				return order, err
			}
			from = recordNumbers[len(rows)-1] + 1
		}
		return order, p.ctx.Err()
	}))
	return find.(func() (dateOrder, error))()
}
