package tensorio

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/eigenserve/eigenserve/internal/dense"
)

const (
	longestFloat = 25 // bytes in -0.0000012345678901234567
	floatRoom    = 48 // bytes that printing a number may touch
)

// AppendFloat appends the shortest decimal that reads back as v in its own
// precision, as a JSON number. NaN and ±Inf, which JSON lacks, become null.
func AppendFloat[T dense.Float](dst []byte, v T) []byte {
	dst = slices.Grow(dst, floatRoom)
	return dst[:len(dst)+putFloat((*[floatRoom]byte)(dst[len(dst):cap(dst)]), v)]
}

// putFloat is AppendFloat into fixed room, and returns the length.
func putFloat[T dense.Float](out *[floatRoom]byte, v T) int {
	word, fractionBits, exponentBits := math.Float64bits(float64(v)), 52, 11
	if dense.SizeOf[T]() == 4 {
		word, fractionBits, exponentBits = uint64(math.Float32bits(float32(v))), 23, 8
	}
	fraction := word & (1<<fractionBits - 1)
	biased := int(word>>fractionBits) & (1<<exponentBits - 1)
	sign := int(word>>(fractionBits+exponentBits)) & 1
	out[0] = '-'
	unsigned := (*[floatRoom - 1]byte)(out[sign:])
	bias := 1<<(exponentBits-1) - 1 + fractionBits
	mantissa := fraction | 1<<fractionBits
	switch {
	case biased == 1<<exponentBits-1:
		return copy(out[:], "null")
	case biased == 0 && fraction == 0:
		unsigned[0] = '0'
		return sign + 1
	case biased == 0:
		mantissa, biased = fraction, 1
	}
	digits, exponent := shortest(mantissa, biased-bias, fraction == 0 && biased > 1)
	return sign + putDecimal(unsigned, digits, exponent)
}

// shortest returns the decimal digits·10^k with the fewest nonzero digits that
// rounds to c·2^q, and the closest such (Giulietti's Schubfach method).
//
// k is chosen so that the interval which rounds to the float is between 1 and
// 10 units wide. It then holds at most one multiple of ten, which wins; or else
// the nearest integer inside it does. At a power of two the interval is lopsided.
func shortest(c uint64, q int, lopsided bool) (digits uint64, k int) {
	k = q * 1262611 >> 22 // ⌊log₁₀ 2^q⌋
	below := 4*c - 2
	if lopsided {
		k = (q*1262611 - 524031) >> 22 // ⌊log₁₀ (¾·2^q)⌋
		below++
	}
	scale := powersOfTen[maxPower-k]
	shift := uint(q+log2Pow10(-k)+1) & 63
	// In quarter units. An odd c loses ties, so its interval is open.
	low := scale.timesToOdd(below<<shift) + c&1
	mid := scale.timesToOdd(4 * c << shift)
	high := scale.timesToOdd((4*c+2)<<shift) - c&1

	floor := mid / 4
	roundUp := bit(mid&3+floor&1 > 2)&bit(4*floor+4 <= high) | bit(4*floor < low)
	tens := high / 40 * 10
	// Masks, here and below: the digits of measured values defeat branch prediction.
	return tens + (floor+roundUp-tens)&-bit(4*tens < low), k
}

// timesToOdd is ⌊x·(s+1)/2¹²⁸⌋ with the last bit set if a fraction was cut off.
// A remainder of 1 or less comes from rounding s alone.
func (s significand) timesToOdd(x uint64) uint64 {
	carried, _ := bits.Mul64(x, s.lo+1)
	whole, rest := bits.Mul64(x, s.hi)
	rest, carry := bits.Add64(rest, carried, 0)
	return whole + carry | bit(rest > 1)
}

// putDecimal writes digits·10^exponent, for digits in [1, 10¹⁷), and returns the length.
func putDecimal(out *[floatRoom - 1]byte, digits uint64, exponent int) int {
	count := bits.Len64(digits) * 1233 >> 12
	count += int(bit(digits >= smallPowers[count&31]))
	digits *= smallPowers[(17-count)&31]
	upper := digits / 1e8
	lead := upper / 1e8
	middle, last := spread(upper-lead*1e8), spread(digits-upper*1e8)
	zeros := bits.LeadingZeros64(last) >> 3
	zeros += bits.LeadingZeros64(middle) >> 3 & -(zeros >> 3)

	point := exponent + count // digits before the decimal point
	scientific := point < -5 || point > 16
	if scientific {
		exponent, point = point-1, 1
	}
	padding := uint(1-point) &^ uint((1-point)>>63) & 7 // zeros before the digits
	point += int(padding)

	// The digits go where they belong after the point. Then those before it move down.
	const ascii = '0' * eachByte
	binary.LittleEndian.PutUint64(out[padding+2:], middle|ascii)
	binary.LittleEndian.PutUint64(out[padding+10:], last|ascii)
	head := (lead|middle<<8)<<(8*padding) | ascii
	if point < 8 {
		unit := uint64(1) << (8 * point & 63)
		binary.LittleEndian.PutUint64(out[:], head&(unit-1)|'.'*unit|head&-unit<<8)
	} else {
		out[0] = byte(head)
		copy(out[1:], out[2:point+1])
		out[point] = '.'
	}
	length := max(int(padding)+17-zeros, point)
	length += int(bit(length > point))
	if scientific {
		length += putExponent(out[length:], exponent)
	}
	return length
}

// spread returns the eight digits of v < 10⁸, one a byte, the first lowest.
// Each step halves every group: 10486/2²⁰ and 103/2¹⁰ divide by 100 and 10.
func spread(v uint64) uint64 {
	high := v * 109951163 >> 40 // v / 10⁴
	v = high | (v-high*1e4)<<32
	high = v * 10486 >> 20 & 0x0000007f0000007f
	v = high | (v-high*100)<<16
	high = v * 103 >> 10 & 0x000f000f000f000f
	return high | (v-high*10)<<8
}

func putExponent(out []byte, exponent int) int {
	out[0], out[1] = 'e', '-'
	first := 1 + int(bit(exponent < 0))
	digits := spread(uint64(max(exponent, -exponent)))
	skipped := bits.TrailingZeros64(digits) >> 3
	binary.LittleEndian.PutUint64(out[first:], (digits|'0'*eachByte)>>(8*skipped))
	return first + 8 - skipped
}
