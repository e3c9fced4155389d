//go:build real

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// size is a made-up repository. Its last commit adds a verb to every rule of the changed charts.
type size struct {
	charts, changed, rules, subjects, conditions int
}

func (s size) repository(b *testing.B) string {
	dir := b.TempDir()
	for i := range s.charts {
		s.writeChart(b, dir, i, "get")
	}
	commit(b, dir)
	for i := range s.changed {
		s.writeChart(b, dir, i, "get, list")
	}
	write(b, filepath.Join(dir, "README.md"), "A change that touches no unit.\n")
	commit(b, dir)
	return dir
}

func (s size) writeChart(b *testing.B, dir string, n int, verbs string) {
	var role, values, binding strings.Builder
	head := "apiVersion: rbac.authorization.k8s.io/v1\nmetadata:\n  name: {{ .Chart.Name }}\n"
	role.WriteString(head + "kind: ClusterRole\nrules:\n")
	for i := range s.rules {
		fmt.Fprintf(&role, "- apiGroups: [example.io]\n  resources: [things%d]\n  verbs: [%s]\n", i, verbs)
	}
	for i := range s.conditions {
		fmt.Fprintf(&values, "flag%d: false\n", i)
		fmt.Fprintf(&role, "{{- if .Values.flag%d }}\n- apiGroups: [example.io]\n  resources: [extras%d]\n  verbs: [get]\n{{- end }}\n", i, i)
	}
	binding.WriteString(head + "kind: ClusterRoleBinding\nroleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: '{{ .Chart.Name }}'}\nsubjects:\n")
	for i := range s.subjects {
		fmt.Fprintf(&binding, "- {kind: Group, name: team%d}\n", i)
	}
	chart := filepath.Join(dir, "charts", fmt.Sprint("chart", n))
	write(b, filepath.Join(chart, "Chart.yaml"), fmt.Sprintf("apiVersion: v2\nname: chart%d\nversion: 1.0.0\n", n))
	write(b, filepath.Join(chart, "values.yaml"), values.String())
	write(b, filepath.Join(chart, "templates", "role.yaml"), role.String())
	write(b, filepath.Join(chart, "templates", "binding.yaml"), binding.String())
	for _, kind := range []string{"Service", "ConfigMap", "Deployment", "Ingress"} {
		write(b, filepath.Join(chart, "templates", kind+".yaml"), fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata:\n  name: chart%d\n", kind, n))
	}
}

// BenchmarkScale compares the review of a large repository or change with that of a small one.
func BenchmarkScale(b *testing.B) {
	for _, c := range []struct {
		name         string
		small, large size
	}{
		{"one-of-1000-charts-to-one-of-10", size{10, 1, 10, 2, 5}, size{1000, 1, 10, 2, 5}},
		{"1000-rules-to-100", size{1, 1, 100, 2, 5}, size{1, 1, 1000, 2, 5}},
		{"1000-subjects-to-100", size{1, 1, 10, 100, 5}, size{1, 1, 10, 1000, 5}},
		{"200-conditions-to-20", size{1, 1, 10, 2, 20}, size{1, 1, 10, 2, 200}},
		{"200-changed-charts-to-20", size{20, 20, 10, 2, 5}, size{200, 200, 10, 2, 5}},
	} {
		b.Run(c.name, func(b *testing.B) {
			large, small := compare(b, reviewOfLastCommit(b, c.large.repository(b)), reviewOfLastCommit(b, c.small.repository(b)))
			metrics(b, map[string]float64{"ms": 1000 * large.seconds, "x-time": large.seconds / small.seconds, "x-memory": large.peakMB / small.peakMB})
		})
	}
}

// BenchmarkNoUnit reviews a change that touches none of ten charts, against one Helm run of one of them.
func BenchmarkNoUnit(b *testing.B) {
	dir := size{10, 0, 10, 2, 5}.repository(b)
	ours, helm := compare(b, reviewOfLastCommit(b, dir), command(dir, helmTemplate("release", "charts/chart0", "default")...))
	metrics(b, map[string]float64{"ms": 1000 * ours.seconds, "x-one-helm-run": ours.seconds / helm.seconds})
}
