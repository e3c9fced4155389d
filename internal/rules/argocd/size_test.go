package argocd_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// teams writes a policy of ten lines for each team. In oneRole, all teams' lines belong to a single group.
func teams(lines int, oneRole bool) string {
	const team = "g, GROUP, ROLE;p, ROLE, applications, *, TEAM/*, allow;p, ROLE, applications, sync, TEAM/prod-*, deny;" +
		"p, ROLE, applications, delete, TEAM/prod-*, deny;p, ROLE, applications, delete/*, TEAM/prod-*, deny;p, ROLE, logs, get, TEAM/*, allow;" +
		"p, ROLE, projects, get, TEAM, allow;p, ROLE, repositories, get, TEAM/*, allow;p, ROLE, clusters, get, *, allow;p, ROLE, applicationsets, get, TEAM/*, allow;"
	var policy strings.Builder
	for i := range lines / 10 {
		name := fmt.Sprint("team", i)
		holder := name
		if oneRole {
			holder = "all"
		}
		policy.WriteString(strings.NewReplacer("GROUP", holder, "ROLE", "role:"+holder, "TEAM", name).Replace(team))
	}
	return policy.String()
}

// BenchmarkReview runs whole reviews, from git to the report. It fails if ten times the lines take over twelve times as long, or over 300 MB.
func BenchmarkReview(b *testing.B) {
	for _, c := range []struct {
		name            string
		oneRole, allNew bool
	}{{"one line added", false, false}, {"all lines new", false, true}, {"all lines new in one role", true, true}} {
		seconds := map[int]float64{}
		for _, lines := range []int{500, 5000} {
			b.Run(fmt.Sprintf("%s/%d", c.name, lines), func(b *testing.B) {
				dir, base, head := b.TempDir(), setup{policy: teams(lines, c.oneRole)}, setup{policy: teams(lines, c.oneRole) + "A(sync)"}
				if c.allNew {
					base.policy = ""
				}
				base.write(b, dir)
				commit(b, dir)
				head.write(b, dir)
				for b.Loop() {
					if r := reviewDir(b, dir); len(r.PolicyChanges) == 0 || len(r.NewFindings()) > 0 || r.PolicyInstances[0].Approximate != "" {
						b.Fatalf("%d changes, and the findings %v", len(r.PolicyChanges), r.NewFindings())
					}
				}
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.Sys>>20), "peak-MB")
				if seconds[lines] = b.Elapsed().Seconds() / float64(b.N); memory.Sys>>20 > 300 {
					b.Errorf("it took %d MB", memory.Sys>>20)
				}
			})
		}
		if ratio := seconds[5000] / seconds[500]; seconds[500] > 0 && ratio > 12 {
			b.Errorf("%s: 5,000 lines take %.1f times as long as 500", c.name, ratio)
		}
	}
}
