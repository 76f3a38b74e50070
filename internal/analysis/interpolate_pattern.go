package analysis

import (
	"math"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/kernel"
)

// A pattern is the gaps that some columns have in common.
type pattern struct {
	columns  []int
	known    bitset // by node
	anchored bitset // by component: it has a reading
	free     int    // the nodes to solve for
	entries  int    // roughly, in their matrix
}

type bitset []byte

func (b bitset) has(i int) bool { return b[uint(i)/8]>>(uint(i)%8)&1 != 0 }

func (b bitset) set(i int) { b[uint(i)/8] |= 1 << (uint(i) % 8) }

// isFree reports whether node i is an unknown of p's system.
func (f *filling) isFree(p *pattern, i int) bool {
	if p.known.has(i) {
		return f.tau > 0 && f.graph.Degrees()[i] > 0
	}
	return p.anchored.has(int(f.graph.Components().Of[i]))
}

// findPatterns groups the columns by their gaps, and sets their units.
func (f *filling) findPatterns() ([]*pattern, error) {
	size := (f.readings.Rows + 7) / 8
	known := make(bitset, size*f.readings.Cols)
	f.unit = make([]float64, f.readings.Cols)
	for i := range f.readings.Rows {
		for j, y := range f.readings.Row(i) {
			if math.IsInf(y, 0) {
				return nil, fault.New(fault.Invalid, fault.Index("signal", i), "is %g; a reading must be finite, or null if it is unknown", y)
			} else if !math.IsNaN(y) {
				known[j*size:].set(i)
				f.unit[j] = max(f.unit[j], math.Abs(y))
			}
		}
	}
	var patterns []*pattern
	byGaps := map[string]*pattern{}
	for j, largest := range f.unit {
		f.unit[j] = powerOfTwoNear(largest)
		own := known[j*size:][:size]
		p := byGaps[string(own)]
		if p == nil {
			p = f.newPattern(own)
			patterns, byGaps[string(own)] = append(patterns, p), p
		}
		p.columns = append(p.columns, j)
	}
	return patterns, nil
}

// powerOfTwoNear is at most x and more than half of it, or 1 if x is 0.
func powerOfTwoNear(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Ldexp(1, math.Ilogb(x))
}

func (f *filling) newPattern(known bitset) *pattern {
	components, ptr := f.graph.Components(), f.graph.Adjacency().Ptr
	p := &pattern{known: known, anchored: make(bitset, (components.Count+7)/8)}
	for i, c := range components.Of {
		if known.has(i) {
			p.anchored.set(int(c))
		}
	}
	for i := range components.Of {
		if f.isFree(p, i) {
			p.free++
			p.entries += int(ptr[i+1] - ptr[i])
		}
	}
	p.entries = p.free + int(float64(p.entries)*float64(p.free)/float64(f.graph.N()))
	return p
}

// batchPatterns packs the patterns that have unknowns into batches of one
// pattern, or of at most a panel of columns.
func batchPatterns(patterns []*pattern) (batches [][]*pattern) {
	room := 0
	for _, p := range patterns {
		if p.free == 0 {
			continue
		}
		if len(p.columns) > room {
			batches, room = append(batches, nil), kernel.PanelColumns
		}
		batches[len(batches)-1], room = append(batches[len(batches)-1], p), room-len(p.columns)
	}
	return batches
}
