package argocd_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rbacbot/rbacbot/internal/view"
)

const (
	flag       = "server.rbac.disableApplicationFineGrainedRBACInheritance"
	flagOn     = flag + `: "true"`
	flagOff    = flag + `: "false"`
	guarded    = "A(update);D(update/*/Deployment/*/*)"
	updates    = "devs gained applications update shop/*"
	editsAll   = "devs gained applications update/* shop/*"
	gets       = "devs gained applications get shop/*"
	readsLogs  = "devs gained logs get shop/*"
	unchecked  = "*" // in place of the changes of a case that is not about them
	logsLine   = "p, role:dev, logs, get, shop/*, allow"
	regex      = "policy.matchMode: regex"
	readOnly   = "policy.default: role:readonly"
	noDefault  = ` => policy.default: ""`
	upgradeFix = " => " + logsLine + " => A(delete/*)"
)

var everything = "devs gained applications " + strings.ReplaceAll("get create update delete sync override action/* update/* delete/*", " ", " shop/*;devs gained applications ") + " shop/*"

type testCase struct {
	name              string
	base, head        setup
	changes, findings string   // lines of the digest, joined by ";"
	says              []string // parts of the messages
	comments          int      // if it is not zero
}

func project(policies ...string) map[string]string {
	text := "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: shop}\nspec:\n  roles:\n  - name: ci\n    policies:\n    - p, proj:shop:ci, applications, get, shop/*, allow\n"
	return map[string]string{"projects/shop.yaml": text + indent(4, strings.Join(policies, ";"))}
}

func oldValues(chart string) map[string]string {
	return map[string]string{
		"old/kustomization.yaml": "helmCharts:\n- name: argo-cd\n  version: " + chart + "\n  valuesFile: given.yaml\n",
		"old/given.yaml":         "server:\n  rbacConfig:\n    policy.csv: g, ops, role:admin\n",
	}
}

var application = map[string]string{"apps/tools.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: devtools}\nspec: {project: prod}\n"}

var accessCases = []testCase{
	{name: "an allow", head: setup{policy: "A(sync)"}, changes: "devs gained applications sync shop/*"},
	{name: "an allow with an exception", head: setup{policy: "A(sync);p, role:dev, applications, sync, */prod, deny"}, changes: "devs gained applications sync shop/* but sync shop/prod"},
	{name: "a narrowed allow", base: setup{policy: "p, role:dev, applications, sync, */*, allow"}, head: setup{policy: "A(sync)"}, changes: "devs lost applications sync */* but sync shop/*"},
	{name: "a removed deny", base: setup{policy: "A(sync);p, role:dev, applications, *, */prod, deny"}, head: setup{policy: "A(sync)"}, changes: "devs gained applications sync shop/prod"},
	{name: "braces", base: setup{policy: "A(sync)"}, head: setup{policy: `p, role:dev, applications, sync, "{shop,bank}/*", allow`}, changes: "devs gained applications sync bank/*"},
	{name: "another spelling", base: setup{policy: "p, role:dev, applications, get, *, allow"}, head: setup{policy: "p,role:dev,applications,get,*/*,allow"}},
	{name: "logs need the application", head: setup{policy: logsLine}},
	{
		name: "reordered, split and renamed, with an old fault",
		base: setup{policy: "A(get);A(sync);p, role:dev, application, get, */*, allow;g, qa, role:dev"},
		head: setup{files: map[string]string{"cd/argocd.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-rbac-cm}\ndata:\n  policy.csv: |\n" +
			strings.ReplaceAll(expand(indent(4, "A(sync);g, qa, role:dev")+"  policy.b.csv: |\n"+
				indent(4, "g, devs, role:dev;p, role:dev, application, get, */*, allow;A(get)")), "role:dev", "role:shop")}},
	},
	{name: "the default role gains admin", head: setup{rbac: "policy.default: role:admin"}, changes: "everyone gained role:admin", findings: "error admin-for-everyone" + noDefault},
	{name: "the default role reads", head: setup{rbac: readOnly}, changes: "everyone gained role:readonly"},
	{
		name: "anonymous readers", base: setup{rbac: readOnly}, head: setup{rbac: readOnly, cm: `users.anonymous.enabled: "true"`},
		changes: "anonymous gained role:readonly", findings: "warning admin-for-everyone" + noDefault,
	},
	{name: "a new admin", head: setup{policy: "g, ops, role:admin"}, changes: "ops gained role:admin", findings: "warning sensitive-grant", says: []string{"`ops` gains `role:admin`"}},
	{name: "a trusted admin", head: setup{policy: "g, platform, role:admin"}, changes: "platform gained role:admin"},
	{
		name: "dormant exec", base: setup{policy: "A(get)"}, head: setup{policy: "A(get);p, role:dev, exec, create, */*, allow"},
		changes: "devs gained exec create shop/*", findings: "warning sensitive-grant", says: []string{"as soon as `exec.enabled` is true"},
	},
	{name: "the terminal is turned on", head: setup{cm: `exec.enabled: "true"`}, changes: "admin gained exec create */*"},
	{name: "updating in every project", head: setup{policy: "p, role:dev, applications, update, *, allow"}, changes: "devs gained applications update */*", findings: "warning sensitive-grant"},
	{
		name: "an upgrade takes access away", base: setup{chart: "7.9.1", policy: "A(get);A(delete)"}, head: setup{chart: "8.0.0", policy: "A(get);A(delete)"},
		changes: "devs lost applications delete/* shop/*;devs lost logs get shop/*", findings: "warning inheritance-change" + upgradeFix + ";warning logs-change" + upgradeFix,
		says: []string{"from Argo CD 2.14 to 3.x"}, comments: 1,
	},
	{name: "an upgrade that pins the old behaviour", base: setup{chart: "7.9.1", policy: "A(get);A(delete)"}, head: setup{chart: "8.0.0", policy: "A(get);A(delete);" + logsLine, cm: flagOff}},
	{name: "an upgrade that affects nobody", base: setup{chart: "7.7.0", policy: "A(*);" + logsLine}, head: setup{chart: "8.0.0", policy: "A(*);" + logsLine}},
	{
		name: "an upgrade keeps the denies of what it restores", base: setup{chart: "7.9.1", policy: "A(delete);p, role:dev, applications, delete, shop/prod, deny"},
		head:     setup{chart: "8.0.0", policy: "A(delete);p, role:dev, applications, delete, shop/prod, deny"},
		changes:  "devs lost applications delete/* shop/*",
		findings: "warning inheritance-change => A(delete/*) => p, role:dev, applications, delete/*, shop/prod, deny",
	},
	{
		name: "a project role from another project", base: setup{files: project()}, head: setup{files: project("- p, proj:shop:ci, applications, sync, bank/*, allow")},
		findings: "warning project-role-invalid => - p, proj:shop:ci, applications, sync, shop/*, allow",
	},
	{
		name: "a project role stays within its project", base: setup{files: project()}, head: setup{files: project(`- "p, proj:shop:ci, applications, sync, */*, allow"`)},
		changes: "proj:shop:ci gained applications sync shop/*", findings: `warning project-role-invalid => - "p, proj:shop:ci, applications, sync, shop/*, allow"`,
	},
	{
		name: "a second instance moves no project", base: setup{files: project()},
		head: setup{files: map[string]string{"staging/rbac.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-rbac-cm}\ndata: {scopes: '[groups]'}\n"}},
	},
	{name: "a project role's group", base: setup{files: project()}, head: setup{files: project("groups:", "- qa")}, changes: "qa gained applications get shop/*;qa gained projects get shop"},
}

var denyCases = []testCase{
	{name: "fine-grained on 3.x", head: setup{policy: guarded}, changes: updates},
	{name: "fine-grained on 2.14", head: setup{version: "2.14", policy: guarded}, changes: updates + ";" + editsAll, findings: "error ineffective-deny => " + flagOn, says: []string{"Inheritance is on"}},
	{name: "fine-grained on 2.13", head: setup{version: "2.13", policy: guarded}, changes: updates + ";" + editsAll, findings: "error ineffective-deny", says: []string{"upgrade to 2.14"}},
	{name: "fine-grained on 2.14 with the flag", base: setup{cm: flagOn}, head: setup{version: "2.14", policy: guarded, cm: flagOn}, changes: updates},
	{name: "fine-grained on an unknown version", head: setup{version: "?", policy: guarded}, changes: updates, findings: "note ineffective-deny => " + flagOn, says: []string{"if this is Argo CD 2.14 and not 3.x"}},
	{
		name: "fine-grained under the operator", base: setup{operator: true}, head: setup{operator: true, policy: guarded},
		changes: updates + ";" + editsAll, findings: "error ineffective-deny => extraConfig: => " + flagOn, says: []string{"The operator turns inheritance on"},
	},
	{
		name: "inheritance is turned on", base: setup{policy: guarded}, head: setup{policy: guarded, cm: flagOff},
		changes: editsAll, findings: "error ineffective-deny => " + flagOn + ";warning inheritance-change => " + flagOn, comments: 1,
	},
	{name: "a plain deny under a wildcard", head: setup{policy: "A(*);D(delete)"}, changes: unchecked, findings: "warning ineffective-deny => D(delete/*)"},
	{name: "a plain deny for an admin", head: setup{policy: "g, platform, role:admin;p, platform, applications, delete, shop/*, deny"}, changes: unchecked, findings: "warning ineffective-deny => p, platform, applications, delete/*, shop/*, deny"},
	{name: "a plain deny beside a fine-grained allow", head: setup{policy: "D(delete);A(delete/*/Pod/*/*)"}, changes: "devs gained applications delete/*/Pod/*/* shop/*"},
	{
		name: "the default role overrides it", base: setup{rbac: readOnly}, head: setup{rbac: readOnly, policy: "D(get)"},
		findings: "error ineffective-deny" + noDefault, says: []string{"`devs` can still get applications `shop/*`", "The default role `role:readonly` allows it"},
	},
	{
		name: "in the default role", base: setup{rbac: "policy.default: role:none"},
		head: setup{rbac: "policy.default: role:none", policy: "p, role:none, *, *, *, deny;A(get)"}, changes: gets,
	},
	{
		name: "logs on 2.14", head: setup{version: "2.14", policy: "A(get);p, role:dev, logs, get, */*, deny"},
		changes: gets + ";" + readsLogs, findings: `error ineffective-deny => server.rbac.log.enforce.enable: "true"`, says: []string{"Argo CD 2.14 does not enforce `logs`"},
	},
	{
		name: "logs in a chart's values", base: setup{chart: "7.9.1", policy: "A(get)"}, head: setup{chart: "7.9.1", policy: "A(get);p, role:dev, logs, get, */*, deny"},
		findings: `error ineffective-deny => server.rbac.log.enforce.enable: "true"`,
	},
	{name: "nobody holds it", base: setup{rbac: readOnly}, head: setup{rbac: readOnly, policy: "p, role:idle, applications, get, */*, deny"}},
	{name: "allowed through another group", head: setup{policy: "A(get);g, qa, role:qa;p, role:qa, applications, get, */*, deny"}, changes: gets},
}

var lineCases = []testCase{
	{
		name: "a missing comma", base: setup{policy: "A(get)"}, head: setup{policy: "A(get);A(sync)", rbac: "policy.extra.csv: |;  g, ops role:admin"},
		findings: "error invalid-policy => g, ops, role:admin", says: []string{"it has 2 fields", "The whole policy goes down with it, built-in roles included"},
	},
	{name: "an LDAP name", head: setup{policy: "g, cn=a,ou=b, role:dev"}, findings: `error invalid-policy => g, "cn=a,ou=b", role:dev`},
	{name: "a trailing comma", head: setup{policy: "A(get),"}, findings: "error invalid-policy => A(get)"},
	{name: "no effect", head: setup{policy: "p, role:dev, applications, get, shop/*"}, findings: "error invalid-policy"},
	{name: "an open quote", head: setup{policy: `g, "ops, role:dev`}, findings: "error invalid-policy", says: []string{"not valid CSV"}},
	{name: "a folded block", head: setup{rbac: "policy.b.csv: >;  g, a, role:dev;  g, b, role:dev"}, findings: "error invalid-policy => policy.b.csv: |"},
	{name: "a line that another tool fills in", head: setup{policy: "A(get);${EXTRA_POLICY}"}, changes: gets},
	{name: "a base that does not load", base: setup{policy: "A(get);g, qa role:dev"}, head: setup{policy: "A(get);g, qa, role:dev"}, changes: "qa gained applications get shop/*"},
	{
		name: "a project that does not load", base: setup{files: project()}, head: setup{policy: "A(get)", files: project("groups:", "- cn=a,ou=b")},
		changes: gets, findings: `error invalid-policy => - '"cn=a,ou=b"'`, says: []string{"All roles of the project `shop` go down"},
	},
	{
		name: "a trailing comment", base: setup{policy: "A(sync)"}, head: setup{policy: "A(sync);p, role:dev, applications, sync, shop/prod, deny # freeze"},
		findings: "error dead-line => # freeze => p, role:dev, applications, sync, shop/prod, deny",
	},
	{name: "a trailing comment under a wildcard", head: setup{policy: "A(*);p, role:dev, applications, sync, shop/prod, deny # freeze"}, changes: everything, findings: "error dead-line => # freeze => p, role:dev, applications, sync, shop/prod, deny"},
	{name: "a dead deny takes nothing from a gain", head: setup{policy: "A(sync);p, role:dev, applications, sync, shop/prod, Deny"}, changes: "devs gained applications sync shop/*", findings: "error dead-line => p, role:dev, applications, sync, shop/prod, deny"},
	{name: "a space before a comma", head: setup{policy: "p, role:dev, applications, get , shop/*, allow"}, findings: "warning dead-line => A(get)"},
	{name: "single quotes", head: setup{policy: "p, role:dev, applications, get, 'shop/*', allow"}, findings: "warning dead-line => A(get)"},
	{name: "an invalid glob", head: setup{policy: "p, role:dev, applications, get, shop/[a, deny"}, findings: "error dead-line"},
	{name: "the subject *", head: setup{policy: "p, *, applications, get, */*, allow"}, findings: "warning dead-line"},
	{name: "a hash within a name", base: setup{policy: "A(get)"}, head: setup{policy: "A(get);g, c#team, role:dev"}, changes: "c#team gained applications get shop/*"},
	{
		name: "a resource and an object", head: setup{policy: "p, role:dev, application, get, */*, allow;p, role:dev, projects, get, */*, allow"},
		findings: "warning unknown-resource => p, role:dev, applications, get, */*, allow;warning unmatchable-object => p, role:dev, projects, get, *, allow",
	},
	{name: "an action", head: setup{policy: "D(action)"}, findings: "error unknown-action => D(action/*)"},
	{name: "an action of a newer version", head: setup{version: "4.0", policy: "D(teleport)"}, findings: "note unknown-action"},
	{name: "a project for an application", head: setup{policy: "p, role:dev, applications, sync, shop, deny"}, findings: "error unmatchable-object => D(sync)"},
	{name: "a cluster by name", head: setup{policy: "p, role:dev, clusters, get, prod, allow"}, findings: "warning unmatchable-object"},
	{name: "lines that fit somewhere", head: setup{policy: "p, role:idle, *, get, */*, allow;p, role:idle, certificates, update, *, allow;p, role:idle, applications, action/apps/Deployment/restart, a/b/c, allow"}},
	{name: "a misspelled role", base: setup{policy: "A(get)"}, head: setup{policy: "A(get);g, qa, role:devv"}, findings: "warning undefined-role => g, qa, role:dev"},
	{name: "roles that need no lines", head: setup{policy: "g, qa, role:none;g, qa, proj:elsewhere:ci"}},
	{
		name: "lines on a group", head: setup{policy: "p, qa, applications, get, shop/*, allow"}, changes: "qa gained applications get shop/*",
		findings: "note group-without-role => p, role:qa, applications, get, shop/*, allow => g, qa, role:qa", says: []string{"looks only at groups that start a `g` line"},
	},
	{name: "lines on a local account", head: setup{policy: "p, qa, applications, get, shop/*, allow", cm: "accounts.qa: apiKey"}, changes: "qa gained applications get shop/*"},
	{
		name: "a built-in role in regex mode", base: setup{policy: "g, ops, role:admin"}, head: setup{policy: "g, ops, role:admin", rbac: regex},
		findings: "error regex-mode => policy.matchMode: \"glob\"", says: []string{"`ops` gets nothing from `role:admin` in regex mode"}, comments: 1,
	},
	{name: "regex mode is turned on", head: setup{rbac: regex}, findings: "warning regex-mode"},
	{name: "a glob in regex mode", base: setup{rbac: regex}, head: setup{rbac: regex, policy: "p, role:dev, applications, get, */*, allow"}, findings: "error regex-mode => p, role:dev, applications, get, ^.*/.*$, allow"},
	{
		name: "an unanchored allow", base: setup{rbac: regex, files: application}, head: setup{rbac: regex, policy: "p, role:dev, applications, sync, dev/*, allow"},
		changes: "devs gained applications sync prod/devtools", findings: "warning regex-mode => p, role:dev, applications, sync, ^dev/.*$, allow",
	},
}

var settingCases = []testCase{
	{
		name: "values that the chart no longer reads", changes: "ops lost role:admin", findings: "warning ignored-setting", says: []string{"Move it to `configs.rbac`"},
		base: setup{files: oldValues("5.55.0")}, head: setup{files: oldValues("6.0.0")},
	},
	{name: "the flag's early name", head: setup{cm: `server.rbac.enablev3: "true"`}, findings: "warning ignored-setting => " + flagOn},
	{name: "the flag before 2.14", head: setup{version: "2.13", cm: flagOn}, findings: "warning ignored-setting"},
	{name: "the flag in the wrong ConfigMap", head: setup{rbac: flagOff}, findings: "warning ignored-setting"},
	{name: "a flag that is no boolean", head: setup{cm: flag + `: "yes"`}, findings: "error ignored-setting"},
	{name: "a leftover logs flag", head: setup{cm: `server.rbac.log.enforce.enable: "false"`}},
	{name: "a key with a dash", head: setup{rbac: "policy-x.csv: |;  A(get)"}, findings: "warning ignored-setting => policy.x.csv: |"},
	{name: "scopes that are no list", head: setup{rbac: "scopes: groups, email"}, findings: `error ignored-setting => scopes: "[groups, email]"`},
	{
		name: "no authentication", findings: `error admin-for-everyone => server.disable.auth: "false"`,
		head: setup{files: map[string]string{"cd/params.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-cmd-params-cm}\ndata:\n  server.disable.auth: \"true\"\n"}},
	},
}

func split(lines string) []string {
	if lines == "" {
		return nil
	}
	return strings.Split(expand(lines), ";")
}

func runCases(t *testing.T, cases []testCase) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := reviewChange(t, c.base, c.head)
			changes, findings := digest(r.Report)
			var said []string
			for _, f := range r.NewFindings() {
				said = append(said, f.Start().String()+": "+f.Message+" "+f.NoFix)
			}
			messages := strings.Join(said, "\n")
			t.Log(messages)
			if diff := cmp.Diff(split(c.changes), changes); diff != "" && c.changes != unchecked {
				t.Errorf("changes (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(split(c.findings), findings); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
			for _, part := range c.says {
				if !strings.Contains(messages, part) {
					t.Errorf("no message says %q", part)
				}
			}
			if n := len(view.Comments(r.Report, r.diff)); c.comments > 0 && n != c.comments {
				t.Errorf("%d comments, want %d", n, c.comments)
			}
			r.Units = nil // the chart itself is not fetched
			if quiet := c.changes+c.findings == ""; quiet && view.Noteworthy(r.Report) {
				t.Errorf("it would be commented on: %+v", r)
			}
		})
	}
}

func TestAccess(t *testing.T)   { runCases(t, accessCases) }
func TestDenies(t *testing.T)   { runCases(t, denyCases) }
func TestLines(t *testing.T)    { runCases(t, lineCases) }
func TestSettings(t *testing.T) { runCases(t, settingCases) }
