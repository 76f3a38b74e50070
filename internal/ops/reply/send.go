package reply

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"unicode/utf16"

	"github.com/go-json-experiment/json"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/plot"
	"github.com/eigenserve/eigenserve/internal/wire"
	"github.com/eigenserve/eigenserve/internal/work/memory"
	"github.com/eigenserve/eigenserve/internal/work/par"
	"github.com/eigenserve/eigenserve/internal/work/sched"
)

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

// A Head is what precedes the body of a reply.
type Head struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Location    string `json:"location,omitzero"`
	Meta        string `json:"meta,omitzero"`
	Length      int64  `json:"-"` // 0 if it is not known
}

// A Responder sends a reply to the client, or stores it for a job.
type Responder func(h Head, write func(io.Writer) error) error

type sender struct {
	ctx    context.Context
	job    *sched.Job
	team   par.Team
	format Format
}

// Send encodes r. No worker is held while bytes are on their way.
func (r *Reply) Send(ctx context.Context, job *sched.Job, format Format, respond Responder) error {
	s := sender{ctx, job, job.Team(), format}
	h, err := s.head(r)
	if err != nil {
		return err
	}
	if format == NPZ {
		r = r.forFrame()
	}
	var chunks [][]byte
	switch {
	case s.format == Binary:
		chunks = [][]byte{r.File}
	case s.format == NPY:
		header, data := r.Arrays[0].npy()
		chunks = [][]byte{header, data}
	case s.format == NPZ || s.format.IsImage() || r.values() <= bufferedValues:
		buffer := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		buffer.Reset()
		if err := s.encode(buffer, r); err != nil {
			return err
		}
		if s.format != NPZ {
			chunks = [][]byte{buffer.Bytes()}
		} else if chunks, err = r.npz(buffer.Bytes()); err != nil {
			return err
		}
	default:
		return s.stream(h, r, respond)
	}
	for _, chunk := range chunks {
		h.Length += int64(len(chunk))
	}
	s.job.Pause()
	return respond(h, func(w io.Writer) (err error) {
		for i := 0; i < len(chunks) && err == nil; i++ {
			_, err = w.Write(chunks[i])
		}
		return err
	})
}

func (s sender) stream(h Head, r *Reply, respond Responder) error {
	s.job.Pause()
	return respond(h, func(w io.Writer) error {
		defer s.job.Pause()
		if err := s.job.Resume(); err != nil {
			return err
		}
		return s.encode(parkingWriter{s.job, w}, r)
	})
}

type parkingWriter struct {
	job *sched.Job
	w   io.Writer
}

func (p parkingWriter) Write(b []byte) (n int, err error) {
	err = p.job.ParkIfSlow(func() (err error) {
		n, err = p.w.Write(b)
		return err
	})
	return n, err
}

// head completes and checks r, and books its encoding, while an error can still be sent.
func (s sender) head(r *Reply) (h Head, err error) {
	h = Head{Status: http.StatusOK, ContentType: string(s.format), Location: r.Location}
	for _, a := range r.Arrays {
		if !a.Checked && !a.Finite(s.team) {
			return h, fault.New(fault.Overflow, "", "computing the %s overflows; scale the input or the gains down", a.Name)
		}
	}
	if r.Created {
		h.Status = http.StatusCreated
	}
	if s.format == CSV {
		h.ContentType += "; charset=utf-8"
	}
	if s.format != JSON {
		if h.Meta, err = metaHeader(r.Meta); err != nil {
			return h, err
		}
	}
	_, err = memory.Reserve(s.ctx, s.encodingBytes(r), "encoding the reply", "accept application/x-npy")
	return h, err
}

func (s sender) encodingBytes(r *Reply) float64 {
	const bytesPerID = 48
	text := float64(min(2*bytesPerValue*r.values(), streamBytes*s.team.Size()))
	if s.format == CSV && r.isWide() {
		text += float64(len(r.Arrays[0].Raw()))
	}
	switch {
	case s.format == NPY:
		return 0
	case s.format.IsImage():
		return plot.WriteBytes
	case s.format != JSON && (r.showsIDs() || r.Meta.Undetermined > 0):
		return text + 2*float64(r.Nodes.Bytes()) + bytesPerID*float64(r.Arrays[0].Shape[0])
	}
	return text
}

// metaHeader is JSON in printable ASCII, which is all that a header can be trusted to carry.
func metaHeader(meta wire.Meta) (string, error) {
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
