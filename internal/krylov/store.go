package krylov

import (
	"context"

	"github.com/eigenserve/eigenserve/internal/memory"
)

// A store lends the panels of one search, and books their memory.
type store struct {
	rows      int
	all, free []panel
	booked    float64
	releases  []func()
}

func (s *store) panelBytes() float64 { return 9 * width * float64(s.rows) } // Borrow rounds up by an eighth.

// book raises the reservation to cover that many bytes.
func (s *store) book(ctx context.Context, bytes float64) error {
	if bytes <= s.booked {
		return nil
	}
	release, err := reserve(ctx, bytes-s.booked)
	if err == nil {
		s.booked, s.releases = bytes, append(s.releases, release)
	}
	return err
}

func reserve(ctx context.Context, bytes float64) (release func(), err error) {
	return memory.Reserve(ctx, bytes, "the partial eigendecomposition", "ask for a smaller k")
}

// take returns a panel with arbitrary contents.
func (s *store) take() panel {
	if len(s.free) == 0 {
		s.all = append(s.all, memory.Borrow[float64](s.rows*width))
		return s.all[len(s.all)-1]
	}
	p := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return p
}

func (s *store) give(panels ...panel) { s.free = append(s.free, panels...) }

func (s *store) close() {
	for _, p := range s.all {
		memory.Return(p)
	}
	for _, release := range s.releases {
		release()
	}
}
