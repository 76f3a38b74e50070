package memory

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/eigenserve/eigenserve/internal/fault"
)

// An Account holds the reservations of one piece of work.
type Account struct {
	ledger *Ledger

	mu   sync.Mutex
	held int64
	peak int64
	used int64 // booked elsewhere, but in use for as long as this work runs
}

type accountKey struct{}

// Open returns a context whose reservations go to a new account on l.
func (l *Ledger) Open(ctx context.Context) (context.Context, *Account) {
	a := &Account{ledger: l}
	return context.WithValue(ctx, accountKey{}, a), a
}

// Uses notes that the work behind ctx keeps bytes alive that are booked
// elsewhere, so that Reserve can tell what will never fit beside them.
func Uses(ctx context.Context, bytes int64) {
	if a, ok := ctx.Value(accountKey{}).(*Account); ok {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.used += bytes
	}
}

// Footprint is the number of bytes that the work behind ctx keeps alive.
func Footprint(ctx context.Context) int64 {
	a, ok := ctx.Value(accountKey{}).(*Account)
	if !ok {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held + a.used
}

// Peak is the most that the account has held at once.
func (a *Account) Peak() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.peak
}

// Close releases all that the account still holds.
func (a *Account) Close() { a.ledger.Give(a.Withdraw(math.MaxInt64)) }

// Withdraw takes up to bytes out of the account and leaves them in use on the
// ledger, for a result that outlives the work. It returns the number taken.
func (a *Account) Withdraw(bytes int64) int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	bytes = min(bytes, a.held)
	a.held -= bytes
	return bytes
}

// Limit is the budget of the ledger behind ctx, for choosing between methods.
func Limit(ctx context.Context) float64 {
	if a, ok := ctx.Value(accountKey{}).(*Account); ok {
		return float64(a.ledger.limit)
	}
	return math.Inf(1)
}

// Reserve books bytes that the caller is about to allocate. They stay booked
// until release is called or the work ends. bytes is a float so that products
// of sizes cannot overflow. Without an account in ctx there is no limit.
//
// what names the work and instead the cheaper way, for the error: TooLarge if
// the bytes can never fit, Busy if they do not fit now.
func Reserve(ctx context.Context, bytes float64, what, instead string) (release func(), err error) {
	a, ok := ctx.Value(accountKey{}).(*Account)
	if !ok || bytes <= 0 {
		return func() {}, nil
	}
	total := float64(Footprint(ctx)) + bytes
	if limit := float64(a.ledger.limit); !(total <= limit) {
		return nil, fault.New(fault.TooLarge, "", "%s needs %s of memory, and the server allows %s; %s, or raise --memory",
			what, Format(total), Format(limit), instead)
	}
	booked := int64(bytes)
	if !a.ledger.take(ctx, booked) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, fault.New(fault.Busy, "", "%s needs %s of memory, which other requests hold; retry shortly", what, Format(bytes))
	}
	a.mu.Lock()
	a.held += booked
	a.peak = max(a.peak, a.held)
	a.mu.Unlock()
	return func() {
		a.ledger.Give(a.Withdraw(booked))
		booked = 0
	}, nil
}

// Format writes a number of bytes in binary units, such as "1.5 GiB".
func Format(bytes float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for len(units) > 1 && bytes >= 1024 {
		bytes, units = bytes/1024, units[1:]
	}
	return fmt.Sprintf("%.4g %s", bytes, units[0])
}
