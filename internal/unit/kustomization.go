package unit

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/tree"
)

// KustomizationNames are the names that kustomize looks for in a folder.
var KustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// KustomizationFile is a kustomization or a Component, reduced to what can be built from the tree alone.
type KustomizationFile struct {
	Dir, Path string

	// Spec names no plugin and no chart, and each path in it starts with "./" and
	// leads into the tree, so that kustomize takes none for a URL or a repository.
	Spec types.Kustomization

	References []Reference  // the paths in Spec
	Gaps       []object.Gap // what was taken out
	Charts     []ChartEntry
	Err        error       // why the file does not parse
	Missing    []Reference // what it needs and the tree lacks

	files *tree.Tree
	root  yamlv3.Node
}

// Reference is a file or folder that a kustomization names.
type Reference struct {
	Field string
	Path  string // in the repository, with links unresolved
	At    object.Origin
}

// ReadKustomization returns the kustomization of a folder, or nil.
func ReadKustomization(files *tree.Tree, dir string) *KustomizationFile {
	for _, name := range KustomizationNames {
		k := &KustomizationFile{Dir: dir, Path: path.Join(dir, name), files: files}
		data, err := files.ReadFile(k.Path)
		if err != nil {
			continue
		}
		if k.Err = k.Spec.Unmarshal(data); k.Err != nil {
			_ = yaml.Unmarshal(data, &k.Spec) // whatever does decode still tells which files are its own
		}
		if strings.HasPrefix(k.Spec.APIVersion, "kustomize.toolkit.fluxcd.io/") {
			continue // Flux's resource of the same name
		}
		_ = yamlv3.Unmarshal(data, &k.root) // without it, everything is on line 1
		if k.confine(); k.Err != nil && len(k.References) == 0 {
			k.guessReferences(data)
		}
		return k
	}
	return nil
}

var pathLike = regexp.MustCompile(`[\w./-]*\w[\w./-]*`)

// guessReferences takes the words of a file that does not parse for paths, so that its files do not pass for plain manifests.
func (k *KustomizationFile) guessReferences(data []byte) {
	for _, word := range pathLike.FindAllString(string(data), -1) {
		if name := path.Join(k.Dir, word); k.files.Exists(name) {
			k.References = append(k.References, Reference{Field: "resources", Path: name, At: k.Start()})
		}
	}
}

// Start returns the file's first line.
func (k *KustomizationFile) Start() object.Origin { return object.Origin{File: k.Path, Line: 1} }

// IsComponent reports whether it is only ever built as a part of another.
func (k *KustomizationFile) IsComponent() bool { return k.Spec.Kind == types.ComponentKind }

// Find returns the first scalar with that text under a top-level field, or else the field's key.
// The field "" stands for any, and then only the text is looked for.
func (k *KustomizationFile) Find(field, text string) *yamlv3.Node {
	for _, mapping := range k.root.Content {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			key, value := mapping.Content[i], mapping.Content[i+1]
			if key.Value == field {
				return cmp.Or(findScalar(value, text), key)
			}
			if field == "" && findScalar(value, text) != nil {
				return findScalar(value, text)
			}
		}
	}
	return nil
}

func findScalar(n *yamlv3.Node, text string) *yamlv3.Node {
	if n.Kind == yamlv3.ScalarNode && n.Value == text {
		return n
	}
	for _, child := range n.Content {
		if found := findScalar(child, text); found != nil {
			return found
		}
	}
	return nil
}

// Locate returns the line that Find gives, or the first.
func (k *KustomizationFile) Locate(field, text string) object.Origin {
	if n := k.Find(field, text); n != nil {
		return object.Origin{File: k.Path, Line: n.Line}
	}
	return k.Start()
}

func (k *KustomizationFile) confine() {
	s := &k.Spec
	s.Resources, s.Bases = k.paths("resources", s.Resources), k.paths("bases", s.Bases)
	s.Components, s.Crds = k.paths("components", s.Components), k.paths("crds", s.Crds)
	s.Configurations = k.paths("configurations", s.Configurations)
	s.Patches, s.PatchesJson6902 = k.patches("patches", s.Patches), k.patches("patchesJson6902", s.PatchesJson6902)
	s.PatchesStrategicMerge = keep(s.PatchesStrategicMerge, func(patch *types.PatchStrategicMerge) bool {
		return k.pathOrText("patchesStrategicMerge", (*string)(patch))
	})
	s.Replacements = keep(s.Replacements, func(r *types.ReplacementField) bool { return r.Path == "" || k.path("replacements", &r.Path) })
	for i := range s.ConfigMapGenerator {
		k.generatorSources("configMapGenerator", &s.ConfigMapGenerator[i].KvPairSources)
	}
	for i := range s.SecretGenerator {
		k.generatorSources("secretGenerator", &s.SecretGenerator[i].KvPairSources)
	}
	s.Generators, s.Transformers = k.plugins("generators", s.Generators), k.plugins("transformers", s.Transformers)
	k.readCharts()
	// Validators change nothing. A schema bears only on patches to custom resources, and kustomize keeps it for later builds.
	s.HelmCharts, s.HelmChartInflationGenerator, s.HelmGlobals, s.Validators, s.OpenAPI = nil, nil, nil, nil, nil
}

// keep returns the items that pass a test, which may change them.
func keep[T any](items []T, test func(*T) bool) []T {
	var kept []T
	for _, item := range items {
		if test(&item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (k *KustomizationFile) paths(field string, written []string) []string {
	return keep(written, func(name *string) bool { return k.path(field, name) })
}

func (k *KustomizationFile) patches(field string, written []types.Patch) []types.Patch {
	return keep(written, func(p *types.Patch) bool { return p.Path == "" || k.path(field, &p.Path) })
}

var remote = regexp.MustCompile(`(?i)^(https?:|[a-z+]+://|git::|[\w-]+@|github\.com[/:])|^[\w-]+(\.[\w-]+)+/.*(//|\.git\b|\?)`)

// isText reports whether a field that takes a path or YAML holds YAML.
func isText(written string) bool {
	return !remote.MatchString(written) && (strings.Contains(written, "\n") || strings.HasPrefix(written, "{"))
}

func (k *KustomizationFile) pathOrText(field string, written *string) bool {
	return isText(*written) || k.path(field, written)
}

// path reports whether a path leads into the tree, and if so makes it unmistakably local.
func (k *KustomizationFile) path(field string, written *string) bool {
	reference := Reference{Field: field, Path: path.Join(k.Dir, *written), At: k.Locate(field, *written)}
	_, err := k.files.Resolve(reference.Path)
	switch unseen := k.files.Unseen(reference.Path); {
	case path.IsAbs(*written) || errors.Is(err, tree.ErrOutside):
		k.gap(reference.At, *written, "lies outside the repository, so it was not read")
	case unseen != nil:
		k.gap(reference.At, *written, unseen.Error())
	case err == nil:
		k.References, *written = append(k.References, reference), "./"+*written
		return true
	case remote.MatchString(*written):
		k.gap(reference.At, *written, "is remote, and nothing is fetched, so what it brings was not reviewed")
	default:
		k.Missing = append(k.Missing, reference)
	}
	return false
}

func (k *KustomizationFile) gap(at object.Origin, subject, reason string) {
	s := k.Spec
	applied, _ := json.Marshal([]any{s.Namespace, s.NamePrefix, s.NameSuffix, s.CommonLabels, s.Labels, s.Replacements}) // it was read from YAML
	k.Gaps = append(k.Gaps, object.Gap{Origin: at, Kind: object.UnseenSource, Reason: object.Quote(subject) + " " + reason, Input: string(applied)})
}

// generatorSources passes over files that are missing: those of Secrets are rarely checked in.
func (k *KustomizationFile) generatorSources(field string, sources *types.KvPairSources) {
	missing := k.Missing
	if sources.EnvSource != "" {
		sources.EnvSources, sources.EnvSource = append(sources.EnvSources, sources.EnvSource), ""
	}
	sources.EnvSources = k.paths(field, sources.EnvSources)
	sources.FileSources = keep(sources.FileSources, func(source *string) bool { return k.keyedPath(field, source) })
	k.Missing = missing
}

// keyedPath is path for a generator's "key=path" or "path".
func (k *KustomizationFile) keyedPath(field string, source *string) bool {
	start := strings.Index(*source, "=") + 1
	name := (*source)[start:]
	local := k.path(field, &name)
	*source = (*source)[:start] + name
	return local
}
