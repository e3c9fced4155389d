package symbolic

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// page follows where in a YAML document the template is printing, to tell what
// grants access from names and labels. Varying those multiplies the variants and finds nothing.
type page struct {
	position
	wanted   func(kind string) bool
	indented bool // the current helper's output is moved away from the margin
	shift    int  // by how many columns, as far as numbers say
	grants   int  // counts what was printed that bears on access
	yields   bool
}

type position struct {
	skipped   bool   // the document is of a kind that no rule reads
	section   string // its current top-level key
	key       string // the last key at any depth
	keyColumn int
	otherAPI  bool // its apiVersion is none in which a wanted kind lives
	line      string
	margin    int // the column of the object's own keys, which is not 0 in the items of a List
	lineDepth int // the depth of calls at which the line began
}

var (
	kindKey          = regexp.MustCompile(`kind["']?\s*:\s*["']?(\w*)`)
	grantingMetadata = []string{"aggregate-to", "access-level", "rbac.deckhouse.io/", "helm.sh/resource-policy", "helm.sh/hook", "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"}
	policyKey        = regexp.MustCompile(`^(data|roles|name|policies|groups|rbac|extraConfig|defaultPolicy|usersAnonymousEnabled|policy.*|server\.(rbac|disable).*|users\.anonymous.*|exec\.enabled)$`)
	grantingSections = []string{"", "items", "rules", "aggregationRule", "roleRef", "subjects", "automountServiceAccountToken"}
)

func (p *page) write(text string, depth int) {
	for piece := range strings.Lines(text) {
		content := strings.TrimRight(piece, "\r\n")
		if visible := strings.TrimSpace(content); visible != "" {
			p.extend(content, depth)
			if visible != "---" && visible != "items:" && visible[0] != '#' {
				p.touch(depth)
			}
		} else {
			p.line += content
		}
		if strings.HasSuffix(piece, "\n") {
			p.line = ""
		}
	}
}

func (p *page) atLineStart() bool { return strings.TrimSpace(p.line) == "" }

func (p *page) extend(content string, depth int) {
	if p.atLineStart() {
		p.lineDepth = depth
	}
	p.line += content
	if rest, separates := strings.CutPrefix(p.line, "---"); separates && !p.indented {
		p.position = position{line: rest, lineDepth: depth}
	}
	own := strings.TrimLeft(p.line, " ")
	column := len(p.line) - len(own)
	if item, starts := strings.CutPrefix(own, "- "); starts && !p.indented && (column+2 == p.margin || (p.section == "items" && !p.skipped)) {
		own, column = item, column+2
		p.position = position{line: p.line, lineDepth: depth, margin: column}
	}
	atMargin := !p.indented && column <= p.margin && !strings.HasPrefix(own, "-")
	if p.skipped && !atMargin {
		return
	}
	if key, value, found := cutKey(own); found {
		p.key, p.keyColumn = key, p.shift+column+strings.Index(own, key)
		if atMargin {
			p.section = p.key
		}
		if group, _, grouped := strings.Cut(strings.Trim(value, `"' `), "/"); atMargin && p.key == "apiVersion" && grouped {
			p.otherAPI = group != "rbac.authorization.k8s.io" && !strings.Contains(group, "?") && (!p.wanted("Deployment") || (group != "apps" && group != "batch"))
		}
	}
	if !strings.Contains(own, "kind") {
		return // most lines, and far cheaper than the pattern
	}
	if match := kindKey.FindStringSubmatch(own); match != nil {
		kind := match[1]
		if atMargin && p.section == "kind" {
			p.skipped = kind != "" && kind != "Cluster" && !p.wanted(kind) && !strings.HasSuffix(kind, "List") && (kind != "ConfigMap" || !p.forPolicy())
		}
		p.yields = p.yields || (!p.skipped && p.wanted(kind))
	}
}

// cutKey parts a line that starts with a simple key. It runs for every line of every helper, where a pattern costs too much.
func cutKey(line string) (key, value string, found bool) {
	key, value, found = strings.Cut(strings.TrimLeft(line, " \t-"), ":")
	key = strings.Trim(key, `"'`)
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_./-", r)
	}
	return key, value, found && key != "" && (value == "" || unicode.IsSpace(rune(value[0]))) && !strings.ContainsFunc(key, foreign)
}

// forPolicy reports whether the walk is after Argo CD's policy, and not Kubernetes RBAC.
func (p *page) forPolicy() bool { return p.wanted("AppProject") }

// granting reports whether what is printed here, at that depth of calls, bears on access.
func (p *page) granting(depth int) bool {
	switch {
	case p.skipped:
		return false
	case p.section == "kind":
		return !strings.HasSuffix(p.line, "List") && !strings.HasSuffix(strings.TrimRight(p.line, `"' `), ":") // a computed one counts when it is printed
	case !p.atLineStart() && depth > p.lineDepth && strings.TrimSpace(strings.Trim(p.line, " -")) != "":
		return p.section == "rules" && p.key != "resourceNames" // else a helper that makes a name
	case p.section == "metadata":
		return strings.HasPrefix(strings.TrimSpace(p.line), "namespace:") ||
			slices.ContainsFunc(grantingMetadata, func(word string) bool { return strings.Contains(p.line, word) })
	case (p.section == "data" || p.section == "spec") && p.forPolicy():
		return policyKey.MatchString(p.key)
	case p.section == "spec":
		return strings.HasPrefix(p.key, "serviceAccount") || strings.Contains(p.line, "automountServiceAccountToken: false")
	}
	return slices.Contains(grantingSections, p.section)
}

func (p *page) touch(depth int) {
	if p.granting(depth) {
		p.grants++
	}
}
