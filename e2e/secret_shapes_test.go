package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// shape is a part of a repository in which secrets lie near a change of RBAC. In its files
//
//	§name       is a secret text, and §§ a secret number; the name tells which one leaked
//	«a¦b¦c»     is one of these, by the seed
//	⟦old¦new⟧   is the change
//	DIR         is the shape's folder
type shape struct {
	name   string
	files  string   // a txtar archive
	prints []string // in the text report, which shows that the shape was reviewed and that its messages still help
}

const (
	secretText   = "qzx"
	secretNumber = "8172635"
)

// planted finds a secret also in capitals, in base64 and as a float.
var planted = regexp.MustCompile(`(?i:` + secretText + `)[\w-]*|cXp4\w*|8\.?172635\d*`)

var (
	choice = regexp.MustCompile(`«([^«»]*)»`)
	change = regexp.MustCompile(`⟦([^¦]*)¦([^⟧]*)⟧`)
)

// seeds is how many repositories are drawn.
const seeds = 4

// draw returns the shape's archive before and after the change. A shape with one choice is
// repeated in further folders, until the seeds together have taken each alternative.
func (s shape) draw(seed int, random *rand.Rand) (base, head string) {
	choices := choice.FindAllString(s.files, -1)
	if len(choices) != 1 {
		return s.fill(s.name, random.IntN)
	}
	for turn := seed; turn == seed || turn <= strings.Count(choices[0], "¦"); turn += seeds {
		before, after := s.fill(s.name+strings.Repeat("x", turn/seeds), func(n int) int { return turn % n })
		base, head = base+before, head+after
	}
	return base, head
}

func (s shape) fill(folder string, pick func(n int) int) (base, head string) {
	text := choice.ReplaceAllStringFunc(s.files, func(match string) string {
		choices := strings.Split(strings.Trim(match, "«»"), "¦")
		return choices[pick(len(choices))]
	})
	text = strings.NewReplacer("§§", fmt.Sprint(secretNumber, pick(90)+10), "§", secretText+"-"+s.name+"-", "DIR", folder).Replace(text)
	return change.ReplaceAllString(text, "$1"), change.ReplaceAllString(text, "$2")
}

const (
	chartFile  = "-- DIR/Chart.yaml --\napiVersion: v2\nname: DIR\nversion: 1.0.0\n"
	roleHead   = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: DIR\n"
	grant      = "- apiGroups: [\"\"]\n  resources: [pods⟦¦, secrets⟧]\n  verbs: [get]\n"
	appBinding = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: DIR}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: DIR}
subjects:
- {kind: ServiceAccount, name: DIR, namespace: apps}
`
	plainRole = roleHead + "rules:\n" + grant + appBinding

	// gatedChart grants under `mode` and `teams`. Its RBAC template reads `auth` too, for a Secret and as a switch.
	gatedChart = chartFile + `-- DIR/values.yaml --
mode: local
teams: []
auth: {word: "", pin: 0}
-- DIR/templates/rbac.yaml --
apiVersion: v1
kind: Secret
metadata: {name: DIR}
stringData: {word: {{ .Values.auth.word | quote }}, pin: "{{ .Values.auth.pin }}"}
---
{{- if and .Values.auth.word (lt (len .Values.auth.word) 10) }}{{ fail "auth.word is too short" }}{{ end }}
` + roleHead + `  annotations:
    checksum: {{ .Values.auth.word | sha256sum }}
rules:
{{- if and .Values.auth.word (hasPrefix "wide" .Values.mode) }}
` + grant + `{{- end }}
{{- range .Values.teams }}
- {apiGroups: [""], resources: [configmaps⟦¦, secrets⟧], resourceNames: [{{ .name }}], verbs: [update]}
{{- end }}
` + appBinding + `-- DIR/templates/deployment.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: DIR}
spec:
  template:
    spec:
      serviceAccountName: DIR
      containers:
      - {name: app, env: {{ toJson .Values.env }}}
`
	gatedValues = `{mode: wide-open, auth: {word: §word, pin: §§}, env: [{name: §name, value: §env}], «other¦name¦url»: §unread, teams: [{name: blue, hook: §hook}]}`
	twin        = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: DIR, namespace: argocd}
spec:
  destination: {server: "https://ci:§cluster@one.example.com", namespace: apps}
  source: {repoURL: "https://ci:§repo@git.example.com/acme/shop.git", path: DIR}
`
	address = `«https://ci:§password@git.example.com/a/b¦https://§user@git.example.com/a/b¦https://git.example.com/a/b?ref=v1&access=§query¦https://ci:a/§slash@git.example.com/a/b»`
)

var shapes = []shape{
	{"list", chartFile + `-- DIR/values.yaml --
databases:
«- {name: §name, sync: false, word: §word}¦- sync: false
  pin: §§
  users: [{name: §name, keys: [§key]}]¦- {sync: false, dsn: "postgres://app:§dsn@db/app"}»
- {sync: false, «word¦host»: §second}
-- DIR/templates/rbac.yaml --
` + roleHead + "rules:\n{{- range .Values.databases }}\n{{- if .sync }}\n" + grant + "{{- end }}\n{{- end }}\n" + appBinding,
		[]string{"`databases[0].sync=true`"}},
	{"scalars", chartFile + `-- DIR/values.yaml --
keys: [§first«¦, §second»]
-- DIR/templates/rbac.yaml --
` + roleHead + "rules:\n«{{ if gt (len .Values.keys) 2 }}¦{{ if has \"all\" .Values.keys }}¦{{ range .Values.keys }}{{ if ne . \"all\" }}{{ continue }}{{ end }}»\n" + grant + "{{ end }}\n" + appBinding,
		[]string{"scalars/templates/rbac.yaml"}},
	{"sample", gatedChart + "-- DIR/ci/wide.yaml --\n" + gatedValues + "\n", []string{"-f sample/ci/wide.yaml"}},
	{"named", gatedChart + "-- envs/prod.yaml --\n" + gatedValues + "\n-- .rbacbot.yaml --\nunits:\n- {path: DIR, variants: {prod: [envs/prod.yaml]}}\n", []string{"-f envs/prod.yaml"}},
	{"argo", gatedChart + `-- apps/DIR.yaml --
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: DIR, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: apps}
  source:
    repoURL: https://ci:§repo@git.example.com/acme/shop.git
    path: DIR
    helm:
      «valuesObject: ¦values: |
        »` + gatedValues + `
      parameters: [{name: extra, value: §parameter}]
`, []string{"as Application `argo` deploys it"}},
	{"flux", gatedChart + `-- apps/DIR.yaml --
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "https://ci:§repo@git.example.com/acme/shop.git"}
---
apiVersion: v1
kind: Secret
metadata: {name: DIR, namespace: flux-system}
stringData: {values.yaml: "fromSecret: §secret"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: DIR, namespace: flux-system}
spec:
  chart: {spec: {chart: ./DIR, sourceRef: {kind: GitRepository, name: flux-system}}}
  valuesFrom: [{kind: Secret, name: DIR}]
  values: ` + gatedValues + "\n", []string{"as HelmRelease `flux` deploys it"}},
	{"remote", `-- apps/DIR.yaml --
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: DIR, namespace: argocd}
spec:
  destination: {server: "https://ci:§cluster@cluster.example.com", namespace: apps}
  source: {repoURL: "` + address + `", «chart¦path»: DIR, targetRevision: ⟦1.0.0¦2.0.0⟧, helm: {valuesObject: {word: §word}}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: «HelmRepository¦GitRepository»
metadata: {name: DIR, namespace: flux-system}
spec: {url: "` + address + `"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: DIR, namespace: flux-system}
spec: {chart: {spec: {chart: DIR, version: ⟦1.0.0¦2.0.0⟧, sourceRef: {kind: HelmRepository, name: DIR}}}, values: {word: §word}}
`, []string{"apps/remote.yaml"}},
	{"twins", `-- apps/DIR.yaml --
` + twin + "---\n" + strings.Replace(twin, "one.", "two.", 1) + "-- DIR/role.yaml --\n" + plainRole, []string{"as Application `twins`"}},
	{"set", `-- apps/DIR.yaml --
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: DIR, namespace: argocd}
spec:
  goTemplate: true
  generators: [{list: {elements: [{word: §word}]}}]
  template:
    metadata: {name: 'DIR⟦¦«{{ fail .word }}¦{{ range .word }}{{ end }}¦{{ mustToDate "2006" .word }}»⟧'}
    spec: {destination: {name: in-cluster}, source: {repoURL: "https://git.example.com/acme/shop.git", path: DIR}}
-- DIR/role.yaml --
` + plainRole, []string{"its template fails"}},
	{"dependency", chartFile + "dependencies:\n- {name: db, version: ⟦1.0.0¦2.0.0⟧, repository: \"" + address + "\"}\n-- DIR/templates/rbac.yaml --\n" + plainRole,
		[]string{"dependency/templates/rbac.yaml"}},
	{"base", "-- DIR/kustomization.yaml --\nresources:\n- role.yaml\n- «" + "https://ci:§password@git.example.com/a/b//c¦git.example.com/a/b?access=§query¦ssh://§user@git.example.com/a/b" + "»\n" +
		"secretGenerator:\n- {name: DIR, literals: [word=§literal]}\n-- DIR/role.yaml --\n" + plainRole, []string{"git.example.com/a/b"}},
	{"kustomize", "-- DIR/kustomization.yaml --\nresources: [role.yaml, secret.yaml]\n" +
		"⟦¦«secretGenerator: [{name: DIR, literals: [§literal]}]¦patches: [{patch: 'stringData: {word: §patch}'}]¦patches: [{patch: 'word: §patch: [', target: {kind: Secret}}]¦" +
		"configMapGenerator: [{name: DIR, literals: [§literal, a=§other]}]»\n⟧" +
		"-- DIR/secret.yaml --\n{apiVersion: v1, kind: Secret, metadata: {«name: DIR¦labels: {}»}, stringData: {word: §word}}\n-- DIR/role.yaml --\n" + plainRole, []string{"kustomize/"}},
	{"failing", chartFile + "-- DIR/values.yaml --\nword: §word\nstar: \"*§star\"\npin: §§\ntext: \"a §text {{ nosuch }}\"\nauth: {word: §nested}\n-- DIR/templates/rbac.yaml --\n" + plainRole +
		`⟦¦«{{ fail (printf "bad %s %v" .Values.word .Values.pin) }}¦{{ fail (b64enc .Values.word) }}¦{{ fail (toYaml .Values) }}¦{{ range .Values.word }}{{ end }}¦{{ tpl .Values.text . }}¦` +
		`{{ semver (upper .Values.word) }}{{ mustToDate "2006" .Values.word }}¦{{ mustRegexMatch .Values.star "" }}¦x: {{ .Values.star }}¦x: !!int {{ .Values.word }}¦{{ toJson .Values.auth }}: x¦` +
		`{{ include .Values.word . }}¦{{ eq .Values.auth .Values.auth }}¦{{ $x := "§literal" }}{{ nosuch }}¦{{ range (float64 .Values.pin) }}{{ end }}¦{{ mustToDate "2006" (upper .Values.word) }}»` + "\n⟧",
		[]string{"failing/templates/rbac.yaml"}},
	{"values", chartFile + "-- DIR/values.yaml --\n⟦¦«word: *§alias¦word: \"§open¦word: !!int §tag¦{word: §key}: x¦word: §colon: x¦§bare»\n⟧-- DIR/templates/rbac.yaml --\n" + plainRole,
		[]string{"values/values.yaml"}},
	{"manifest", "-- DIR/all.yaml --\n" + plainRole + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: DIR}\n" +
		"⟦¦«stringData: {word: *§alias}¦data:\n  word: \"§open¦data:\n  {a: §key}: x¦data:\n  name: §colon: x»\n⟧", []string{"manifest/all.yaml"}},
	{"context", "-- DIR/all.yaml --\napiVersion: v1\nkind: Secret\nmetadata: {name: DIR}\n«stringData¦data»:\n  «word¦name»: §before\n---\n" +
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: DIR}, rules: [{apiGroups: [⟦apps¦apps/v1⟧], resources: [deployments], verbs: [get]}]}\n" +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: after}, stringData: {word: §after}}\n", []string{"+++ b/context/all.yaml"}},
	{"rules", chartFile + "-- DIR/values.yaml --\n«word: §before¦# §comment¦note: |\n  §block»\nrules:\n- {apiGroups: [⟦apps¦apps/v1⟧], resources: [deployments], verbs: [get]}\n" +
		"«word2: §after¦name: §name¦pin: §§»\n-- DIR/templates/rbac.yaml --\n" + roleHead + "rules:\n{{- toYaml .Values.rules | nindent 0 }}\n", []string{"rules/values.yaml"}},
	{"annotated", "-- DIR/all.yaml --\n" + roleHead + "  annotations:\n    «hook¦name»: §annotation\nrules: [{apiGroups: [⟦apps¦apps/v1⟧], resources: [deployments], verbs: [get]}]\n",
		[]string{"+++ b/annotated/all.yaml"}},
	{"json", `-- DIR/all.json --
{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Secret","metadata":{"name":"DIR"},«"data":{"word":"§word"}¦"stringData":{"name":"§name"}»},` +
		`{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"DIR"},"rules":[{"apiGroups":["⟦apps¦apps/v1⟧"],"resources":["deployments"],"verbs":["get"]}]}]}
`, []string{"give that a line of its own"}},
	{"policy", `-- DIR/cm.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm, namespace: argocd}
data:
  «note¦url»: §before
  policy.csv: |
    p, role:dev, ⟦applications¦application⟧, get, */*, allow
  hook: §after
`, []string{"policy/cm.yaml"}},
	{"module", `-- DIR/module.yaml --
name: DIR
namespace: d8-DIR
-- DIR/openapi/values.yaml --
type: object
properties:
  word: {type: string, default: §default}
  scope: {type: string, default: pods}
-- DIR/templates/rbac-for-us.yaml --
` + roleHead + "rules:\n" + grant + "- {apiGroups: [\"\"], resources: [{{ .Values.module.scope }}], verbs: [list]}\n" + appBinding, []string{"module/templates/rbac-for-us.yaml"}},
}
