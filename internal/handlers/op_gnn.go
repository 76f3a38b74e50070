package handlers

import (
	"bytes"
	"strconv"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/gnn"
)

func putModel(c *call) (*reply, error) {
	var weights []byte
	if field := c.form.Get("weights"); field != nil {
		if weights = field.Data; !field.InPart {
			c.fail(fault.Invalid, "weights", "weights is a safetensors file; send it as a part (curl -F weights=@FILE), or give each layer its params")
		}
	}
	model := c.compile(weights)
	if err := c.decoded(); err != nil {
		return nil, err
	}
	return put(c, engine.Models, model, model.Info())
}

func (s *Server) listModels(x *exchange) error {
	return list(x, engine.Models, func(infos []api.ModelInfo, next string) any { return api.ModelPage{Models: infos, Next: next} })
}

func forward(c *call) (*reply, error) {
	c.openGraph()
	model := c.model()
	in := gnn.Input{
		Features: c.array("features", arraySpec{perNode: true, maxRank: 2, sparse: true}),
		Batch:    c.integers("batch", vectorSpec),
		Rows:     c.nodeRows("rows"),
		DType:    optional(c, "dtype", ""),
	}
	if err := c.decoded(); err != nil {
		return nil, err
	}
	output, err := model.Forward(c.ctx, c.team, c.source, in)
	if err != nil {
		return nil, err
	}
	c.results = append(c.results, output)
	r := &reply{arrays: []namedArray{{name: "output", Array: output, checked: true}}}
	if !model.Pools() {
		r.nodes, r.rows, r.input = c.graph.Nodes(), in.Rows, in.Features
	}
	return r, nil
}

func (c *call) model() (model *gnn.Model) {
	if c.has("model") == c.has("layers") {
		c.fail(fault.Invalid, "layers", "send either layers, or the id of a stored model as model")
	}
	if !c.has("model") {
		return c.compile(nil)
	}
	if id := required[string](c, "model"); c.err == nil {
		model, c.err = engine.Models.Get(c.ctx, c.task, id)
		c.err = fault.Within("model", c.err)
	}
	return model
}

func (c *call) compile(weights []byte) (model *gnn.Model) {
	if layers := required[[]api.Layer](c, "layers"); c.err == nil {
		model, c.err = gnn.Compile(c.ctx, layers, weights)
	}
	return model
}

// nodeRows decodes a list of node ids into their rows, or returns nil if the field is absent.
func (c *call) nodeRows(name string) []int {
	field := c.form.Get(name)
	if field == nil || c.err != nil {
		return nil
	}
	var ids []api.NodeID
	if bytes.HasPrefix(bytes.TrimSpace(field.Data), []byte("[")) {
		ids = required[[]api.NodeID](c, name)
	} else {
		for _, id := range c.integers(name, arraySpec{maxRank: 1}) {
			ids = append(ids, api.NodeID(strconv.Itoa(id)))
		}
	}
	rows := make([]int, len(ids))
	for i, id := range ids {
		var found bool
		if rows[i], found = c.graph.Nodes().Index(string(id)); !found {
			c.fail(fault.Invalid, fault.Index(name, i), "the graph has no node %s; list node ids, such as %s", fault.Quote(string(id)), c.graph.Nodes().Describe(0))
		}
	}
	return rows
}
