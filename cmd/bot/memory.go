package main

import (
	"runtime"
	"runtime/debug"
)

// collectLate puts off the first garbage collection until the heap has about 48 MB, by when a
// review of ordinary size is over. After that one, the heap may grow to three times what is live.
func collectLate() {
	debug.SetGCPercent(1200)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 200)
}
