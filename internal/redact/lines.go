package redact

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Lines are those of a YAML, JSON or template file, counted from 0. They are judged
// by their text, since a file that does not parse or render has lines to show too.
type Lines []string

// WithoutContext starts a patch that has a hunk with no line after it, which git would look for at the end of the file. Git skips this line.
const WithoutContext = "# git apply --unidiff-zero\n"

var (
	action = regexp.MustCompile(`\{\{.*?\}\}`)
	// A text in an action is harmless where it is compared, or names a helper, a key or a complaint.
	harmlessText = regexp.MustCompile(`^\{\{-?\s*(?:if|else|range|with)\b.*|\b(?:include|template|define|(?:fail|required)(?:[\s(]+printf)?|index [$.\w]+)[\s(]+"(?:[^"\\]|\\.)*"`)
	// Braces with no keyword and no value in them are no action, but a text that was left unquoted.
	actionSign = regexp.MustCompile(`^\{\{-?\s*(?:/\*|(?:if|else|end|range|with|break|continue|define|block|template|include|fail)\b)|[\s({-](?:\$|\.(?:[A-Za-z]|[\s)}]))`)
	key        = regexp.MustCompile(`(?:(?:^|\r)[\s-]*|[{\[,]\s*)(?:"([^"]*)"\s*:|'([^']*)'\s*:|([^\s"'{}\[\],#]+):(?:\s|$))`)
	noData     = regexp.MustCompile(`^(?:[\s"'{}\[\],_|>+-]|true|false|null)*$`)
	policyLine = regexp.MustCompile(`^[\s"'-]*[pg]\s*,`)
	markerLine = regexp.MustCompile(`^\s*//[\s+]*kubebuilder:rbac[: ][\w"*/.:;,={}-]*\s*$`)
	ownKind    = regexp.MustCompile(`^(kind|apiVersion): *["']?([\w.]*)`)

	// The keys that rules read, wherever they stand, and those that they read only in some places.
	readKey = regexp.MustCompile(`^(?:apiVersion|kind|apiGroups?|resources|resourceNames|verbs|nonResourceURLs|serviceAccount(?:Name)?|` +
		`policy|policies|defaultPolicy|repoURL|targetRevision|chart|version|appVersion|subsystems|resourceApplyMode|plural)$`)
	policyKey      = regexp.MustCompile(`^(?:policy\..*|scopes|server\.rbac\..*)$`)
	readAnnotation = regexp.MustCompile(`(?:^|\.)(?:deckhouse\.io|helm\.sh|argocd\.argoproj\.io|fluxcd\.io|authorization\.kubernetes\.io)/`)
	readBelow      = map[string][]string{
		"metadata": {"name", "namespace"}, "subjects": {"name", "namespace"}, "roleRef": {"name"}, "roles": {"name", "groups"},
		"matchExpressions": {"key", "operator", "values"}, "dependencies": {"name", "repository"}, "spec": {"path", "project"},
		"ignore": {"rule", "path", "reason"}, "patches": {"path"}, "clusterDeploymentRefs": {"name"},
		"source": {"path"}, "sources": {"path"}, "helm": {"valueFiles"}, "sourceRef": {"name", "namespace"}, "destination": {"name", "namespace", "server"},
	}
	accessKinds    = []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ServiceAccount"}
	accessSections = []string{"metadata", "rules", "subjects", "roleRef", "aggregationRule"}
)

// datum is a value on a line that no rule reads.
type datum struct {
	key, text string
	column    int
}

// Public reports whether a line of a file holds nothing but what decides access, or what a chart or a module says of itself.
func (l Lines) Public(file string, i int) bool {
	if name := path.Base(file); name == "Chart.yaml" || name == "module.yaml" {
		return Addresses(l[i]) == l[i]
	}
	return l.Shown(i, "") == l[i]
}

// Shown returns a line up to its first value that decides no access, and that the message about it does not quote.
func (l Lines) Shown(i int, message string) string {
	line, end := l[i], len(l[i])
	if markerLine.MatchString(line) {
		return line
	}
	if at := commentAt(line); at >= 0 && l.document(i) == otherDocument && !isRead(l.parents(i), otherDocument) {
		end = at
	}
	for _, d := range l.data(i) {
		if !strings.Contains(message, "`"+d.text+"`") {
			end = min(end, d.column)
		}
	}
	if end < len(line) {
		line = line[:end] + Mark
	}
	return Addresses(line)
}

// Repeated returns the key of a value on a line that decides no access and that a replacement for the line has too.
func (l Lines) Repeated(i int, replacement string) (key string, found bool) {
	own, added := l.data(i), strings.Split(replacement, "\n")
	if len(own) == 0 {
		return "", false
	}
	edited := slices.Concat(l[:i], added, l[i+1:])
	for j := range added {
		for _, d := range edited.data(i + j) {
			if d.key != "" && slices.ContainsFunc(own, func(old datum) bool { return old.key == d.key && old.text == d.text }) {
				return d.key, true
			}
		}
	}
	return "", false
}

type documentKind int

const (
	otherDocument documentKind = iota
	accessObject
	declaration
)

// document tells what the YAML document around a line is.
func (l Lines) document(i int) documentKind {
	for i > 0 && !strings.HasPrefix(l[i], "---") {
		i--
	}
	kind := otherDocument
	for j, line := range l[i:] {
		if j > 0 && strings.HasPrefix(line, "---") {
			break
		}
		if line = strings.TrimPrefix(line, "\ufeff"); !strings.HasPrefix(line, "kind") && !strings.HasPrefix(line, "apiVersion") {
			continue
		}
		switch match := ownKind.FindStringSubmatch(line); {
		case match == nil:
		case match[2] == "rbac.deckhouse.io" || match[2] == "rbacbot":
			return declaration
		case match[1] == "kind" && !slices.Contains(accessKinds, match[2]):
			return otherDocument
		case match[1] == "kind":
			kind = accessObject
		}
	}
	return kind
}

// data returns the values on a line that no rule reads, from left to right.
func (l Lines) data(i int) (data []datum) {
	document, text := l.document(i), bare(l[i])
	if document == declaration || policyLine.MatchString(text) {
		return nil
	}
	keys := l.parents(i)
	depths := make([]int, len(keys)) // of brackets, inside which each of them stands
	depth, from := 1, 0
	judge := func(to int) {
		if value := text[from:to]; !noData.MatchString(value) && !isRead(keys, document) {
			lead := len(value) - len(strings.TrimLeft(value, " \t"))
			data = append(data, datum{last(keys, 1), strings.Trim(l[i][from:to], " \t\"'{}[],"), from + lead})
		}
	}
	for _, match := range key.FindAllStringSubmatchIndex(text, -1) {
		start := slices.Max([]int{match[2], match[4], match[6]})
		judge(match[0])
		passed := text[from:start]
		depth += strings.Count(passed, "{") + strings.Count(passed, "[") - strings.Count(passed, "}") - strings.Count(passed, "]")
		for len(depths) > 0 && depths[len(depths)-1] >= depth {
			keys, depths = keys[:len(keys)-1], depths[:len(depths)-1]
		}
		keys, depths, from = append(keys, text[start:slices.Max([]int{match[3], match[5], match[7]})]), append(depths, depth), match[1]
	}
	judge(len(text))
	return data
}

func isRead(keys []string, document documentKind) bool {
	own, parent := last(keys, 1), last(keys, 2)
	switch {
	case slices.Contains(keys, "stringData"):
		return false
	case policyKey.MatchString(own):
		return true
	case slices.Contains(keys, "data"):
		return false
	case slices.Contains(keys, "annotations"):
		return parent == "annotations" && readAnnotation.MatchString(own)
	case document == accessObject && len(keys) > 0 && slices.Contains(accessSections, keys[0]):
		return true
	case parent == "matchLabels", parent == "labels" && last(keys, 3) == "metadata":
		return true
	}
	return readKey.MatchString(own) || slices.Contains(readBelow[parent], own)
}

func last(keys []string, n int) string {
	if len(keys) < n {
		return ""
	}
	return keys[len(keys)-n]
}

// parents returns the keys that a line is indented under, the outermost first.
func (l Lines) parents(i int) (keys []string) {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }
	for within := indent(l[i]); i > 0 && within > 0 && !strings.HasPrefix(l[i], "---"); {
		if i--; indent(l[i]) >= within {
			continue
		}
		if match := key.FindStringSubmatch(bare(l[i])); match != nil {
			keys, within = append(keys, match[1]+match[2]+match[3]), indent(l[i])
		}
	}
	slices.Reverse(keys)
	return keys
}

// bare returns a line without its comment, and with filler in place of each action: `x` if that has a text of its own.
func bare(line string) string {
	line = strings.TrimRight(line, "\r\n")
	if rest, found := strings.CutPrefix(line, "\ufeff"); found {
		line = "   " + rest
	}
	line = action.ReplaceAllStringFunc(line, func(match string) string {
		if !actionSign.MatchString(match) || strings.ContainsAny(harmlessText.ReplaceAllString(match, ""), "\"`") {
			return strings.Repeat("x", len(match))
		}
		return strings.Repeat("_", len(match))
	})
	if at := commentAt(line); at >= 0 {
		line = line[:at]
	}
	return line
}

var comment = regexp.MustCompile(`^(?:[^"'#]|"(?:[^"\\]|\\.)*"|'[^']*'|\S#)*?(?:^|\s)(#)`)

func commentAt(line string) int {
	if !strings.Contains(line, "#") {
		return -1
	}
	if match := comment.FindStringSubmatchIndex(line); match != nil {
		return match[2]
	}
	return -1
}
