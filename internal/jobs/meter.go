package jobs

// A meter makes one fraction of the steps of a task, each of which counts to 1
// and knows of no other. The stage "compute" starts a step. Any step may be the
// last, so each covers most of what is left, and leaves the next room to move.
type meter struct {
	total      float64
	base, from float64 // the total, and the step's own count, at its start
}

func (m *meter) advance(stage string, done float64) (total float64) {
	const share = 0.9
	if stage == "compute" {
		m.base, m.from = m.total, done
	}
	if done > m.from && m.from < 1 {
		m.total = max(m.total, m.base+(1-m.base)*share*min(1, (done-m.from)/(1-m.from)))
	}
	return min(m.total, 0.999)
}
