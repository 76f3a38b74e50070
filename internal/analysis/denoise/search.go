package denoise

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/eigenserve/eigenserve/internal/linalg/dense"
	"github.com/eigenserve/eigenserve/internal/work/memory"
	"github.com/eigenserve/eigenserve/internal/work/par"
)

// Generalised cross-validation picks the filter H with the least ‖(I − H)y‖²/trace(I − H)², which estimates the error of predicting
// a reading from the others (see Fenu, Reichel, Rodriguez and Sadok, "GCV for Tikhonov regularization by partial SVD").
// The trace is the sum of zᵀ(I − H)z over probes z, which have random signs on a share of the readings each.

const (
	leastScale = 0.01 // It leaves a signal all but unchanged.
	firstPole  = 0.15 // It halves the gain a little above the top of the spectrum.
	poleRatio  = 2.5  // A subspace with such steps gives the steepest filter to a fiftieth of the noise.
	mostPoles  = 34   // They reach the scale of a path of ten million nodes.
	scaleRatio = 1.15 // between the candidates; the error is flat near its minimum
	mostPower  = 4    // On very smooth signals it leaves a sixth less error than 2 does.
	fewSites   = 10_000
)

// A fit is the best filter for one signal.
type fit struct {
	strength
	prior     prior
	score     float64
	noise     float64 // its estimated deviation
	spread    float64 // the deviation of the readings
	lostShare float64 // trace(I − H) over the number of readings
}

// A search fits signals that have the same gaps.
type search struct {
	ctx     context.Context
	team    par.Team
	prior   prior
	arena   *memory.Arena
	weights []float64 // 0 in the gaps
	count   float64   // of the readings

	group           []int32 // by site
	null            []float64
	masses, moments []float64 // by group

	signals, probes []subspace
	spaces          []subspace // both
}

// probeCount fills a panel while that is cheap. One probe's error is about that which the noise gives the score anyway.
func probeCount(sites int) int {
	switch {
	case sites <= fewSites:
		return 7
	case sites <= 200_000:
		return 3
	}
	return 1
}

// fitRows finds the best filter for each row of y, and sets that row of x to the result. The rows have the same gaps.
func fitRows(ctx context.Context, team par.Team, p prior, x, y dense.Matrix[float64]) ([]fit, error) {
	s := &search{ctx: ctx, team: team, prior: p, arena: memory.NewArena(ctx, what, instead)}
	defer s.arena.Free()
	s.spaces = make([]subspace, y.Rows+probeCount(y.Cols))
	s.signals, s.probes = s.spaces[:y.Rows], s.spaces[y.Rows:]
	s.weights = memory.Alloc[float64](s.arena, y.Cols)
	scratch, next := memory.Scratch[float64](s.arena, y.Cols), dense.Scratch[float64](s.arena, len(s.spaces), y.Cols)
	s.group, s.null = memory.Scratch[int32](s.arena, y.Cols), memory.Scratch[float64](s.arena, y.Cols)
	s.masses, s.moments = memory.Alloc[float64](s.arena, p.groups()), memory.Alloc[float64](s.arena, p.groups())
	if s.arena.Err() != nil {
		return nil, s.arena.Err()
	}
	s.start(next, x, y, scratch)
	fits, lost := make([]fit, y.Rows), 0.0
	for step, pole := 0, 0.0; step <= mostPoles; step, pole = step+1, max(firstPole, pole*poleRatio) {
		if err := p.smooth(next, pole); err != nil {
			return nil, err
		}
		var err error
		if next, err = s.extend(next, scratch); err != nil {
			return nil, err
		}
		if step == 0 {
			continue
		}
		// Stop once more smoothing changes nothing, or cannot win.
		before := lost
		lost = s.lost(strength{pole, 1})
		if bracketed := s.choose(fits, pole); bracketed || pole > 1 && lost-before < 0.01 {
			break
		}
	}
	for k := range fits {
		s.signals[k].addFiltered(x.Row(k), fits[k].strength)
	}
	return fits, nil
}

// eachSite takes turns with other work, but keeps to one thread and to the order.
func (s *search) eachSite(body func(lo, hi int)) {
	s.team.Alone().For(len(s.weights), 4*grain, func(_, lo, hi int) { body(lo, hi) })
}

// start sets x to the part of y that no filter changes, and the rows of first to the rest and to the probes.
func (s *search) start(first, x, y dense.Matrix[float64], scratch []float64) {
	s.eachSite(func(lo, hi int) {
		for at := lo; at < hi; at++ {
			site := s.prior.site(at)
			s.group[at], s.null[at] = int32(site.group), site.null
			if !math.IsNaN(y.At(0, at)) {
				s.weights[at] = site.weight
				s.masses[site.group] += site.weight * site.null * site.null
				s.count++
			}
		}
	})
	for k := range y.Rows {
		s.split(first.Row(k), x.Row(k), y.Row(k))
	}
	s.deal(first.View(y.Rows, 0, len(s.probes), first.Cols))
	for k := y.Rows; k < first.Rows; k++ {
		s.split(first.Row(k), scratch, first.Row(k))
	}
}

// deal gives each reading a random sign in one probe. The error of the trace comes from nearby readings that
// share a probe, so where it matters, on a small graph, each goes to the probe that has the least within two hops.
func (s *search) deal(probes dense.Matrix[float64]) {
	random, loads := rand.New(rand.NewPCG(1, 1)), make([]float64, probes.Rows)
	var near, far []tie
	clear(probes.Data)
	s.eachSite(func(lo, hi int) {
		for at := lo; at < hi; at++ {
			clear(loads)
			if probes.Cols <= fewSites {
				near = s.prior.neighbours(near[:0], at)
			}
			for _, t := range near {
				far = s.prior.neighbours(append(far[:0], t, t, t), t.to) // A neighbour counts thrice.
				for k := range loads {
					for _, u := range far {
						loads[k] += math.Abs(probes.At(k, u.to))
					}
				}
			}
			best := at % len(loads)
			if least := slices.Min(loads); least < loads[best] {
				best = slices.Index(loads, least)
			}
			if s.weights[at] > 0 {
				probes.Set(best, at, float64(1-2*random.IntN(2))/math.Sqrt(s.weights[at]))
			}
		}
	})
}

// split sets null to the part of v in R's null space, and rest, which may be v, to the rest with gaps.
func (s *search) split(rest, null, v []float64) {
	clear(s.moments)
	s.eachSite(func(lo, hi int) {
		for at := lo; at < hi; at++ {
			if s.weights[at] > 0 {
				s.moments[s.group[at]] += s.weights[at] * s.null[at] * v[at]
			}
		}
	})
	s.eachSite(func(lo, hi int) {
		for at := lo; at < hi; at++ {
			null[at] = s.null[at] * s.moments[s.group[at]] / s.masses[s.group[at]]
			rest[at] = v[at] - null[at]
			if s.weights[at] == 0 {
				rest[at] = math.NaN()
			}
		}
	})
}

// extend gives each subspace its row of m, and returns their newest vectors, with gaps.
func (s *search) extend(m dense.Matrix[float64], scratch []float64) (dense.Matrix[float64], error) {
	next := dense.Scratch[float64](s.arena, m.Rows, m.Cols)
	if s.arena.Err() != nil {
		return next, s.arena.Err()
	}
	err := s.team.Alone().Try(s.ctx, len(s.spaces), func(_, k int) error {
		newest := m.Row(k)
		for at, v := range newest {
			if math.IsNaN(v) { // in a component without readings
				newest[at] = 0
			}
		}
		s.spaces[k].extend(s.team, s.prior, newest, s.weights, scratch)
		if vectors := s.spaces[k].vectors; len(vectors) > 0 {
			newest = vectors[len(vectors)-1]
		}
		row := next.Row(k)
		for at, weight := range s.weights {
			row[at] = newest[at]
			if weight == 0 {
				row[at] = math.NaN()
			}
		}
		return nil
	})
	return next, err
}

// lost estimates trace(I − H).
func (s *search) lost(f strength) (trace float64) {
	for k := range s.probes {
		inner, _ := s.probes[k].losses(f)
		trace += inner
	}
	return trace
}

// choose sets the best fits up to the scale of the last pole. It reports whether they are final: a score is never below
// the mean squared residual, which only grows, and a filter is accurate once the poles have passed its scale.
func (s *search) choose(fits []fit, pole float64) (final bool) {
	for k := range fits {
		fits[k] = fit{strength: strength{leastScale, 1}, prior: s.prior, score: math.Inf(1)}
	}
	// Below the first pole a steep filter would touch a few hubs alone, and its score would be chance.
	for power, least := 1, leastScale; power <= mostPower; power, least = 2*power, firstPole {
		for f := (strength{least, power}); f.scale <= pole; f.scale *= scaleRatio {
			lost := s.lost(f)
			for k := range fits {
				_, squares := s.signals[k].losses(f)
				if score := s.score(squares, lost, power); score < fits[k].score {
					fits[k] = fit{f, s.prior, score, math.Sqrt(squares / lost), s.signals[k].size / math.Sqrt(s.count), lost / s.count}
				}
			}
		}
	}
	for k, f := range fits {
		_, squares := s.signals[k].losses(strength{pole, 2})
		if squares/s.count < f.score && !math.IsInf(f.score, 1) || pole < poleRatio*poleRatio*max(f.scale, 1) {
			return false
		}
	}
	return true
}

// score is the cross-validation score, with a surcharge of the size of its own scatter, which grows as the root of the
// degrees of freedom that a filter keeps. Without that, chance makes it smooth far too little in about one small problem of ten.
func (s *search) score(squares, lost float64, power int) float64 {
	// A steeper filter averages over fewer frequencies, and power 1 must win clearly. The sizes are from simulations.
	surcharge := (0.8+float64(power)/5)*math.Sqrt(max(s.count-lost, 0)) + 3*float64(max(2-power, 0))
	surcharge += 2 * math.Log(s.count/lost) // A filter that removes next to nothing is judged on a few frequencies alone.
	return s.count * squares / (lost * lost) * math.Exp(surcharge/s.count)
}
