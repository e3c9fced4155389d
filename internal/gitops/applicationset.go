package gitops

func (w *walk) generate(p pending) []*Deployment {
	p.entry.gap(p.root, "ApplicationSets are not expanded yet")
	return nil
}
