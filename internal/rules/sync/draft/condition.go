package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
)

// presence says for each variant whether something renders.
type presence []state

type state int8

const (
	untold state = iota // the variant is forced, or says nothing of that template
	absent
	present
)

func (b *builder) presence(i *item, has func(*object.Object) bool) presence {
	p := make(presence, len(b.module.Renders))
	for v, r := range b.module.Renders {
		switch o := b.module.In(v, i.ID); {
		case isForced(r) || b.module.IsSilent(r, i.Template):
		case o != nil && has(o):
			p[v] = present
		default:
			p[v] = absent
		}
	}
	return p
}

// isForced reports whether no values bring a render about.
func isForced(r *object.Render) bool { return len(r.Variant.Forced) > 0 }

func (p presence) always() bool { return !slices.Contains(p, absent) }

// agrees reports whether no variant has the one and lacks the other.
func (p presence) agrees(other presence) bool {
	for v := range p {
		if p[v] != other[v] && p[v] != untold && other[v] != untold {
			return false
		}
	}
	return true
}

// proves reports whether a condition holds in exactly the variants in which something is present.
func (b *builder) proves(when string, p presence) bool {
	if when == "" {
		return p.always()
	}
	if b.unconditional || declaration.CheckCondition(when) != nil {
		return false
	}
	b.proposed[when] = true
	for v, r := range b.module.Renders {
		if holds, known := compare.Holds(r, when); b.evaluated && p[v] != untold && (!known || holds != (p[v] == present)) {
			return false
		}
	}
	return true
}

// when returns the condition that the text gives an object if the renders bear it out, and else none: an exception then says when.
func (b *builder) when(i *item) string {
	if b.proves(i.written, i.presence) {
		return i.written
	}
	return ""
}

// todo writes an open decision. It quotes templates, and rbac.yaml takes no braces.
func todo(format string, arguments ...any) string {
	return "TODO: " + braces.ReplaceAllString(object.Printable(fmt.Sprintf(format, arguments...)), "$0 ")
}

var braces = regexp.MustCompile(`[{}]`)

// isLoop reports whether an arm is no plain `if` or `else`, so that what it holds may read another context.
func isLoop(arm *source.Arm) bool {
	return arm.Head.Keyword != "if" || strings.HasPrefix(strings.Join(strings.Fields(arm.Open.Text), " "), "else with")
}
