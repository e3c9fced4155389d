package review

import "github.com/rbacbot/rbacbot/internal/rbac"

type outside struct{}

func (w *workspace) outsideOf(pair) rbac.Outside { return nil }
