package gocode

import (
	"cmp"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// This file says what the libraries' functions and methods give back. requests.go says what they ask of the API server.

const (
	runtimePath = "sigs.k8s.io/controller-runtime"
	runtimePkg  = runtimePath + "/pkg/"
	clientGo    = "k8s.io/client-go/"
	schemaPkg   = "k8s.io/apimachinery/pkg/runtime/schema."
	lockPkg     = clientGo + "tools/leaderelection/resourcelock."
)

var handleTypes = map[string]value{
	clientGo + "rest.Config":                {sort: configuration},
	runtimePkg + "manager.Manager":          {sort: manager},
	runtimePkg + "cluster.Cluster":          {sort: manager},
	runtimePkg + "builder.Builder":          {sort: builder},
	runtimePkg + "client.Client":            {sort: objectClient},
	runtimePkg + "client.WithWatch":         {sort: objectClient},
	runtimePkg + "client.Reader":            {sort: objectClient},
	runtimePkg + "client.Writer":            {sort: objectClient},
	runtimePkg + "client.StatusClient":      {sort: objectClient},
	runtimePkg + "client.StatusWriter":      {sort: objectClient, target: Target{Subresource: "status"}},
	runtimePkg + "client.FieldIndexer":      {sort: objectCache},
	runtimePkg + "cache.Cache":              {sort: objectCache},
	runtimePkg + "cache.Informers":          {sort: objectCache},
	clientGo + "dynamic.Interface":          {sort: dynamicClient},
	clientGo + "dynamic.DynamicClient":      {sort: dynamicClient},
	clientGo + "dynamic.ResourceInterface":  {sort: dynamicClient},
	clientGo + "metadata.Interface":         {sort: dynamicClient},
	clientGo + "tools/record.EventRecorder": {sort: coreRecorder},
	clientGo + "tools/events.EventRecorder": {sort: eventsRecorder},
	runtimePkg + "recorder.EventRecorder":   {sort: eventsRecorder},
}

// The names that client-gen and informer-gen give.
var (
	clientsetType = regexp.MustCompile(`^(.*/(?:kubernetes|clientset|versioned|clientset/[^/]+))\.(?:Interface|Clientset)$`)
	groupType     = regexp.MustCompile(`^(.*)/typed/([^/]+)/v\w+\.(?:\w+V\d\w*(?:Interface|Client)|\w+Getter)$`)
	resourceType  = regexp.MustCompile(`^(.*)/typed/([^/]+)/v\w+\.(\w+)Interface$`)
	factoryType   = regexp.MustCompile(`^(.*)\.SharedInformerFactory$`)
	informerName  = regexp.MustCompile(`^(.*/(?:informers|externalversions))/([^/]+)/v\w+\.(?:New(?:Filtered)?)?(\w+)Informer$`)
	groupGetter   = regexp.MustCompile(`^(\w*?)V\d+(?:(?:alpha|beta)\d*)?$`)
	applyPackage  = regexp.MustCompile(`^(.*/applyconfigurations?)/([^/]+)/v\w+\.(?:Extract)?(\w+?)(?:ApplyConfiguration)?$`)
)

// handleOfType returns the handle that a declared type stands for, with no identity.
func handleOfType(t types.Type) (value, bool) { return handleOfName(typeName(t)) }

var generatedEndings = []string{"Interface", "Clientset", "Client", "Getter", "Factory", "Informer"}

func handleOfName(name string) (value, bool) {
	if handle, found := handleTypes[name]; found || !slices.ContainsFunc(generatedEndings, func(end string) bool { return strings.HasSuffix(name, end) }) {
		return handle, found
	}
	if match := clientsetType.FindStringSubmatch(name); match != nil {
		return value{sort: clientset, target: Target{hint: match[1]}}, true
	} else if match := groupType.FindStringSubmatch(name); match != nil {
		return value{sort: clientset, target: Target{hint: match[1] + "#" + match[2]}}, true
	} else if match := resourceType.FindStringSubmatch(name); match != nil {
		return value{sort: clientset, target: Target{hint: match[1] + "#" + match[2], Kind: match[3]}}, true
	} else if match := factoryType.FindStringSubmatch(name); match != nil {
		return value{sort: informers, target: Target{hint: match[1]}}, true
	} else if match := informerName.FindStringSubmatch(name); match != nil {
		return value{sort: informers, target: Target{hint: match[1] + "#" + match[2], Kind: match[3]}}, true
	}
	return value{}, false
}

// configurations are the functions that make one, or a loader of one.
var configurations = map[string]identity{
	runtimePkg + "client/config.GetConfig":                                    own,
	runtimePkg + "client/config.GetConfigOrDie":                               own,
	clientGo + "rest.InClusterConfig":                                         own,
	runtimePkg + "client/config.GetConfigWithContext":                         kubeconfig,
	clientGo + "tools/clientcmd.BuildConfigFromFlags":                         kubeconfig,
	clientGo + "tools/clientcmd.NewNonInteractiveDeferredLoadingClientConfig": kubeconfig,
	clientGo + "tools/clientcmd.NewInteractiveDeferredLoadingClientConfig":    kubeconfig,
	clientGo + "tools/clientcmd.RESTConfigFromKubeConfig":                     foreign,
	clientGo + "tools/clientcmd.NewClientConfigFromBytes":                     foreign,
	clientGo + "tools/clientcmd.NewDefaultClientConfig":                       foreign,
	clientGo + "tools/clientcmd.NewNonInteractiveClientConfig":                foreign,
	clientGo + "tools/clientcmd.BuildConfigFromKubeconfigGetter":              kubeconfig,
	clientGo + "rest.AnonymousClientConfig":                                   foreign,
}

// credentials are the fields of a configuration that make it someone else's.
var credentials = []string{"Impersonate", "BearerToken", "BearerTokenFile", "Host", "Username", "CertData", "CertFile", "ExecProvider"}

// constructors make a handle with the identity of their first argument.
var constructors = map[string]value{
	runtimePkg + "manager.New":                      {sort: manager},
	runtimePkg + "cluster.New":                      {sort: manager},
	runtimePkg + "builder.ControllerManagedBy":      {sort: builder},
	runtimePkg + "builder.TypedControllerManagedBy": {sort: builder},
	runtimePkg + "client.New":                       {sort: objectClient, reads: fromServer},
	runtimePkg + "client.NewWithWatch":              {sort: objectClient, reads: fromServer},
	runtimePkg + "cache.New":                        {sort: objectCache},
}

// passing are the functions whose result is, for our purpose, their first argument.
var passing = []string{
	runtimePkg + "client.NewNamespacedClient", runtimePkg + "client.NewDryRunClient", runtimePkg + "client.WithFieldOwner", runtimePkg + "client.WithFieldValidation",
	runtimePkg + "client.ApplyConfigurationFromUnstructured", clientGo + "rest.CopyConfig", clientGo + "rest.AddUserAgent", clientGo + "dynamic.ConfigFor",
	"k8s.io/utils/ptr.To", "k8s.io/utils/ptr.Deref", "k8s.io/utils/pointer.Bool", "slices.Clone",
}

func splitName(name string) (path, base string) {
	dot := strings.LastIndex(name, ".")
	return name[:dot], name[dot+1:]
}

// libraryValue returns a variable or constant of a library.
func (a *analysis) libraryValue(name string) values {
	text := func(text string) values { return values{{sort: constant, text: text}} }
	switch path, base := splitName(name); {
	case path == rbacPath && slices.Contains([]string{"VerbAll", "ResourceAll", "APIGroupAll"}, base):
		return text("*")
	case strings.HasPrefix(name, lockPkg) && strings.HasSuffix(base, "ResourceLock"):
		return text(strings.ToLower(strings.TrimSuffix(base, "ResourceLock")))
	case base == "GroupName" && a.api(path).HasGroup:
		return text(a.api(path).Group)
	case (base == "SchemeGroupVersion" || base == "GroupVersion") && a.api(path).HasGroup:
		return values{{sort: groupVersion, target: Target{Group: a.api(path).Group, HasGroup: true}}}
	}
	return anything
}

// libraryLiteral gives meaning to the literals of a few types.
func (a *analysis) libraryLiteral(v value) values {
	switch name := typeName(v.named); name {
	case clientGo + "rest.Config":
		if slices.ContainsFunc(credentials, func(field string) bool { return keyed(v.parts.literal, field) != nil }) {
			return values{{sort: configuration, who: foreign}}
		}
		return values{{sort: configuration, who: assumed}}
	case schemaPkg + "GroupVersion", schemaPkg + "GroupVersionKind", schemaPkg + "GroupVersionResource", schemaPkg + "GroupResource":
		found := values{{sort: groupVersion, target: Target{HasGroup: true}}}
		if elements := v.parts.literal.Elts; len(elements) > 0 && !isKeyed(elements[0]) {
			element := func(i int) values { return a.eval(term{elements[i], v.parts.in}, v.parts.env) }
			if found = withText(found, element(0), setGroup); strings.HasSuffix(name, "Kind") {
				return withText(found, element(len(elements)-1), setKind)
			} else if strings.HasSuffix(name, "Resource") {
				return withText(found, element(len(elements)-1), setResource)
			}
			return found
		}
		found = withText(found, a.member(v, "Group"), setGroup)
		found = withText(found, a.member(v, "Kind"), setKind)
		return withText(found, a.member(v, "Resource"), setResource)
	}
	return values{v}
}

// withText sets a part of each target to each of some constants. Where both vary, nothing says which go together.
func withText(targets, texts values, set func(*Target, string)) (found values) {
	if len(texts) == 0 {
		return targets
	}
	for _, v := range targets {
		for _, text := range texts {
			if v.sort == unknown || text.sort != constant {
				found = found.add(value{param: cmp.Or(text.param, v.param)})
				continue
			}
			next := v
			set(&next.target, text.text)
			next.loose, next.param = v.loose || text.loose || (len(targets) > 1 && len(texts) > 1), cmp.Or(text.param, v.param)
			found = found.add(next)
		}
	}
	return found
}

func setGroup(t *Target, group string) { t.Group = group }
func setKind(t *Target, kind string)   { t.Kind = kind }

func setResource(t *Target, resource string) {
	t.Resource, t.Subresource, _ = strings.Cut(resource, "/")
}

func isKeyed(element ast.Expr) bool {
	_, ok := element.(*ast.KeyValueExpr)
	return ok
}

// libraryCall returns a result of a library's function.
func (a *analysis) libraryCall(name string, c *call, result int, env *frame) values {
	path, base := splitName(name)
	handle, isConstructor := constructors[name]
	who, isConfiguration := configurations[name]
	switch {
	case result > 0:
		return anything
	case isConfiguration:
		return values{{sort: configuration, who: who}}
	case base == "NewBroadcaster" && (path == clientGo+"tools/record" || path == clientGo+"tools/events"):
		handle = value{sort: coreRecorder, who: idle}
		if path == clientGo+"tools/events" {
			handle.sort = eventsRecorder
		}
		if a.sendsEvents {
			handle.who = untraced
		}
		return values{handle}
	case slices.Contains(passing, name):
		return a.eval(c.arg(0), env)
	case name == "slices.Concat" || name == "cmp.Or":
		return a.allArguments(c, env)
	case name == "flag.Bool" || name == "github.com/spf13/pflag.Bool":
		return slices.Clone(a.eval(c.arg(1), env)).add(value{})
	case name == schemaPkg+"FromAPIVersionAndKind":
		return withText(groupsOf(a.eval(c.arg(0), env)), a.eval(c.arg(1), env), setKind)
	case applyPackage.MatchString(name):
		match := applyPackage.FindStringSubmatch(name)
		return values{{sort: applyConfiguration, made: c.Pos(), target: a.ofClient(Target{hint: match[1] + "#" + match[2], Kind: match[3]})}}
	case isConstructor:
		if handle.reads == fromServer && slices.ContainsFunc(a.eval(c.arg(1), env), func(options value) bool { return options.sort != instance || len(a.settings(options, "Cache")) > 0 }) {
			handle.reads = eitherWay
		}
	case strings.HasPrefix(base, "New") && slices.Contains([]string{"dynamic", "dynamic/dynamicinformer", "metadata", "metadata/metadatainformer"}, strings.TrimPrefix(path, clientGo)):
		handle = value{sort: dynamicClient}
	case strings.HasPrefix(base, "NewForConfig") && path != clientGo+"discovery":
		if handle, isConstructor = handleOfName(path + ".Interface"); !isConstructor {
			handle, isConstructor = handleOfName(path + ".AnyV1Client")
		}
		if !isConstructor {
			return anything
		}
	case strings.HasPrefix(base, "New") && strings.Contains(base, "SharedInformerFactory"):
		handle = value{sort: informers, target: Target{hint: path}}
	default:
		return anything
	}
	return a.derived(handle, a.eval(c.arg(0), env))
}

// derived returns a handle with the identity of each that it may be made from.
func (a *analysis) derived(handle value, from values) (found values) {
	for _, v := range a.receivers(from, "", nil, 0) {
		handle.who, handle.param = v.identity(), v.param
		found = found.add(handle)
	}
	return found
}

// groupsOf reads the group of each `apiVersion`.
func groupsOf(versions values) values {
	if len(versions) == 0 {
		return anything
	}
	return withText(values{{sort: groupVersion}}, versions, func(t *Target, version string) {
		t.Group, t.HasGroup = version[:max(0, strings.Index(version, "/"))], true
	})
}

var managerMethods = map[string]value{
	"GetClient":           {sort: objectClient, reads: fromCache},
	"GetAPIReader":        {sort: objectClient, reads: fromServer},
	"GetCache":            {sort: objectCache},
	"GetFieldIndexer":     {sort: objectCache},
	"GetConfig":           {sort: configuration},
	"GetEventRecorderFor": {sort: coreRecorder},
	"GetEventRecorder":    {sort: eventsRecorder},
}

// isLibraryMethod reports whether a method of the program's own interface may be that of a handle.
func isLibraryMethod(name string) bool {
	_, ofManager := managerMethods[name]
	return ofManager || name == "Status" || name == "SubResource" || mayRequest(name) || groupGetter.MatchString(name)
}

// libraryMethod returns a result of a method that the program does not declare.
func (a *analysis) libraryMethod(v value, c *call, result int, env *frame) values {
	_, name := c.method()
	switch {
	case result > 0 || name == "":
		return anything
	case name == "DeepCopy" || name == "DeepCopyObject":
		return values{v}
	}
	self := values{v}
	switch v.sort {
	case unset, unused:
		return self
	case configuration:
		if name == "ClientConfig" {
			return self
		}
	case coreRecorder, eventsRecorder: // a broadcaster stands for its recorders
		if name == "NewRecorder" || name == "WithLogger" {
			return self
		}
	case manager:
		if handle, found := managerMethods[name]; found {
			return a.derived(handle, self)
		}
	case builder, applyConfiguration:
		if name != "Build" && name != "Complete" {
			return self
		}
	case objectClient:
		switch name {
		case "Status":
			return self.each(func(v *value) { v.target.Subresource = "status" })
		case "SubResource":
			return withText(self, a.eval(c.arg(0), env), func(t *Target, text string) { t.Subresource = text })
		}
	case groupVersion:
		switch name {
		case "WithKind":
			return withText(self, a.eval(c.arg(0), env), setKind)
		case "WithResource":
			return withText(self, a.eval(c.arg(0), env), setResource)
		case "GroupVersion":
			return self.each(func(v *value) { v.target.Kind, v.target.Resource = "", "" })
		case "WithVersion", "GroupResource":
			return self
		case "String":
			if v.target.Kind+v.target.Resource == "" {
				return values{{sort: constant, text: v.target.Group + "/v"}}
			}
		}
	case dynamicClient:
		switch name {
		case "Namespace":
			return self
		case "Resource":
			return a.eval(c.arg(0), env).each(func(resource *value) {
				*resource = value{sort: dynamicClient, who: v.who, target: resource.target, loose: resource.loose, param: cmp.Or(resource.param, v.param)}
			})
		}
	case clientset, informers:
		return a.narrowed(v, name)
	case restRequest:
		return a.extended(v, name, c, env)
	}
	return anything
}

// narrowed takes a clientset or a factory of informers one step towards a resource: `.CoreV1().Pods(ns)`, `.Core().V1().Pods()`.
func (a *analysis) narrowed(v value, method string) values {
	version := groupGetter.FindStringSubmatch(method)
	switch hasGroup := strings.Contains(v.target.hint, "#"); {
	case v.target.Resource != "" || v.target.Kind != "" || method == "Discovery":
		return anything
	case method == "RESTClient":
		v.sort = restRequest
	case !hasGroup && version != nil:
		v.target.hint += "#" + strings.ToLower(version[1])
	case !hasGroup && v.sort == informers:
		v.target.hint += "#" + strings.ToLower(method)
	case !hasGroup:
		return anything
	case version == nil:
		v.target.Resource = strings.ToLower(method)
	}
	return values{v}
}

var restVerbs = map[string]string{"Get": "get", "Post": "create", "Put": "update", "Patch": "patch", "Delete": "delete"}

// extended adds a call to a request that is built by hand.
func (a *analysis) extended(v value, method string, c *call, env *frame) values {
	if verb, found := restVerbs[method]; found {
		v.text = verb
	} else if method == "Resource" {
		return withText(values{v}, a.eval(c.arg(0), env), setResource)
	}
	return values{v}
}
