package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"reflect"
	"strings"
	"testing"
)

var sample = []file{{"eigenserve", 0o755, []byte("binary")}, {"docs/api.md", 0o644, []byte("manual")}}

// must returns value, for calls that cannot fail on a sound archive.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestArchivesKeepNamesModesAndBytes(t *testing.T) {
	var fromTar, fromZip, want []file
	tarball := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(packTar("top", sample))))))
	packed := must(packZip("top", sample))
	for i, entry := range must(zip.NewReader(bytes.NewReader(packed), int64(len(packed)))).File {
		header := must(tarball.Next())
		fromTar = append(fromTar, file{header.Name, fs.FileMode(header.Mode), must(io.ReadAll(tarball))})
		fromZip = append(fromZip, file{entry.Name, entry.Mode(), must(io.ReadAll(must(entry.Open())))})
		want = append(want, file{"top/" + sample[i].name, sample[i].mode, sample[i].data})
	}
	if len(want) != len(sample) || !reflect.DeepEqual(fromTar, want) || !reflect.DeepEqual(fromZip, want) {
		t.Errorf("tar holds %v and zip %v, want %v", fromTar, fromZip, sample)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct {
		folder  string
		release release
		want    string
	}{
		{".", release{Version: "v1"}, "root of the repository"},
		{"../..", release{Version: "v1 -X other"}, "only letters"},
		{"../..", release{Version: "v1", Out: t.TempDir(), Targets: []string{"linux"}}, "linux/amd64"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Chdir(c.folder)
			if err := c.release.run(); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
