package reply

import (
	"archive/zip"
	"bytes"
	"cmp"
	"hash/crc32"
)

// npz returns every array as NumPy's savez writes it, and the rest of the
// reply as meta.json. The chunks refer to the arrays and do not copy them.
func (r *Reply) npz(meta []byte) (chunks [][]byte, err error) {
	out := &chunkList{}
	archive := zip.NewWriter(out)
	for _, a := range r.Arrays {
		header, data := a.npy()
		err = cmp.Or(err, addAligned(archive, out, a.Name+".npy", header, data))
	}
	err = cmp.Or(err, addAligned(archive, out, "meta.json", nil, meta), archive.Close())
	return out.chunks, err
}

// addAligned stores a file at a multiple of eight bytes, so that a client can use its numbers in place.
func addAligned(archive *zip.Writer, out *chunkList, name string, header, data []byte) error {
	const localHeaderBytes, paddingID, version2 = 30, 0xd9, 20
	size := uint64(len(header) + len(data))
	padding := -(out.length + localHeaderBytes + len(name) + 4) & 7
	file, err := archive.CreateRaw(&zip.FileHeader{
		Name: name, ReaderVersion: version2, CreatorVersion: version2, CompressedSize64: size, UncompressedSize64: size,
		CRC32: crc32.Update(crc32.ChecksumIEEE(header), crc32.IEEETable, data),
		Extra: append([]byte{0x35, paddingID, byte(padding), 0}, make([]byte, padding)...), // Readers skip an extra field that they do not know.
	})
	out.lent = data
	for _, chunk := range [][]byte{header, data} {
		if err == nil {
			_, err = file.Write(chunk)
			err = cmp.Or(err, archive.Flush())
		}
	}
	return err
}

// A chunkList keeps a copy of what is written to it, but for lent, which outlives it.
type chunkList struct {
	chunks [][]byte
	length int
	lent   []byte
}

func (l *chunkList) Write(p []byte) (int, error) {
	if len(p) == 0 || len(l.lent) == 0 || &p[0] != &l.lent[0] {
		p = bytes.Clone(p)
	}
	l.chunks, l.length = append(l.chunks, p), l.length+len(p)
	return len(p), nil
}
