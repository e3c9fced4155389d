package argopolicy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/casbin/casbin/v2"
	"github.com/casbin/casbin/v2/model"
	"github.com/casbin/casbin/v2/util"
	"github.com/gobwas/glob"
	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/corpus/sampled"
	"github.com/rbacbot/rbacbot/internal/report"
)

// world is a random Argo CD, with one project, `shop`, that has a role.
type world struct {
	lines, projectLines []string
	defaultRole         string
	version             Version
	inheritanceOff      string
	regex               bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomRule(random *rand.Rand, subjects ...string) string {
	return Format("p", pick(random, subjects...), pick(random, "applications", "applications", "applications", "*", "logs", "projects", "clusters", "exec"),
		pick(random, "*", "get", "get", "sync", "update", "delete", "update/*", "delete/*/Pod/*", "{get,sync}", "action/apps/*"),
		pick(random, "*", "*/*", "shop/*", "bank/*", "*/prod", "shop/prod", "shop/web-*", "*/*-eu", "{shop,bank}/web-?", "shop"), pick(random, Allow, Allow, Deny))
}

func randomLine(random *rand.Rand) string {
	if random.IntN(3) == 0 {
		return Format("g", pick(random, "devs", "devs", "ops", "role:a", "role:b"), pick(random, "role:a", "role:b", "role:c", ReadOnlyRole, AdminRole, "proj:shop:ci"))
	}
	return randomRule(random, "role:a", "role:a", "role:b", "role:c", "devs", ReadOnlyRole)
}

func (w world) changed(random *rand.Rand, edits int) world {
	w.lines, w.projectLines = slices.Clone(w.lines), slices.Clone(w.projectLines)
	for range edits {
		switch n := random.IntN(16); {
		case n == 0:
			w.defaultRole = pick(random, "", "role:c", ReadOnlyRole)
		case n == 1:
			w.version = ParseVersion(pick(random, "2.11", "2.13", "2.14", "3.1", "3.2"), "", w.version.At)
		case n == 2:
			w.inheritanceOff = pick(random, "", "true", "false")
		case n == 3:
			w.projectLines = append(w.projectLines, pick(random, randomRule(random, "proj:shop:ci"), "g, ops, proj:shop:ci"))
		case n < 7 && len(w.lines) > 0:
			i := random.IntN(len(w.lines))
			w.lines = slices.Delete(w.lines, i, i+1)
		default:
			w.lines = append(w.lines, randomLine(random))
		}
	}
	return w
}

func randomChange(seed uint64) (random *rand.Rand, base, head world) {
	random = rand.New(rand.NewPCG(seed, 1))
	base = world{lines: []string{"g, devs, role:a"}, version: LastOfV2}.changed(random, 14)
	return random, base, base.changed(random, 3)
}

// instance puts the first lines in policy.csv, and the rest under another key.
func (w world) instance(first int) *Instance {
	project := &Project{Name: "shop", Lines: Setting{Value: strings.Join(w.projectLines, "\n")}.Lines()}
	for _, l := range project.Lines {
		l.Project = "shop"
	}
	return &Instance{
		Version: w.version, Projects: []*Project{project}, Settings: Settings{InheritanceFlag: {Value: w.inheritanceOff}, ExecFlag: {Value: "true"}},
		RBAC: Settings{
			PolicyKey: {Value: strings.Join(w.lines[:first], "\n")}, "policy.more.csv": {Value: strings.Join(w.lines[first:], "\n")},
			DefaultKey: {Value: w.defaultRole}, MatchModeKey: {Value: map[bool]string{true: "regex"}[w.regex]},
		},
	}
}

// server answers as Argo CD's does: casbin holds the whole policy, and follows the roles itself.
type server struct {
	world
	global, ofShop *casbin.Enforcer
}

func (w world) server(t *testing.T) server {
	t.Helper()
	load := func(texts []string) *casbin.Enforcer {
		m := model.NewModel()
		m.AddDef("r", "r", "sub, res, act, obj")
		m.AddDef("p", "p", "sub, res, act, obj, eft")
		m.AddDef("g", "g", "_, _")
		m.AddDef("e", "e", "some(where (p.eft == allow)) && !some(where (p.eft == deny))")
		m.AddDef("m", "m", "g(r.sub, p.sub) && fits(r.res, p.res) && fits(r.act, p.act) && fits(r.obj, p.obj)")
		for _, l := range append(BuiltIn(w.version), Setting{Value: strings.Join(texts, "\n")}.Lines()...) {
			m[l.Fields[0]][l.Fields[0]].Policy = append(m[l.Fields[0]][l.Fields[0]].Policy, l.Fields[1:])
		}
		e, err := casbin.NewEnforcer(m)
		if err != nil || e.BuildRoleLinks() != nil {
			t.Fatal(err)
		}
		compiled := map[any]glob.Glob{}
		e.AddFunction("fits", func(arguments ...any) (any, error) {
			if w.regex {
				return util.RegexMatchFunc(arguments...)
			}
			if compiled[arguments[1]] == nil {
				compiled[arguments[1]] = glob.MustCompile(arguments[1].(string))
			}
			return compiled[arguments[1]].Match(arguments[0].(string)), nil
		})
		return e
	}
	return server{w, load(w.lines), load(slices.Concat(w.lines, w.projectLines))}
}

func (s server) allows(subject, resource, action, object string) bool {
	e := s.global
	if (resource == Projects && object == "shop") || (strings.HasPrefix(object, "shop/") && slices.Contains(strings.Fields("applications applicationsets logs exec clusters repositories"), resource)) {
		e = s.ofShop
	}
	return slices.ContainsFunc([]string{s.defaultRole, subject}, func(name string) bool {
		allowed, err := e.Enforce(name, resource, action, object)
		return allowed && err == nil
	})
}

func (s server) can(subject string, r Request) bool {
	allows := func(resource, action string) bool { return s.allows(subject, resource, action, r.Object) }
	v3, verb := s.version.Major == 3, strings.Split(r.Action, "/")[0]
	switch {
	case r.Resource == Logs:
		return allows(Applications, "get") && (!v3 || allows(Logs, "get"))
	case r.Resource == Exec:
		return allows(Applications, "get") && allows(Exec, "create")
	case verb == r.Action || verb == "action":
		return allows(r.Resource, r.Action)
	case s.version.Name == "2.11":
		return allows(r.Resource, verb)
	}
	inherits := s.version.Name == "2.13" || s.inheritanceOff == "false" || (s.inheritanceOff == "" && !v3)
	return (inherits && allows(r.Resource, verb)) || allows(r.Resource, r.Action)
}

func randomRequest(random *rand.Rand) Request {
	application := pick(random, "shop", "bank", "other") + "/" + pick(random, "prod", "web-1", "web-eu", "api-eu", "api")
	return pick(random, Request{Logs, "get", application}, Request{Exec, "create", application}, Request{Projects, "get", pick(random, "shop", "bank")},
		Request{Applications, pick(random, "get", "sync", "update", "delete"), application},
		Request{Applications, pick(random, "update/apps/Deployment/n/x", "delete//Pod/n/x", "delete/apps/Deployment/n/x", "action/apps/Deployment/restart"), application})
}

func seeds() int { return sampled.Count(80) }

func TestEveryChangeIsOneThatTheServerShows(t *testing.T) {
	t.Parallel()
	count := 0
	for seed := range uint64(seeds()) {
		_, base, head := randomChange(seed)
		before, after := base.server(t), head.server(t)
		for _, c := range Compare(base.instance(0), head.instance(0)).Changes {
			if count++; before.can(c.Name, c.Sample()) == c.Gained || after.can(c.Name, c.Sample()) != c.Gained {
				t.Fatalf("seed %d: %q gained=%v %v\n%+v\n%+v", seed, c.Name, c.Gained, c.Sample(), base, head)
			}
		}
	}
	if count < seeds() {
		t.Errorf("only %d changes were tried", count)
	}
}

func TestWhatTheServerShowsIsAChange(t *testing.T) {
	t.Parallel()
	count := 0
	for seed := range uint64(seeds()) {
		random, base, head := randomChange(seed)
		before, after, changes := base.server(t), head.server(t), Compare(base.instance(0), head.instance(0)).Changes
		for range 30 {
			subject, r := pick(random, "devs", "ops", "proj:shop:ci"), randomRequest(random)
			holds := func(region Region) bool {
				return region.Resource.Name == r.Resource && Matches(region.Actions, r.Action) && Matches(region.Objects, r.Object)
			}
			now := after.can(subject, r)
			if now == before.can(subject, r) {
				continue
			}
			if count++; !slices.ContainsFunc(changes, func(c Change) bool {
				return (c.Name == subject || c.Kind == report.Everyone) && c.Gained == now && holds(c.Region) && !slices.ContainsFunc(c.Except, holds)
			}) {
				t.Fatalf("seed %d: no change says that %q gained=%v %v\n%+v\n%+v", seed, subject, now, r, base, head)
			}
		}
	}
	if count < seeds() {
		t.Errorf("only %d differences were tried", count)
	}
}

func TestReorderingSplittingAndRenamingChangeNothing(t *testing.T) {
	t.Parallel()
	describe := func(d *Diff) (changes []string) {
		for _, c := range d.Report() {
			changes = append(changes, fmt.Sprint(c.Holder, c.Subject, c.Direction, c.PolicyPermission, c.Except))
		}
		return changes
	}
	rename := strings.NewReplacer(AdminRole, AdminRole, "role:a", "role:z", "role:b", "role:a", "role:c", "role:y").Replace
	for seed := range uint64(seeds()) {
		random, base, head := randomChange(seed)
		rewritten := head
		rewritten.lines, rewritten.defaultRole = strings.Split(rename(strings.Join(head.lines, "\n")), "\n"), rename(head.defaultRole)
		random.Shuffle(len(rewritten.lines), func(i, j int) { rewritten.lines[i], rewritten.lines[j] = rewritten.lines[j], rewritten.lines[i] })
		split := rewritten.instance(random.IntN(len(rewritten.lines)))
		if diff := cmp.Diff(describe(Compare(base.instance(0), head.instance(0))), describe(Compare(base.instance(0), split))); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
		if changes := describe(Compare(head.instance(0), split)); changes != nil {
			t.Fatalf("seed %d: the rewrite alone gives %v", seed, changes)
		}
	}
}

func TestRegexModeAnswersAsTheServerDoes(t *testing.T) {
	t.Parallel()
	allowed := 0
	for seed := range uint64(seeds()) {
		random, _, w := randomChange(seed)
		w.regex, w.lines = true, strings.Split(strings.Replace(strings.Join(w.lines, "\n"), " *", " .*", 8), "\n")
		reference, p := w.server(t), NewPolicy(w.instance(0))
		for range 10 {
			r := randomRequest(random)
			want := reference.can("devs", r)
			if p.Can("devs", r) != want {
				t.Fatalf("seed %d: %v is not %v\n%+v", seed, r, want, w)
			}
			if want {
				allowed++
			}
		}
	}
	if allowed == 0 {
		t.Error("no request was allowed")
	}
}

func TestEveryDenyThatTheServerPassesOverIsALeak(t *testing.T) {
	t.Parallel()
	count := 0
	for seed := range uint64(320) { // never sampled: few seeds give such a deny
		random, _, w := randomChange(seed)
		reference, p := w.server(t), NewPolicy(w.instance(0))
		leaks := p.Leaks()
		for range 20 {
			r := randomRequest(random)
			for _, g := range p.meeting("devs", r) {
				if _, ofEveryone := p.Reaches(w.defaultRole, g.Subject); g.Effect != Deny || g.project != "" || ofEveryone || !reference.can("devs", r) {
					continue
				}
				if count++; !slices.ContainsFunc(leaks, func(l *Leak) bool { return l.Deny == g.Line && slices.Contains(l.Subjects, "devs") }) {
					t.Fatalf("seed %d: %v gets past %s\n%+v", seed, r, g.Text, w)
				}
			}
		}
	}
	if count == 0 {
		t.Error("no deny was passed over")
	}
}

func TestRolesAreFollowedAsFarAsCasbinDoes(t *testing.T) {
	w := world{version: LastOfV2}
	for i := range 13 {
		w.lines = append(w.lines, fmt.Sprintf("g, n%d, n%d", i, i+1), fmt.Sprintf("p, n%d, projects, get, p%d, allow", i, i))
	}
	reference, p := w.server(t), NewPolicy(w.instance(0))
	for i := range 13 {
		if r := (Request{Projects, "get", fmt.Sprint("p", i)}); p.Can("n0", r) != reference.can("n0", r) {
			t.Errorf("after %d hops the server says %v", i, reference.can("n0", r))
		}
	}
}

func TestVersionOfChart(t *testing.T) {
	for constraint, want := range map[string]string{
		"5.52.1": "2.11 or older", "7.7.23": "2.12 or 2.13", "v7.8.2": "2.14", "~7.9.0": "2.14", "8.x": "3.x", ">=8": "3.x", "7.x": "", "*": "", "": "", "HEAD": "",
	} {
		if got := versionOfChart(Setting{Value: constraint}).Name; got != want {
			t.Errorf("%q gives %q, want %q", constraint, got, want)
		}
	}
}

// A line that is written again from its fields says the same.
func FuzzFormat(f *testing.F) {
	for _, text := range []string{"p, a, b, c, d, allow", `g,"a, ""b""",c # d`, `p, " a", b ,,"",x`, `"#p", a`, "g, a\tb, é\r"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if l := ParseLine(text); l != nil && l.Fault == "" && !strings.Contains(text, "\n") {
			if again := ParseLine(Format(l.Fields...)); again == nil || again.Key() != l.Key() {
				t.Errorf("%q is written as %q", l.Fields, Format(l.Fields...))
			}
		}
	})
}

// Each change that a comparison lists is what the policy decides.
func FuzzLine(f *testing.F) {
	for _, pattern := range []string{"shop/*", "{a,}/{}", "[!a-", `\`, "{{a,b},c}*/?", "0{"} {
		f.Add(Format("p", "devs", "*", pattern, pattern, Deny) + "\n" + Format("p", "devs", "*", "*", pattern+"*", Allow))
	}
	f.Fuzz(func(t *testing.T, policy string) {
		in := &Instance{RBAC: Settings{PolicyKey: {Value: policy}}}
		d := Compare(in.Blank(), in)
		d.Head.Leaks()
		for _, c := range d.Changes {
			if c.Gained != d.Head.Can(c.Name, c.Sample()) {
				t.Errorf("%+v is not so", c)
			}
		}
	})
}
