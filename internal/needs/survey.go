package needs

import (
	"slices"

	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/object"
)

// Survey is the programs of a change, and where they are installed. It reads and renders only what it is asked about.
type Survey struct {
	Code object.Sides[*Code] // a lint has no base

	places map[*copies.Place]*Place
	ties   map[string][]Tie // by place; an edit of rules leaves them as they are
}

// Of returns the survey that goes with one of copies, and with those of its edited heads.
func Of(s *copies.Survey) *Survey {
	type key struct{}
	if known, found := s.Shared[key{}].(*Survey); found {
		return known
	}
	own, reader := &Survey{places: map[*copies.Place]*Place{}, ties: map[string][]Tie{}}, gocode.NewReader()
	for side, files := range s.Trees().All() {
		if side == object.Head || s.Diff != nil {
			*own.Code.Of(side) = Read(reader, files, s.Config, func(dir string) { s.Announce(files, dir) })
		}
	}
	s.Shared[key{}] = own
	return own
}

// Install is a program as one chart, or one folder of manifests, runs it.
type Install struct {
	Place *Place // in head
	Tie
	Before Accounts // none if the base has no such place
}

// Changed returns the places that the change may alter, on both sides.
func (n *Survey) Changed(s *copies.Survey) (pairs []object.Sides[*Place]) {
	for _, p := range s.Places(object.Head) {
		if p.Form != copies.CSV && p.IsChanged() {
			if pair := n.pair(s, p); pair.Base != nil && pair.Head != nil {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

func (n *Survey) pair(s *copies.Survey, head *copies.Place) (pair object.Sides[*Place]) {
	place := func(side object.Side, p *copies.Place) *Place {
		if _, known := n.places[p]; !known {
			n.places[p] = placeOf(s, side, p)
		}
		return n.places[p]
	}
	pair.Head = place(object.Head, head)
	for _, base := range s.Places(object.Base) {
		if base.Key() == head.Key() {
			pair.Base = place(object.Base, base)
		}
	}
	return pair
}

// Installs returns those of one of head's programs. A file that installs a release follows the others, so it counts only if there are none.
func (n *Survey) Installs(s *copies.Survey, main string) (installs []Install) {
	var loose []*Account // of the folders that do not install the program, but may add to its account
	places, isInstalled := slices.Clone(s.Places(object.Head)), false
	slices.SortStableFunc(places, func(a, b *copies.Place) int { return int(max(a.Form, copies.Chart) - max(b.Form, copies.Chart)) }) // releases last
	for _, p := range places {
		if p.Form == copies.CSV || (p.Form == copies.Bundle && isInstalled) || (p.Form == copies.Chart && !n.mayInstall(p, main)) {
			continue
		}
		pair := n.pair(s, p)
		if pair.Head == nil {
			continue
		}
		install := Install{Place: pair.Head, Tie: Tie{Program: main}}
		for _, t := range n.tiesOf(p.Key(), pair) {
			if t.Program == main {
				install.Accounts, install.Before, install.By = pair.Head.alike(t.Accounts, install.Accounts), pair.Base.alike(t.Accounts, install.Before), t.By
			}
		}
		if len(install.Accounts) > 0 {
			installs, isInstalled = append(installs, install), isInstalled || p.Form != copies.Bundle
		} else if !pair.Head.IsChart {
			loose = append(loose, pair.Head.Accounts...)
		}
	}
	for i, install := range installs {
		extra := (&Place{Accounts: loose}).alike(install.Accounts, nil)
		if installs[i].Accounts = slices.Concat(install.Accounts, extra); len(install.Before) > 0 {
			installs[i].Before = slices.Concat(install.Before, extra)
		}
	}
	return installs
}

// mayInstall spares the rendering of a chart that is far from a program, or that names few of its resources.
func (n *Survey) mayInstall(p *copies.Place, main string) bool {
	if _, isStated := n.Code.Head.settings.Program(main); isStated {
		return true
	}
	if !slices.Contains(n.Code.Head.Near(p.Path), main) {
		return false
	}
	mentioned, touched := 0, n.Code.Head.candidate(main).touches
	for resource := range touched {
		if p.Mentions(resource) {
			mentioned++
		}
	}
	return 4*mentioned >= len(touched) || len(touched) <= 4
}

// tiesOf has those of both sides: the change may take so much from an account that it no longer fits.
func (n *Survey) tiesOf(key string, pair object.Sides[*Place]) []Tie {
	if _, known := n.ties[key]; !known {
		n.ties[key] = n.Code.Head.Ties(pair.Head, n.Code.Base)
		if pair.Base != nil && pair.Base.LosesIn(pair.Head) {
			n.ties[key] = append(n.Code.Head.Ties(pair.Base, n.Code.Base), n.ties[key]...)
		}
	}
	return n.ties[key]
}

// alike adds to a list the place's accounts that have the names of some others.
func (p *Place) alike(others, list Accounts) Accounts {
	if p == nil {
		return list
	}
	for _, a := range p.Accounts {
		if slices.ContainsFunc(others, func(other *Account) bool { return other.Name == a.Name }) {
			list = object.AppendNew(list, a)
		}
	}
	return list
}

// LosesIn reports whether a later version of the place no longer gives some account a permission, as that was written.
func (p *Place) LosesIn(later *Place) bool {
	for _, a := range p.Accounts {
		now := append(later.alike(Accounts{a}, nil), &Account{})[0]
		for held, g := range a.Held {
			if still, kept := now.Held[held]; !kept || (g.IsClusterWide() && !still.IsClusterWide()) {
				return true
			}
		}
	}
	return false
}

// Missing returns the verbs of a need that the accounts have under no values that were rendered.
func (i Install) Missing(n gocode.Need) []string {
	if !n.Certain || slices.ContainsFunc(i.Accounts, func(a *Account) bool { return a.Unknown }) {
		return nil
	}
	verbs := i.Accounts.Lack(n)
	if len(verbs) > 0 && n.Why == gocode.ElectionByFlag && !i.Place.Elects(i.Accounts) {
		return nil
	}
	return verbs
}

// Unseen returns those of some missing permissions that a branch which was not rendered, or a kustomization's patch, may grant.
// It may render kustomizations, so ask once.
func (i Install) Unseen(missing ruleset.Set) ruleset.Set {
	unseen := ruleset.Set{}
	for _, a := range i.Accounts {
		if a.Copy != nil {
			unseen = unseen.Union(a.Copy.MayHaveUnseen(missing))
		}
	}
	return unseen
}

// IsOptIn reports whether a chart grants a need only under values that are not the defaults.
func (i Install) IsOptIn(n gocode.Need, verb string) bool {
	a, held, found := i.Accounts.Serving(n, verb)
	return found && i.Place.IsChart && a.Held[held].Variant.Size() > a.variant.Size()
}
