package dag

import (
	"maps"
	"slices"
	"sync"
)

// chores runs upkeep in the background, one of each name at a time.
type chores struct {
	running sync.Map
	group   sync.WaitGroup
}

func (c *chores) start(name string, do func()) {
	if _, busy := c.running.LoadOrStore(name, true); !busy {
		c.group.Go(func() {
			defer c.running.Delete(name)
			do()
		})
	}
}

func (c *chores) wait() { c.group.Wait() }

// packIfDue merges our small packs once enough have gathered.
func (r *Repo) packIfDue() {
	if !r.git.RollUpDue() {
		return
	}
	r.chores.start("pack", func() {
		_ = r.git.RollUp() // it backs off by itself, and Status reports why
		if r.git.Rest(); r.options.Watch {
			r.git.Warm()
		}
	})
}

// Tidy does the work that recording puts off: it brings the index up to date,
// saves the file cache, and after the end of a turn checks the watcher with a
// scan. A long-lived program calls it when idle. Nothing depends on it but speed,
// and the capture of changes that no watcher can see.
func (r *Repo) Tidy() {
	r.turn.Lock()
	r.tidyFiles()
	keys := slices.Collect(maps.Keys(r.unindexed))
	clear(r.unindexed)
	r.turn.Unlock()
	for _, key := range keys {
		r.updateIndex(key)
	}
}
