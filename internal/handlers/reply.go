package handlers

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
	"unicode/utf16"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/api"
	"github.com/eigenserve/eigenserve/internal/engine"
	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/graph"
	"github.com/eigenserve/eigenserve/internal/memory"
	"github.com/eigenserve/eigenserve/internal/plot"
	"github.com/eigenserve/eigenserve/internal/tensorio"
)

// A reply is an operation's answer, in no format yet.
type reply struct {
	status   int // 0 means 200
	location string
	object   any // the whole of a reply that is only ever JSON

	meta    api.Meta
	arrays  []namedArray // the first is the main one
	members []member     // what else the JSON form has

	nodes   *graph.Nodes // set if the rows of the main array are nodes
	rows    []int        // which nodes, if not all
	input   *tensorio.Table
	columns []string

	figure func() (plot.Figure, error)
}

// signalReply answers with one row a node, labelled as the input was.
func (c *call) signalReply(name string, a tensorio.Array, input *tensorio.Table) *reply {
	return &reply{arrays: []namedArray{{name: name, Array: a}}, nodes: c.graph.Nodes(), input: input, columns: input.Columns}
}

func (r *reply) with(name string, values []float64) *reply {
	r.arrays = append(r.arrays, namedArray{name: name, Array: tensorio.Of(values, len(values))})
	return r
}

// values is about how many numbers the reply has.
func (r *reply) values() (n int) {
	for _, a := range r.arrays {
		n += a.Len() + len(a.integers)
	}
	for _, m := range r.members {
		n += m.values
	}
	return n
}

const (
	// A reply of up to bufferedValues is encoded whole, and a longer one as it is sent.
	bufferedValues = 16 << 10
	bytesPerValue  = 26
	// streamBytes covers the blocks of text that one thread of an encoder holds.
	streamBytes = 2 << 20
)

var (
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}
)

// deliver encodes r. No worker is held while bytes are on their way.
func (c *call) deliver(r *reply, respond responder) error {
	h, err := c.head(r)
	if err != nil {
		return err
	}
	var chunks [][]byte
	switch {
	case c.format == formatNPY:
		header, data := r.arrays[0].npy()
		chunks = [][]byte{header, data}
	case c.format == formatNPZ:
		if chunks, err = r.npz(c.team); err != nil {
			return err
		}
	case c.format.isImage() || r.values() <= bufferedValues:
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		buffer.Reset()
		if err := c.encode(buffer, r); err != nil {
			return err
		}
		chunks = [][]byte{buffer.Bytes()}
	default:
		return c.stream(h, r, respond)
	}
	for _, chunk := range chunks {
		h.length += int64(len(chunk))
	}
	c.task.Pause()
	return respond(h, c.timing, func(w io.Writer) (err error) {
		for i := 0; i < len(chunks) && err == nil; i++ {
			_, err = w.Write(chunks[i])
		}
		return err
	})
}

func (c *call) stream(h head, r *reply, respond responder) error {
	c.task.Pause()
	return respond(h, c.timing, func(w io.Writer) error {
		defer c.task.Pause()
		if err := c.task.Resume(); err != nil {
			return err
		}
		return c.encode(parkingWriter{c.task, w}, r)
	})
}

type parkingWriter struct {
	task *engine.Task
	w    io.Writer
}

func (p parkingWriter) Write(b []byte) (n int, err error) {
	err = p.task.ParkIfSlow(func() (err error) {
		n, err = p.w.Write(b)
		return err
	})
	return n, err
}

// head completes and checks r, and books its encoding, while an error can still be sent.
func (c *call) head(r *reply) (h head, err error) {
	h = head{Status: max(r.status, http.StatusOK), ContentType: string(c.format), Location: r.location}
	for _, a := range r.arrays {
		if !a.checked && !a.Finite(c.team) {
			return h, fault.New(fault.Overflow, "", "computing the %s overflows; scale the input or the gains down", a.name)
		}
	}
	if r.meta.Weight = c.weight; c.source != nil && c.source.Origin() != "" {
		r.meta.Cache = c.source.Origin()
	}
	if c.format == formatCSV {
		h.ContentType += "; charset=utf-8"
	}
	if c.format != formatJSON {
		if h.Meta, err = metaHeader(r.meta); err != nil {
			return h, err
		}
	}
	_, err = memory.Reserve(c.ctx, c.encodingBytes(r), "encoding the reply", "accept application/x-npy")
	return h, err
}

func (c *call) encodingBytes(r *reply) float64 {
	const bytesPerID = 48
	text := float64(min(2*bytesPerValue*r.values(), streamBytes*c.team.Size()))
	switch {
	case c.format == formatNPY:
		return 0
	case c.format.isImage():
		return plot.WriteBytes
	case c.format != formatJSON && (r.showsIDs() || r.meta.Undetermined > 0):
		return text + 2*float64(r.nodes.Bytes()) + bytesPerID*float64(r.arrays[0].Shape[0])
	}
	return text
}

// metaHeader is JSON in printable ASCII, which is all that a header can be trusted to carry.
func metaHeader(meta api.Meta) (string, error) {
	if name := []rune(meta.Weight); len(name) > 100 {
		meta.Weight = string(name[:100]) + "…"
	}
	text, err := json.Marshal(meta)
	var ascii []byte
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < 0x7f {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	return string(ascii), err
}
