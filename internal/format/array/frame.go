package array

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/work/memory"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

// A Frame says how the rows and columns of a table lay in its file, if that was an archive of values and index.
type Frame struct {
	Is     bool
	Turned bool    // the nodes were its columns
	Kept   []int32 // the place of each column that Layout.Columns chose
	Places []int32 // of each node among the ids, or -1; nil if they are the nodes in order
}

// isFrame reports whether the archive is a keyed array under pandas' names: values and index, and possibly columns.
func (z *npzFile) isFrame() bool {
	return z.find("values") != nil && z.find("index") != nil && (len(z.files) == 2 || len(z.files) == 3 && z.find("columns") != nil)
}

func (z *npzFile) frame(team par.Team, o Options) (*Table, error) {
	t, err := readNPYTable(z.ctx, team, z.unpack(z.find("values")), o)
	if err != nil {
		return nil, err
	}
	if len(t.Shape) == 0 {
		return nil, fault.New(fault.Invalid, "", "values is one number; give it a row for each id of index")
	}
	t.Frame.Is = true
	arena := memory.NewArena(z.ctx, "ordering the rows", "send fewer columns")
	if places := z.numberedRows(arena, o); places != nil && t.Shape[0] == o.Rows {
		t, err = t.arrange(arena, places)
	} else {
		t.RowIDs, err = z.labels("index", t.Shape[0])
	}
	if err == nil && z.find("columns") != nil {
		t.Columns, err = z.labels("columns", product(t.Shape[1:]))
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.Columns, sureIDName.MatchString); i >= 0 && o.Columns == nil {
		return nil, fault.New(fault.Invalid, "", "the column %s seems to hold ids; make it the index, as set_index does, or rename it",
			fault.Quote(t.Columns[i]))
	}
	return t, nil
}

// numberedRows returns the place of each node if the index has just their numbers, as pandas' default has.
// Spelling those out as ids would take as long as a filter.
func (z *npzFile) numberedRows(arena *memory.Arena, o Options) []int32 {
	f := z.member("index")
	if !o.Numbered || f.Kind != 'i' || !slices.Equal(f.Shape, []int{o.Rows}) {
		return nil
	}
	numbers, places := valuesOf[int64](z, f), memory.Alloc[int32](arena, o.Rows)
	if z.fail(arena.Err()); z.err != nil {
		return nil
	}
	for place, node := range numbers {
		if node < 0 || node >= int64(o.Rows) {
			return nil
		}
		places[node] = int32(place)
	}
	for node, place := range places {
		if numbers[place] != int64(node) {
			return nil
		}
	}
	return places
}

// labels reads a member that lists count texts or integers, or that has the bytes of count texts with a 0 after each.
func (z *npzFile) labels(name string, count int) ([]string, error) {
	const bytesPerLabel, longestInteger = 16, 20
	f := z.member(name)
	var joined []byte
	switch isList := slices.Equal(f.Shape, []int{count}); {
	case isList && f.IsText():
		return f.Strings(z.ctx)
	case isList && (f.Kind == 'i' || f.Kind == 'u'):
		z.fail(reserve(z.ctx, 2*(longestInteger+1)*float64(count)))
		numbers := valuesOf[int64](z, f)
		joined = make([]byte, 0, len(numbers)*(len(strconv.Itoa(count))+1))
		for _, number := range numbers {
			if f.Kind == 'u' {
				joined = append(strconv.AppendUint(joined, uint64(number), 10), 0)
			} else {
				joined = append(strconv.AppendInt(joined, number, 10), 0)
			}
		}
	case f.Kind == 'u' && f.Size == 1 && bytes.Count(f.Body, []byte{0}) == count && bytes.HasSuffix(f.Body, []byte{0}) && utf8.Valid(f.Body):
		joined = f.Body
	default:
		return nil, fault.New(fault.Invalid, "", "%s must list %d integers or texts, to match values; a text must be valid and hold no NUL",
			name, count)
	}
	if z.fail(reserve(z.ctx, float64(len(joined)+bytesPerLabel*count))); z.err != nil {
		return nil, z.err
	}
	return strings.Split(string(joined), "\x00")[:count], nil
}
