package bounds

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/declaration/held"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
	"github.com/rbacbot/rbacbot/internal/unit"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Name is the file's name, for a message.
const Name = "`" + declaration.BoundsFileName + "`"

// Format is the format of rbac-bounds.yaml. A unit without that file has no declaration.
var Format declaration.Format = format{}

type format struct{}

func (format) Load(files fs.FS, u unit.Unit) *declaration.Declaration {
	path := u.File(declaration.BoundsFileName)
	if _, err := fs.Lstat(files, path); !u.TakesBounds() || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	text, err := fs.ReadFile(files, path)
	d := Parse(path, string(text), u.TakesValues())
	if err != nil {
		d.Problems = nil
		d.unparsable(1, "cannot be read: "+declaration.ReadFailure(err)+"; make it a regular file")
	}
	return d.Declaration
}

// Declaration is a file that was read.
type Declaration struct {
	*declaration.Declaration
	File File

	lists       []*node // one for each holder and place
	takesValues bool
}

// node is a list of entries, a group or a single entry, in its place.
type node struct {
	Entry
	who, where string
	path       yamlfile.Path
	parent     *node
	children   []*node
	own        []held.Right
	term       term // with what the groups around it add
}

// Of returns the declaration in this format's terms, or nil if there is none or it has another.
func Of(d *declaration.Declaration) *Declaration {
	if d == nil {
		return nil
	}
	own, _ := d.Access.(*Declaration)
	return own
}

// Parse reads a text. Whatever is wrong with it is among its Problems.
func Parse(path, text string, takesValues bool) *Declaration {
	d := &Declaration{takesValues: takesValues}
	d.Declaration = &declaration.Declaration{Path: path, Exists: true, Text: text, Access: d}
	document, err := yamlfile.Parse([]byte(text))
	if err != nil {
		d.unparsable(err.Line, "does not parse: "+err.Message)
		return d
	}
	// The version comes first: the keys of a later one are no typos.
	line, _ := document.Lines(yamlfile.Path{"apiVersion"})
	switch version := document.Text(yamlfile.Path{"apiVersion"}); {
	case version == "":
		d.unparsable(line, "has no `apiVersion`; start it with `apiVersion: "+APIVersion+"`, or delete it and run `rbacbot init`")
	case version != APIVersion:
		d.unparsable(line, "has the version "+object.Quote(version)+", and this rbacbot reads only `"+APIVersion+"`; correct it, or update rbacbot")
	default:
		if err := document.Decode(&d.File); err != nil {
			d.unparsable(err.Line, "does not parse: "+err.Message)
			break
		}
		d.YAML = document
		d.compile()
	}
	return d
}

func (d *Declaration) unparsable(line int, message string) {
	at := object.Origin{File: d.Path, Line: max(line, 1)}.Span()
	d.Problems = append(d.Problems, declaration.Problem{Kind: declaration.Unparsable, Key: declaration.BoundsFileName, Message: Name + " " + message, At: at})
}

func (d *Declaration) invalid(path yamlfile.Path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	key := fmt.Sprint(path[:2], " ", message)
	if !slices.ContainsFunc(d.Problems, func(p declaration.Problem) bool { return p.Key == key }) {
		d.Problems = append(d.Problems, declaration.Problem{Kind: declaration.Invalid, Key: key, Message: path.Describe() + " " + message, At: d.Span(path)})
	}
}

func (d *Declaration) holders(section string) map[string]Holder {
	if section == Accounts {
		return d.File.Accounts
	}
	return d.File.Others
}

func (d *Declaration) compile() {
	for _, section := range []string{Accounts, Others} {
		for _, key := range object.SortedKeys(d.holders(section)) {
			d.compileHolder(who(section, key), d.holders(section)[key])
		}
	}
	for _, key := range object.SortedKeys(d.File.Users) {
		d.addList(who(Users, key), rbac.All, d.File.Users[key])
	}
	for _, resource := range object.SortedKeys(d.File.Withheld) {
		path := yamlfile.Path{Withheld, resource}
		if strings.TrimSpace(d.File.Withheld[resource]) == "" {
			d.invalid(path, "gives no reason; say why users get no access")
		}
		if n := d.granting(ParseResource(resource)); n != nil {
			d.invalid(path, "says that users get no access, and %s grants some; remove one of the two", n.path.Describe())
		}
	}
	slices.SortStableFunc(d.Problems, func(a, b declaration.Problem) int { return cmp.Compare(a.At.Line, b.At.Line) })
}

func (d *Declaration) compileHolder(who string, h Holder) {
	section, key := Split(who)
	kind, name, _ := strings.Cut(key, " ")
	if section == Others && !isNamedByValue(key) && (name == "" || !slices.Contains([]string{"Group", "User", object.ServiceAccount}, kind)) {
		d.invalid(PathOf(who), "names nobody; write `Group NAME`, `User NAME`, `ServiceAccount NAMESPACE/NAME` or `<VALUE>`")
	}
	if section == Others && len(h.AlsoUsedBy) > 0 {
		d.invalid(PathOf(who).To("alsoUsedBy"), "is only for `accounts`; remove it")
	}
	d.addList(who, rbac.All, h.Cluster)
	d.addList(who, OwnNamespace, h.OwnNamespace)
	for _, namespace := range object.SortedKeys(h.Namespaces) {
		if namespace == "" || namespace == OwnNamespace || strings.Contains(namespace, rbac.All) {
			d.invalid(PathOf(who).To("namespaces", namespace), "is no namespace; name one, or move the entries to `cluster` or `ownNamespace`")
		}
		d.addList(who, namespace, h.Namespaces[namespace])
	}
}

func (d *Declaration) addList(who, where string, entries []Entry) {
	list := &node{who: who, where: where, path: listPath(who, where)}
	d.lists = append(d.lists, list)
	d.addChildren(list, entries)
}

func (d *Declaration) addChildren(parent *node, entries []Entry) {
	for i, e := range entries {
		n := &node{Entry: e, who: parent.who, where: parent.where, path: parent.listPath().To(i), parent: parent, own: e.rights(parent.who, parent.where)}
		n.term = term{tests: object.AppendNew(slices.Clone(parent.term.tests), splitCondition(e.When)...), optional: parent.term.optional || e.Optional}
		parent.children = append(parent.children, n)
		d.validate(n)
		d.addChildren(n, e.Grants)
	}
}

func (d *Declaration) validate(n *node) {
	kinds := 0
	for _, has := range []bool{len(n.Resources) > 0, len(n.URLs) > 0, n.Role != "", len(n.FromValues) > 0, len(n.Grants) > 0} {
		if has {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		d.invalid(n.path, "must have exactly one of `resources`, `urls`, `role`, `fromValues` and `grants`")
	case (len(n.Can) > 0) != (len(n.Resources)+len(n.URLs) > 0):
		d.invalid(n.path, "must have `can` if it has `resources` or `urls`, and only then")
	case len(n.Names) > 0 && len(n.Resources) == 0:
		d.invalid(n.path.To("names"), "needs `resources`; remove it")
	case slices.Contains(n.Names, ""):
		d.invalid(n.path.To("names"), "has an empty name; remove it")
	case len(n.URLs) > 0 && n.where != rbac.All:
		d.invalid(n.path.To("urls"), "can be granted only in the whole cluster; move the entry to `cluster`")
	}
	if n.When != "" && !d.takesValues {
		d.invalid(n.path.To("when"), "cannot hold, since a kustomization takes no values; remove it")
	} else if err := checkCondition(n.When); err != nil {
		d.invalid(n.path.To("when"), "%s", err)
	}
}

func (n *node) listPath() yamlfile.Path {
	if n.parent == nil {
		return n.path
	}
	return n.path.To("grants")
}

// leaves lists the entries at or below a node that are no groups.
func (n *node) leaves() (leaves []*node) {
	if len(n.own) > 0 {
		return []*node{n}
	}
	for _, child := range n.children {
		leaves = append(leaves, child.leaves()...)
	}
	return leaves
}

func (d *Declaration) leaves() []*node { return (&node{children: d.lists}).leaves() }

// granting returns an entry that gives users a resource, or a part of it.
func (d *Declaration) granting(group, resource string) *node {
	for _, n := range d.leaves() {
		if slices.ContainsFunc(n.own, func(r held.Right) bool { return isForUsers(r) && isOn(r, group, resource) }) {
			return n
		}
	}
	return nil
}

// isForUsers reports whether people have the right, and no account.
func isForUsers(r held.Right) bool {
	section, key := Split(r.Who)
	return section == Users || (section == Others && !strings.HasPrefix(key, object.ServiceAccount+" "))
}

func isOn(r held.Right, group, resource string) bool {
	parent, _, _ := strings.Cut(r.Resource, "/")
	return (r.APIGroup == group || r.APIGroup == rbac.All) && (parent == resource || r.Resource == rbac.All)
}

// Contradicted lists the withheld resources that a right would give to users.
func (d *Declaration) Contradicted(r held.Right) []string {
	return slices.DeleteFunc(object.SortedKeys(d.File.Withheld), func(text string) bool {
		group, resource := ParseResource(text)
		return !isForUsers(r) || !isOn(r, group, resource)
	})
}

// Conditions implements declaration.Access.
func (d *Declaration) Conditions() (conditions []declaration.Condition) {
	for _, n := range d.leaves() {
		text := n.term.String()
		if d.Usable() && text != "" && !slices.ContainsFunc(conditions, func(c declaration.Condition) bool { return c.Text == text }) {
			conditions = append(conditions, declaration.Condition{Text: text, At: d.whenAt(n).Start()})
		}
	}
	return conditions
}

// whenAt returns the line of the innermost condition over an entry, or else the entry.
func (d *Declaration) whenAt(entry *node) object.Span {
	for n := entry; n != nil; n = n.parent {
		if n.When != "" {
			return d.Span(n.path.To("when"))
		}
	}
	return d.Span(entry.path)
}
