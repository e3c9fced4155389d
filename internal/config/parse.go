package config

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Parse reads a configuration. An error reads "name:line: cause; remedy".
func Parse(name string, data []byte) (*Config, error) {
	file, err := yamlfile.Parse(data)
	c := &Config{name: name, file: file}
	if err == nil {
		err = file.Decode(c)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %s", name, err.Line, err.Message)
	}
	check := &checker{Config: c}
	check.levels()
	check.ignores()
	check.globs(yamlfile.Path{"exclude"}, c.Exclude)
	check.units()
	check.approvers()
	check.limits()
	check.argoCD()
	check.gitOps()
	check.protectedRoles()
	check.appliers()
	check.copies()
	check.programs()
	check.templateParameters()
	if check.err != nil {
		return nil, check.err
	}
	return c, nil
}

// checker cleans a configuration's values, and keeps the fault nearest to the top of the file.
type checker struct {
	*Config
	err  error
	line int
}

func (c *checker) refuse(at yamlfile.Path, format string, arguments ...any) {
	if line, _ := c.file.Lines(at); c.err == nil || line < c.line {
		c.line, c.err = line, fmt.Errorf("%s:%d: %s %s", c.name, line, at.Describe(), fmt.Sprintf(format, arguments...))
	}
}

func (c *checker) levels() {
	var names []string
	for _, level := range report.Levels {
		names = append(names, string(level))
	}
	for _, key := range object.SortedKeys(c.Levels) {
		if level := string(c.Levels[key]); !slices.Contains(names, level) {
			c.refuse(yamlfile.Path{"levels", key}, "is %s, which is no level; %s", object.Quote(level), yamlfile.Suggest(level, names))
		}
	}
}

func (c *checker) rule(at yamlfile.Path, name string, known Catalogue) {
	ids, families := known.Rules, []string{}
	for _, family := range known.Families {
		families = append(families, family.Name)
	}
	valid := slices.Concat(families, slices.Sorted(slices.Values(ids)))
	if slices.Contains(valid, name) {
		return
	}
	nearest := yamlfile.Nearest(name, valid)
	if family, check, _ := strings.Cut(name, "/"); check == "*" && slices.Contains(families, family) {
		nearest = family
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return path.Base(id) == path.Base(name) }); nearest == "" && i >= 0 {
		nearest = ids[i]
	}
	remedy := "`rbacbot explain` lists them"
	if nearest != "" {
		remedy = "did you mean " + object.Quote(nearest) + "?"
	}
	c.refuse(at, "names %s, which is no rule or family; %s", object.Quote(name), remedy)
}

func (c *checker) ignores() {
	for i := range c.Ignore {
		at, ignore := yamlfile.Path{"ignore", i}, &c.Ignore[i]
		if ignore.Rule == "" {
			c.refuse(at, "has no `rule`; name the rule or family to ignore, or list the path under `exclude`")
		}
		if strings.TrimSpace(ignore.Reason) == "" {
			c.refuse(at, "has no `reason`; say why these findings are acceptable")
		}
		// An empty path is more likely a slip than a wish to ignore the rule everywhere.
		if c.file.Node(at.To("path")) != nil {
			c.glob(at.To("path"), &ignore.Path)
		}
	}
}

func (c *checker) path(at yamlfile.Path, name *string) {
	switch clean := path.Clean(*name); {
	case *name == "":
		c.refuse(at, "is missing or empty; give a path from the top of the repository, or `.` for the top itself")
	case !fs.ValidPath(clean):
		c.refuse(at, "is %s, which lies outside the repository; give a path from the top of the repository", object.Quote(*name))
	default:
		*name = clean
	}
}

func (c *checker) glob(at yamlfile.Path, glob *string) {
	switch {
	case strings.HasPrefix(*glob, "!"):
		c.refuse(at, "is %s, but a glob cannot be negated; list the paths that are meant", object.Quote(*glob))
	case !doublestar.ValidatePattern(*glob):
		c.refuse(at, "is %s, which is no valid glob; close each `[` and `{`, or put `\\` before it", object.Quote(*glob))
	}
	c.path(at, glob)
}

func (c *checker) globs(at yamlfile.Path, globs []string) {
	for i := range globs {
		c.glob(at.To(i), &globs[i])
	}
}

// oneOf refuses a word that is given, and is not among the valid ones.
func (c *checker) oneOf(at yamlfile.Path, word string, valid []string) {
	if word != "" && !slices.Contains(valid, word) {
		c.refuse(at, "is %s; %s", object.Quote(word), yamlfile.Suggest(word, valid))
	}
}

// maxRelease is Helm's limit on the length of a release name.
const maxRelease = 53

func (c *checker) units() {
	for i := range c.Units {
		at, u := yamlfile.Path{"units", i}, &c.Units[i]
		c.path(at.To("path"), &u.Path)
		if strings.Contains(u.Path, "*") {
			c.refuse(at.To("path"), "is %s, but names one folder and takes no glob; write an entry for each chart", object.Quote(u.Path))
		}
		if first := slices.IndexFunc(c.Units, func(other Unit) bool { return other.Path == u.Path }); first < i {
			c.refuse(at.To("path"), "repeats %s from `units[%d]`; merge the two entries", object.Quote(u.Path), first)
		}
		if u.Release != "" && (len(u.Release) > maxRelease || len(validation.IsDNS1123Subdomain(u.Release)) > 0) {
			c.refuse(at.To("release"), "is %s, which Helm refuses; use at most %d lowercase letters, digits, and inner `-` or `.`", object.Quote(u.Release), maxRelease)
		}
		if u.Namespace != "" && len(validation.IsDNS1123Label(u.Namespace)) > 0 {
			c.refuse(at.To("namespace"), "is %s, which is no namespace; use at most 63 lowercase letters, digits and inner `-`", object.Quote(u.Namespace))
		}
		for _, name := range object.SortedKeys(u.Variants) {
			c.variant(at.To("variants", name), name, u.Variants[name])
		}
	}
}

func (c *checker) variant(at yamlfile.Path, name string, files []string) {
	if name == "" || len(files) == 0 {
		c.refuse(at, "needs a name and values files; write it like `prod: [envs/prod.yaml]`")
	}
	for i := range files {
		c.path(at.To(i), &files[i])
	}
}

func (c *checker) approvers() {
	for i, login := range c.Approvers {
		if c.Approvers[i] = strings.TrimPrefix(login, "@"); c.Approvers[i] == "" || strings.ContainsAny(c.Approvers[i], " \t\n,@") {
			c.refuse(yamlfile.Path{"approvers", i}, "is %s, which is no GitHub login; give one login in each item", object.Quote(login))
		}
	}
}
