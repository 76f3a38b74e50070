package gnn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eigenserve/eigenserve/internal/fault"
)

// An extent is a tensor dimension that layers share. It is 0 until the first
// tensor that has it fixes it.
type extent struct{ size int }

func fixed(size int) *extent { return &extent{size} }

// match reports whether shape fits want, and if so fixes want's open extents.
func match(shape []int, want []*extent) bool {
	if len(shape) != len(want) {
		return false
	}
	sizes := map[*extent]int{}
	for i, e := range want {
		if e.size != 0 && e.size != shape[i] || sizes[e] != 0 && sizes[e] != shape[i] || shape[i] < 1 {
			return false
		}
		sizes[e] = shape[i]
	}
	for e, size := range sizes {
		e.size = size
	}
	return true
}

func (e *extent) String() string {
	if e.size == 0 {
		return "any"
	}
	return strconv.Itoa(e.size)
}

// formatShape writes a shape as PyTorch does, such as [16, 3].
func formatShape[D int | *extent](shape []D) string {
	const longest = 8
	var sizes []string
	for _, size := range shape[:min(len(shape), longest)] {
		sizes = append(sizes, fmt.Sprint(size))
	}
	if len(shape) > longest {
		sizes = append(sizes, "…")
	}
	return "[" + strings.Join(sizes, ", ") + "]"
}

// An inventory records what became of every tensor, so that one error can
// list all that is wrong with a model.
type inventory struct {
	file       checkpoint
	taken      map[string]bool // keys of file
	parameters int

	missing, misshapen, unreadable, unused []string
}

// report returns the error that lists the faults, or nil if there are none.
func (v *inventory) report() error {
	for _, key := range slices.Sorted(maps.Keys(v.file)) {
		if !v.taken[key] {
			v.unused = append(v.unused, fault.Quote(key))
		}
	}
	var lists []string
	add := func(title string, items []string) {
		const longest = 100
		if more := len(items) - longest; more > 0 {
			items = append(items[:longest], fmt.Sprintf("and %d more", more))
		}
		if len(items) > 0 {
			lists = append(lists, title+": "+strings.Join(items, "; "))
		}
	}
	add("Missing", v.missing)
	add("Misshapen", v.misshapen)
	add("Unreadable", v.unreadable)
	add("Unused", v.unused)
	if lists == nil {
		return nil
	}
	field, keys := "weights", `"from"`
	if v.file == nil {
		field, keys = "layers", `"params"`
	}
	return fault.New(fault.Invalid, field, "the tensors do not fit the layers. %s. Check each layer's type, %s and arguments against the state_dict",
		strings.Join(lists, ". "), keys)
}
