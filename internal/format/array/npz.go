package array

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/npy"
	"github.com/eigenserve/eigenserve/internal/work/memory"
)

// IsNPZ reports whether data starts as a zip archive does, which a .npz is.
func IsNPZ(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// ReadNPZ reads one member: as the bytes of a .npy file, or as entries if it is a sparse matrix.
// Without a name it is the file's only array or matrix, or else the first of usual that it has.
func ReadNPZ(ctx context.Context, data []byte, name string, usual ...string) (found string, dense []byte, e *Entries, err error) {
	z := openNPZ(ctx, data)
	found, dense, m := z.choose(name, usual)
	if m != nil {
		e, err = m.entries()
	}
	return found, dense, e, cmp.Or(z.err, err)
}

// choose returns the bytes of an array or a matrix, and after a failure neither.
func (z *npzFile) choose(name string, usual []string) (found string, dense []byte, m *savedMatrix) {
	names := z.names()
	switch i := slices.IndexFunc(usual, func(name string) bool { return slices.Contains(names, name) }); {
	case name != "", slices.Contains(names, ""):
	case len(names) == 1:
		name = names[0]
	case i >= 0:
		name = usual[i]
	}
	if f := z.find(name); f != nil {
		return name, z.unpack(f), nil
	}
	for _, z.prefix = range []string{name + "_", name + ".", name} {
		if z.find("data") != nil && z.find("shape") != nil {
			return name, nil, z.matrix()
		}
	}
	z.fail(fault.New(fault.Invalid, "member", "the archive holds %s; set member to the one that is meant",
		fault.Quote(strings.Join(names, ", "))))
	return "", nil, nil
}

// names lists the arrays and the sparse matrices, whose parts are NAME_data, NAME_shape and so on. SciPy's has no name.
func (z *npzFile) names() (names []string) {
	const most = 256 // Others can still be asked for.
	for _, f := range z.files[:min(len(z.files), most)] {
		name, isArray := strings.CutSuffix(f.Name, ".npy")
		if part := matrixPart.FindStringSubmatch(name); part != nil && z.find(part[1]+part[2]+"shape") != nil {
			name = part[1]
		}
		if isArray && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

var matrixPart = regexp.MustCompile(`^(?:(.+)([_.]))?(data|indices|indptr|shape|format|row|col|coords|offsets)$`)

// An npzFile keeps its first failure, after which its members are empty. That failure goes before any that follows from it.
type npzFile struct {
	ctx       context.Context
	archive   []byte
	files     []*zip.File
	prefix    string // of the parts of the matrix that is being read
	opened    map[string]npy.File
	allowance int // bytes that may still be unpacked
	err       error
}

func (z *npzFile) fail(err error) { z.err = cmp.Or(z.err, err) }

func openNPZ(ctx context.Context, data []byte) *npzFile {
	const bytesPerMember = 400 // what archive/zip keeps for each record of the directory
	z := &npzFile{ctx: ctx, archive: data, opened: map[string]npy.File{}, allowance: MaxUnpacked}
	if z.err = reserve(ctx, bytesPerMember*float64(bytes.Count(data, []byte("PK\x01\x02")))); z.err != nil {
		return z
	}
	if r, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err != nil {
		z.err = damaged(".npz file", err)
	} else {
		r.RegisterDecompressor(zip.Deflate, flate.NewReader)
		z.files = r.File
	}
	return z
}

func (z *npzFile) find(name string) *zip.File {
	for _, f := range z.files {
		if f.Name == z.prefix+name+".npy" {
			return f
		}
	}
	return nil
}

func (z *npzFile) unpack(f *zip.File) (data []byte) {
	if f.UncompressedSize64 > uint64(z.allowance) {
		z.fail(fault.New(fault.TooLarge, "", "the .npz file unpacks to more than the limit of %s", memory.Format(MaxUnpacked)))
	}
	if z.err != nil {
		return nil
	}
	if data, ok := z.inPlace(f); ok {
		return data
	}
	r, err := f.Open()
	if err != nil {
		z.err = damaged(".npz file", err)
		return nil
	}
	defer r.Close()
	data, z.err = inflate(z.ctx, ".npz file", r, len(z.archive), f.UncompressedSize64, z.allowance)
	z.allowance -= len(data)
	return data
}

// inPlace returns the bytes of a member that is stored plain and is sound. As in archive/zip, a checksum of 0 is none.
func (z *npzFile) inPlace(f *zip.File) ([]byte, bool) {
	start, err := f.DataOffset()
	if err != nil || f.Method != zip.Store || f.CompressedSize64 != f.UncompressedSize64 || start < 0 ||
		start > int64(len(z.archive))-int64(f.UncompressedSize64) {
		return nil, false
	}
	data := slices.Clip(z.archive[start:][:f.UncompressedSize64])
	return data, f.CRC32 == 0 || crc32.ChecksumIEEE(data) == f.CRC32
}

func (z *npzFile) member(name string) npy.File {
	if f := z.find(name); f == nil {
		z.fail(inconsistent("there is no %s.npy", z.prefix+name))
	} else if _, known := z.opened[name]; !known {
		member, err := npy.Open(z.unpack(f))
		if z.fail(err); err == nil {
			z.opened[name] = member
		}
	}
	return z.opened[name]
}

// valuesOf returns the elements of a member.
func valuesOf[T float64 | int64 | int32](z *npzFile, f npy.File) (values []T) {
	if z.err == nil {
		values, z.err = npy.Values[T](z.ctx, f)
	}
	return values
}

// integers reads a member that holds indices.
func (z *npzFile) integers(name string) []int64 {
	f := z.member(name)
	if f.Kind != 'i' && f.Kind != 'u' {
		z.fail(inconsistent("%s is not an array of integers", name))
	}
	return valuesOf[int64](z, f)
}
