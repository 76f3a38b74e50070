package array

import (
	"context"
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/work/memory"
)

// A Leeway says how the rows of a keyed table may differ from the nodes.
type Leeway struct {
	Gaps  bool // a node may lack a row, and gets one of NaN
	Spare bool // if each node has a row, those of other ids are left out
}

// Align returns a table that is keyed by node with its rows in the graph's order, and without their ids.
func (t Table) Align(ctx context.Context, nodes *graph.Nodes, leeway Leeway) (*Table, error) {
	arena := memory.NewArena(ctx, "ordering the rows", "send fewer columns")
	places := memory.Alloc[int32](arena, nodes.Len())
	if arena.Err() != nil {
		return nil, arena.Err()
	}
	if err := t.findRows(nodes, places, leeway); err != nil {
		return nil, err
	}
	return t.arrange(arena, places)
}

// arrange gives each node the row at its place, or one of NaN for -1.
func (t Table) arrange(arena *memory.Arena, places []int32) (*Table, error) {
	n, width := len(places), product(t.Shape[1:])
	t.RowIDs, t.aligned = nil, true
	if t.Shape[0] == n && slices.IsSorted(places) && !slices.Contains(places, -1) {
		return &t, nil
	}
	values := memory.Alloc[float64](arena, n, width)
	if arena.Err() != nil {
		return nil, arena.Err()
	}
	given := As[float64](t.Array)
	for node, place := range places {
		row := values[node*width:][:width]
		if place >= 0 {
			copy(row, given[int(place)*width:])
			continue
		}
		for j := range row {
			row[j] = math.NaN()
		}
	}
	t.Array = Of(values, append([]int{n}, t.Shape[1:]...)...)
	if t.Frame.Is {
		t.Frame.Places = places
	}
	return &t, nil
}

// findRows gives each node the place of its row, or -1.
func (t *Table) findRows(nodes *graph.Nodes, places []int32, leeway Leeway) error {
	line := "row"
	if t.Turned {
		line = "column"
	}
	for node := range places {
		places[node] = -1
	}
	stranger := -1
	for i, id := range t.RowIDs {
		switch node, found := nodes.Index(id); {
		case found && places[node] >= 0:
			return invalid("has two %ss for the node %s; keep one", line, nodes.Describe(node))
		case found:
			places[node] = int32(i)
		case stranger < 0:
			stranger = i
		}
	}
	absent := slices.Index(places, -1)
	if stranger >= 0 && (!leeway.Spare || absent >= 0) {
		return invalid("has a %s for %s, which is not a node of the graph; its ids run from %s to %s, and letter case and spaces count",
			line, fault.Quote(t.RowIDs[stranger]), nodes.Describe(0), nodes.Describe(nodes.Len()-1))
	}
	if !leeway.Gaps && absent >= 0 {
		return invalid("has %ss for %d of the %d nodes, and none for the node %s; give each node a %[1]s, or fill the gaps with interpolate",
			line, len(t.RowIDs), nodes.Len(), nodes.Describe(absent))
	}
	return nil
}

func invalid(format string, args ...any) error { return fault.New(fault.Invalid, "", format, args...) }

// ForNodes describes a graph to the reader of an array with one row a node.
func ForNodes(nodes *graph.Nodes) Options {
	return Options{Rows: nodes.Len(), IsNode: func(id string) bool {
		_, found := nodes.Index(id)
		return found
	}}
}
