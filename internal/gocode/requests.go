package gocode

import (
	"go/ast"
	"strings"

	"github.com/rbacbot/rbacbot/internal/gocode/library"
)

// usage is what one call of a library asks of the API server, before its client and object are known.
type usage struct {
	why    Reason
	verbs  []string
	maybe  []string // verbs that it needs at times
	object int      // the argument that tells the resource, or noObject if the handle does
	isRead bool     // a cache may answer
	sub    string
}

const noObject = -1

var listAndWatch = []string{"list", "watch"}

func asks(object int, verbs ...string) usage {
	return usage{why: Request, verbs: verbs, object: object}
}
func watches(object int) usage { return usage{why: Watch, verbs: listAndWatch, object: object} }

// A recorder creates an event, and patches it when it happens again.
var records = usage{why: Event, verbs: []string{"create", "patch"}, object: noObject}

var (
	reads = map[string]usage{
		"Get":  {why: Request, verbs: []string{"get"}, object: 2, isRead: true},
		"List": {why: Request, verbs: []string{"list"}, object: 1, isRead: true},
	}
	recorderMethods = map[string]usage{"Event": records, "Eventf": records, "AnnotatedEventf": records}

	// handleMethods leaves out those of typed clients, which the library's table has.
	handleMethods = map[sort]map[string]usage{
		objectClient: {
			"Get": reads["Get"], "List": reads["List"], "Watch": asks(1, "watch"),
			"Create": asks(1, "create"), "Update": asks(1, "update"), "Patch": asks(1, "patch"), "Delete": asks(1, "delete"), "DeleteAllOf": asks(1, "deletecollection"),
			"Apply": {why: Request, verbs: []string{"patch"}, maybe: []string{"create"}, object: 1},
		},
		objectCache:    {"Get": reads["Get"], "List": reads["List"], "GetInformer": watches(1), "IndexField": watches(1)},
		builder:        {"For": watches(0), "Owns": watches(0), "Watches": watches(0), "WatchesMetadata": watches(0)},
		informers:      {"Informer": watches(noObject), "Lister": watches(noObject)},
		dynamicClient:  {"ForResource": watches(0)},
		coreRecorder:   recorderMethods,
		eventsRecorder: recorderMethods,
	}
)

// mayRequest reports whether some handle has a method of that name which makes a request.
func mayRequest(method string) bool {
	for _, methods := range handleMethods {
		if _, found := methods[method]; found {
			return true
		}
	}
	return library.IsTypedMethod(method) || method == "SubResource"
}

// usageOf returns what a method does on a handle.
func (a *analysis) usageOf(handle value, method string, c *call) (u usage, found bool) {
	u, found = handleMethods[handle.sort][method]
	switch isNarrow := handle.target.Resource != "" || handle.target.Kind != ""; {
	case handle.sort == objectClient && handle.target.Subresource != "" && method == "Get":
		return asks(1, "get"), true
	case handle.sort == informers:
		return u, found && isNarrow
	case handle.sort == restRequest && method == "SubResource":
		u = asks(noObject, handle.text)
		u.sub = single(a.valuesOf(c.arg(0), nil)).text
		return u, isNarrow && handle.text != "" && u.sub != ""
	case (handle.sort == clientset && isNarrow) || (handle.sort == dynamicClient && !found):
		request, found := library.TypedMethod(a.targetOfHandle(handle).Resource, method)
		u = asks(noObject, request.Verb)
		if u.sub = request.Subresource; strings.HasPrefix(method, "Apply") && u.sub == "" {
			u.maybe = []string{"create"}
		}
		return u, found && a.withSubresource(&u, handle.sort, method, c)
	case handle.sort == objectClient && method == "Patch" && handle.target.Subresource == "" && libraryName(c.arg(2)) == runtimePkg+"client.Apply":
		u.maybe = []string{"create"}
	}
	return u, found && u.object < len(c.Args)
}

// withSubresource reads the last argument of `Patch(ctx, name, kind, data, options, "status")` and the like. It fails if that is computed.
func (a *analysis) withSubresource(u *usage, s sort, method string, c *call) bool {
	fixed := map[string]int{"Patch": 5}
	if s == dynamicClient {
		fixed = map[string]int{"Patch": 5, "Get": 3, "Create": 3, "Update": 3, "Delete": 3, "Apply": 4}
	}
	count, mayHave := fixed[method]
	if !mayHave || len(c.Args) < count-1 {
		return true
	}
	last := c.arg(len(c.Args) - 1)
	if len(c.Args) <= count && (c.in.pkg.Info.Types[last.Expr].Value == nil || method != "Patch") { // old clients take no context and no options
		return true
	}
	name := single(a.valuesOf(last, nil))
	u.sub = name.text
	return name.sort == constant
}

// functionUsage is the usage of a library's function, and the argument that holds its client, if any.
type functionUsage struct {
	client int
	usages []usage
}

var (
	blocksOwner    = functionUsage{noObject, []usage{{why: Owner, verbs: []string{"update"}, object: 0, sub: "finalizers"}}}
	readsObject    = usage{why: Request, verbs: []string{"get"}, object: 2, isRead: true}
	functionUsages = map[string]functionUsage{
		runtimePkg + "controller/controllerutil.CreateOrUpdate":         {1, []usage{readsObject, asks(2, "create", "update")}},
		runtimePkg + "controller/controllerutil.CreateOrPatch":          {1, []usage{readsObject, asks(2, "create", "patch"), {why: Request, maybe: []string{"patch"}, object: 2, sub: "status"}}},
		runtimePkg + "controller/controllerutil.SetControllerReference": blocksOwner,
		runtimePkg + "controller/controllerutil.SetOwnerReference":      blocksOwner,
		metaPath + ".NewControllerRef":                                  blocksOwner,
		runtimePkg + "source.Kind":                                      {0, []usage{watches(1)}},
		runtimePkg + "source.TypedKind":                                 {0, []usage{watches(1)}},
	}
)

// site is a place that may ask something of the API server.
type site struct {
	call    *call
	clients func(env *frame) values
	usages  func(handle value) []usage
}

// siteOf returns that of a call, if its name is one that makes requests.
func (a *analysis) siteOf(c *call) (site, bool) {
	if _, method := c.method(); method != "" {
		return site{
			call: c,
			clients: func(env *frame) values {
				return a.ask(func() values { _, receivers := a.targets(c, env); return receivers })
			},
			usages: func(handle value) []usage {
				if u, found := a.usageOf(handle, method, c); found {
					return []usage{u}
				}
				return nil
			},
		}, mayRequest(method)
	}
	name := libraryName(c.callee())
	known, found := functionUsages[name]
	var informer Target
	if match := informerName.FindStringSubmatch(name); !found && match != nil {
		known, found, informer = functionUsage{0, []usage{watches(noObject)}}, true, Target{hint: match[1] + "#" + match[2], Kind: match[3]}
	}
	if strings.HasPrefix(name, clientGo+"tools/cache.New") && strings.HasSuffix(name, "ListWatchFromClient") {
		return site{call: c, usages: func(value) []usage { return []usage{watches(noObject)} }, clients: func(env *frame) values {
			return a.ask(func() values { return withText(a.eval(c.arg(0), env), a.eval(c.arg(1), env), setResource) })
		}}, true
	}
	if found && known.usages[0].why == Owner {
		found = a.blocksDeletion(c, !strings.HasSuffix(name, ".SetOwnerReference"))
	}
	return site{
		call: c,
		clients: func(env *frame) values {
			if known.client == noObject {
				return values{{sort: objectClient, who: own}}
			}
			return a.ask(func() values {
				given := a.eval(c.arg(known.client), env)
				if informer.Kind != "" {
					return a.derived(value{sort: informers, target: informer}, given)
				}
				return a.receivers(given, "", nil, 0)
			})
		},
		usages: func(value) []usage { return known.usages },
	}, found
}

// blocksDeletion reports whether a call surely sets blockOwnerDeletion: by its option, or else by default.
func (a *analysis) blocksDeletion(c *call, byDefault bool) bool {
	for _, arg := range c.Args {
		if option, ok := arg.(*ast.CallExpr); ok && a.calls[option] != nil && strings.HasSuffix(libraryName(a.calls[option].callee()), ".WithBlockOwnerDeletion") {
			return single(a.valuesOf(a.calls[option].arg(0), nil)).text == "true"
		}
	}
	return byDefault
}
