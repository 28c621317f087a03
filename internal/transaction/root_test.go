package transaction

import (
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// These are the bytes that docs/format/folder.md explains.
func TestRootBytes(t *testing.T) {
	require.Equal(t, "65726462726f6f74"+"01000000"+"01000000"+"0500000000000000"+"c9c3d7fa", hex.EncodeToString(root{format: 1, generation: 1, floor: 5}.encode()))
	require.Equal(t, "65726462726f6f74"+"02000000"+"01000000"+"0500000000000000"+"3aa32fe9", hex.EncodeToString(root{generation: 1, floor: 5}.encode()))
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	newer := append(binary.LittleEndian.AppendUint32([]byte(rootMagic), FormatVersion+1), "any fields"...)
	newer = binary.LittleEndian.AppendUint32(newer, rootChecksum(newer))
	require.NoError(t, os.WriteFile(filepath.Join(dir, rootName), newer, fileMode))
	_, err := Open(dir, Options{})
	require.ErrorIs(t, err, ErrNewerFormat)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func FuzzRoot(f *testing.F) {
	f.Add(root{generation: 3, floor: 9}.encode())
	f.Add([]byte(rootMagic))
	f.Fuzz(func(t *testing.T, b []byte) {
		if r, err := decodeRoot(b); err == nil {
			require.Equal(t, b, r.encode())
		}
	})
}
