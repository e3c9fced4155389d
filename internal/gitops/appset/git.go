package appset

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/gobwas/glob"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile/located"
)

func (x *expander) git(options *located.Value, unknown *Unknown) (sets []parameters, fault *Fault) {
	for _, dir := range x.choose(options.Get("directories"), unknown, x.directories) {
		sets = append(sets, parameters{Value: x.pathParameters(options, dir, "")})
	}
	for _, name := range x.choose(options.Get("files"), unknown, x.files) {
		data, _ := fs.ReadFile(x.Files, name) // it was listed
		content, err := located.Parse(located.FileLines(name, data))
		at := object.Origin{File: name, Line: 1}
		elements := content.List()
		if elements == nil {
			elements = []*located.Value{cmp.Or(content, located.New(map[string]any{}, at))}
		}
		for _, element := range elements {
			if err != nil || !element.IsMap() {
				return nil, &Fault{at, "its generator reads " + object.Quote(name) + ", which is not a valid YAML mapping or a list of them"}
			}
			sets = append(sets, parameters{Value: located.Merge(x.shaped(element), x.pathParameters(options, path.Dir(name), path.Base(name))), files: []string{name}})
		}
	}
	for i := range sets {
		sets[i].revision = options.Get("revision").Text()
	}
	return sets, nil
}

// choose returns the paths that some entry matches and none excludes.
func (x *expander) choose(entries *located.Value, unknown *Unknown, match func(pattern string) []string) []string {
	var chosen []string
	excluded := map[string]object.Origin{}
	for _, entry := range entries.List() {
		pattern := path.Clean(unknown.Glob(entry.Get("path").Text()))
		if base, _ := doublestar.SplitPattern(pattern); !slices.Contains(x.Inputs, base) {
			x.Inputs = append(x.Inputs, base)
		}
		for _, name := range match(pattern) {
			if entry.Get("exclude").IsTrue() {
				excluded[name] = entry.Get("exclude").At
			} else {
				chosen = append(chosen, name)
			}
		}
	}
	slices.Sort(chosen)
	return slices.DeleteFunc(slices.Compact(chosen), func(name string) bool {
		at, isExcluded := excluded[name]
		if isExcluded {
			x.Excluded = append(x.Excluded, Exclusion{name, at})
		}
		return isExcluded
	})
}

func (x *expander) directories(pattern string) []string {
	matches, _ := fs.Glob(x.Files, pattern) // a malformed one matches nothing
	return slices.DeleteFunc(matches, func(name string) bool {
		info, err := fs.Lstat(x.Files, name)
		return err != nil || !info.IsDir() || strings.Contains("/"+name, "/.")
	})
}

func (x *expander) files(pattern string) []string {
	matches := func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }
	if !x.NewGlobbing() {
		compiled, err := glob.Compile(pattern)
		if err != nil {
			return nil
		}
		matches = compiled.Match
	}
	all := x.List()
	prefix := pattern[:strings.IndexAny(pattern+"*", `*?[{\`)]
	var found []string
	for i, _ := slices.BinarySearch(all, prefix); i < len(all) && strings.HasPrefix(all[i], prefix); i++ {
		if matches(all[i]) {
			found = append(found, all[i])
		}
	}
	return found
}

// pathParameters have no line: the folder's existence is their cause.
func (x *expander) pathParameters(options *located.Value, dir, file string) *located.Value {
	fields := map[string]any{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		fields["filename"], fields["filenameNormalized"] = file, normalize(file)
	}
	nested := map[string]any{"path": fields}
	var segments []any
	for i, segment := range strings.Split(dir, "/") {
		if segments = append(segments, segment); !x.filler.goTemplate {
			nested[fmt.Sprintf("path[%d]", i)] = segment
		}
	}
	key := "path"
	if x.filler.goTemplate {
		fields["path"], fields["segments"] = dir, segments
	}
	if prefix := options.Get("pathParamPrefix").Text(); prefix != "" {
		nested, key = map[string]any{prefix: nested}, prefix+".path"
	}
	shaped := x.shaped(located.New(nested, object.Origin{}))
	if !x.filler.goTemplate {
		shaped.Fields[key] = located.New(dir, object.Origin{})
	}
	return shaped
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

func normalize(text string) string {
	text = notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), 253)], "-.")
}
