package review

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/rbacbot/rbacbot/internal/config"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render/helm"
)

// configure reads the configuration, and the values given on the command line.
func (w *workspace) configure(options Options) (err error) {
	defer func() { err = cmp.Or(w.unread(), err) }() // what could not be read is the cause of whatever followed
	w.question, w.accessTable = options.Question, options.AccessTable
	if w.config, err = w.readConfig(options); err != nil {
		return err
	}
	w.configOfBase = w.readBaseConfig(options)
	w.config = w.config.WithProtectionOf(w.configOfBase)
	for _, u := range w.config.Units {
		for _, name := range sortedKeys(u.Variants) {
			for _, file := range u.Variants[name] {
				if !w.head.Exists(file) && w.head.Unseen(file) == nil && (w.base == nil || (!w.base.Exists(file) && !w.target.Exists(file))) {
					own, _ := config.Name(cmp.Or(w.target, w.head)) // it was read
					return fmt.Errorf("%s: the variant %q of %s names %s, which is not in the repository; give the path from the repository's root",
						cmp.Or(options.ConfigFile, own), name, u.Path, file)
				}
			}
		}
	}
	if err := w.checkLinterFiles(); err != nil {
		return err
	}
	w.namespace = options.Namespace
	w.settings, err = givenValues(options)
	return err
}

func (w *workspace) readConfig(options Options) (*config.Config, error) {
	switch name := options.ConfigFile; {
	case options.ConfigFromBase:
		return w.readGatedConfig(path.Clean(cmp.Or(name, config.FileName)))
	case name == "":
		return readConfigAt(w.head, config.FileName)
	}
	data, err := os.ReadFile(onDisk(options, options.ConfigFile))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return parseConfig(options.ConfigFile, data)
}

// baseConfig returns the configuration that the change under review has no say in. In a lint, it is the only one.
func (w *workspace) baseConfig() *config.Config { return w.configOfBase }

func (w *workspace) readBaseConfig(options Options) *config.Config {
	if w.gate != nil {
		return w.gate.settled
	}
	name := config.FileName
	if options.ConfigFile != "" {
		absolute, _ := filepath.Abs(onDisk(options, options.ConfigFile))
		relative, _ := filepath.Rel(w.root, absolute) // a file elsewhere is in no tree
		name = filepath.ToSlash(relative)
	}
	if w.base == nil || (options.ConfigFile != "" && (!fs.ValidPath(name) || !w.base.Exists(name))) {
		return w.config
	}
	if settled, err := readConfigAt(w.base, name); err == nil {
		return settled
	}
	return &config.Config{} // this is the change that repairs it
}

func parseConfig(name string, data []byte) (*config.Config, error) {
	parsed, err := config.Parse(name, data)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, rule := range Rules() {
		ids = append(ids, rule.ID)
	}
	return parsed, parsed.CheckRules(ids)
}

// givenValues merges --values and --set as Helm does.
func givenValues(options Options) ([]object.Setting, error) {
	values := map[string]any{}
	for _, file := range options.ValueFiles {
		more, err := chartutil.ReadValuesFile(onDisk(options, file))
		if err != nil {
			return nil, fmt.Errorf("cannot read --values %s: %w", file, err)
		}
		values = helm.MergeValues(values, more)
	}
	for i, assignment := range options.Set {
		if err := strvals.ParseInto(assignment, values); err != nil {
			return nil, fmt.Errorf("cannot read --set number %d; write it as key=value, with `\\,` for a comma", i+1) // Helm's message repeats the value
		}
	}
	return object.Flatten(values), nil
}
