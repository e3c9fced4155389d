package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/source"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rules"
	"github.com/rbacbot/rbacbot/internal/rules/inspect"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
)

var subsystemsPath = yamlfile.Path{"subsystems"}

func (c *checker) moduleFile() *source.File {
	return c.Sources.File(c.Unit.Locate(c.Files, "module.yaml"))
}

// subsystemsAt returns the lines of `subsystems` in module.yaml, or of an item of it.
func (c *checker) subsystemsAt(item ...any) object.Span {
	file := c.moduleFile()
	document, err := yamlfile.Parse([]byte(file.Text))
	if err != nil {
		return file.Span(1, 1)
	}
	return file.Span(document.Lines(subsystemsPath.To(item...)))
}

// relist returns the edits that add names to `subsystems`, and remove others.
func (c *checker) relist(add, remove []string) []object.Edit {
	editor := yamledit.New(c.moduleFile().Text)
	editor.AddStrings(subsystemsPath, add...)
	editor.RemoveStrings(subsystemsPath, remove...)
	editor.RemoveIfEmpty(subsystemsPath)
	edits, _ := editor.Edits(c.moduleFile().Path) // a file that cannot be edited gets no repair
	return edits
}

func (c *checker) moduleYAML() {
	if c.Unit.Problem != "" {
		return
	}
	for i, name := range c.Unit.Subsystems {
		f := rules.Finding{Key: "module.yaml " + name, At: c.subsystemsAt(i)}
		switch {
		case slices.Index(c.Unit.Subsystems, name) < i || slices.Contains(c.subsystems(), name):
			continue
		case isRetired(name):
			f.Rule, f.Decision = RetiredSubsystem, "retired "+name
			f.Message = "`module.yaml` lists the retired subsystem " + object.Quote(name) + ". Use its successor " + object.Quote(deckhouse.Successor(name)) + "."
			f.Repairs = func() []object.Repair { return []object.Repair{c.succeed(name)()} }
		default:
			f.Rule = UnknownSubsystem
			f.Message = "`module.yaml` lists " + object.Quote(name) + ", which is no subsystem of the platform, and the module renders no role of it. " + c.unknownRemedy(name, c.subsystems()) + "."
			if nearest := yamlfile.Nearest(name, c.subsystems()); nearest != "" {
				f.Repairs = func() []object.Repair {
					// The capabilities then need the label of that subsystem.
					return []object.Repair{{Candidates: []object.Candidate{{
						Title: "List " + object.Quote(nearest), Edits: c.relist([]string{nearest}, []string{name}),
						Leaves: []string{SubsystemsMatch.ID, "sync/edge"},
					}}}}
				}
			}
		}
		c.Findings = append(c.Findings, f)
	}
	c.subsystemsMatch()
}

// succeed replaces a retired subsystem in module.yaml and in all edges at once, so that they still agree.
func (c *checker) succeed(retired string) func() object.Repair {
	return inspect.Propose(func() object.Repair {
		var edits []object.Edit
		var changes []object.Scope
		listed := slices.Contains(c.Unit.Subsystems, retired)
		old, next := deckhouse.EdgeLabel(retired), deckhouse.EdgeLabel(deckhouse.Successor(retired))
		for _, r := range c.roles {
			if level, has := r.Labels[old]; has && !r.excluded && (r.kind == "role" || r.kind == "capability") {
				edits = append(edits, c.Sources.SetMetadata(r.Object.Object, label(next, cmp.Or(r.Labels[next], level)), noLabel(old))...)
				changes = append(changes, object.Scope{ID: r.ID, Fields: []string{"metadata.labels"}})
				listed = listed || (r.kind == "capability" && r.scope == "system")
			}
		}
		if listed {
			edits = append(edits, c.relist([]string{deckhouse.Successor(retired)}, []string{retired})...)
		}
		return inspect.Repair("Replace "+object.Quote(retired)+" by "+object.Quote(deckhouse.Successor(retired))+" throughout the module", edits, changes...)
	})
}

// subsystemsMatch leaves unknown and retired names to their own rules: a retired one counts as its successor
// when it answers the other side, and asks for nothing itself.
func (c *checker) subsystemsMatch() {
	var add, collecting []string
	var labels []object.Span
	for _, r := range c.roles {
		if r.kind != "capability" || r.scope != "system" {
			continue
		}
		judged := !r.excluded && len(r.Variant.Forced) == 0
		if judged {
			labels = append(labels, r.labelAt(deckhouse.ScopeLabel))
		}
		for _, e := range r.edges() {
			collecting = append(collecting, deckhouse.Successor(e.lineage))
			listed := slices.ContainsFunc(c.Unit.Subsystems, func(name string) bool { return deckhouse.Successor(name) == e.lineage })
			if judged && !listed && slices.Contains(c.subsystems(), e.lineage) {
				add, labels = append(add, e.lineage), slices.Insert(labels, 0, r.labelAt(e.key))
			}
		}
	}
	remove := slices.DeleteFunc(slices.Clone(c.Unit.Subsystems), func(name string) bool {
		return !c.seesAll() || slices.Contains(collecting, name) || !slices.Contains(c.subsystems(), name)
	})
	if len(labels) > 0 && len(add)+len(remove) > 0 {
		c.Findings = append(c.Findings, c.mismatch(sortedSet(add), sortedSet(remove), slices.Compact(labels)))
	}
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (c *checker) mismatch(add, remove []string, labels []object.Span) rules.Finding {
	f := rules.Finding{Rule: SubsystemsMatch, Key: "module.yaml", At: c.subsystemsAt(), Related: labels}
	var steps []string
	if len(add) > 0 {
		steps = append(steps, "add "+object.QuoteAll(add))
	}
	if len(remove) > 0 {
		steps = append(steps, "remove "+object.QuoteAll(remove))
	}
	f.Faults = slices.Concat(add, remove)
	todo := strings.Join(steps, " and ")
	f.Message = "`subsystems` in `module.yaml` differs from those that collect the module's system capabilities. In that list, " + todo + ", or change the capabilities' labels."
	if !c.moduleFile().Exists {
		f.At, f.NoFix = labels[0], "the module has no `module.yaml`"
		return f
	}
	f.Repairs = func() []object.Repair {
		// A declaration derives the labels from this list, so the edit takes the templates to be right.
		repair := inspect.Repair("Change `subsystems`: "+todo, c.relist(add, remove))
		if c.Declaration.Usable() && len(c.file.Subsystems) == 0 {
			repair.Follows, repair.Widens = object.FollowTemplates, len(add) > 0
		}
		return []object.Repair{repair}
	}
	return f
}
