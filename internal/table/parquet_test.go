package table

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
)

// encodeParquetColumn returns a file with the columns key, which is never null, and value.
func encodeParquetColumn(t *testing.T, node parquet.Node, values []parquet.Value, options ...parquet.WriterOption) string {
	t.Helper()
	var b strings.Builder
	schema := parquet.NewSchema("test", parquet.Group{"key": parquet.String(), "value": parquet.Optional(node)})
	w := parquet.NewWriter(&b, append(options, schema)...)
	for _, v := range values {
		definitionLevel := 1
		if v.IsNull() {
			definitionLevel = 0
		}
		_, err := w.WriteRows([]parquet.Row{{parquet.ValueOf("k").Level(0, 0, 0), v.Level(0, definitionLevel, 1)}})
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return b.String()
}

// copyWithTypes reads the files at paths and writes their rows in outputFormat, with the types that they had.
func copyWithTypes(t *testing.T, outputFormat Format, paths ...string) string {
	t.Helper()
	var (
		inputs []*Table
		rows   grid
	)
	for _, path := range paths {
		input, err := Open(t.Context(), path, Options{})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, input.Close()) })
		inputs, rows = append(inputs, input), append(rows, mustRead(t, path, Options{})[1:]...)
	}
	columns := Strings(inputs[0].Columns...)
	for i := range columns {
		columns[i] = InheritType(columns[i], inputs)
	}
	content, _ := render(t, WriteOptions{Format: outputFormat}, columns, rows)
	return content
}

// float16Type adds the annotation that the library reads but has no constructor for.
type float16Type struct{ parquet.Type }

func (float16Type) LogicalType() *format.LogicalType {
	return &format.LogicalType{Value: &format.Float16Type{}}
}

func TestParquetTypesAreReadAndWrittenBack(t *testing.T) {
	fixed := func(s string) parquet.Value { return parquet.FixedLenByteArrayValue([]byte(s)) }
	half := func(bits uint16) parquet.Value { return fixed(string(binary.LittleEndian.AppendUint16(nil, bits))) }
	float16 := parquet.Leaf(float16Type{parquet.FixedLenByteArrayType(2)})
	for _, c := range []struct {
		node      parquet.Node
		value     parquet.Value
		expected  string
		losesType bool
	}{
		{node: parquet.Decimal(2, 9, parquet.Int32Type), value: parquet.Int32Value(-150), expected: "-1.50"},
		{node: parquet.Decimal(2, 18, parquet.Int64Type), value: parquet.Int64Value(-5), expected: "-0.05"},
		{node: parquet.Decimal(1, 6, parquet.FixedLenByteArrayType(3)), value: fixed("\xff\xff\x80"), expected: "-12.8"},
		{node: parquet.Decimal(0, 6, parquet.ByteArrayType), value: parquet.ByteArrayValue([]byte{0, 0x80}), expected: "128"},
		{node: parquet.Int(8), value: parquet.Int32Value(-7), expected: "-7"},
		{node: parquet.Int(64), value: parquet.Int64Value(math.MinInt64), expected: "-9223372036854775808"},
		{node: parquet.Uint(32), value: parquet.Int32Value(-1), expected: "4294967295"},
		{node: parquet.Uint(64), value: parquet.Int64Value(-1), expected: "18446744073709551615"},
		{node: parquet.Leaf(parquet.BooleanType), value: parquet.BooleanValue(false), expected: "false"},
		{node: parquet.Leaf(parquet.FloatType), value: parquet.FloatValue(0.1), expected: "0.1"},
		{node: parquet.Leaf(parquet.DoubleType), value: parquet.DoubleValue(math.Inf(-1)), expected: "-Inf"},
		{node: parquet.String(), value: parquet.ValueOf("007"), expected: "007"},
		{node: parquet.Date(), value: parquet.Int32Value(-1), expected: "1969-12-31"},
		{node: parquet.Date(), value: parquet.Int32Value(math.MaxInt32), expected: "5881580-07-11"},
		{node: parquet.Date(), value: parquet.Int32Value(-800000), expected: "-0221-09-04"},
		{node: parquet.Timestamp(parquet.Nanosecond), value: parquet.Int64Value(-1), expected: "1969-12-31 23:59:59.999999999"},
		{node: parquet.TimestampAdjusted(parquet.Microsecond, false), value: parquet.Int64Value(86400e6), expected: "1970-01-02"},
		{node: parquet.Time(parquet.Millisecond), value: parquet.Int32Value(3600500), expected: "01:00:00.5"},
		{node: parquet.Leaf(parquet.Int96Type), value: parquet.Int96Value(deprecated.Int96{0, 1, julianEpoch - 1}), expected: "1969-12-31 00:00:04.294967296"},
		{node: parquet.UUID(), value: fixed("0123456789abcdef"), expected: "30313233-3435-3637-3839-616263646566"},
		{node: float16, value: half(0xbe00), expected: "-1.5", losesType: true},
		{node: float16, value: half(0x2e66), expected: "0.1", losesType: true},
		{node: float16, value: half(0x7bff), expected: "65504", losesType: true},
		{node: float16, value: half(0x0001), expected: "0.00000006", losesType: true},
		{node: float16, value: half(0x7e00), expected: "", losesType: true},
		{node: parquet.IntervalNode(), value: fixed("\x0e\x00\x00\x00\x03\x00\x00\x00\x94\x11\x00\x00"), expected: "P14M3DT4.5S", losesType: true},
	} {
		t.Run(c.node.Type().String()+" "+c.expected, func(t *testing.T) {
			path := put(t, "a.parquet", encodeParquetColumn(t, c.node, []parquet.Value{c.value, parquet.NullValue()}))
			expected := grid{{"key", "value"}, {"k", c.expected}, {"k", ""}}
			require.Equal(t, expected, mustRead(t, path, Options{}))

			copied := copyWithTypes(t, Parquet, path)
			require.Equal(t, expected, mustRead(t, put(t, "b.parquet", copied), Options{}))
			r := parquet.NewReader(strings.NewReader(copied))
			rows := make([]parquet.Row, 2)
			rowCount, _ := r.ReadRows(rows)
			require.Equal(t, 2, rowCount)
			require.True(t, rows[1][1].IsNull())
			if !c.losesType {
				require.Equal(t, c.node.Type().String(), r.Schema().Fields()[1].Type().String())
				require.Equal(t, c.value.Bytes(), rows[0][1].Bytes())
			}
			require.NoError(t, r.Close())
		})
	}
}

func TestInputsOfDifferentTypesGetACommonType(t *testing.T) {
	create := func(node parquet.Node, v parquet.Value) string {
		return put(t, "a.parquet", encodeParquetColumn(t, node, []parquet.Value{v}))
	}
	small, large := create(parquet.Int(32), parquet.Int32Value(1)), create(parquet.Int(64), parquet.Int64Value(1<<40))
	for other, expected := range map[string]string{
		large: "1099511627776",
		create(parquet.String(), parquet.ValueOf("")): `""`,
		put(t, "a.csv", "key,value\nk,007\n"):         `"007"`,
	} {
		merged := put(t, "merged.parquet", copyWithTypes(t, Parquet, small, other))
		require.Contains(t, copyWithTypes(t, JSONLines, merged), `"value":`+expected+"}\n")
	}
}

// parquetMRCodec compresses zero bytes to zero bytes, as parquet-mr does.
type parquetMRCodec struct{ compress.Codec }

func (c parquetMRCodec) Encode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Encode(dst, src)
}

func TestParquetPageOfNullsHasNoCompressedBytes(t *testing.T) {
	for _, codec := range []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Lz4Raw} {
		t.Run(codec.String(), func(t *testing.T) {
			content := encodeParquetColumn(t, parquet.Leaf(parquet.FloatType), []parquet.Value{parquet.NullValue()},
				parquet.DataPageVersion(2), parquet.Compression(parquetMRCodec{codec}))
			require.Equal(t, grid{{"key", "value"}, {"k", ""}}, mustRead(t, put(t, "a.parquet", content), Options{}))
		})
	}
}

func TestParquetDirectoryIsOneTable(t *testing.T) {
	directory := t.TempDir()
	write := func(name string, columns []string, rows grid) {
		content, _ := render(t, WriteOptions{Format: Parquet}, Strings(columns...), rows)
		path := filepath.Join(directory, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	_, _, err := readGrid(directory, Options{})
	require.ErrorContains(t, err, "no Parquet files")

	write("city=New%20York/part-0.parquet", []string{"id", "name"}, grid{{"1", "Ann"}, {"2", "Bo"}})
	write("city=New%20York/part-1.parquet", []string{"id", "name"}, nil)
	write("city=__HIVE_DEFAULT_PARTITION__/000000_0", []string{"zip", "Name", "id"}, grid{{"007", "Cy", "3"}})
	for _, name := range []string{"_SUCCESS", ".part-0.parquet.crc"} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
	}
	require.Equal(t, grid{{"id", "name", "city", "zip"}, {"1", "Ann", "New York", ""}, {"2", "Bo", "New York", ""}, {"3", "Cy", "", "007"}},
		mustRead(t, directory, Options{}))

	table, err := Open(t.Context(), directory, Options{})
	require.NoError(t, err)
	require.Equal(t, "row 1 of city=__HIVE_DEFAULT_PARTITION__/000000_0", table.Place(3))
	digest, err := table.Digest()
	require.NoError(t, err)
	require.Len(t, digest, 12)
	require.NoError(t, table.Close())

	for name, expected := range map[string]string{"notes.csv": "notes.csv: not a Parquet file", "_delta_log": "versioned table", "_temporary": "not finished"} {
		path := filepath.Join(directory, name)
		require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("a,b\n"), 3), 0o600))
		_, _, err = readGrid(directory, Options{})
		require.ErrorContains(t, err, expected)
		require.NoError(t, os.Remove(path))
	}
}
