package load

import (
	"path"
	"regexp"
	"strings"
)

// Module is a go.mod.
type Module struct {
	Dir, Path string
	Requires  map[string]string // versions, by module
}

func readModule(dir string, content []byte) *Module {
	m := &Module{Dir: dir, Requires: map[string]string{}}
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line, _, _ = strings.Cut(line, "//")
		words := strings.Fields(strings.ReplaceAll(line, `"`, ""))
		switch last := len(words) - 1; {
		case last == 1 && words[0] == "module":
			m.Path = words[1]
		case last >= 1 && strings.HasPrefix(words[last], "v") && words[0] != "exclude":
			m.Requires[words[last-1]] = words[last] // a `replace` ends alike, and comes later
		}
	}
	return m
}

// usesKubernetes spares the reading of modules that cannot call its API.
func (m *Module) usesKubernetes() bool {
	for required := range m.Requires {
		if strings.Contains(required, "k8s.io/") {
			return true
		}
	}
	return len(m.Requires) == 0 // a workspace may hold its requirements
}

// Uses reports whether a module may import another's packages.
func (m *Module) Uses(other *Module) bool {
	return other != nil && (m == other || m.Requires[other.Path] != "")
}

// ModuleOf returns the innermost module that holds a folder, or nil.
func (l *Loader) ModuleOf(dir string) (found *Module) {
	for _, m := range l.modules {
		if (m.Dir == "." || m.Dir == dir || strings.HasPrefix(dir, m.Dir+"/")) && (found == nil || found.Dir == "." || len(m.Dir) > len(found.Dir)) {
			found = m
		}
	}
	return found
}

// folderOf finds an imported package in the importer's module, or else in another of the repository.
// A generated client counts as a library: its conventions say more than its code.
func (l *Loader) folderOf(importPath, importer string) (dir string, found bool) {
	for _, m := range append([]*Module{l.ModuleOf(importer)}, l.modules...) {
		if rest, within := strings.CutPrefix(importPath+"/", m.Path+"/"); within {
			if dir = path.Join(m.Dir, rest); len(l.goFiles[dir]) > 0 && l.ModuleOf(dir) == m {
				return dir, !l.isGeneratedClient(dir)
			}
		}
	}
	return "", false
}

var (
	clientFolder = regexp.MustCompile(`(^|/)(clientset|typed|versioned|informers?|externalversions|listers?|applyconfigurations?)(/|$)`)
	generated    = regexp.MustCompile(`(?m)^// Code generated .* DO NOT EDIT`)
)

func (l *Loader) isGeneratedClient(dir string) bool {
	if !clientFolder.MatchString(dir) {
		return false
	}
	for _, name := range l.goFiles[dir] {
		if content, _ := l.files.ReadOptional(name); generated.Match(content) && !strings.Contains(name, "mock") {
			return true
		}
	}
	return false
}

func (l *Loader) importPath(dir string) string {
	m := l.ModuleOf(dir)
	if m.Dir == "." {
		return path.Join(m.Path, dir)
	}
	return m.Path + strings.TrimPrefix(dir, m.Dir)
}
