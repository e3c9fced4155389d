package helm

import (
	"fmt"

	"github.com/rbacbot/rbacbot/internal/object"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"
)

// GivenValues merges --values and --set as Helm does.
func GivenValues(files, assignments []string, onDisk func(string) string) ([]object.Setting, error) {
	values := map[string]any{}
	for _, file := range files {
		more, err := chartutil.ReadValuesFile(onDisk(file))
		if err != nil {
			return nil, fmt.Errorf("cannot read --values %s: %w", file, err)
		}
		values = MergeValues(values, more)
	}
	for i, assignment := range assignments {
		if err := strvals.ParseInto(assignment, values); err != nil {
			return nil, fmt.Errorf("cannot read --set number %d; write it as key=value, with `\\,` for a comma", i+1) // Helm's message repeats the value
		}
	}
	return object.Flatten(values), nil
}
