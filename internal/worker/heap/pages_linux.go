package heap

import "syscall"

// adviseHugePages asks for pages of 2 MB. Faulting the heap in by 4 KB takes a sixth of a review's time.
func adviseHugePages(block []byte) {
	_ = syscall.Madvise(block, syscall.MADV_HUGEPAGE) // a kernel without them goes on with small ones
}
