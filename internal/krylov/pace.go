package krylov

import "math"

// A pace decides when to solve the projected problem, which for a small matrix costs many steps.
type pace struct {
	patience int // the step from which another transform is considered
	step     int // of the last check
	excess   float64
	finish   int // the step at which convergence is expected; 0 if unknown
}

func (p *pace) record(step int, excess float64) {
	const usualGain = 3.5 // a step, as a logarithm, while convergence speeds up
	gain := usualGain
	if p.step > 0 {
		gain = max(1.2*(p.excess-excess)/float64(step-p.step), 1e-3)
	}
	p.step, p.excess, p.finish = step, excess, step+int(math.Ceil(min(excess/gain, mostSteps)))
}

// due reports whether a check is likely to succeed, or cheap beside the steps since the last.
func (p *pace) due(l *lanczos) bool {
	order := float64(l.done * width)
	check := order * order * (50e-9 + 0.2e-9*order)
	step := float64(l.block) * (l.transform.seconds() + l.orthogonalSeconds(l.done))
	return l.steps == p.finish || float64(l.steps-p.step)*step > 12*check
}
