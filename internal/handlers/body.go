package handlers

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/eigenserve/eigenserve/internal/fault"
	"github.com/eigenserve/eigenserve/internal/memory"
)

const (
	// slowestUpload, in bytes a second, keeps a trickling client from holding its booking for long.
	slowestUpload = 32 << 10
	// requestOverhead covers a request's goroutine, connection buffers and small reply.
	requestOverhead = 64 << 10
	smallerBody     = "store the graph once, or send arrays as .npy"
)

// readBody books the body's memory and reads it into a borrowed buffer.
func (x *exchange) readBody(ctx context.Context) ([]byte, error) {
	if encoding := x.request.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, fault.New(fault.Malformed, "", "the body has the Content-Encoding %s; send it plain, with large files as gzipped parts", fault.Quote(encoding))
	}
	limit, length := x.server.MaxBody, x.request.ContentLength
	if length > limit {
		return nil, bodyTooLarge(memory.Format(float64(length)), limit)
	}
	in := &pacedBody{exchange: x}
	body, err := in.readAll(ctx, length, limit)
	if fault.CodeOf(err) == fault.Busy && (in.read > 0 || x.request.Header.Get("Expect") == "") {
		// Closing on unread bytes would reset the connection before the client sees the 503.
		_, _ = io.CopyN(io.Discard, in, limit)
	}
	if err == nil {
		x.readBy(time.Time{}) // A deadline that passed later would cancel the computation.
	}
	return body, err
}

func bodyTooLarge(size string, limit int64) error {
	return fault.New(fault.TooLarge, "", "the body has %s, and the server allows %d bytes (%s); %s, or raise --max-body",
		size, limit, memory.Format(float64(limit)), smallerBody)
}

// A pacedBody fails once the client stalls or falls behind slowestUpload.
type pacedBody struct {
	*exchange
	first time.Time
	read  int64
}

func (b *pacedBody) Read(p []byte) (int, error) {
	now := time.Now()
	if b.first.IsZero() {
		b.first = now
	}
	if now.Sub(b.start) > b.server.ClientTimeout/100 { // Until then, the deadline from the request's start is as good.
		behind := now.Sub(b.first) - time.Duration(b.read/slowestUpload)*time.Second
		b.readBy(now.Add(b.server.ClientTimeout - max(behind, 0)))
	}
	n, err := b.request.Body.Read(p)
	b.read += int64(n)
	return n, err
}

// readAll reads length bytes or, if length is negative, up to limit into a buffer that doubles.
func (b *pacedBody) readAll(ctx context.Context, length, limit int64) (body []byte, err error) {
	release := func() {}
	for size := int64(16 << 10); ; size *= 2 {
		if size = min(size, limit+1); length >= 0 {
			size = length
		}
		releaseOld := release
		if release, err = memory.Reserve(ctx, float64(size+size/8+requestOverhead), "the request body", smallerBody); err != nil {
			return nil, err
		}
		grown := memory.Borrow[byte](int(size))
		filled := copy(grown, body)
		memory.Return(body)
		releaseOld()
		body = grown

		for n := 0; filled < len(body) && err == nil; filled += n {
			n, err = b.Read(body[filled:])
		}
		switch {
		case int64(filled) > limit:
			return nil, bodyTooLarge("too many bytes", limit)
		case errors.Is(err, io.EOF), int64(filled) == length:
			return body[:filled], nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, fault.New(fault.Timeout, "", "the body stalled after %d bytes; send it within %v, or at %d KiB/s or more", filled, b.server.ClientTimeout, slowestUpload>>10)
		case err != nil:
			return nil, fault.New(fault.Malformed, "", "the body breaks off after %d bytes; send it again", filled)
		}
	}
}
