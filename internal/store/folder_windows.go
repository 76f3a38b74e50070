package store

import (
	"os"
	"time"
)

// claim has nothing to do: Windows refuses to remove a file that is open.
func claim(string) (release func(), err error) { return func() {}, nil }

// removeIfAbandoned spares recent files, for a writer closes its file a moment
// before it renames it.
func removeIfAbandoned(name string) {
	if info, err := os.Stat(name); err == nil && time.Since(info.ModTime()) > time.Hour {
		os.Remove(name)
	}
}

// syncFolder has nothing to do: os.File cannot sync a folder on Windows.
func (f *folder) syncFolder(string) error { return nil }
