package handlers

import (
	"math"
	"slices"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/analysis"
	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

const defaultFitDegree = 10

func interpolate(c *call) (*reply, error) {
	c.openGraph()
	signal := c.array("signal", arraySpec{perNode: true, maxRank: 2, gaps: true})
	readings, tau := matrix[float64](c, signal), optional(c, "tau", 0.0)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	filled, err := analysis.Interpolate(c.ctx, c.team, c.source, readings, tau)
	if err != nil {
		return nil, err
	}
	r := c.signalReply("signal", tensorio.Of(filled.Signal.Data, signal.Shape...), signal)
	r.arrays[0].checked = true
	r.meta = api.Meta{Residual: &filled.Residual, Undetermined: len(filled.Undetermined)}
	r.members = []member{nodeList("undetermined_nodes", r.nodes, append([]int{}, filled.Undetermined...))}
	return r, nil
}

func cluster(c *call) (*reply, error) {
	n := c.openGraph()
	k, seed := c.count("k", 0, n), optional[uint64](c, "seed", 0)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	clusters, err := analysis.Cluster(c.ctx, c.team, c.source, k, seed)
	if err != nil {
		return nil, err
	}
	r := &reply{arrays: []namedArray{integerArray("labels", clusters.Labels)}, nodes: c.graph.Nodes()}
	if r.meta.K = clusters.K; c.format == formatCSV {
		r.columns = []string{"label"}
	}
	return r.with("eigenvalues", clusters.Eigenvalues).with("conductance", clusters.Conductance), nil
}

func fit(c *call) (*reply, error) {
	c.openGraph()
	before, after := c.array("signal", signalSpec), c.array("target", arraySpec{perNode: true, maxRank: 2, gaps: c.has("mask")})
	signal, target := matrix[float64](c, before), matrix[float64](c, after)
	if c.err == nil {
		matchColumns(target, after.Columns, before.Columns)
	}
	options := analysis.FitOptions{Mask: c.mask("mask"), Degree: optional(c, "degree", defaultFitDegree), Relative: optional(c, "relative", false)}
	for i := 0; c.err == nil && options.Mask != nil && i < len(target.Data); i++ {
		switch node := i / target.Cols; {
		case !math.IsNaN(target.Data[i]):
		case options.Mask[node]:
			c.fail(fault.Invalid, fault.Index("target", node), "the target of node %s is unknown, but mask marks it; give a value, or unmark it", c.graph.Nodes().Describe(node))
		default:
			target.Data[i] = 0 // It does not count.
		}
	}
	if err := c.decoded(); err != nil {
		return nil, err
	}
	fitted, err := analysis.Fit(c.ctx, c.team, c.source, signal, target, options)
	if err != nil {
		return nil, err
	}
	return &reply{meta: api.Meta{Loss: &fitted.Loss, RSquared: &fitted.RSquared}, members: []member{jsonMember("filter", fitted.Filter)}}, nil
}

// matchColumns puts the columns of m in the wanted order, if they have the same names, each once.
func matchColumns(m dense.Matrix[float64], names, wanted []string) {
	if len(names) != m.Cols || len(wanted) != m.Cols || slices.Equal(names, wanted) {
		return
	}
	place := make(map[string]int, m.Cols)
	for j, name := range wanted {
		place[name] = j
	}
	to := make([]int, m.Cols)
	for j, name := range names {
		column, found := place[name]
		if !found {
			return
		}
		to[j] = column
		delete(place, name)
	}
	given := make([]float64, m.Cols)
	for i := range m.Rows {
		copy(given, m.Row(i))
		for j, v := range given {
			m.Row(i)[to[j]] = v
		}
	}
}

// mask decodes true or false for each node, or returns nil if the field is absent.
func (c *call) mask(name string) (marked []bool) {
	for i, v := range c.integers(name, arraySpec{perNode: true, maxRank: 1, flags: true}) {
		if marked = append(marked, v == 1); v != 0 && v != 1 {
			c.fail(fault.Invalid, fault.Index(name, i), "the value is %d; give true or 1 at the nodes that count, and false or 0 at the others", v)
		}
	}
	return marked
}
