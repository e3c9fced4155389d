//go:build real

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rbacbot/rbacbot/internal/corpus"
	"github.com/rbacbot/rbacbot/internal/review"
)

func helmTemplate(release, chart, namespace string, flags ...string) []string {
	return append([]string{"helm", "template", release, chart, "--namespace", namespace, "--skip-schema-validation"}, flags...)
}

// BenchmarkPairs reviews each pair in all its variants, against Helm on both sides: by default, and in each of those variants.
func BenchmarkPairs(b *testing.B) {
	var ratios, speedups, peaks []float64
	for _, pair := range corpus.Pairs(b) {
		b.Run(pair.Name, func(b *testing.B) {
			dir, values := pair.Repository(b), corpus.ValuesFile(b, pair.BaseValues(b))
			byDefault, inEach := work{}, work{mayFail: true}
			variants := variantFlags(b, dir)
			for _, branch := range []string{"base", "head"} {
				helm := helmTemplate(pair.Release, pair.Export(b, dir, branch), pair.Namespace, "--values", values)
				byDefault.commands = append(byDefault.commands, helm)
				for _, flags := range variants {
					inEach.commands = append(inEach.commands, slices.Concat(helm, flags))
				}
			}
			ours, helm := compare(b, command(dir, binary(b), "review", "--base", "base", "--head", "head"), byDefault)
			figures := map[string]float64{"ms": 1000 * ours.seconds, "x-two-helm-runs": ours.seconds / helm.seconds, "MB": ours.peakMB, "variants": float64(len(variants))}
			if !testing.Short() {
				figures["times-faster-than-each"] = inEach.run(b) / ours.seconds
			}
			ratios, speedups, peaks = append(ratios, figures["x-two-helm-runs"]), append(speedups, figures["times-faster-than-each"]), append(peaks, ours.peakMB)
			metrics(b, figures)
		})
	}
	b.Run("all", func(b *testing.B) {
		metrics(b, map[string]float64{
			"median-x-two-helm-runs": median(ratios), "worst-x-two-helm-runs": slices.Max(ratios),
			"median-times-faster-than-each": median(speedups), "worst-MB": slices.Max(peaks),
		})
	})
}

// variantFlags returns Helm's flags for each variant that a review of the repository renders.
func variantFlags(b *testing.B, dir string) [][]string {
	var all [][]string
	_, err := review.Review(b.Context(), review.Options{Dir: dir, Base: "base", Head: "head", Progress: func(p review.Progress) {
		for _, v := range p.Trace.Variants {
			all = append(all, corpus.HelmFlags(b, v))
		}
	}})
	if err != nil {
		b.Fatal(err)
	}
	return all
}

// BenchmarkDeclaredModule reviews a verb added to a real module that has an rbac.yaml, with both fixes proven.
func BenchmarkDeclaredModule(b *testing.B) {
	modules, _ := filepath.Glob(filepath.Join(corpus.Dir(b), "declared", "*", "rbac.yaml"))
	for _, declaration := range modules {
		name := filepath.Base(filepath.Dir(declaration))
		b.Run(name, func(b *testing.B) {
			dir := b.TempDir()
			must(b, os.CopyFS(dir, os.DirFS(filepath.Dir(declaration))))
			commit(b, dir)
			template := filepath.Join(dir, "templates", "user-authz-cluster-roles.yaml")
			text, err := os.ReadFile(template)
			must(b, err)
			before, _, _ := strings.Cut(string(text), "- get\n")
			indent := before[strings.LastIndex(before, "\n")+1:]
			write(b, template, strings.Replace(string(text), "- get\n", "- get\n"+indent+"- delete\n", 1))
			commit(b, dir)

			r, err := review.Review(b.Context(), review.Options{Dir: dir, Base: "HEAD~1"})
			must(b, err)
			if !strings.Contains(fmt.Sprint(r.Findings), "sync/extra-permission") {
				b.Fatal("the added verb is not found, so there is no fix to prove")
			}
			helm := helmTemplate(name, dir, "d8-"+name, "--values", corpus.ValuesFile(b, r.Units[0].BaseValues))
			ours, theirs := compare(b, reviewOfLastCommit(b, dir), work{commands: [][]string{helm, helm}})
			metrics(b, map[string]float64{"ms": 1000 * ours.seconds, "x-two-helm-runs": ours.seconds / theirs.seconds, "MB": ours.peakMB})
		})
	}
}

// BenchmarkLintModules lints 41 copies of the real modules: against one Helm run for each, and on two cores against one.
func BenchmarkLintModules(b *testing.B) {
	archives, _ := filepath.Glob(filepath.Join(corpus.Dir(b), "modules", "*.tar.gz"))
	dir, helm := b.TempDir(), work{}
	for i := range 41 {
		archive := strings.TrimSuffix(archives[i%len(archives)], ".tar.gz")
		name := filepath.Base(archive)
		module := filepath.Join(dir, "modules", fmt.Sprintf("%03d-%s", i, name))
		must(b, os.MkdirAll(module, 0o755))
		corpus.Run(b, module, "tar", "-xzf", archive+".tar.gz", "--no-same-owner")
		helm.commands = append(helm.commands, helmTemplate(name, module, "d8-"+name, "--values", archive+".values.yaml"))
	}
	commit(b, dir)
	lint := command(dir, binary(b), "lint")
	b.Run("against-helm", func(b *testing.B) {
		ours, theirs := compare(b, lint, helm)
		metrics(b, map[string]float64{"ms": 1000 * ours.seconds, "x-one-helm-run-each": ours.seconds / theirs.seconds, "MB": ours.peakMB})
	})
	b.Run("cores", func(b *testing.B) {
		two, one := compare(b, command(dir, "taskset", "-c", "0,1", binary(b), "lint"), command(dir, "taskset", "-c", "0", binary(b), "lint"))
		metrics(b, map[string]float64{"times-faster-on-two": one.seconds / two.seconds})
	})
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func write(b *testing.B, name, text string) {
	b.Helper()
	must(b, os.MkdirAll(filepath.Dir(name), 0o755))
	must(b, os.WriteFile(name, []byte(text), 0o644))
}
