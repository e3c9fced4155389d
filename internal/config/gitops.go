package config

import "slices"

// GitOps holds what the repository's files do not tell about its Argo CD and Flux resources.
type GitOps struct {
	Coverage string   `yaml:"coverage"` // "auto" or "off"; empty for "auto"
	Variants *bool    `yaml:"variants"` // nil for true
	RepoURLs []string `yaml:"repoURLs"` // mirrors and former names of this repository
	Ignore   []string `yaml:"ignore"`   // globs; nil for the default ones
	Manual   []string `yaml:"manual"`   // globs of what is applied by hand or from another repository

	// ChartRepositories lists where charts may be fetched from, besides what the base names.
	ChartRepositories []string `yaml:"chartRepositories"`

	Applications           []string `yaml:"applications"`           // names defined elsewhere
	InstanceLabelKey       string   `yaml:"instanceLabelKey"`       // empty for app.kubernetes.io/instance
	ExportIgnoreNamespaces []string `yaml:"exportIgnoreNamespaces"` // globs; nil for the default ones
	MaxVariants            int      `yaml:"maxVariants"`            // 0 for the default
}

var samples = []string{"**/examples/**", "**/test/**", "**/tests/**", "**/testdata/**", "docs/**"}

// Ignores reports whether no entry point is looked for at a path, and no coverage asked of it.
func (g GitOps) Ignores(path string) bool {
	globs := g.Ignore
	if globs == nil {
		globs = samples
	}
	return slices.ContainsFunc(globs, func(glob string) bool { return covers(glob, path) })
}

// IsManual reports whether a path is applied by other means than the repository's roots.
func (g GitOps) IsManual(path string) bool {
	return slices.ContainsFunc(g.Manual, func(glob string) bool { return covers(glob, path) })
}

// VariantLimit returns how many deployments one review renders.
func (g GitOps) VariantLimit() int {
	switch {
	case g.Variants != nil && !*g.Variants:
		return 0
	case g.MaxVariants == 0:
		return 200
	}
	return g.MaxVariants
}
