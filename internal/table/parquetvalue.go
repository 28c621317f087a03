package table

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// A valueCodec converts the values of one Parquet type to text and back.
type valueCodec struct {
	textType Type
	format   func(dst []byte, v parquet.Value) []byte
	parse    func(text string) (parquet.Value, error) // nil if the text cannot be converted back
}

const (
	secondsPerDay = 86400
	julianEpoch   = 2440588 // the Julian day of 1970-01-01
)

func newValueCodec(t parquet.Type) valueCodec {
	if converted := t.ConvertedType(); converted != nil && *converted == deprecated.Interval {
		return valueCodec{format: appendInterval}
	}
	logical := t.LogicalType()
	if logical == nil {
		return newPhysicalCodec(t.Kind())
	}
	switch l := logical.Value.(type) {
	case *format.StringType:
		return valueCodec{
			format: func(dst []byte, v parquet.Value) []byte { return append(dst, v.ByteArray()...) },
			parse:  func(text string) (parquet.Value, error) { return parquet.ByteArrayValue([]byte(text)), nil },
		}
	case *format.DateType:
		return newTimestampCodec(
			func(v parquet.Value) time.Time { return time.Unix(int64(v.Int32())*secondsPerDay, 0) },
			func(at time.Time) parquet.Value { return parquet.Int32Value(int32(at.Unix() / secondsPerDay)) })
	case *format.TimestampType:
		perSecond := countPerSecond(l.Unit)
		return newTimestampCodec(
			func(v parquet.Value) time.Time { return convertToTime(v.Int64(), perSecond) },
			func(at time.Time) parquet.Value { return parquet.Int64Value(convertToUnits(at, perSecond)) })
	case *format.TimeType:
		perSecond := countPerSecond(l.Unit)
		return valueCodec{
			format: func(dst []byte, v parquet.Value) []byte {
				return convertToTime(readInteger(v), perSecond).UTC().AppendFormat(dst, timeOfDay)
			},
			parse: func(text string) (parquet.Value, error) {
				at, err := parseTimestamp("1970-01-01 " + text)
				return makeInteger(t.Kind(), convertToUnits(at, perSecond)), err
			},
		}
	case *format.DecimalType:
		return valueCodec{
			textType: Decimal,
			format:   func(dst []byte, v parquet.Value) []byte { return appendDecimal(dst, v, int(l.Scale)) },
			parse:    func(text string) (parquet.Value, error) { return parseDecimal(text, t) },
		}
	case *format.UUIDType:
		return valueCodec{
			format: func(dst []byte, v parquet.Value) []byte {
				b := v.ByteArray()
				return fmt.Appendf(dst, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
			},
			parse: func(text string) (parquet.Value, error) {
				b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
				return parquet.FixedLenByteArrayValue(b), err
			},
		}
	case *format.Float16Type:
		return valueCodec{textType: Real, format: appendFloat16}
	case *format.NullType:
		return valueCodec{format: appendBinary}
	case *format.IntType:
		if !l.IsSigned {
			return newUnsignedCodec(t.Kind())
		}
	}
	return newPhysicalCodec(t.Kind())
}

func newPhysicalCodec(kind parquet.Kind) valueCodec {
	switch kind {
	case parquet.Boolean:
		return valueCodec{
			textType: Boolean,
			format:   func(dst []byte, v parquet.Value) []byte { return strconv.AppendBool(dst, v.Boolean()) },
			parse: func(text string) (parquet.Value, error) {
				b, err := strconv.ParseBool(text)
				return parquet.BooleanValue(b), err
			},
		}
	case parquet.Int32, parquet.Int64:
		return valueCodec{
			textType: Integer,
			format:   func(dst []byte, v parquet.Value) []byte { return strconv.AppendInt(dst, readInteger(v), 10) },
			parse: func(text string) (parquet.Value, error) {
				n, err := strconv.ParseInt(text, 10, 64)
				return makeInteger(kind, n), err
			},
		}
	case parquet.Int96: // nanoseconds of the day, then the Julian day
		return newTimestampCodec(
			func(v parquet.Value) time.Time {
				i := v.Int96()
				return time.Unix((int64(i[2])-julianEpoch)*secondsPerDay, int64(i[1])<<32|int64(i[0]))
			},
			func(at time.Time) parquet.Value {
				midnight := at.Truncate(24 * time.Hour)
				nanoseconds := at.Sub(midnight)
				return parquet.Int96Value(deprecated.Int96{uint32(nanoseconds), uint32(nanoseconds >> 32), uint32(midnight.Unix()/secondsPerDay + julianEpoch)})
			})
	case parquet.Float:
		return valueCodec{
			textType: Real,
			format:   func(dst []byte, v parquet.Value) []byte { return AppendNumber(dst, float64(v.Float()), 32) },
			parse: func(text string) (parquet.Value, error) {
				f, err := strconv.ParseFloat(text, 32)
				return parquet.FloatValue(float32(f)), err
			},
		}
	case parquet.Double:
		return valueCodec{
			textType: Real,
			format:   func(dst []byte, v parquet.Value) []byte { return AppendNumber(dst, v.Double(), 64) },
			parse: func(text string) (parquet.Value, error) {
				f, err := strconv.ParseFloat(text, 64)
				return parquet.DoubleValue(f), err
			},
		}
	}
	return valueCodec{format: appendBinary}
}

func newUnsignedCodec(kind parquet.Kind) valueCodec {
	textType, mask := Decimal, uint64(math.MaxUint64)
	if kind == parquet.Int32 {
		textType, mask = Integer, math.MaxUint32
	}
	return valueCodec{
		textType: textType,
		format:   func(dst []byte, v parquet.Value) []byte { return strconv.AppendUint(dst, v.Uint64()&mask, 10) },
		parse: func(text string) (parquet.Value, error) {
			n, err := strconv.ParseUint(text, 10, 64)
			return makeInteger(kind, int64(n)), err
		},
	}
}

func newTimestampCodec(decode func(parquet.Value) time.Time, encode func(time.Time) parquet.Value) valueCodec {
	return valueCodec{
		format: func(dst []byte, v parquet.Value) []byte { return appendTimestamp(dst, decode(v).UTC()) },
		parse: func(text string) (parquet.Value, error) {
			at, err := parseTimestamp(text)
			return encode(at), err
		},
	}
}

// readInteger sign-extends an INT32, which Value.Int64 does not always do.
func readInteger(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func makeInteger(kind parquet.Kind, n int64) parquet.Value {
	if kind == parquet.Int32 {
		return parquet.Int32Value(int32(n))
	}
	return parquet.Int64Value(n)
}

func countPerSecond(unit format.TimeUnit) int64 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 1e3
	case *format.MicroSeconds:
		return 1e6
	}
	return 1e9
}

func convertToTime(units, perSecond int64) time.Time {
	return time.Unix(units/perSecond, units%perSecond*(1e9/perSecond))
}

func convertToUnits(t time.Time, perSecond int64) int64 {
	return t.Unix()*perSecond + int64(t.Nanosecond())/(1e9/perSecond)
}

func appendBinary(dst []byte, v parquet.Value) []byte { return AppendBinary(dst, v.ByteArray()) }

// AppendBinary appends bytes as they are if they are valid UTF-8, and otherwise in hexadecimal.
func AppendBinary(dst, value []byte) []byte {
	if !utf8.Valid(value) {
		return hex.AppendEncode(dst, value)
	}
	return append(dst, value...)
}

// appendFloat16 formats an IEEE 754 binary16 with the fewest digits that identify it.
func appendFloat16(dst []byte, v parquet.Value) []byte {
	half := binary.LittleEndian.Uint16(v.ByteArray())
	sign, exponent, fraction := 1-2*int(half>>15), int(half>>10&0x1f), float64(half&0x3ff)
	switch {
	case exponent == 0x1f && fraction != 0: // NaN
		return dst
	case exponent == 0x1f:
		return AppendNumber(dst, math.Inf(sign), 64)
	case exponent > 0:
		fraction += 1 << 10
	}
	spacing := math.Ldexp(1, max(exponent, 1)-25)
	f, tolerance := float64(sign)*fraction*spacing, spacing/2
	if half&0x3ff == 0 { // the spacing halves below a power of two
		tolerance /= 2
	}
	for digitCount := 1; f != math.Trunc(f); digitCount++ {
		if rounded := roundToDigits(f, digitCount); math.Abs(rounded-f) < tolerance {
			return AppendNumber(dst, rounded, 64)
		}
	}
	return AppendNumber(dst, f, 64)
}

// appendInterval formats months, days and milliseconds as an ISO 8601 duration.
func appendInterval(dst []byte, v parquet.Value) []byte {
	b, order := v.ByteArray(), binary.LittleEndian
	dst = fmt.Appendf(dst, "P%dM%dDT", order.Uint32(b), order.Uint32(b[4:]))
	return append(AppendNumber(dst, float64(order.Uint32(b[8:]))/1000, 64), 'S')
}

func appendDecimal(dst []byte, v parquet.Value, scale int) []byte {
	var n big.Int
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		n.SetInt64(readInteger(v))
	} else if b := v.ByteArray(); len(b) > 0 {
		if n.SetBytes(b); b[0] >= 0x80 {
			n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	if n.Sign() < 0 {
		dst = append(dst, '-')
	}
	digits := n.Abs(&n).String()
	if scale <= 0 || scale > 1000 {
		return append(dst, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}

// parseDecimal is the inverse of appendDecimal for a column of type t.
func parseDecimal(text string, t parquet.Type) (parquet.Value, error) {
	n, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
	if !ok {
		return parquet.Value{}, fmt.Errorf("%q is not a decimal", text)
	}
	size := n.BitLen()/8 + 1
	switch t.Kind() {
	case parquet.Int32, parquet.Int64:
		return makeInteger(t.Kind(), n.Int64()), nil
	case parquet.FixedLenByteArray:
		size = t.Length()
	}
	twosComplement := n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	return t.Kind().Value(twosComplement.FillBytes(make([]byte, size))), nil
}
