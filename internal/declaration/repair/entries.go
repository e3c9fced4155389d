package repair

import (
	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/ruleset"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Editable is the Content of a declaration.
type Editable interface {
	Entries(*compare.Comparison) Entries
}

// EntriesOf returns the editor that a comparison's format has for its declaration.
func EntriesOf(c *compare.Comparison) Entries { return c.Declaration.Content.(Editable).Entries(c) }

// Entries is a format's half of the repairs: those that make the declaration say what renders.
// A repair has no edits where the format cannot say it.
type Entries interface {
	Declare(p *compare.Pair, s compare.Rendered, extra ruleset.Set) object.Repair
	Undeclare(p *compare.Pair, s compare.Rendered, missing ruleset.Set) object.Repair
	DeclareRole(p *compare.Pair, s compare.Rendered) object.Repair
	UndeclareObjects(missing []*compare.Pair) object.Repair
	ObjectCondition(p *compare.Pair, c compare.Mismatch) object.Repair
	RuleCondition(p *compare.Pair, permissions ruleset.Set, c compare.Mismatch) object.Repair
	Automount(p *compare.Pair, mounts bool) object.Repair
	Subjects(p *compare.Pair, extra, missing []object.ID) object.Repair
	RoleRef(p *compare.Pair, s compare.Rendered) object.Repair
	Metadata(p *compare.Pair, differences []compare.Difference, what string) object.Repair
	KeepNames(pairs []*compare.Pair) object.Repair
	KeepFile(p *compare.Pair, template string) object.Repair

	// Dropped returns the part of an earlier declaration that stood for an object and is gone. Restore puts such parts back.
	Dropped(earlier *declaration.Declaration, o *declaration.Object) yamlfile.Path
	Restore(earlier *declaration.Declaration, parts []yamlfile.Path) object.Repair

	// The rest finds the lines that decide a label or an annotation, who collects a role, and what users may do.
	MetadataPath(o *declaration.Object, d compare.Difference) yamlfile.Path
	DecidedAt(o *declaration.Object, d compare.Difference) object.Span
	Collectors() []object.Span
	UserEntries(permissions ruleset.Set) (about []object.Span, all object.Span)
}
