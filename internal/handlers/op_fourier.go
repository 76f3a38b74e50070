package handlers

import (
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/plot"
	"github.com/eigenserve/eigenserve/internal/spectral"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

func spectrum(c *call) (*reply, error) {
	n := c.openGraph()
	k, end, first := c.count("k", n, n), spectral.Smallest, 0
	switch which := optional(c, "which", "smallest"); which {
	case "smallest":
	case "largest":
		end, first = spectral.Largest, n-k
	default:
		c.fail(fault.Invalid, "which", "which is %s; use smallest or largest", fault.Quote(which))
	}
	withVectors := optional(c, "vectors", false)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	if withVectors { // Before a solve that could take minutes.
		if err := memory.Check(c.ctx, 8*float64(n)*float64(k), "a reply with the eigenvectors", "ask for a smaller k"); err != nil {
			return nil, err
		}
	}
	basis, err := c.source.Spectrum(c.ctx, k, end, withVectors)
	if err != nil {
		return nil, err
	}
	r := &reply{figure: func() (plot.Figure, error) { return plot.Spectrum(basis.Values(), first), nil }}
	if withVectors {
		u, err := basis.Vectors(c.ctx, c.team)
		if err != nil {
			return nil, err
		}
		residual, err := spectral.Residual(c.ctx, c.team, c.graph, c.source.Kind(), basis.Values(), u)
		if err != nil {
			return nil, err
		}
		r.nodes, r.meta.Residual = c.graph.Nodes(), &residual
		r.arrays = []namedArray{{name: "eigenvectors", Array: tensorio.Of(u.Data, n, k), checked: true}}
	}
	return r.withEigenvalues(basis), nil
}

func (r *reply) withEigenvalues(basis *spectral.Basis) *reply {
	r.meta.SplitsEigenspace = basis.SplitsEigenspace()
	return r.with("eigenvalues", basis.Values())
}

func gft(c *call) (*reply, error) {
	n := c.openGraph()
	k, signal := c.count("k", n, n), c.array("signal", signalSpec)
	x := matrix[float64](c, signal)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	basis, err := c.source.Partial(c.ctx, k, spectral.Smallest)
	if err != nil {
		return nil, err
	}
	coefficients, err := basis.Transform(c.ctx, c.team, x)
	if err != nil {
		return nil, err
	}
	r := &reply{
		arrays:  []namedArray{{name: "coefficients", Array: result(c, coefficients, signal)}},
		columns: signal.Columns,
		figure: func() (plot.Figure, error) {
			return plot.Coefficients(basis.Values(), coefficients, signal.Columns), nil
		},
	}
	return r.withEigenvalues(basis), nil
}

func igft(c *call) (*reply, error) {
	n := c.openGraph()
	input := c.array("coefficients", arraySpec{maxRank: 2})
	coefficients := matrix[float64](c, input)
	if coefficients.Rows > n {
		c.fail(fault.Invalid, "coefficients", "there are %d rows, and the graph has %d frequencies; send one row for each of the lowest k ≤ %[2]d", coefficients.Rows, n)
	}
	if err := c.decoded(); err != nil {
		return nil, err
	}
	basis, err := c.source.Partial(c.ctx, coefficients.Rows, spectral.Smallest)
	if err != nil {
		return nil, err
	}
	signal, err := basis.Inverse(c.ctx, c.team, coefficients)
	if err != nil {
		return nil, err
	}
	r := c.signalReply("signal", result(c, signal, input), &tensorio.Table{Columns: input.Columns})
	r.meta.SplitsEigenspace = basis.SplitsEigenspace()
	return r, nil
}

func convolve(c *call) (*reply, error) {
	c.openGraph()
	signal := c.array("signal", signalSpec)
	x, kernel := matrix[float64](c, signal), matrix[float64](c, c.array("kernel", vectorSpec))
	if err := c.decoded(); err != nil {
		return nil, err
	}
	basis, err := c.source.Full(c.ctx)
	if err != nil {
		return nil, err
	}
	y, err := spectral.Convolve(c.ctx, c.team, basis, x, kernel.Data)
	if err != nil {
		return nil, err
	}
	return c.signalReply("signal", result(c, y, signal), signal), nil
}
