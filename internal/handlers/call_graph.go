package handlers

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/form"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/graphio"
	"github.com/eigenserve/eigenserve/internal/par"
)

// readingShare is the part of a job's progress that goes to making its graph from points.
const readingShare = 0.3

// graphFields give a graph, and say how to read it.
var graphFields = append([]string{"graph", "points"}, graphio.OptionNames()...)

// isBareGraph reports whether a JSON body is a graph itself, and not a list of fields.
func isBareGraph(f *form.Form) bool {
	return f.JSON != nil && slices.ContainsFunc(f.Fields, func(field form.Field) bool { return graphio.IsGraphMember(field.Name) })
}

// openGraph decodes the graph and the kind of Laplacian, and returns the number of nodes.
func (c *call) openGraph() int {
	name := optional(c, "laplacian", "")
	if c.err != nil {
		return 0
	}
	kind, err := graph.ParseKind(name)
	if c.err = err; err != nil {
		return 0
	}
	id := c.storedID()
	if id != "" && c.err == nil {
		c.graph, err = engine.Graphs.Get(c.ctx, c.task, id)
		c.err = fault.Within("graph", err)
	} else if read := c.readGraph(); read != nil {
		c.graph, c.weight, c.unordered = read.Graph, read.Weight, read.Unordered
	}
	if c.err != nil {
		return 0
	}
	c.source = c.task.Source(c.graph, kind, id != "")
	return c.graph.N()
}

// storedID returns the id by which the request names its graph, if it does.
func (c *call) storedID() string {
	id, field := c.graphID, c.form.Get("graph")
	if field != nil && field.IsWord() {
		if id = required[string](c, "graph"); id == "" || path.Ext(id) != "" && !strings.Contains(id, "..") {
			c.fail(fault.Invalid, "graph", "%s is not a graph or a graph's id; send a file as a file part (curl -F graph=@FILE)", fault.Quote(id))
		}
	}
	if c.graphID != "" && (id != c.graphID || field != nil && !field.IsWord()) {
		c.fail(fault.Invalid, "graph", "the URL names the graph %s and the body another; send one", fault.Quote(c.graphID))
	}
	for _, field := range c.form.Fields {
		if id != "" && (field.Name == "points" || c.isGraphOption(field.Name)) {
			c.fail(fault.Invalid, field.Name, "%s cannot change a stored graph; give it when you upload the graph", field.Name)
		}
	}
	return id
}

// readGraph reads a graph that is in the request, or returns nil after a failure.
func (c *call) readGraph() *graphio.Result {
	name, options := "graph", c.graphOptions()
	if c.has("points") {
		if name = "points"; c.has("graph") {
			c.fail(fault.Invalid, "points", "the request has both graph and points; send one")
		}
	}
	field := c.need(name)
	if field == nil {
		return nil
	}
	fileName := field.FileName
	if name == "points" {
		c.err = options.Set(c.ctx, "format", []byte("points"))
	}
	if fileName == "" && field.InPart && !bytes.HasPrefix(bytes.TrimSpace(field.Data), []byte("{")) || fileName == "" && name == "points" {
		fileName = "-"
	}
	if c.err != nil {
		return nil
	}
	read, err := graphio.Read(par.Portion(c.ctx, 0, readingShare), c.team, fileName, field.Data, options)
	if f, ok := errors.AsType[*fault.Error](err); !ok || !graphio.IsOption(f.Field) || !c.has(f.Field) && fileName == "" {
		err = fault.Within(name, err)
	}
	if c.err = err; err != nil {
		return nil
	}
	return read
}

// isGraphOption leaves a name that has two meanings, such as fit's target, to the operation.
func (c *call) isGraphOption(name string) bool {
	return graphio.IsOption(name) && !slices.Contains(c.op.fields, name)
}

func (c *call) graphOptions() (options graphio.Options) {
	for _, field := range c.form.Fields {
		if c.err == nil && c.isGraphOption(field.Name) {
			c.err = options.Set(c.ctx, field.Name, field.Data)
		}
	}
	return options
}
