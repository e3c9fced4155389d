//go:build real

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An operator of this many packages has a quarter more Go than the manager of kueue with its APIs: 520,000 tokens, and 1,200 calls.
const operatorPackages, filesInPackage, stepsInFile = 80, 5, 8

const operatorImports = `import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "example.com/operator/api/v1"
	"example.com/operator/kit"
)
`

const operatorStep = `
// step%[1]d brings the pods of a queue nearer to what it asks for, and goes on to the next step.
func (r *Reconciler) step%[1]d(ctx context.Context, queue *v1.Queue%[2]d, pods *corev1.PodList) error {
	counts := make(map[string]int, len(pods.Items))
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.DeletionTimestamp == nil && kit.Owns(queue.Spec.Name, pod.Labels) {
			counts[pod.Spec.NodeName] += queue.Spec.Weight * r.scale
		}
	}
	if len(counts) > queue.Spec.Weight {
		return fmt.Errorf("queue %%s is on %%d nodes: %%w", queue.Spec.Name, len(counts), kit.ErrSpread)
	}
	%[3]s
	return r.step%[4]d(ctx, queue, pods)
}
`

const operatorKit = `package kit

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

var ErrSpread = errors.New("spread too thin")

func Owns(name string, labels map[string]string) bool { return labels["queue"] == name }

func Save(ctx context.Context, c client.Client, o client.Object) error { return c.Update(ctx, o) }
`

// writeOperator writes the code, and a chart that has a value for each of its resources.
func writeOperator(b *testing.B, dir string) {
	file := func(name, text string) { write(b, filepath.Join(dir, name), text) }
	var kinds, imports, setups, rules, values strings.Builder
	for p := range operatorPackages {
		fmt.Fprintf(&kinds, "type Queue%d struct {\n\tmetav1.TypeMeta\n\tmetav1.ObjectMeta\n\tSpec Spec\n}\n", p)
		fmt.Fprintf(&imports, "\t\"example.com/operator/pkg/p%d\"\n", p)
		fmt.Fprintf(&setups, "\tctrl.NewControllerManagedBy(mgr).Complete(&p%d.Reconciler{Client: mgr.GetClient()})\n", p)
		fmt.Fprintf(&rules, "{{- if .Values.queue%[1]d }}\n- {apiGroups: [example.com], resources: [queue%[1]ds], verbs: [get, list, watch, update]}\n{{- end }}\n", p)
		fmt.Fprintf(&values, "queue%d: true\n", p)
		for f := range filesInPackage {
			text := fmt.Sprintf("package p%d\n\n%s", p, operatorImports)
			if f == 0 {
				text += "\ntype Reconciler struct {\n\tclient.Client\n\tscale int\n}\n\nfunc (r *Reconciler) Reconcile(ctx context.Context) { r.step0(ctx, nil, nil) }\n"
			}
			var steps strings.Builder
			for s := range stepsInFile {
				step, call := f*stepsInFile+s, []string{"r.List(ctx, pods)", "kit.Save(ctx, r.Client, queue)", "r.Get(ctx, client.ObjectKey{}, queue)", "r.scale++"}[min(s, 3)]
				fmt.Fprintf(&steps, operatorStep, step, p, call, (step+1)%(filesInPackage*stepsInFile))
			}
			file(fmt.Sprintf("pkg/p%d/f%d.go", p, f), text+steps.String())
		}
	}
	file("go.mod", "module example.com/operator\n\nrequire sigs.k8s.io/controller-runtime v0.24.1\n")
	file("kit/kit.go", operatorKit)
	file("api/v1/types.go", "// +groupName=example.com\npackage v1\n\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n\ntype Spec struct {\n\tName string\n\tWeight int\n}\n"+kinds.String())
	file("main.go", "package main\n\nimport (\n\tctrl \"sigs.k8s.io/controller-runtime\"\n"+imports.String()+")\n\nfunc main() {\n\tmgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})\n"+setups.String()+"}\n")
	file("chart/Chart.yaml", "apiVersion: v2\nname: operator\nversion: 1.0.0\n")
	file("chart/values.yaml", values.String())
	file("chart/templates/rbac.yaml", "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: operator}\nrules:\n"+
		"- {apiGroups: [\"\"], resources: [pods], verbs: [list, watch]}\n"+rules.String()+
		"---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: operator}\n"+
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator}\nsubjects:\n- {kind: ServiceAccount, name: operator, namespace: system}\n")
}

// BenchmarkCode reviews a change to a package that all others import, so that both sides are typed in full.
func BenchmarkCode(b *testing.B) {
	for _, c := range []struct {
		name, code string
		findings   int
	}{
		{"no-new-need", "_ = o", 0},
		{"missing-permission", "c.Delete(ctx, &corev1.Secret{})", 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			dir := b.TempDir()
			writeOperator(b, dir)
			commit(b, dir)
			changed := strings.NewReplacer("{ return c.Update", "{ "+c.code+"; return c.Update", `"errors"`, `"errors"; corev1 "k8s.io/api/core/v1"`).Replace(operatorKit)
			write(b, filepath.Join(dir, "kit/kit.go"), changed)
			commit(b, dir)
			review := reviewOfLastCommit(b, dir)
			shown := exec.Command(review.commands[0][0], review.commands[0][1:]...)
			shown.Dir = dir
			if output, err := shown.Output(); err != nil || strings.Count(string(output), "code/missing") != c.findings {
				b.Fatalf("%v: %s", err, output)
			}
			spent, _ := compare(b, review, command(dir, "true"))
			metrics(b, map[string]float64{"ms": 1000 * spent.seconds, "peak-MB": spent.peakMB})
			if spent.seconds > 3 || spent.peakMB > 500 {
				b.Errorf("took %.1f s and %.0f MB; the bounds are 3 s and 500 MB", spent.seconds, spent.peakMB)
			}
		})
	}
}
