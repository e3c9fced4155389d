package needs

import (
	"github.com/rbacbot/rbacbot/internal/copies"
	"github.com/rbacbot/rbacbot/internal/gocode"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// Marked returns a program as it would run with the role that its markers generate, or nil if it has none.
func Marked(s *copies.Survey, p *gocode.Program) *Install {
	for _, file := range p.Files {
		now := s.MarkersOf(object.Head, file)
		if now == nil {
			continue
		}
		install := &Install{Place: Rendered(now.Folder(), nil), Tie: Tie{Program: p.Dir, Accounts: Accounts{markedAccount(now)}, By: ByMarkers}}
		if was := s.MarkersOf(object.Base, file); s.Diff != nil && was != nil {
			install.Before = Accounts{markedAccount(was)}
		}
		return install
	}
	return nil
}

// markedAccount counts markers that controller-gen ignores, which have a finding of their own. Where the role will be bound is not known.
func markedAccount(c *copies.Copy) *Account {
	a := &Account{Held: map[object.Permission]Grant{}, Copy: c}
	for p := range c.Permissions().Union(c.AskedInVain()) {
		g := Grant{Hold: rbac.Hold{Role: object.ID{Kind: object.ClusterRole}}}
		for _, role := range c.Roles {
			for _, line := range role.Lines(p) {
				g.markers = append(g.markers, line.Start())
			}
		}
		a.Held[p] = g
	}
	return a
}
