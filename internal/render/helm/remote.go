package helm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/rbacbot/rbacbot/internal/object"
)

// remote builds the remote chart that a deployment installs.
func (c *collector) remote(remote object.RemoteChart, at object.Origin) (*chart.Chart, error) {
	archive, asked := c.session.Archives[remote]
	if !asked {
		return nil, &Error{At: at, Message: "the chart " + object.Quote(remote.Name) + " is not in the repository, and was not fetched"}
	}
	if archive.Problem != "" {
		c.gaps = append(c.gaps, object.Gap{Origin: at, Reason: archive.Problem})
		return &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: remote.Name}}, nil
	}
	return c.buildFetched(remote, at, 0)
}

func (c *collector) buildFetched(remote object.RemoteChart, at object.Origin, depth int) (ch *chart.Chart, err error) {
	archive := c.session.Archives[remote]
	files, err := c.archive(chartFile{path: at.File, fetched: at, read: func() ([]byte, error) { return os.ReadFile(archive.Path) }})
	if err == nil {
		ch, err = c.build(files, depth)
	}
	if err == nil {
		return ch, nil
	}
	cause := err.Error()
	if located, isLocated := errors.AsType[*Error](err); isLocated {
		cause = located.Message
	}
	return nil, &Error{At: at, Message: fmt.Sprintf("version %s of the remote chart %s is broken: %s", archive.Version, remote.Name, cause)}
}

// addRemoteDependencies adds the dependencies that were asked for, where no vendored copy fits.
// One that could not be fetched is left out even if a copy does fit, since the other side has to do without.
func (c *collector) addRemoteDependencies(parent *chart.Chart, manifest chartFile, depth int) error {
	if len(c.session.Archives) == 0 || manifest.packed {
		return nil
	}
	vendored := parent.Dependencies()
	var replaced []*chart.Dependency
	var fetched []*chart.Chart
	for _, d := range remoteDependencies(c.files, path.Dir(manifest.path), parent.Metadata) {
		archive, asked := c.session.Archives[d.Chart]
		if !asked || (archive.Problem == "" && slices.ContainsFunc(vendored, func(sub *chart.Chart) bool { return d.accepts(sub.Metadata) })) {
			continue
		}
		replaced = append(replaced, d.entry)
		at := d.Origin(func(at object.Origin) bool { return c.session.Changed != nil && c.session.Changed(c.files, at) })
		if archive.Problem != "" {
			c.unfetched, c.gaps = append(c.unfetched, d.entry), append(c.gaps, object.Gap{Origin: at, Reason: archive.Problem})
			c.missing = object.AppendNew(c.missing, d.Chart.Name)
			continue
		}
		sub, err := c.buildFetched(d.Chart, at, depth+1)
		if err != nil {
			return err
		}
		sub.Metadata.Name, d.entry.Version = cmp.Or(d.entry.Alias, d.entry.Name), sub.Metadata.Version
		fetched = append(fetched, sub)
	}
	kept := slices.DeleteFunc(slices.Clone(vendored), func(sub *chart.Chart) bool {
		names := func(d *chart.Dependency) bool { return d.Name == sub.Name() }
		needs := func(d *chart.Dependency) bool { return names(d) && !slices.Contains(replaced, d) }
		return slices.ContainsFunc(replaced, names) && !slices.ContainsFunc(parent.Metadata.Dependencies, needs)
	})
	for _, entry := range replaced {
		entry.Name = cmp.Or(entry.Alias, entry.Name) // or Helm would give two aliases one copy, and so one origin
	}
	parent.SetDependencies(append(kept, fetched...)...)
	return nil
}

// Fetches reports whether a line is the origin of a remote chart's templates.
func (c *Chart) Fetches(at object.Origin) bool {
	return at.File != "" && slices.ContainsFunc(c.scopes, func(s *scope) bool {
		return len(s.chart.Templates) > 0 && c.origins[s.chart.Templates[0]].fetched == at
	})
}
