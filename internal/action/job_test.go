package action

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/review"
)

func TestEachUnitHasALogGroupThatItsNameCannotLeave(t *testing.T) {
	var log strings.Builder
	newStep(func(string) string { return "" }, &log, nil).logUnit(review.Progress{
		Path: "web\n::error::##[error]", Elapsed: 1500 * time.Millisecond,
		Trace: review.Trace{Variants: []report.Witness{{Text: "with default values"}}},
	})
	want := regexp.MustCompile(`^::group::web\\n::error::## \[error\] \(1\.5s\)\n::stop-commands::\w+\n.*\n  with default values\n::\w+::\n::endgroup::\n$`)
	if !want.MatchString(log.String()) {
		t.Error(log.String())
	}
}
