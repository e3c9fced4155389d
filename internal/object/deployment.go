package object

// Deployment is an Argo CD Application, a Flux Kustomization or a HelmRelease, as one tree has it.
type Deployment struct {
	Key string // its entry point, kind, namespace and name; it pairs base with head

	// Root is the resource as its parent renders it. An Application that an ApplicationSet
	// generates has the lines of the set's template, and the finalizers that the set gives it.
	Root *Object

	Parent  *Deployment // the one whose render holds Root; nil for an entry point
	Cluster string      // deployments share roles and bindings only where this is equal

	Pinned      string // the tag, commit or other branch that it follows, if a merge does not deploy it
	Approximate bool   // something that decides its render is not in the repository

	// Absent marks the stand-in on a side that lacks the deployment. Root is then the
	// other side's, and Parent is this side's version of the other side's parent.
	Absent bool
}

// Describe names the deployment in a message: Application `shop`.
func (d *Deployment) Describe() string { return d.Root.Kind + " " + Quote(d.Root.Name) }

// RemoteChart names a chart that is not in the repository.
type RemoteChart struct {
	Repository string // an http, https or oci address, without the chart's name
	Name       string
	Version    string // as written: a version, a range, or a digest; empty for the latest
}

// Archive is the outcome of fetching a remote chart.
type Archive struct {
	Path    string // of the verified file on disk; empty if there is none
	Version string // that the chart's Version resolved to
	Problem string // why there is none, and what to do, for a gap
}
