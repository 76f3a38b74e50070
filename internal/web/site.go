package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// mediaTypes stands in for package mime, whose answers vary with the machine.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// A site is a fixed set of files under one content security policy.
type site struct {
	policy   string
	files    map[string]*file // by path
	notFound http.Handler
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f, ok := s.files[r.URL.Path]
	if !ok {
		s.notFound.ServeHTTP(w, r)
		return
	}
	content, etag := f.load()
	header := w.Header()
	header.Set("Content-Type", f.mediaType)
	header.Set("Content-Security-Policy", s.policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache") // Checked by ETag, so that an upgrade shows at once.
	header.Set("ETag", etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// A file is read, and unpacked if its name ends in ".gz", on first use.
type file struct {
	mediaType string
	load      func() (content []byte, etag string)
}

func newFile(folder fs.FS, name string) *file {
	plainName, packed := strings.CutSuffix(name, ".gz")
	return &file{mediaType: mediaTypes[path.Ext(plainName)], load: sync.OnceValues(func() ([]byte, string) {
		content, err := fs.ReadFile(folder, name)
		if err == nil && packed {
			content, err = unpack(content)
		}
		if err != nil {
			panic(fmt.Sprintf("web: embedded file %s: %v", name, err))
		}
		sum := sha256.Sum256(content)
		return content, fmt.Sprintf(`"%x"`, sum[:12])
	})}
}

func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
