package handlers

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/analysis"
	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/graphio"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/par"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

func encode(c *call) (*reply, error) {
	encoder := c.encoder()
	if c.has("graphs") {
		return c.encodeList(encoder)
	}
	c.openGraph()
	if err := c.decoded(); err != nil {
		return nil, err
	}
	e, err := encoder.Encode(c.ctx, c.team, c.source)
	if err != nil {
		return nil, err
	}
	if c.format == formatNPZ {
		text, err := printItem(c.graph, analysis.Encoding{}, nil)
		if err != nil {
			return nil, err
		}
		return c.stackedReply(encoder, []analysis.Encoding{e}, [][]byte{text})
	}
	item := c.signalReply("encoding", tensorio.Of(e.Values.Data, e.Values.Rows, e.Values.Cols), &tensorio.Table{})
	if e.Eigenvalues != nil {
		item.with("eigenvalues", e.Eigenvalues).meta.Valid = &e.Valid
	}
	if c.format != formatJSON {
		return item, nil
	}
	return &reply{members: []member{onlyItem("items", item)}}, nil
}

func (c *call) encoder() (encoder *analysis.Encoder) {
	options := analysis.EncodeOptions{
		Kind: required[string](c, "kind"), K: optional[*int](c, "k", nil), Times: optional[api.Numbers](c, "times", nil),
	}
	if c.form.IsNull("drop") {
		options.Drop = "null" // The word, whether or not it is in quotes.
	} else {
		options.Drop = optional(c, "drop", "")
	}
	if c.err == nil {
		encoder, c.err = analysis.NewEncoder(options)
	}
	return encoder
}

// encodeList answers with each graph's item, printed by the worker that computed it.
func (c *call) encodeList(encoder *analysis.Encoder) (*reply, error) {
	if c.has("graph") || c.has("points") || c.graphID != "" {
		c.fail(fault.Invalid, "graphs", "the request has both graphs and a graph; send one")
	}
	if c.format != formatJSON && c.format != formatNPZ {
		c.fail(fault.NotAcceptable, "graphs", "the encodings of a list of graphs come only as JSON or .npz; accept application/json or application/x-npz")
	}
	options, sources := c.graphOptions(), c.graphList("graphs")
	if err := c.decoded(); err != nil {
		return nil, err
	}
	items, encodings := make([][]byte, len(sources)), make([]analysis.Encoding, len(sources))
	load := func(ctx context.Context, i int) (*graph.Graph, error) { return sources[i].read(ctx, options) }
	err := encoder.EncodeAll(c.ctx, c.team, len(sources), load, func(i int, g *graph.Graph, e analysis.Encoding, err error) error {
		if c.format == formatNPZ && err == nil {
			encodings[i], e = e, analysis.Encoding{}
		}
		if items[i], err = printItem(g, e, fault.Within(fault.Index("graphs", i), err)); err != nil {
			return err
		}
		return c.keepItem(cap(items[i])+8*(len(encodings[i].Values.Data)+len(encodings[i].Eigenvalues)), i, len(items))
	})
	if err != nil {
		return nil, err
	}
	if c.format == formatNPZ {
		return c.stackedReply(encoder, encodings, items)
	}
	return &reply{members: []member{printedList("items", items)}}, nil
}

// stackedReply has the graphs' rows one after another, as in a PyG batch: graph i
// has those from ptr[i] to ptr[i+1], and none if it failed. items hold all else.
func (c *call) stackedReply(encoder *analysis.Encoder, encodings []analysis.Encoding, items [][]byte) (*reply, error) {
	count, k, rows := len(encodings), encoder.Columns(), 0
	ptr, valid := make([]int32, count+1), make([]int32, count)
	for i, e := range encodings {
		rows += e.Values.Rows
		ptr[i+1], valid[i] = int32(rows), int32(e.Valid)
	}
	if rows > math.MaxInt32 {
		return nil, fault.New(fault.TooLarge, "graphs", "the graphs have %d nodes in all, and the limit is %d; send fewer in a call", rows, math.MaxInt32)
	}
	if _, err := memory.Reserve(c.ctx, 8*float64(rows+count)*float64(k), "the encodings", "send fewer graphs in a call"); err != nil {
		return nil, err
	}
	values, eigenvalues := memory.Make[float64](rows*k), make([]float64, count*k)
	c.team.For(count, 256, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			copy(values[int(ptr[i])*k:], encodings[i].Values.Data)
			copy(eigenvalues[i*k:], encodings[i].Eigenvalues)
		}
	})
	r := &reply{arrays: []namedArray{{name: "encoding", Array: tensorio.Of(values, rows, k)}, integerArray("ptr", ptr)}, members: []member{printedList("items", items)}}
	if encoder.HasEigenvalues() {
		r.arrays = append(r.arrays, namedArray{name: "eigenvalues", Array: tensorio.Of(eigenvalues, count, k)}, integerArray("valid", valid))
	}
	return r, nil
}

// keepItem books a finished item, and leaves room for those being computed: were
// they to find the budget full, the call would look worth retrying.
func (c *call) keepItem(size, i, count int) error {
	const share = 7.0 / 8
	if limit := memory.Limit(c.ctx); i+1 < count && float64(memory.Footprint(c.ctx)) > share*limit {
		return fault.New(fault.TooLarge, "graphs", "the encodings of the first %d of %d graphs nearly fill the %s of memory that the server allows; "+
			"send fewer graphs in a call, or raise --memory", i+1, count, memory.Format(limit))
	}
	_, err := memory.Reserve(c.ctx, float64(size), "the encodings", "send fewer graphs in a call")
	return err
}

// A listedGraph is inline, or else stored or the reason why it is not.
type listedGraph struct {
	inline []byte
	stored *graph.Graph
	err    error
}

func (l listedGraph) read(ctx context.Context, options graphio.Options) (*graph.Graph, error) {
	if l.inline == nil {
		return l.stored, l.err
	}
	read, err := graphio.Read(ctx, par.Serial, "", l.inline, options)
	if err != nil {
		return nil, err
	}
	return read.Graph, nil
}

// graphList splits a list of inline graphs and ids, and fetches the stored ones.
func (c *call) graphList(name string) (list []listedGraph) {
	const bytesPerItem, perBooking = 640, 1024 // enough for an item that is an error
	field := c.need(name)
	if field == nil {
		return nil
	}
	_, data, err := tensorio.Unpack(c.ctx, field.FileName, field.Data)
	if err == nil {
		data, err = tensorio.Text(c.ctx, data)
	}
	if err == nil {
		err = tensorio.EachElement(data, func(i int, value []byte) (err error) {
			item := listedGraph{inline: value}
			if id, isID := bytes.CutPrefix(value, []byte(`"`)); isID {
				item = listedGraph{}
				item.stored, item.err = engine.Graphs.Get(c.ctx, c.task, string(id[:len(id)-1]))
			}
			if list = append(list, item); i%perBooking == 0 {
				_, err = memory.Reserve(c.ctx, bytesPerItem*perBooking, "the list of graphs", "send fewer graphs in a call")
			}
			return err
		})
	}
	c.err = fault.Within(name, err)
	return list
}

// printItem prints a graph's encoding, if given, and its ids, or the fault that is the graph's own. Other failures end the call.
func printItem(g *graph.Graph, e analysis.Encoding, failure error) ([]byte, error) {
	if failure != nil {
		if f, ok := errors.AsType[*fault.Error](failure); !ok || statuses[f.Code] >= 500 {
			return nil, failure
		}
		return json.Marshal(api.Encoding{Error: problemOf(failure, "")})
	}
	const bytesPerNumber = 21
	text := append(make([]byte, 0, 64+bytesPerNumber*(len(e.Values.Data)+len(e.Eigenvalues))), '{')
	if e.Values.Rows > 0 {
		text = append(tensorio.AppendJSON(append(text, `"encoding":`...), tensorio.Of(e.Values.Data, e.Values.Rows, e.Values.Cols)), ',')
	}
	if e.Eigenvalues != nil {
		text = tensorio.AppendJSON(append(text, `"eigenvalues":`...), tensorio.Of(e.Eigenvalues, len(e.Eigenvalues)))
		text = append(strconv.AppendInt(append(text, `,"valid":`...), int64(e.Valid), 10), ',')
	}
	if nodes := g.Nodes(); !nodes.IsIndex() {
		ids, err := nodes.MarshalJSON()
		if err != nil {
			return nil, err
		}
		text = append(append(text, `"nodes":`...), ids...)
	}
	return append(bytes.TrimSuffix(text, []byte(",")), '}'), nil
}
