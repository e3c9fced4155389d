//go:build real

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// hiveTemplate is an OpenShift Template of SelectorSyncSets, about 10 kB each. Half of them go to every cluster, and the rest to one region each.
func hiveTemplate(sets int) string {
	var text strings.Builder
	text.WriteString("apiVersion: template.openshift.io/v1\nkind: Template\nmetadata:\n  name: fleet\nparameters:\n- name: TEAM\n  value: sre\nobjects:\n")
	for i := range sets {
		fmt.Fprintf(&text, "- apiVersion: hive.openshift.io/v1\n  kind: SelectorSyncSet\n  metadata:\n    name: set%d\n  spec:\n    resourceApplyMode: Sync\n", i)
		text.WriteString("    clusterDeploymentSelector:\n      matchLabels:\n        api.openshift.com/managed: 'true'\n")
		if i%2 == 1 {
			fmt.Fprintf(&text, "        region: region%d\n", i)
		}
		text.WriteString("    resources:\n")
		for j := range 4 {
			head := fmt.Sprintf("    - apiVersion: rbac.authorization.k8s.io/v1\n      metadata:\n        name: backplane-%d-%d\n", i, j)
			text.WriteString(head + "      kind: ClusterRole\n      rules:\n")
			for k := range 15 {
				fmt.Fprintf(&text, "      - apiGroups:\n        - example.io\n        resources:\n        - things%dx%dx%d\n        verbs:\n        - get\n        - list\n        - watch\n", i, j, k)
			}
			text.WriteString(head + "      kind: ClusterRoleBinding\n      roleRef:\n        apiGroup: rbac.authorization.k8s.io\n        kind: ClusterRole\n")
			fmt.Fprintf(&text, "        name: backplane-%d-%d\n      subjects:\n      - kind: Group\n        name: ${TEAM}-%d\n", i, j, i)
		}
	}
	return text.String()
}

// BenchmarkHive compares the review of one change in a 4 MB Template of 400 sets with that in a tenth of it.
func BenchmarkHive(b *testing.B) {
	for _, c := range []struct{ name, old, new string }{
		{"added-resource", "- things2x0x0\n", "- things2x0x0\n        - secrets\n"},
		{"renamed-role", "name: backplane-2-0\n", "name: backplane-two\n"},
		{"renamed-set", "name: set2\n", "name: two\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			review := func(sets int) work {
				dir, text := b.TempDir(), hiveTemplate(sets)
				for _, version := range []string{text, strings.Replace(text, c.old, c.new, 1)} {
					write(b, filepath.Join(dir, "hack", "fleet.yaml"), version)
					commit(b, dir)
				}
				return reviewOfLastCommit(b, dir)
			}
			large, small := compare(b, review(400), review(40))
			metrics(b, map[string]float64{
				"file-MB": float64(len(hiveTemplate(400))) / (1 << 20), "ms": 1000 * large.seconds, "x-time": large.seconds / small.seconds, "peak-MB": large.peakMB,
			})
		})
	}
}
