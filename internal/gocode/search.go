package gocode

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/library"
	"github.com/rbacbot/rbacbot/internal/gocode/load"
	"github.com/rbacbot/rbacbot/internal/object"
)

// search turns the sites of one program into needs.
type search struct {
	*analysis
	options options
	found   *Program
}

func findNeeds(loader *load.Loader, loaded *load.Program, indexes []*index, p *Program) {
	a := &analysis{
		code: liveCode(loader.Cache, indexes), cache: loader.Cache,
		catalogue: &catalogue{loader: loader, program: loaded, apis: map[string]library.API{}, getters: map[Target]Target{}, plain: map[*types.Named]bool{}},
		frames:    map[frame]*frame{}, parts: map[parts]*parts{}, known: map[binding]*answer{},
	}
	a.link()
	s := &search{analysis: a, found: p}
	s.readOptions()
	p.isForPods = s.options.identities[own]
	for _, b := range a.bodies {
		if loader.Step != nil {
			loader.Step(b.pkg.Dir)
		}
		for _, c := range b.calls {
			if site, ok := a.siteOf(c); ok {
				s.resolve(site, route{calls: []*call{c}}, nil)
			}
		}
	}
	slices.SortStableFunc(p.Needs, func(a, b Need) int { return compareLines(a.At, b.At) })
	p.Needs = withoutRepeats(p.Needs)
	p.Unresolved = sortedLines(p.Unresolved)
}

// route is a call of a library, and then the calls of helpers that lead to it.
type route struct {
	calls []*call
	env   *frame
	fixed int // the index of the call that tells the resource
}

// maxRoutes bounds the callers that are told apart for one call.
const maxRoutes = 2000

// resolve records the needs of a site. Where the resource or the cluster depends on a parameter, it does so for each caller.
func (s *search) resolve(at site, p route, budget *int) {
	if budget == nil {
		budget = new(maxRoutes)
	}
	handles := slices.DeleteFunc(slices.Clone(at.clients(p.env)), func(v value) bool { return v.isHandle() && (v.who == idle || len(at.usages(v)) == 0) })
	has := func(who identity) bool {
		return slices.ContainsFunc(handles, func(v value) bool { return v.isHandle() && v.who == who })
	}
	if !slices.ContainsFunc(handles, value.isHandle) || (has(foreign) && !has(own)) {
		return
	}
	handle := handles[slices.IndexFunc(handles, value.isHandle)]
	objects := handles
	if i := at.usages(handle)[0].object; i != noObject {
		objects = s.objects(at.call.arg(i), p.env)
	}
	isOpen := func(v value) bool { return encloses(v.param, p.calls[len(p.calls)-1].in) }
	open := slices.IndexFunc(objects, isOpen)
	byCaller := open >= 0 && (at.usages(handle)[0].object != noObject || !allAlike(objects, func(v value) Target { return v.target }))
	var helper *function
	if byCaller {
		helper = objects[open].param
	} else if open = slices.IndexFunc(handles, isOpen); open >= 0 && !allAlike(handles, func(v value) [2]any { return [2]any{v.who, v.reads} }) {
		helper = handles[open].param
	}
	if callers := s.callersOf(helper); len(callers) > 0 && *budget > 0 {
		for _, c := range callers {
			if next := (route{append(slices.Clip(p.calls), c), s.bind(helper, c, p.env, true), p.fixed}); next.env != nil {
				if *budget--; byCaller {
					next.fixed = len(p.calls)
				}
				s.resolve(at, next, budget)
			}
		}
		return
	}
	s.conclude(at, p, handles, objects)
}

func encloses(outer, f *function) bool {
	for ; f != nil; f = f.parent {
		if f == outer {
			return true
		}
	}
	return false
}

func allAlike[T comparable](vs values, key func(value) T) bool {
	return !slices.ContainsFunc(vs, func(v value) bool { return key(v) != key(vs[0]) })
}

// objects returns what an argument may be, each with its target.
func (s *search) objects(arg term, env *frame) values {
	return s.ask(func() (found values) {
		for _, v := range s.eval(arg, env) {
			found = found.add(s.withTarget(v)...)
		}
		return found
	})
}

var untyped = []string{
	metaPath + "/unstructured.Unstructured", metaPath + "/unstructured.UnstructuredList", metaPath + ".PartialObjectMetadata", metaPath + ".PartialObjectMetadataList",
}

func (s *search) withTarget(v value) (found values) {
	name := ""
	if v.sort == instance {
		name = typeName(v.named)
	}
	switch {
	case v.sort == applyConfiguration || v.sort == groupVersion:
		return values{v}
	case name == runtimePkg+"source.Kind": // until controller-runtime 0.15
		for _, watched := range s.member(v, "Type") {
			found = found.add(s.withTarget(watched)...)
		}
		return found
	case strings.HasPrefix(name, runtimePkg+"source."):
		return nil
	case slices.Contains(untyped, name):
		kinds := slices.Clone(s.member(v, "SetGroupVersionKind"))
		if kind := s.members(v, "SetKind", "Kind", "kind"); len(kind) > 0 {
			kinds = kinds.add(withText(groupsOf(s.members(v, "SetAPIVersion", "APIVersion", "apiVersion")), kind, setKind)...)
		}
		for _, kind := range kinds {
			known := v
			if known.loose, known.param = v.loose || kind.loose, cmp.Or(v.param, kind.param); kind.sort == groupVersion && kind.target.Kind != "" {
				known.target = s.ofGroupKind(kind.target.Group, kind.target.Kind)
			}
			found = found.add(known)
		}
		if len(found) > 0 {
			return found
		}
	case applyPackage.MatchString(name):
		match := applyPackage.FindStringSubmatch(name)
		v.target = s.ofClient(Target{hint: match[1] + "#" + match[2], Kind: match[3]})
	case name != "":
		if target, isKind := s.ofKind(splitName(name)); isKind {
			v.target = target
		}
	}
	return values{v}
}

func (a *analysis) members(v value, names ...string) (found values) {
	for _, name := range names {
		found = found.add(a.member(v, name)...)
	}
	return found
}

func (a *analysis) targetOfHandle(handle value) Target {
	switch handle.sort {
	case coreRecorder:
		return Target{HasGroup: true, Kind: "Event", Resource: "events"}
	case eventsRecorder:
		return Target{Group: "events.k8s.io", HasGroup: true, Kind: "Event", Resource: "events"}
	case clientset, informers, restRequest:
		return a.ofClient(handle.target)
	}
	return handle.target
}

func (s *search) conclude(at site, p route, handles, objects values) {
	isOwn := s.isOwn(handles)
	if !isOwn {
		s.found.Unresolved = append(s.found.Unresolved, s.line(p.calls[p.fixed].name().Pos()))
	}
	isSure := isOwn && !s.isOptional(p, !allAlike(objects, func(v value) Target { return v.target }))
	for _, handle := range handles {
		if !handle.isHandle() || handle.who == foreign {
			continue
		}
		if !allAlike(handles, func(v value) reading { return v.reads }) {
			handle.reads = eitherWay
		}
		for _, u := range at.usages(handle) {
			isSure := isSure && !expectsRefusal(u, at.call)
			if u.object == noObject {
				s.record(p, u, handle, value{target: s.targetOfHandle(handle), loose: handle.loose}, isSure)
				continue
			}
			for _, o := range objects {
				s.record(p, u, handle, o, isSure && !handle.loose)
			}
		}
	}
}

// isOwn reports whether every one of some handles acts as the pod's account.
func (s *search) isOwn(handles values) bool {
	hasOwn := slices.ContainsFunc(handles, func(v value) bool { return v.isHandle() && v.who == own })
	return !slices.ContainsFunc(handles, func(v value) bool {
		switch {
		case !v.isHandle():
			return v.sort == unknown
		case v.who == kubeconfig: // beside the pod's own configuration, a file is for a second cluster
			return !hasOwn && s.options.identities[own]
		case v.who == assumed:
			return !hasOwn && s.options.identities[foreign]
		case v.who == untraced:
			return v.sort != coreRecorder && v.sort != eventsRecorder || s.options.identities[foreign]
		}
		return v.who == foreign
	})
}

// record adds the need of one usage for one object.
func (s *search) record(p route, u usage, handle, o value, isSure bool) {
	n := Need{At: s.line(p.calls[p.fixed].name().Pos()), Why: u.why, Target: o.target, Verbs: u.verbs, Certain: isSure && !o.loose}
	if n.Kind == "" && n.Resource == "" {
		s.found.Unresolved = append(s.found.Unresolved, n.At)
		return
	}
	if strings.HasPrefix(n.Resource, "selfsubject") {
		return // everyone may
	}
	n.Subresource = cmp.Or(u.sub, handle.target.Subresource)
	if o.made.IsValid() {
		n.Via = append(n.Via, s.line(o.made))
	}
	for _, c := range slices.Backward(p.calls) {
		n.Via = append(n.Via, s.line(c.name().Pos()))
	}
	n.Via = slices.DeleteFunc(slices.Compact(n.Via), func(line object.Origin) bool { return line == n.At })
	maybe := u.maybe
	if u.isRead {
		switch s.reading(handle, o) {
		case fromCache:
			n.Why, n.Verbs, maybe = CachedRead, listAndWatch, slices.DeleteFunc(slices.Clone(u.verbs), func(verb string) bool { return verb == "list" })
		case eitherWay:
			if maybe = []string{"watch"}; u.verbs[0] == "get" {
				n.Or, maybe = listAndWatch, nil
			}
		}
	}
	if handle.sort == restRequest && slices.Contains([]string{"exec", "attach", "portforward"}, n.Subresource) {
		n.Verbs, n.Or = []string{"create"}, []string{"get"} // the protocol decides
	}
	n.Everywhere = s.options.cachesEverywhere && handle.sort <= objectCache && (n.Why == CachedRead || n.Why == Watch)
	if n.Why == Event && s.options.cachesEverywhere {
		// An event lies in the namespace of its object. Only a pod may well be the program's own.
		n.Everywhere = slices.ContainsFunc(s.objects(p.calls[0].arg(0), p.env), func(about value) bool { return about.target.Kind != "" && about.target.Kind != "Pod" })
	}
	s.add(n)
	if len(maybe) > 0 {
		n.Verbs, n.Or, n.Certain, n.Everywhere = maybe, nil, false, false
		s.add(n)
	}
	if n.Group == "rbac.authorization.k8s.io" && strings.HasSuffix(n.Resource, "roles") && u.why == Request && slices.ContainsFunc(u.verbs, isWrite) {
		roles := values{o}
		if handle.sort == clientset {
			roles = s.valuesOf(p.calls[0].arg(1), p.env)
		}
		s.grants(roles, n, isSure && !o.loose)
	}
}

func isWrite(verb string) bool { return verb == "create" || verb == "update" || verb == "patch" }

func (s *search) add(n Need) {
	if len(n.Verbs) > 0 {
		s.found.Needs = append(s.found.Needs, n)
	}
}

// reading says where a client looks for an object.
func (s *search) reading(handle, o value) reading {
	isUnstructured := o.sort == instance && strings.Contains(typeName(o.named), "/unstructured.")
	switch {
	case handle.sort == objectCache:
		return fromCache
	case handle.reads != fromCache:
		return handle.reads
	case s.options.customClient || (isUnstructured && s.options.cachesUnstructured):
		return eitherWay
	case isUnstructured:
		return fromServer
	}
	for _, uncached := range s.options.uncached {
		if uncached.target.Kind == o.target.Kind && uncached.target.Group == o.target.Group {
			return fromServer
		}
	}
	return fromCache
}

// grants adds what roles that the program writes grant: the API server lets it grant only what it holds.
func (s *search) grants(roles values, write Need, isSure bool) {
	part := func(v value, name string) values { return s.ask(func() values { return s.member(v, name) }) }
	for _, role := range roles {
		for _, rule := range part(role, "Rules") {
			if rule.sort != instance || rule.parts == nil {
				continue
			}
			found := values{{sort: groupVersion, target: Target{HasGroup: true}}}
			groups, resources, verbs := part(rule, "APIGroups"), part(rule, "Resources"), part(rule, "Verbs").only(constant)
			found = withText(found, groups, setGroup)
			found = withText(found, resources, setResource)
			n := Need{At: s.line(rule.made), Via: append([]object.Origin{write.At}, write.Via...), Why: Grant}
			for _, set := range slices.Concat(s.settings(rule, "Verbs"), s.settings(rule, "Resources"), s.settings(rule, "APIGroups")) {
				n.Via = append(n.Via, s.lines(set.from)...)
			}
			for _, verb := range verbs {
				n.Verbs = append(n.Verbs, verb.text)
			}
			isVague := slices.ContainsFunc(slices.Concat(verbs, groups, resources), func(v value) bool { return v.loose || v.param != nil })
			for _, v := range found.only(groupVersion) {
				if n.Target, n.Certain = v.target, isSure && !role.loose && !rule.loose && !isVague; len(groups) > 0 && n.Resource != "" {
					n.Role, n.ForSomeNames = write.Resource, len(s.settings(rule, "ResourceNames")) > 0
					s.add(n)
				}
			}
		}
	}
}

func (a *analysis) line(pos token.Pos) object.Origin {
	at := a.cache.Positions.PositionFor(pos, false) // a `//line` comment could name any file
	return object.Origin{File: at.Filename, Line: at.Line}
}

// lines returns those of an expression, or of its elements.
func (a *analysis) lines(t term) (lines []object.Origin) {
	if list, ok := t.Expr.(*ast.CompositeLit); ok {
		for _, element := range list.Elts {
			lines = append(lines, a.line(element.Pos()))
		}
	} else if t.Expr != nil {
		lines = append(lines, a.line(t.Pos()))
	}
	return slices.Compact(lines)
}

// withoutRepeats keeps one of the needs that a line has alike, a certain one if there is any.
func withoutRepeats(needs []Need) (kept []Need) {
	type key struct {
		object.Origin
		Target
		verbs string
	}
	positions := map[key]int{}
	for _, n := range needs {
		k := key{n.At, n.Target, strings.Join(n.Verbs, " ")}
		if i, seen := positions[k]; !seen {
			positions[k], kept = len(kept), append(kept, n)
		} else if n.Certain && !kept[i].Certain {
			kept[i] = n
		}
	}
	return kept
}
