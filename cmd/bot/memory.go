package main

// ballast is never touched, so it costs no memory. It counts as live heap, which
// puts off the first collection until a review of ordinary size is over: most of
// what Helm allocates is garbage at once, and collecting it took a third of the time.
var ballast []byte

func deferCollection() { ballast = make([]byte, 64<<20) }
