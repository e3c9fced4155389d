package gocode

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// options is what a program tells its manager and its clients, wherever it does so.
type options struct {
	identities         map[identity]bool // those that its configurations have
	uncached           values
	customClient       bool // nothing is known of what it caches
	cachesUnstructured bool
	cachesEverywhere   bool // nothing limits its cache to some namespaces
}

// cacheOptions are those of a manager that can limit its cache, in any version.
var cacheOptions = []string{"Cache", "NewCache", "Namespace"}

// readOptions also records the needs that options bring.
func (s *search) readOptions() {
	s.options.identities = map[identity]bool{}
	written, managers, mayBeLimited := map[string][]write{}, 0, false
	for _, b := range s.bodies {
		for _, w := range b.writes {
			owner := typeName(w.owner)
			if owner == "" || strings.HasPrefix(owner, runtimePkg) {
				written[w.name] = append(written[w.name], w)
			}
			mayBeLimited = mayBeLimited || (slices.Contains(cacheOptions, w.name) && owner == runtimePkg+"manager.Options")
			if slices.Contains(credentials, w.name) && (owner == clientGo+"rest.Config" || w.name == "Impersonate") {
				s.options.identities[foreign] = true
			}
		}
		for _, c := range b.calls {
			switch name := libraryName(c.callee()); name {
			case lockPkg + "New", lockPkg + "NewFromKubeconfig":
				s.elects(term{c.CallExpr, c.in}, Election, s.valuesOf(c.arg(0), nil))
			case runtimePkg + "manager.New":
				managers++
				mayBeLimited = mayBeLimited || slices.ContainsFunc(s.valuesOf(c.arg(1), nil), func(options value) bool { return options.sort != instance })
			case runtimePkg + "cache.New", runtimePkg + "cluster.New":
				mayBeLimited = true
			default:
				if who, found := configurations[name]; found {
					s.options.identities[who] = true
				}
			}
		}
		for _, t := range b.literals {
			if typeName(t.staticType()) == lockPkg+"LeaseLock" {
				s.elects(t, Election, values{{sort: constant, text: "leases"}})
			}
		}
	}
	for _, w := range slices.Concat(written["DisableFor"], written["ClientDisableCacheFor"], written["UncachedObjects"]) {
		s.options.uncached = s.options.uncached.add(s.objects(w.from, nil)...)
	}
	s.options.cachesEverywhere = managers > 0 && !mayBeLimited
	s.options.cachesUnstructured = len(written["Unstructured"])+len(written["CacheUnstructured"]) > 0
	s.options.customClient = len(written["NewClient"])+len(written["ClientBuilder"]) > 0 ||
		slices.ContainsFunc(s.options.uncached, func(v value) bool { return v.target.Kind == "" })

	var locks values
	for _, w := range written["LeaderElectionResourceLock"] {
		locks = locks.add(s.valuesOf(w.from, nil)...)
	}
	if len(locks) == 0 {
		locks = values{{sort: constant, text: s.defaultLock()}}
	}
	for _, w := range written["LeaderElection"] {
		enabled := s.valuesOf(w.from, nil)
		switch {
		case typeName(w.owner) != runtimePkg+"manager.Options" || single(enabled).text == "false" || len(written["LeaderElectionResourceLockInterface"]) > 0:
		case slices.ContainsFunc(enabled, func(v value) bool { return v.text == "true" }):
			s.elects(w.from, Election, locks)
		default:
			s.elects(w.from, ElectionByFlag, locks)
		}
	}
	for _, w := range written["FilterProvider"] {
		if libraryName(w.from) == runtimePkg+"metrics/filters.WithAuthenticationAndAuthorization" {
			s.addAt(w.from, Request, s.ofGroupKind("authentication.k8s.io", "TokenReview"), false, "create")
			s.addAt(w.from, Request, s.ofGroupKind("authorization.k8s.io", "SubjectAccessReview"), false, "create")
		}
	}
}

// defaultLock returns the kind of lock that the program's version of controller-runtime takes.
func (s *search) defaultLock() string {
	switch version, err := semver.NewVersion(s.program.Module.Requires[runtimePath]); {
	case err != nil || version.Major() > 0 || version.Minor() >= 12 || version.Minor() == 0:
		return "leases"
	case version.Minor() >= 7:
		return "configmapsleases"
	}
	return "configmaps"
}

var lockTargets = []Target{
	{HasGroup: true, Kind: "ConfigMap", Resource: "configmaps"},
	{HasGroup: true, Kind: "Endpoints", Resource: "endpoints"},
	{Group: "coordination.k8s.io", HasGroup: true, Kind: "Lease", Resource: "leases"},
}

// elects records the needs of leader election. A lock that is computed is a lease in all likelihood.
func (s *search) elects(at term, why Reason, locks values) {
	lock := single(locks)
	for _, target := range lockTargets {
		if strings.Contains(lock.text, target.Resource) || (lock.sort != constant && target.Resource == "leases") {
			s.addAt(at, why, target, lock.sort == constant || s.defaultLock() == "leases", "get", "create", "update")
		}
	}
	s.addAt(at, Event, s.ofGroupKind("", "Event"), false, "create", "patch") // it announces a new leader, and goes on if it cannot
}

func (s *search) addAt(at term, why Reason, target Target, certain bool, verbs ...string) {
	if at.Expr != nil {
		s.add(Need{At: s.line(at.Pos()), Why: why, Target: target, Verbs: verbs, Certain: certain})
	}
}
