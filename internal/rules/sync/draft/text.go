package draft

import (
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/declaration"
	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Remedy follows the cautions wherever they are shown.
const Remedy = "To keep such a role as it is, list its kind and name in `.dmtlint.yaml`, under `linters-settings.rbac.exclude-rules.sync`."

const commentWidth = 120

// Text returns rbac.yaml, with the notes on top and the exceptions last.
func (d *Draft) Text() string {
	var text strings.Builder
	text.WriteString("# The RBAC that this module ships. `rbacbot lint` holds the templates to it, and `rbacbot fix` makes them follow it.\n")
	notes := slices.Clone(d.Cautions)
	if len(notes) > 0 {
		notes = append(notes, Remedy)
	}
	if notes = append(notes, d.Notes...); len(notes) > 0 {
		text.WriteString("#\n# Notes:\n")
	}
	for _, note := range notes {
		text.WriteString(wrap(note))
	}
	text.WriteString(d.File.Format())
	if len(d.Exceptions) > 0 {
		text.WriteString("\n# What no entry can say. The templates are held to these lines too.\n")
	}
	for _, e := range d.Exceptions {
		text.WriteString("\n" + strings.Join(e.Lines(), "\n") + "\n")
	}
	return text.String()
}

// wrap writes an item of a list in a comment. It breaks no quote.
func wrap(note string) string {
	lines, quoted := []string{"# -"}, false
	for word := range strings.SplitSeq(object.Printable(note), " ") {
		if !quoted && len(lines[len(lines)-1])+len(word) >= commentWidth {
			lines = append(lines, "#  ")
		}
		lines[len(lines)-1] += " " + word
		quoted = quoted != (strings.Count(word, "`")%2 == 1)
	}
	return strings.Join(lines, "\n") + "\n"
}

// TODOs counts the values that a person must decide.
func (d *Draft) TODOs() (count int) {
	document, _ := yamlfile.Parse([]byte(d.File.Format())) // our own YAML parses
	for _, text := range document.Texts() {
		if declaration.IsTODO(text) {
			count++
		}
	}
	return count
}
