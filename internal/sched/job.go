package sched

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eigenserve/eigenserve/internal/par"
)

// A Job is work that has been admitted.
type Job struct {
	scheduler *Scheduler
	ctx       context.Context
	overdue   atomic.Bool // its turn is up

	mu      sync.Mutex
	lane    Lane
	running bool
	parked  int
	timer   *time.Timer
	queued  time.Duration
}

// Team returns the threads of the job.
func (j *Job) Team() par.Team { return j.scheduler.threads.Team(j) }

// Queued is the time that the job has spent waiting for a slot.
func (j *Job) Queued() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.queued
}

// Park gives up the job's slot while it calls wait, so that a worker is never
// held by another job, the store or a slow client.
func (j *Job) Park(wait func() error) (err error) {
	j.mu.Lock()
	j.parked++
	j.leave()
	j.mu.Unlock()
	defer func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.parked--; j.parked == 0 {
			err = cmp.Or(err, j.enter(false))
		}
	}()
	return wait()
}

// Yield moves a job whose turn is up to the back of the Bulk lane.
func (j *Job) Yield() {
	if !j.overdue.Load() {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.overdue.Swap(false) && j.running {
		j.leave()
		j.lane = Bulk
		_ = j.enter(false) // A cancelled job goes on without a slot, to its next look at the context.
	}
}

func (j *Job) end() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.leave()
}

func (j *Job) enter(isNew bool) error {
	start := time.Now()
	err := j.scheduler.acquire(j.ctx, j.lane, isNew)
	j.queued += time.Since(start)
	if err != nil {
		return err
	}
	j.running = true
	if turn := turns[j.lane]; turn > 0 {
		j.timer = time.AfterFunc(turn, func() { j.overdue.Store(true) })
	}
	return nil
}

func (j *Job) leave() {
	if !j.running {
		return
	}
	if j.timer != nil {
		j.timer.Stop()
	}
	j.running = false
	j.scheduler.release(j.lane)
}
