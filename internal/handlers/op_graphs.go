package handlers

import (
	"github.com/go-chi/chi/v5"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graphio"
	"github.com/eigenserve/eigenserve/internal/memory"
)

func putGraph(c *call) (*reply, error) {
	var read *graphio.Result
	if isBareGraph(c.form) {
		read, c.err = graphio.Read(c.ctx, c.team, "", c.form.JSON, graphio.Options{})
	} else if id := c.storedID(); id != "" {
		c.fail(fault.Invalid, "graph", "%s is an id; send the graph itself, inline or as a file part", fault.Quote(id))
	} else {
		read = c.readGraph()
	}
	if err := c.decoded(); err != nil {
		return nil, err
	}
	return put(c, engine.Graphs, read.Graph, api.GraphReply{GraphInfo: read.Graph.Info(), Format: read.Format, Weight: read.Weight})
}

func (s *Server) listGraphs(x *exchange) error {
	return list(x, engine.Graphs, func(infos []api.GraphInfo, next string) any { return api.GraphPage{Graphs: infos, Next: next} })
}

// listNodes runs as an operation does, since it may have to load the graph.
func (s *Server) listNodes(x *exchange) error {
	ctx, account := s.Engine.Admit(x.request.Context())
	r := &request{server: s, id: x.id, format: formatJSON, account: account}
	defer r.Close()
	r.op.run = func(c *call) (*reply, error) {
		g, err := engine.Graphs.Get(c.ctx, c.task, chi.URLParam(x.request, "id"))
		if err != nil {
			return nil, err
		}
		return &reply{members: []member{nodeList("nodes", g.Nodes(), nil)}}, nil
	}
	return r.run(ctx, x.respond)
}

func laplacian(c *call) (*reply, error) {
	n := c.openGraph()
	if err := c.decoded(); err != nil {
		return nil, err
	}
	l, err := c.graph.Laplacian(c.ctx, c.team, c.source.Kind())
	if err != nil {
		return nil, err
	}
	if _, err := memory.Reserve(c.ctx, 4*float64(l.Entries()), "listing the entries", "send a smaller graph"); err != nil {
		return nil, err
	}
	rows := memory.Make[int32](l.Entries())
	for row := range n {
		for p := l.Ptr[row]; p < l.Ptr[row+1]; p++ {
			rows[p] = int32(row)
		}
	}
	r := &reply{nodes: c.graph.Nodes(), members: []member{jsonMember("shape", []int{n, n})}}
	r.arrays = []namedArray{integerArray("rows", rows), integerArray("cols", l.Col)}
	return r.with("values", l.Val), nil
}
