package code

import (
	"bytes"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/needs"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/render"
	"github.com/rbacbot/rbacbot/internal/rules"
)

func concerns(c *render.Change) bool {
	if c.Diff == nil {
		return needs.MayExist(c.Head, ".") || slices.ContainsFunc(c.Paths, func(dir string) bool { return needs.MayExist(c.Head, dir) })
	}
	return len(changedCode(c)) > 0 || mayRevoke(c)
}

func changedCode(c *render.Change) []string {
	return c.ChangedFiles(func(name string) bool {
		return gocode.MayMatter(name) && !c.Excludes(name) && needs.MayExist(c.Head, path.Dir(name))
	})
}

// mayRevoke reports whether the change edits a role or a binding near some Go code.
func mayRevoke(c *render.Change) bool {
	return len(c.ChangedFiles(func(name string) bool {
		if !copies.IsRead(name) || gocode.MayMatter(name) || c.Excludes(name) || !needs.MayExist(c.Head, path.Dir(name)) {
			return false
		}
		text, _ := c.Base.ReadFile(name)
		return bytes.Contains(text, []byte("verbs")) || bytes.Contains(text, []byte("roleRef"))
	})) > 0
}

// suspect is a program that may lack something since the change.
type suspect struct {
	*gocode.Program
	isNew func(n gocode.Need, verb string) bool
}

// check finds only what the change brings about, so the base has nothing to say. A lint takes every need for new.
func check(pass *rules.RepositoryPass) (findings []rules.Finding) {
	s := pass.Copies
	if s == nil || pass.Side == object.Base {
		return nil
	}
	type key struct{}
	suspects, known := s.Shared[key{}].([]suspect)
	if !known && concerns(s.Change) {
		suspects = findSuspects(s)
	}
	s.Shared[key{}] = suspects
	for _, p := range suspects {
		findings = append(findings, judge(s, p)...)
	}
	return findings
}

// findSuspects renders nothing unless the code asks for a permission that it did not ask for before, or a role is changed.
func findSuspects(s *copies.Survey) (suspects []suspect) {
	survey := needs.Of(s)
	head, base := survey.Code.Head, survey.Code.Base
	if base == nil {
		for _, main := range head.Mains(".") {
			if p := head.Resolved(main); p != nil {
				suspects = append(suspects, suspect{p, func(gocode.Need, string) bool { return true }})
			}
		}
		return suspects
	}
	var mains []string
	unmarks := dropsMarkers(s)
	for _, main := range head.MadeOf(changedCode(s.Change)) {
		switch p := head.Written(main); {
		case p == nil:
		case p.Unread != "":
			s.AddGap(object.Gap{
				Origin: object.Origin{File: path.Join(p.ModuleDir, "go.mod"), Line: 1},
				Reason: "the calls of the Go program " + object.Quote(main) + " were not checked: " + p.Unread,
			})
		case unmarks || asksMore(p, noveltyOf(s, survey.Code, main, (*needs.Code).Written)):
			mains = append(mains, main)
		}
	}
	if mayRevoke(s.Change) {
		for _, pair := range survey.Changed(s) {
			if pair.Base.LosesIn(pair.Head) {
				mains = object.AppendNew(mains, head.Near(pair.Head.Path)...)
			}
		}
	}
	for _, main := range mains {
		if p := head.Resolved(main); p != nil {
			suspects = append(suspects, suspect{p, noveltyOf(s, survey.Code, main, (*needs.Code).Resolved)})
		}
	}
	return suspects
}

func asksMore(p *gocode.Program, isNew func(gocode.Need, string) bool) bool {
	return slices.ContainsFunc(p.Needs, func(n gocode.Need) bool {
		return n.Certain && slices.ContainsFunc(n.Verbs, func(verb string) bool { return isNew(n, verb) })
	})
}

// noveltyOf returns the test of whether the change makes a program need a verb.
func noveltyOf(s *copies.Survey, code object.Sides[*needs.Code], main string, read func(*needs.Code, string) *gocode.Program) func(gocode.Need, string) bool {
	type asked struct {
		object.Permission
		kind                string // where the resource is not known
		everywhere, mayVary bool
	}
	keyOf := func(n gocode.Need, verb string) asked {
		key := asked{Permission: n.Permission(verb), everywhere: n.Everywhere, mayVary: len(n.Or) > 0}
		if !n.IsKnown() {
			key.kind = n.Kind
		}
		return key
	}
	earlier := []string{main}
	if read(code.Base, main) == nil { // it may have moved
		earlier = slices.DeleteFunc(code.Base.Mains("."), func(dir string) bool { return slices.Contains(code.Head.Mains(dir), dir) })
	}
	certain, possible, isUnread := sets.Set[asked]{}, sets.Set[asked]{}, false
	for _, dir := range earlier {
		p := read(code.Base, dir)
		if p == nil {
			continue
		}
		isUnread = isUnread || p.Unread != ""
		for _, n := range p.Needs {
			for _, verb := range n.Verbs {
				// A need includes its lesser forms.
				key := keyOf(n, verb)
				forms := []asked{key, {key.Permission, key.kind, false, key.mayVary}, {key.Permission, key.kind, false, true}}
				if possible.Insert(forms...); n.Certain {
					certain.Insert(forms...)
				}
			}
		}
	}
	return func(n gocode.Need, verb string) bool {
		if certain.Has(keyOf(n, verb)) {
			return false
		}
		// What was only in doubt before is new only on a changed line.
		_, isChanged := changedLine(s, n)
		return isChanged || (!isUnread && !possible.Has(keyOf(n, verb)))
	}
}

// changedLine returns the first of a need's lines that the change wrote, or else the call's.
func changedLine(s *copies.Survey, n gocode.Need) (object.Origin, bool) {
	for _, line := range append([]object.Origin{n.At}, n.Via...) {
		if s.Diff != nil && s.Diff.Changed(line, false) {
			return line, true
		}
	}
	return n.At, false
}

// shortfall is a verb of a need that one install lacks.
type shortfall struct {
	gocode.Need
	verb    string
	install *needs.Install

	// For a permission that the change takes away: the base's line that gave it, and whether that binds a whole role.
	removed object.Origin
	unbound bool
	isLost  bool
}

func judge(s *copies.Survey, p suspect) (findings []rules.Finding) {
	installs := needs.Of(s).Installs(s, p.Dir)
	var all []shortfall
	for i := range installs {
		all = append(all, shortfalls(s, p, &installs[i], installs)...)
	}
	all = append(all, markedShortfalls(s, p, len(installs) > 0, all)...)
	for _, group := range object.GroupBy(all, shortfall.key) {
		if f := finding(s, p.Program, group); s.Selects(f.At.File) || slices.ContainsFunc(group, func(x shortfall) bool { return s.Overlaps(x.install.Place.Path) }) {
			findings = append(findings, f)
		}
	}
	return findings
}

// shortfalls returns what one install lacks because of the change.
func shortfalls(s *copies.Survey, p suspect, install *needs.Install, others []needs.Install) (found []shortfall) {
	missing := ruleset.Set{}
	for _, n := range p.Needs {
		for _, verb := range install.Missing(n) {
			short := shortfall{Need: n, verb: verb, install: install}
			switch {
			case len(install.Before) > 0 && !slices.Contains(install.Before.Lack(n), verb) && !p.isNew(n, verb):
				short = lost(s, short)
			case !p.isNew(n, verb):
				continue
			case !install.Place.IsChart && slices.ContainsFunc(others, func(other needs.Install) bool { return other.IsOptIn(n, verb) }):
				continue // plain manifests are like the chart's defaults, in which the feature is off
			}
			found = append(found, short)
			missing.Insert(n.Permission(verb))
		}
	}
	unseen := install.Unseen(missing)
	return slices.DeleteFunc(found, func(x shortfall) bool { return unseen.Has(x.Permission(x.verb)) })
}

// key is alike for what one finding says.
func (x shortfall) key() string {
	switch {
	case x.unbound:
		return "unbound"
	case x.isLost:
		return "lost " + x.Permission("").Target()
	}
	return x.Permission("").Target()
}

// lost finds the line of the base that a permission went with.
func lost(s *copies.Survey, x shortfall) shortfall {
	x.isLost = true
	for _, verb := range slices.Concat([]string{x.verb}, x.Or) {
		a, held, found := x.install.Before.Serving(x.Need, verb)
		if !found {
			continue
		}
		listing, binding := a.Held[held].Lines(held)
		if i := slices.IndexFunc(slices.Concat(listing, binding), func(line object.Origin) bool { return s.Diff.Changed(line, true) }); i >= 0 {
			x.removed = slices.Concat(listing, binding)[i]
			x.unbound = i >= len(listing) || !s.Head.Exists(x.removed.File)
			break
		}
	}
	return x
}
