package bounds

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
	yamledit "github.com/rbacbot/rbacbot/internal/yamlfile/edit"
	"github.com/rbacbot/rbacbot/internal/yamlnode"
)

// revision is one change to the file, in the making.
type revision struct {
	*Comparison
	editor *yamledit.Editor
	wanted map[held.Right][]term

	terms  map[*node]term         // of the nodes whose condition changes
	rights map[*node][]held.Right // of the entries that change
	added  map[*node][]grant      // by list or group
}

// Settle returns the edits after which the file states those rights as they render. It keeps the comments and reasons of what stays.
func (c *Comparison) Settle(rights []held.Right, precision Precision) []object.Edit {
	// What was left out because one of these covers it may have to be said now.
	for _, r := range c.Rendered.Rights() {
		if c.stated[r] == nil && c.Extra[r] == nil && slices.ContainsFunc(rights, func(wider held.Right) bool {
			return c.stated[wider] != nil && wider.Covers(r) && (wider.Who == r.Who || slices.Contains(above(wider.Who), r.Who))
		}) {
			rights = append(slices.Clip(rights), r)
		}
	}
	v := &revision{
		Comparison: c, editor: yamledit.New(c.Declaration.Text), wanted: c.wanted(rights, func(held.Right) Precision { return precision }),
		terms: map[*node]term{}, rights: map[*node][]held.Right{}, added: map[*node][]grant{},
	}
	v.editor.Alone = true
	rights = slices.SortedFunc(maps.Keys(v.wanted), held.Right.Compare)
	for _, same := range object.GroupBy(rights, func(r held.Right) held.Right { return held.Right{Who: r.Who, Where: r.Where} }) {
		if same[0].Where != "" {
			v.reviseList(same)
		}
	}
	for _, r := range rights {
		v.reviseHolder(r)
	}
	edits, _ := v.editor.Edits(c.Declaration.Path) // what cannot be edited has no fix
	return edits
}

func (v *revision) term(n *node) term {
	if t, changed := v.terms[n]; changed {
		return t
	}
	return n.term
}

func (v *revision) reviseList(rights []held.Right) {
	who, where := rights[0].Who, rights[0].Where
	list := &node{who: who, where: where, path: listPath(who, where)}
	if i := slices.IndexFunc(v.Declaration.lists, func(n *node) bool { return n.who == who && n.where == where }); i >= 0 {
		list = v.Declaration.lists[i]
	}
	v.retest(list)
	var grants []grant
	for _, r := range rights {
		missing, why := slices.Clone(v.wanted[r]), ""
		for _, n := range v.stated[r] {
			if i := slices.IndexFunc(missing, v.term(n).equal); i >= 0 {
				missing = slices.Delete(missing, i, i+1)
				continue
			}
			v.rights[n], why = slices.DeleteFunc(slices.Clone(v.rightsOf(n)), func(own held.Right) bool { return own == r }), n.Why
		}
		for _, t := range missing {
			grants = append(grants, grant{r, t, why})
		}
	}
	for _, alike := range object.GroupBy(grants, func(g grant) string { return fmt.Sprint(g.term, g.term.optional, g.why) }) {
		host := v.host(list, alike[0].term)
		if v.extend(host, alike) {
			continue
		}
		for _, same := range object.GroupBy(alike, func(g grant) string { return Resource(g.APIGroup, g.Resource) }) {
			if v.extend(host, same) {
				continue
			}
			for _, g := range same {
				g.term = g.term.without(v.term(host))
				v.added[host] = append(v.added[host], g)
			}
		}
	}
	v.write(list)
}

func (v *revision) rightsOf(n *node) []held.Right {
	if rights, changed := v.rights[n]; changed {
		return rights
	}
	return n.own
}

// retest corrects a `when` in its place if that is all that is wrong with everything under it.
func (v *revision) retest(parent *node) {
	for _, n := range parent.children {
		inner := term{tests: splitCondition(n.When), optional: n.Optional}
		if v.setTerm(n, inner); len(n.leaves()) > 0 {
			if tests, found := v.correction(n); found && (len(tests) > 0 || len(n.children) == 0) {
				inner.tests = tests
				if v.setTerm(n, inner); len(tests) == 0 {
					v.editor.Remove(n.path.To("when"))
				} else {
					v.editor.SetAfter(n.path.To("when"), inner.String(), "can", "resources", "names", "urls", "role", "fromValues")
				}
				continue
			}
		}
		v.retest(n)
	}
}

// setTerm gives a node its own part of the condition, and works out the whole for it and all below it.
func (v *revision) setTerm(n *node, own term) {
	outer := v.term(n.parent)
	v.terms[n] = term{tests: object.AppendNew(slices.Clone(outer.tests), own.tests...), optional: outer.optional || own.optional}
	for _, child := range n.children {
		v.setTerm(child, term{tests: splitCondition(child.When), optional: child.Optional})
	}
}

// correction returns the tests with which a node would give every right under it a wanted term that it lacks now.
func (v *revision) correction(n *node) (tests []string, found bool) {
	outer, own := v.term(n.parent), v.term(n).without(v.term(n.parent))
	for _, leaf := range n.leaves() {
		fixed := v.term(leaf).without(term{tests: own.tests})
		for _, r := range leaf.own {
			wanted, asked := v.wanted[r]
			if !asked && isCeiling(r) {
				wanted = v.termsOf(r, Exact)
			}
			i := slices.IndexFunc(wanted, func(t term) bool {
				return fixed.within(t) && t.optional == fixed.optional && (!found || t.equal(term{append(slices.Clone(fixed.tests), tests...), t.optional}))
			})
			if i < 0 || slices.ContainsFunc(wanted, v.term(leaf).equal) {
				return nil, false
			}
			if !found {
				tests, found = wanted[i].without(outer).without(fixed).tests, true
			}
		}
	}
	return tests, found
}

// host returns the innermost group that a term lies within.
func (v *revision) host(outer *node, t term) *node {
	for _, n := range outer.children {
		if own := v.term(n); len(n.children) > 0 && own.within(t) && (t.optional || !own.optional) {
			return v.host(n, t)
		}
	}
	return outer
}

// extend adds grants of one term to an entry that can take them all. It prefers more verbs to more resources.
func (v *revision) extend(host *node, grants []grant) bool {
	for _, onlyVerbs := range []bool{true, false} {
		for _, n := range host.children {
			have := v.rightsOf(n)
			both := slices.Concat(have, rightsOf(grants))
			joined := entriesFor(both, max(lineWidth, len(strings.Join(n.Resources, ", "))))
			if len(have) > 0 && len(joined) == 1 && n.Why == grants[0].why && grants[0].term.equal(v.term(n)) && (!onlyVerbs || len(joined[0].Resources) == len(n.Resources)) {
				v.rights[n] = both
				return true
			}
		}
	}
	return false
}

// write edits a list from its end, so that the paths of the entries before stay right.
func (v *revision) write(host *node) {
	list := host.listPath()
	for _, n := range slices.Backward(host.children) {
		rights, changed := v.rights[n]
		switch {
		case len(n.children) > 0:
			if v.write(n); v.editor.Len(n.listPath()) == 0 {
				v.editor.Remove(n.path)
			}
		case changed && len(rights) == 0:
			v.editor.Remove(n.path)
		case changed:
			v.reshape(n, entriesFor(rights, math.MaxInt))
		}
	}
	for _, e := range arrange(v.added[host]) {
		at := v.editor.Len(list)
		for len(e.Grants) == 0 && at > 0 && v.editor.Node(list.To(at-1, "grants")) != nil {
			at--
		}
		v.insert(list, at, e)
	}
}

func (v *revision) reshape(n *node, parts []Entry) {
	slices.SortStableFunc(parts, func(a, b Entry) int { return len(b.Resources) - len(a.Resources) })
	for _, field := range fields {
		at, wanted := n.path.To(field.key), *field.of(&parts[0])
		switch written := v.editor.Node(at); {
		case slices.Equal(slices.Sorted(slices.Values(wanted)), slices.Sorted(slices.Values(*field.of(&n.Entry)))):
		case len(wanted) == 0:
			v.editor.Remove(at)
		case field.key == "can" && len(wanted) == 1:
			v.editor.Set(at, wanted[0])
		case field.key == "can" || written == nil || written.Kind != yaml.SequenceNode:
			list := encode([]string(wanted))
			list.Style = yaml.FlowStyle
			v.editor.Set(at, list)
		default:
			v.editor.AddStrings(at, wanted...)
			v.editor.RemoveStrings(at, slices.DeleteFunc(v.editor.Strings(at), func(word string) bool { return slices.Contains(wanted, word) })...)
		}
	}
	for i, e := range parts[1:] {
		e.When, e.Optional, e.Why = n.When, n.Optional, n.Why
		v.insert(n.parent.listPath(), n.path[len(n.path)-1].(int)+1+i, e)
	}
}

// insert lets an entry take the style of its neighbour only if neither is a group.
func (v *revision) insert(list yamlfile.Path, at int, e Entry) {
	switch {
	case v.editor.Len(list) == 0:
		v.set(list, []Entry{e})
	case len(e.Grants) == 0 && v.editor.Node(list.To(max(at-1, 0), "grants")) == nil:
		v.editor.Insert(list, at, encode(e))
	default:
		v.editor.Insert(list, at, "")
		v.editor.Set(list.To(at), encode(e))
	}
}

// set writes a value in its own style. A new key goes where the format has it.
func (v *revision) set(path yamlfile.Path, value any) {
	order := []string{"apiVersion", Accounts, Others, Users, Withheld}
	if len(path) > 2 {
		order = []string{"why", "alsoUsedBy", "cluster", "ownNamespace", "namespaces"}
	}
	for depth := 1; depth <= len(path); depth++ {
		if n := v.editor.Node(path[:depth]); n != nil && len(n.Content) > 0 {
			continue
		}
		nested := encode(value)
		for _, key := range slices.Backward(path[depth:]) {
			nested = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{encode(key), nested}}
		}
		before := slices.DeleteFunc(v.keys(path[:depth-1]), func(key string) bool { return key > path[depth-1].(string) })
		if i := slices.Index(order, path[depth-1].(string)); i >= 0 && depth%2 == 1 {
			before = order[:i]
		} else if depth == 1 {
			before = []string{"apiVersion", Accounts}
		}
		v.editor.SetAfter(path[:depth], "", before...)
		v.editor.Set(path[:depth], nested)
		return
	}
}

func (v *revision) keys(path yamlfile.Path) (keys []string) {
	if n := v.editor.Node(path); n != nil {
		for i := 0; i < len(n.Content); i += 2 {
			keys = append(keys, n.Content[i].Value)
		}
	}
	return keys
}

func encode(value any) *yaml.Node {
	n := &yaml.Node{}
	_ = n.Encode(value) // the types are our own
	return n
}

// reviseHolder sees to what is no entry, and takes away the keys that were left empty.
func (v *revision) reviseHolder(r held.Right) {
	holder, isWanted := PathOf(r.Who), len(v.wanted[r]) > 0
	switch name, shares := SharedWith(r); {
	case shares:
		names := slices.DeleteFunc(v.editor.Strings(holder.To("alsoUsedBy")), func(own string) bool { return own == name })
		if n := v.editor.Node(holder.To("alsoUsedBy")); n != nil && n.Kind == yaml.ScalarNode && n.Value != name {
			names = []string{n.Value}
		}
		if isWanted {
			names = append(names, name)
		}
		list := encode(names)
		list.Style = yaml.FlowStyle
		if v.editor.Len(holder.To("alsoUsedBy")) == 0 {
			v.set(holder.To("alsoUsedBy"), list)
		} else {
			v.editor.Set(holder.To("alsoUsedBy"), list)
		}
		v.editor.RemoveIfEmpty(holder.To("alsoUsedBy"))
	case r.Other == exists && isWanted && v.editor.Node(holder) == nil:
		v.set(holder, Holder{})
	case r.Where != "":
		v.editor.RemoveIfEmpty(listPath(r.Who, r.Where))
	}
	if holder[0] != Users {
		v.editor.RemoveIfEmpty(holder.To("namespaces"))
	}
	if !v.Has(r.Who) && len(slices.DeleteFunc(v.keys(holder), func(key string) bool { return key == "why" })) == 0 {
		v.editor.Remove(holder)
	}
	v.editor.RemoveIfEmpty(holder[:1])
	for _, resource := range v.Declaration.Contradicted(r) {
		if isWanted {
			v.release(resource)
		}
	}
}

func (v *revision) release(resource string) {
	v.editor.Remove(yamlfile.Path{Withheld, resource})
	v.editor.RemoveIfEmpty(yamlfile.Path{Withheld})
}

// TODO is the reason that stands in for a decision on a CRD.
const TODO = "TODO: say why, or grant it"

// Withhold returns the edits that leave the decision on a resource open.
func (d *Declaration) Withhold(resource string) []object.Edit {
	v := &revision{editor: yamledit.New(d.Text)}
	v.set(yamlfile.Path{Withheld, resource}, TODO)
	edits, _ := v.editor.Edits(d.Path) // what cannot be edited has no fix
	return edits
}

// Release returns the edits that take back the decision on a resource.
func (d *Declaration) Release(resource string) []object.Edit {
	v := &revision{editor: yamledit.New(d.Text)}
	v.release(resource)
	edits, _ := v.editor.Edits(d.Path) // what cannot be edited has no fix
	return edits
}

// Rename returns the edit that gives an account its new name.
func (d *Declaration) Rename(r Rename) []object.Edit {
	_, from := Split(r.Who)
	key, _ := yamlnode.Field(d.YAML.Node(yamlfile.Path{Accounts}), from)
	lines := strings.Split(strings.TrimPrefix(d.Text, "\ufeff"), "\n")
	if key == nil || key.Line > len(lines) {
		return nil
	}
	line := []rune(strings.TrimSuffix(lines[key.Line-1], "\r"))
	start, to := min(key.Column-1, len(line)), r.To
	if key.Style == 0 {
		to = declaration.Scalar(to)
	}
	return []object.Edit{{File: d.Path, Line: key.Line, EndLine: key.Line, Text: string(line[:start]) + strings.Replace(string(line[start:]), from, to, 1) + "\n"}}
}
