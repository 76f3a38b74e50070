package array

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/testkit/numtest"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

var (
	frameValues = npyOf("'<f4'", "False", "2, 1", binary.LittleEndian, []float32{5, 6})
	frameIndex  = npyOf("'<i8'", "False", "2,", binary.LittleEndian, []int64{9, -3})
	frameNames  = npyOf("'<U2'", "False", "1,", binary.LittleEndian, []rune("é\x00"))
)

func frameOf(values, index, columns []byte) []byte {
	return zipOf(map[string][]byte{"values": values, "index": index, "columns": columns})
}

func joinedIDs(text string) []byte {
	return npyOf("'|u1'", "False", strconv.Itoa(len(text))+",", binary.LittleEndian, []byte(text))
}

func TestAnArchiveOfValuesAndIndexIsKeyed(t *testing.T) {
	got := numtest.Must(Read(numtest.Context(t), par.Serial, "x.npz", frameOf(frameValues, frameIndex, frameNames), Options{}))(t)
	if !slices.Equal(got.F32, []float32{5, 6}) || !slices.Equal(got.RowIDs, []string{"9", "-3"}) || !slices.Equal(got.Columns, []string{"é"}) {
		t.Errorf("%+v", got)
	}
	for want, data := range map[string][]byte{
		"index must list 2":    frameOf(frameValues, frameNames, frameNames),
		"columns must list 1":  frameOf(frameValues, frameIndex, frameIndex),
		"make it the index":    frameOf(frameValues, frameIndex, npyOf("'<U2'", "False", "1,", binary.LittleEndian, []rune("id"))),
		"must list 2 integers": frameOf(frameValues, joinedIDs("a\x00b\x00c\x00"), frameNames),
		"list 2 integers or":   frameOf(frameValues, joinedIDs("a\x00\xff\x00"), frameNames),
		"is one number":        frameOf(npyOf("'<f4'", "False", "", binary.LittleEndian, []float32{5}), frameIndex, frameNames),
	} {
		if err := checkAnyFile(t, "x.npz", data, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestIDsMayBeJoined(t *testing.T) {
	got := mustRead(t, "x.npz", frameOf(frameValues, joinedIDs("é\n\x00b\x00"), joinedIDs("x\x00")), Options{})
	if !slices.Equal(got.RowIDs, []string{"é\n", "b"}) || !slices.Equal(got.Columns, []string{"x"}) {
		t.Errorf("%+v", got)
	}
}

// The ids are a permutation, in which one may be replaced by a repeat or a stranger.
func TestNumberedRowsAreAlignedAsTheirIDsWouldBe(t *testing.T) {
	ctx, random := numtest.Context(t), rand.New(rand.NewPCG(1, 2))
	for range 300 {
		n := 1 + random.IntN(4)
		nodes, ids, values := graph.IndexNodes(n), make([]int64, n), make([]float64, n)
		for place, node := range random.Perm(n) {
			ids[place], values[place] = int64(node), float64(place)
		}
		if random.IntN(2) == 0 {
			ids[random.IntN(n)] = int64(random.IntN(n+2) - 1)
		}
		shape := strconv.Itoa(n) + ","
		index := npyOf("'<i8'", "False", shape, binary.LittleEndian, ids)
		file := frameOf(npyOf("'<f8'", "False", shape, binary.LittleEndian, values), index, frameNames)
		got := mustRead(t, "x.npz", file, Options{Rows: n, Numbered: true})
		want, err := mustRead(t, "x.npz", file, Options{}).Align(ctx, nodes, Leeway{})
		if got.aligned != (err == nil) || err == nil && (describe(got) != describe(want) || !slices.Equal(got.Frame.Places, want.Frame.Places)) {
			t.Fatalf("the ids %v give %+v; want %+v, %v", ids, got, want, err)
		}
	}
}

func TestOnlyAChecksumOfZeroGoesUnchecked(t *testing.T) {
	for checksum, sound := range map[uint32]bool{0: true, 1: false, crc32.ChecksumIEEE(frameValues): true} {
		var file bytes.Buffer
		w, size := zip.NewWriter(&file), uint64(len(frameValues))
		member := numtest.Must(w.CreateRaw(&zip.FileHeader{Name: "x.npy", CRC32: checksum, CompressedSize64: size, UncompressedSize64: size}))(t)
		numtest.Must(member.Write(frameValues))(t)
		if err := cmp.Or(w.Close(), checkAnyFile(t, "x.npz", file.Bytes(), Options{})); (err == nil) != sound {
			t.Errorf("the checksum %d gives %v", checksum, err)
		}
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(frameValues, frameIndex, frameNames)
	f.Add(frameValues, joinedIDs("a\x00b\x00"), joinedIDs("x\x00"))
	f.Add(frameValues, npyOf("'<i1'", "False", "2,", binary.LittleEndian, []int8{1, 0}), frameNames)
	f.Fuzz(func(t *testing.T, values, index, columns []byte) {
		_ = checkAnyFile(t, "x.npz", frameOf(values, index, columns), Options{Rows: 2, Numbered: true})
	})
}
