package handlers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/dense"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/plot"
	"github.com/eigenserve/eigenserve/internal/spectral"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

const defaultSamples = 256

func filter(c *call) (*reply, error) {
	c.openGraph()
	f, options := required[api.Filter](c, "filter"), c.filterOptions()
	if c.format.isImage() {
		return c.curves(api.Bank{Filters: []api.Filter{f}}, "filter")
	}
	switch dtype := optional(c, "dtype", "float64"); dtype {
	case "float32":
		return filterIn[float32](c, f, options)
	case "float64":
	default:
		c.fail(fault.Invalid, "dtype", "dtype is %s; use float64 or float32", fault.Quote(dtype))
	}
	return filterIn[float64](c, f, options)
}

func filterIn[T dense.Float](c *call, f api.Filter, options spectral.FilterOptions) (*reply, error) {
	signal := c.array("signal", signalSpec)
	x := matrix[T](c, signal)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	y, err := spectral.Filter(c.ctx, c.team, c.source, f, x, options)
	if err != nil {
		return nil, err
	}
	r := c.signalReply("signal", result(c, y.Signal, signal), signal)
	r.meta = filteredMeta(y)
	return r, nil
}

func (c *call) filterOptions() spectral.FilterOptions {
	o := spectral.FilterOptions{Method: optional(c, "method", ""), Tolerance: optional(c, "tolerance", 0.0)}
	if c.has("tolerance") && o.Tolerance == 0 {
		c.fail(fault.Invalid, "tolerance", "tolerance is 0, which no floating-point method meets; use a value such as 1e-12")
	}
	return o
}

func filteredMeta[T dense.Float](y spectral.Filtered[T]) api.Meta {
	meta := api.Meta{Method: y.Method, ErrorBound: &y.ErrorBound, SplitsEigenspace: y.SplitsEigenspace}
	if y.Order >= 0 {
		meta.Order = &y.Order
	}
	return meta
}

func framedMeta(y spectral.Framed) api.Meta {
	meta := filteredMeta(y.Filtered)
	meta.FrameBounds = y.FrameBounds[:]
	return meta
}

func analyze(c *call) (*reply, error) {
	c.openGraph()
	bank, options := required[api.Bank](c, "bank"), c.filterOptions()
	if c.format.isImage() {
		return c.curves(bank, "bank")
	}
	signal := c.array("signal", signalSpec)
	x := matrix[float64](c, signal)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	y, err := spectral.Analyze(c.ctx, c.team, c.source, bank, x, options)
	if err != nil {
		return nil, err
	}
	coefficients := result(c, y.Signal, signal)
	coefficients.Shape = append(slices.Clip(signal.Shape), y.Bands)
	r := c.signalReply("coefficients", coefficients, signal)
	if r.meta = framedMeta(y); c.format == formatCSV {
		r.columns = bandColumns(signal, y.Bands)
	}
	return r, nil
}

// bandColumns names the columns of coefficients that are flattened to one row a node.
func bandColumns(signal *tensorio.Table, bands int) (names []string) {
	for f := range signal.Len() / signal.Shape[0] {
		prefix := ""
		if signal.Columns != nil {
			prefix = signal.Columns[f] + "_"
		} else if len(signal.Shape) > 1 {
			prefix = fmt.Sprintf("value_%d_", f)
		}
		for b := range bands {
			names = append(names, fmt.Sprintf("%sband_%d", prefix, b))
		}
	}
	return names
}

// signalColumns undoes bandColumns, or returns nil for other names.
func signalColumns(flattened []string, bands int) (names []string) {
	for i := 0; i < len(flattened); i += bands {
		name, ok := strings.CutSuffix(flattened[i], "_band_0")
		if !ok {
			return nil
		}
		names = append(names, name)
	}
	return names
}

func synthesize(c *call) (*reply, error) {
	c.openGraph()
	bank, options := required[api.Bank](c, "bank"), c.filterOptions()
	input := c.array("coefficients", arraySpec{perNode: true, maxRank: 3})
	coefficients := matrix[float64](c, input)
	bands := 0
	if c.err == nil {
		bands, c.err = spectral.Bands(bank)
	}
	if err := c.decoded(); err != nil {
		return nil, err
	}
	shape := []int{coefficients.Rows, coefficients.Cols / bands}
	switch rank := len(input.Shape); {
	case rank < 3 && coefficients.Cols == bands:
		shape = shape[:1]
	case rank == 3 && input.Shape[2] == bands:
	case rank == 2 && signalColumns(input.Columns, bands) != nil && coefficients.Cols%bands == 0: // As analyze writes CSV.
	default:
		return nil, fault.New(fault.Invalid, "coefficients", "the array has the shape %v, and the bank %d bands; send [n][%[2]d] or [n][F][%[2]d], as analyze returns it", input.Shape, bands)
	}
	y, err := spectral.Synthesize(c.ctx, c.team, c.source, bank, coefficients, options)
	if err != nil {
		return nil, err
	}
	like := &tensorio.Table{Array: tensorio.Array{Shape: shape}, IDHeader: input.IDHeader, Columns: signalColumns(input.Columns, bands)}
	r := c.signalReply("signal", result(c, y.Signal, like), like)
	r.meta = framedMeta(y)
	return r, nil
}

func response(c *call) (*reply, error) {
	c.openGraph()
	if c.has("filter") == c.has("bank") {
		c.fail(fault.Invalid, "filter", "send either a filter or a bank")
	}
	if c.has("bank") {
		return c.curves(required[api.Bank](c, "bank"), "bank")
	}
	return c.curves(api.Bank{Filters: []api.Filter{required[api.Filter](c, "filter")}}, "filter")
}

// curves answers with the gains of a bank that came in the given field.
func (c *call) curves(bank api.Bank, field string) (*reply, error) {
	samples := c.count("samples", defaultSamples, spectral.MaxCurveSamples)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	lambdas, gains, err := spectral.Curves(c.ctx, c.team, c.source, bank, samples)
	if f, ok := errors.AsType[*fault.Error](err); ok && field == "filter" && f.Field != "" {
		return nil, fault.New(f.Code, strings.Replace(f.Field, "bank[0]", field, 1), "%s", f.Detail)
	} else if err != nil {
		return nil, err
	}
	a := tensorio.Of(gains.Data, gains.Rows, gains.Cols)
	if field == "filter" {
		a.Shape = a.Shape[:1]
	}
	r := &reply{
		arrays: []namedArray{{name: "gains", Array: a}},
		figure: func() (plot.Figure, error) { return plot.Response(lambdas, gains), nil },
	}
	return r.with("lambdas", lambdas), nil
}
