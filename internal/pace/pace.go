// Package pace holds a flow of documents to a rate.
package pace

import (
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"
)

// stepsPerSecond spreads a second's documents, so that the server sees no bursts.
const stepsPerSecond = 20

// Limit is a ceiling on documents a second. A nil *Limit is no ceiling.
type Limit struct{ bucket *rate.Limiter }

// PerSecond returns the limit for that many documents, or nil for zero.
func PerSecond(documents int) *Limit {
	if documents <= 0 {
		return nil
	}
	bucket := rate.NewLimiter(rate.Limit(documents), max(1, documents/stepsPerSecond))
	bucket.AllowN(time.Now(), bucket.Burst()) // no head start
	return &Limit{bucket}
}

// Step is the most documents that should be moved at once.
func (l *Limit) Step() int {
	if l == nil {
		return math.MaxInt
	}
	return l.bucket.Burst()
}

// Wait blocks until that many more documents may be moved, or ctx ends.
func (l *Limit) Wait(ctx context.Context, documents int) error {
	for ; l != nil && documents > 0; documents -= l.Step() {
		if err := l.bucket.WaitN(ctx, min(documents, l.Step())); err != nil {
			return err
		}
	}
	return ctx.Err()
}
