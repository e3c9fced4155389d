package markers

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// RunWord is in every file that runs controller-gen for roles.
const RunWord = "rbac:roleName"

// Run is one call of controller-gen that writes roles. Its paths count from the top of the repository.
type Run struct {
	RoleName string
	Packages []string // folders; one that ends in "/..." stands for those below it too
	Output   string   // the file that it writes
	Command  string   // what a developer types; empty if that is not known
	Guessed  bool     // Packages is no more than the usual setting
}

// Usual returns the run that kubebuilder sets up for the module in a folder.
func Usual(module string) Run {
	return Run{Packages: []string{path.Join(module, "...")}, Output: path.Join(module, "config/rbac/role.yaml"), Guessed: true}
}

// Reads reports whether the run loads the package of a Go file.
func (r Run) Reads(file string) bool {
	return slices.ContainsFunc(r.Packages, func(pattern string) bool {
		if path.Base(pattern) != "..." {
			return path.Dir(file) == pattern
		}
		below, within := strings.CutPrefix(file, strings.TrimSuffix(pattern, "..."))
		return within && !skippedFolder.MatchString("/"+below)
	})
}

var (
	skippedFolder = regexp.MustCompile(`/([._][^/]*|testdata|vendor)/`)
	assignment    = regexp.MustCompile(`^(?:export\s+)?(\w+)\s*[?:]?=\s*(.*)$`)
	variable      = regexp.MustCompile(`\$[({](\w+)[)}]`)
	target        = regexp.MustCompile(`^(\w[\w./-]*)\s*:([^=]|$)`)
	changeOfDir   = regexp.MustCompile(`\bcd\s+(\S+)\s*(&&|;)`)
	option        = regexp.MustCompile(`(?:^|\s)(rbac|paths|output)([:=](?:\{[^}]*\}|\S)+)`)
)

// Step is a line of a Makefile or a script, with its continuations and with the file's own variables filled in.
type Step struct {
	Text    string
	Command string // what a developer types to run it
}

// IsMakefile reports whether make reads a file of that name.
func IsMakefile(file string) bool {
	return strings.HasPrefix(path.Base(file), "Makefile") || path.Ext(file) == ".mk"
}

// Steps returns those of a file that is run from a folder.
func Steps(file, dir string, text []byte) (steps []Step) {
	lines := strings.Split(strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r", "", `"`, "", "'", "").Replace(string(text)), "\n")
	values := map[string]string{}
	for _, line := range lines {
		if match := assignment.FindStringSubmatch(line); match != nil {
			values[match[1]] = cmp.Or(values[match[1]], match[2])
		}
	}
	command := file
	for _, line := range lines {
		switch match := target.FindStringSubmatch(line); {
		case strings.HasPrefix(line, "//go:generate"):
			command = "go generate ./" + strings.TrimPrefix(path.Dir(file), ".")
		case path.Ext(file) == ".go" || strings.HasPrefix(strings.TrimSpace(line), "#") || assignment.MatchString(line):
			continue
		case match != nil && IsMakefile(file):
			if command = "make " + match[1]; dir != "." {
				command = "make -C " + dir + " " + match[1]
			}
			continue
		}
		steps = append(steps, Step{Command: command, Text: variable.ReplaceAllStringFunc(line, func(use string) string {
			const longest = 2000 // or a few lines could fill the memory
			if value, known := values[use[2:len(use)-1]]; known && len(value) < longest && len(line) < longest {
				return value
			}
			return use
		})})
	}
	return steps
}

// Runs finds the calls in a Makefile, a script or a Go file. Module is the folder of the Go module that it lies in.
func Runs(file, module string, text []byte) (runs []Run) {
	dir := module
	if path.Ext(file) == ".go" || path.Base(file) == "Makefile" {
		dir = path.Dir(file)
	}
	for _, step := range Steps(file, dir, text) {
		if strings.Contains(step.Text, RunWord) {
			runs = append(runs, step.run(dir))
		}
	}
	return runs
}

func (s Step) run(dir string) Run {
	if match := changeOfDir.FindStringSubmatch(s.Text); match != nil && !strings.Contains(match[1], "$") {
		dir = path.Join(dir, match[1])
	}
	run, options := Run{Command: s.Command}, map[string]string{}
	for _, match := range option.FindAllStringSubmatch(s.Text, -1) {
		switch key, value, _ := strings.Cut(match[2][1:], "="); match[1] {
		case "paths":
			for _, pattern := range strings.FieldsFunc(match[2][1:], func(r rune) bool { return strings.ContainsRune(";,{} ", r) }) {
				// An import path, or a variable that is set elsewhere, could be any folder.
				run.Guessed = run.Guessed || strings.ContainsAny(pattern, "$*") || !strings.HasPrefix(pattern, ".")
				run.Packages = append(run.Packages, path.Join(dir, pattern))
			}
		case "rbac":
			for pair := range strings.SplitSeq(match[2][1:], ",") {
				key, value, _ = strings.Cut(pair, "=")
				options[key] = value
			}
		default:
			options[key] = value
		}
	}
	if run.Guessed = run.Guessed || len(run.Packages) == 0; run.Guessed {
		run.Packages = Usual(dir).Packages
	}
	folder := cmp.Or(options["rbac:artifacts:config"], options["rbac:dir"], options["artifacts:config"], options["dir"], "config/rbac")
	run.RoleName, run.Output = options["roleName"], path.Join(dir, folder, cmp.Or(options["fileName"], "role.yaml"))
	return run
}
