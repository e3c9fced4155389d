// Package heap prepares the heap of a process that often lives for a tenth of a second.
//
// It does so in init, before Helm's packages allocate their first megabytes.
// That runs early only while the package imports next to nothing.
package heap

import (
	"runtime"
	"runtime/debug"
)

const (
	// Ballast is how many bytes the collector counts as live although they are never touched, and so
	// take no memory. That puts off its first run until a review of ordinary size is over.
	Ballast = 120 << 20

	growthPercent = 60 // below Go's 100, since the ballast counts for a small heap, and a large one should stay near its size
)

var ballast []byte //nolint:unused // it only has to stay alive

func init() {
	debug.SetGCPercent(-1)
	ballast = make([]byte, Ballast)
	// Go has no setting for huge pages, so one block is advised and freed untouched: what is allocated next lies there.
	adviseHugePages(make([]byte, Ballast*growthPercent/100))
	runtime.GC()
	debug.SetGCPercent(growthPercent)
}
