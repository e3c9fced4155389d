//go:build real

package e2e

import "testing"

// With this build tag the server holds each request, and each REST answer, to GitHub's own descriptions.
func TestRealDescriptionsAllowWhatThreadsSend(t *testing.T) {
	t.Run("a thread's life", TestAThreadFollowsTheCode)
	t.Run("the fallbacks", TestAThreadThatCannotBeResolvedIsMarkedFixed)
	t.Run("pages", TestOnlyOurMarkerWithOurAuthorIsOursOnAnyPage)
	t.Run("doubles", TestWhatTwoRunsAtOnceDoubledIsRemoved)
	t.Run("file comments", TestAFileWithNoPatchGetsAFileComment)
	t.Run("faults", TestAFaultAtEachRequestOfALaterRun)
}
