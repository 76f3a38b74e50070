package array

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/format/npy"
	"github.com/eigenserve/eigenserve/internal/scan"
	"github.com/eigenserve/eigenserve/internal/wire"
	"github.com/eigenserve/eigenserve/internal/work/memory"
)

// A Layout is the user's word on how to read a file. The zero value leaves all to the reader.
type Layout struct {
	Header, Transpose *bool
	Columns           []string // the file's columns to keep: names, or numbers from 1
	Member            string   // of a .npz file
}

// LayoutNames lists the options that a Layout holds.
var LayoutNames = []string{"header", "transpose", "columns", "member"}

// Set takes an option whose value is JSON or bare text.
func (l *Layout) Set(name string, value []byte) error {
	const longest = 1 << 20 // bytes, which are enough to name every sensor
	value = bytes.TrimSpace(value)
	word := string(value[:min(len(value), longest)])
	_ = json.Unmarshal([]byte(word), &word) // What is no JSON string is a bare word.
	flag := map[string]**bool{"header": &l.Header, "transpose": &l.Transpose}[name]
	switch isTrue := strings.EqualFold(word, "true"); {
	case word == "" || len(value) > longest:
		return fault.New(fault.Invalid, name, "is empty or longer than %s; give it a value, or leave it out", memory.Format(longest))
	case flag != nil && !isTrue && !strings.EqualFold(word, "false"):
		return fault.New(fault.Invalid, name, "is %s; it must be true or false", fault.Quote(word))
	case flag != nil:
		*flag = &isTrue
	case name == "member":
		l.Member = strings.TrimSuffix(word, ".npy")
	default:
		return l.setColumns(word)
	}
	return nil
}

func (l *Layout) setColumns(list string) error {
	var names []wire.NodeID
	l.Columns = nil
	if list[0] != '[' {
		for name := range strings.SplitSeq(list, ",") {
			l.Columns = append(l.Columns, strings.TrimSpace(name))
		}
	} else if json.Unmarshal([]byte(list), &names) == nil {
		for _, name := range names {
			l.Columns = append(l.Columns, string(name))
		}
	}
	if l.Columns == nil || slices.Contains(l.Columns, "") {
		return fault.New(fault.Invalid, "columns", `is %s; list names or numbers from 1, as in lat,lon or [2,3]`, fault.Quote(list))
	}
	return nil
}

// Transposes reports whether the user asked for that.
func (l *Layout) Transposes() bool { return l.Transpose != nil && *l.Transpose }

// Takes reports whether a file of this name and content has a use for an option of a Layout.
func Takes(option, name string, data []byte) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	switch option {
	case "member":
		return IsNPZ(data) || extension == ".npz"
	case "header":
		others := []string{".npy", ".npz", ".mtx", ".json", ".graphml", ".gml", ".graph", ".metis"}
		return name != "" && !npy.Is(data) && !IsNPZ(data) && !IsMatrixMarket(data) && !slices.Contains(others, extension)
	}
	return name != "" || npy.Is(data) ||
		option == "transpose" && scan.First(data) == '[' && scan.First(data[scan.Space(data, 0)+1:]) == '['
}

// keepColumns keeps those of a matrix that a Layout gives by number.
func (t *Table) keepColumns(ctx context.Context, numbers []string) error {
	if err := t.Densify(ctx); err != nil {
		return err
	}
	if len(t.Shape) != 2 {
		return fault.New(fault.Invalid, "columns", "does not apply to an array of the shape %v; leave it out", t.Shape)
	}
	rows, width := t.Shape[0], t.Shape[1]
	arena := memory.NewArena(ctx, "choosing the columns", "send fewer")
	values := memory.Alloc[float64](arena, rows, len(numbers))
	if arena.Err() != nil {
		return arena.Err()
	}
	var names []string
	t.Frame.Kept = make([]int32, len(numbers))
	for k, number := range numbers {
		j := slices.Index(t.Columns, number) + 1
		if j == 0 {
			j, _ = strconv.Atoi(number)
		}
		if j < 1 || j > width {
			return fault.New(fault.Invalid, "columns", "names %s, but the array has no column of that name; give numbers from 1 to %d",
				fault.Quote(number), width)
		}
		t.Frame.Kept[k] = int32(j - 1)
		if t.Columns != nil {
			names = append(names, t.Columns[j-1])
		}
		for i := range rows {
			values[i*len(numbers)+k] = t.at(i*width + j - 1)
		}
	}
	t.Array, t.Columns = Of(values, rows, len(numbers)), names
	if len(numbers) == 1 {
		t.Shape = t.Shape[:1]
	}
	return nil
}
