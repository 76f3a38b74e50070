package plot

import (
	"fmt"
	"math"
	"strconv"

	gonum "gonum.org/v1/plot"
)

// An axis shows values in units of 10^exponent, so that the plotting library
// only meets moderate numbers: its own ranges and ticks overflow on others.
type axis struct {
	label    string
	integer  bool
	exponent int
	min, max float64 // in units
}

// fit makes the axis span low to high, or a visible range round them.
func (a *axis) fit(low, high float64) {
	if size := max(math.Abs(low), math.Abs(high)); size > 0 && !a.integer && (size < 1e-3 || size >= 1e5) {
		a.exponent = int(math.Floor(math.Log2(size) * math.Ln2 / math.Ln10))
	}
	a.min, a.max = a.units(low), a.units(high)
	size := max(math.Abs(a.min), math.Abs(a.max))
	if a.max-a.min <= 1e-9*size {
		margin := size / 2
		if size == 0 || a.integer {
			margin = 1
		}
		a.min, a.max = a.min-margin, a.max+margin
	}
	a.max += (a.max - a.min) / 100 // So that data ending at 1.998 gets a tick at 2.
}

// units divides in two steps, since 10^exponent itself may be subnormal.
func (a *axis) units(v float64) float64 {
	return v / math.Pow10(a.exponent/2) / math.Pow10(a.exponent-a.exponent/2)
}

func (a *axis) caption() string {
	if a.exponent == 0 {
		return a.label
	}
	return fmt.Sprintf("%s (× 1e%d)", a.label, a.exponent)
}

// Ticks marks the multiples of a step of 1, 2 or 5 times a power of ten.
func (a *axis) Ticks(low, high float64) []gonum.Tick {
	const mostSteps = 8
	least := (high - low) / mostSteps
	if a.integer {
		least = max(least, 1)
	}
	power := int(math.Floor(math.Log10(least)))
	step := math.Pow10(power)
	switch ratio := least / step; {
	case ratio > 5:
		step, power = 10*step, power+1
	case ratio > 2:
		step *= 5
	case ratio > 1:
		step *= 2
	}
	var ticks []gonum.Tick
	for k := int64(math.Ceil(low / step)); float64(k) <= high/step+1e-9; k++ {
		value := float64(k) * step
		ticks = append(ticks, gonum.Tick{Value: min(value, high), Label: strconv.FormatFloat(value, 'f', max(0, -power), 64)})
	}
	return ticks
}
