package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/object"
)

func TestShardsJoinTheirPatches(t *testing.T) {
	shard := func(index int, follows object.Follow, file string) *Report {
		step := &Step{Follows: follows, Settles: []string{"in " + file}}
		step.SetFiles([]StepFile{{File: file, Patch: file + "\n"}})
		return &Report{Shard: Shard{index, 3}, Step: step}
	}
	quiet := &Report{Shard: Shard{3, 3}}
	merged, err := Merge([]*Report{shard(1, object.FollowTemplates, "b"), shard(2, object.FollowDeclaration, "a"), quiet})
	if err != nil {
		t.Fatal(err)
	}
	want := &Step{Patch: "a\nb\n", Files: []StepFile{{File: "a", Patch: "a\n"}, {File: "b", Patch: "b\n"}}, Settles: []string{"in a", "in b"}, Follows: object.FollowChange}
	if diff := cmp.Diff(want, merged.Step); diff != "" {
		t.Error(diff)
	}
	if merged, err = Merge([]*Report{shard(1, object.FollowTemplates, "a"), shard(2, object.FollowTemplates, "a"), quiet}); err != nil || merged.Step != nil {
		t.Errorf("two patches for one file gave %+v, %v", merged, err)
	}
}
