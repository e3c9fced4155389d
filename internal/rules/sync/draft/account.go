package draft

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/deckhouse"
	"github.com/rbacbot/rbacbot/internal/declaration/compare"
	"github.com/rbacbot/rbacbot/internal/declaration/module"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/rbac"
)

// isPlaced reports whether an object is in a file where the platform allows RBAC. Any other has to move anyway.
func isPlaced(i *item) bool {
	return path.Base(i.Template) == deckhouse.ForUs || path.Base(i.Template) == deckhouse.ToUs
}

// accountEntry is an entry of `serviceAccounts` while it takes its objects.
type accountEntry struct {
	*builder
	module.Account
	account   *item
	taken     []*item
	annotated bool // a role or binding has decided RBACAnnotations
}

func (b *builder) account(i *item) {
	if i.Kind != object.ServiceAccount || i.Namespace != b.module.Unit.Namespace {
		return
	}
	e := &accountEntry{builder: b, account: i, Account: module.Account{Name: i.Name, Path: b.folder(i.Template)}}
	if _, refusal := e.tryWith(func(*module.Account) {}); refusal != "" {
		e.Path = "" // the account is not named after its folder, so an exception gives its file
	}
	use(i)
	e.When, e.Labels, e.Annotations, e.Automount = b.when(i), labelsOf(i.Object), annotationsOf(i.Object), compare.Mounts(i.Object)
	e.takeAll()
	e.Labels = e.commonLabels()
	b.File.ServiceAccounts = append(b.File.ServiceAccounts, e.Account)
}

// resumeAccounts lets the entries that the file has take the free objects of their accounts.
func (b *builder) resumeAccounts() {
	for n, a := range b.File.ServiceAccounts {
		if i := b.byID[object.ID{Kind: object.ServiceAccount, Namespace: b.module.Unit.Namespace, Name: a.Name}]; i != nil {
			a.ExtraClusterRoles, a.BindClusterRoles, a.BindRoles = slices.Clip(a.ExtraClusterRoles), slices.Clip(a.BindClusterRoles), slices.Clip(a.BindRoles)
			parts := len(a.ClusterRules) + len(a.NamespaceRules) + len(a.ExtraClusterRoles) + len(a.BindClusterRoles) + len(a.BindRoles)
			e := &accountEntry{builder: b, Account: a, account: i, annotated: parts > 0}
			e.takeAll()
			b.File.ServiceAccounts[n] = e.Account
		}
	}
}

func (e *accountEntry) takeAll() {
	// The role with the derived name comes first, so that it is the one to decide the annotations.
	own := slices.DeleteFunc(slices.Clone(e.items), func(binding *item) bool { return !binding.isFree() || !bindsOnly(binding, e.account.ID) })
	if first := slices.IndexFunc(own, func(binding *item) bool { return binding.RoleRef.Name == e.clusterName() }); first > 0 {
		own = slices.Concat(own[first:first+1], own[:first], own[first+1:])
	}
	for _, binding := range own {
		e.take(binding)
	}
	for _, role := range e.items {
		e.takeUnbound(role)
	}
}

// commonLabels returns the labels that most of the entry's objects have, since each other object takes an exception.
func (e *accountEntry) commonLabels() map[string]string {
	all := append([]*item{e.account}, e.taken...)
	votes := func(i *item) (n int) {
		for _, other := range all {
			if !e.canShare(other, labelsOf(i.Object), annotationsOf(other.Object)) {
				return 0
			}
			if maps.Equal(labelsOf(other.Object), labelsOf(i.Object)) {
				n++
			}
		}
		return n
	}
	return labelsOf(slices.MaxFunc(all, func(a, b *item) int { return votes(a) - votes(b) }).Object)
}

func bindsOnly(binding *item, account object.ID) bool {
	return binding.IsBinding() && slices.Equal(slices.Compact(compare.Subjects(binding.Object)), []object.ID{account})
}

func (e *accountEntry) clusterName() string { return "d8:" + e.module.Unit.Name + ":" + e.Name }

// tryWith compiles the bare account with one more part.
func (e *accountEntry) tryWith(add func(*module.Account)) (derived, refusal string) {
	a := module.Account{Name: e.Name, Path: e.Path}
	add(&a)
	last, refusal := e.try(module.File{ServiceAccounts: []module.Account{a}})
	if refusal != "" {
		return "", refusal
	}
	return last.Name, ""
}

// exclusiveRole returns the free role that only this binding refers to.
func (b *builder) exclusiveRole(binding *item) *item {
	id := rbac.RoleOf(binding.Object)
	if role := b.byID[id]; role.isFree() && len(b.bindings[id]) == 1 && role.Kind+"Binding" == binding.Kind {
		return role
	}
	return nil
}

// fits reports whether the entry would put the objects where they are, and leave them as they work.
func (e *accountEntry) fits(items ...*item) bool {
	annotations := e.RBACAnnotations
	if !e.annotated {
		annotations = annotationsOf(items[0].Object)
	}
	return !slices.ContainsFunc(items, func(i *item) bool {
		inPlace := i.Template == e.account.Template || !isPlaced(i) || !isPlaced(e.account)
		return !inPlace || !e.canShare(i, e.Labels, annotations)
	})
}

// take adds a binding of the account, with its role if that is its own. What an `access` entry
// can say exactly and this entry cannot, it leaves for one.
func (e *accountEntry) take(binding *item) {
	role := e.exclusiveRole(binding)
	together := role != nil && role.presence.agrees(binding.presence)
	switch inStep := binding.presence.agrees(e.account.presence); {
	case binding.Kind == object.RoleBinding && binding.RoleRef.Kind != object.Role:
	case together && inStep && e.fits(role, binding) && e.own(role, binding):
		e.accept(role, binding)
	case together && e.isAccessInPlace(role, binding) && e.canShare(role, labelsOf(binding.Object), annotationsOf(binding.Object)):
	case !e.fits(binding):
		binding.reason = "its file, or how Helm installs it, differs from its account's"
	case role != nil && !role.presence.agrees(e.account.presence) && inStep:
		role.reason = "its condition differs from its binding's"
		fallthrough
	default:
		e.bind(binding)
	}
}

// own declares a role and its binding, if the entry has a key for them.
func (e *accountEntry) own(role, binding *item) bool {
	rules, bindingName := e.rulesOf(role), unless(role.Name, binding.Name)
	switch {
	case role.Kind == object.Role && (role.Namespace != e.account.Namespace || e.NamespaceRules != nil):
		return false
	case role.Kind == object.Role:
		derived, _ := e.tryWith(func(a *module.Account) { a.NamespaceRules = anyRules })
		e.NamespaceRules, e.RoleName, e.RoleBindingName = rules, unless(derived, role.Name), bindingName
	case role.Name == e.clusterName():
		e.ClusterRules, e.ClusterRoleBindingName = rules, bindingName
	case strings.HasPrefix(role.Name, "d8:"):
		e.ExtraClusterRoles = append(e.ExtraClusterRoles, module.ExtraClusterRole{Name: e.extraName(role), BindingName: bindingName, Rules: rules})
	default:
		return false
	}
	return true
}

func (e *accountEntry) extraName(role *item) string {
	if short := strings.TrimPrefix(role.Name, e.clusterName()+":"); short != "" && !strings.HasPrefix(short, "d8:") {
		return short
	}
	return role.Name
}

// bind declares a binding to a role that the entry does not produce.
func (e *accountEntry) bind(binding *item) {
	cluster := module.BoundClusterRole{Name: binding.RoleRef.Name}
	local := module.BoundRole{Namespace: binding.Namespace, Name: binding.RoleRef.Name}
	if binding.Kind == object.ClusterRoleBinding {
		derived, _ := e.tryWith(func(a *module.Account) { a.BindClusterRoles = append(a.BindClusterRoles, cluster) })
		cluster.BindingName = unless(derived, binding.Name)
		e.BindClusterRoles = append(e.BindClusterRoles, cluster)
	} else {
		derived, refusal := e.tryWith(func(a *module.Account) { a.BindRoles = append(a.BindRoles, local) })
		if refusal != "" {
			binding.reason = "rbac.yaml would refuse it: " + refusal
			return
		}
		local.BindingName = unless(derived, binding.Name)
		e.BindRoles = append(e.BindRoles, local)
	}
	e.accept(binding)
}

func (e *accountEntry) accept(items ...*item) {
	if !e.annotated {
		e.RBACAnnotations, e.annotated = annotationsOf(items[0].Object), true
	}
	use(items...)
	e.taken = append(e.taken, items...)
}

// takeUnbound adds a ClusterRole of the account's file that nothing binds, unless another account there suits it better.
func (e *accountEntry) takeUnbound(role *item) {
	if !role.isFree() || role.Kind != object.ClusterRole || len(e.bindings[role.ID]) > 0 || !strings.HasPrefix(role.Name, "d8:") {
		return
	}
	suits := func(account *item) (score int) {
		if account.Kind != object.ServiceAccount || account.Template != role.Template || !account.presence.agrees(role.presence) {
			return 0
		}
		if maps.Equal(labelsOf(account.Object), labelsOf(role.Object)) {
			score += 2
		}
		if strings.HasPrefix(role.Name, "d8:"+e.module.Unit.Name+":"+account.Name+":") {
			score++
		}
		return 1 + score
	}
	own := suits(e.account)
	if own > 0 && e.fits(role) && !slices.ContainsFunc(e.items, func(later *item) bool { return later.isFree() && suits(later) > own }) {
		e.ExtraClusterRoles = append(e.ExtraClusterRoles, module.ExtraClusterRole{Name: e.extraName(role), Bind: new(false), Rules: e.rulesOf(role)})
		e.accept(role)
	}
}
