package render

import (
	"path"
	"slices"
	"strings"

	"github.com/rbacbot/rbacbot/internal/object"
	"github.com/rbacbot/rbacbot/internal/report"
	"github.com/rbacbot/rbacbot/internal/unit"
)

// MarkNew says whether the change adds the unit, and which gains only come with an existing chart or base that it now includes.
func (c *Change) MarkNew(part *report.Report, sides Outcomes) {
	if c.Diff == nil || sides.Head == nil {
		return
	}
	part.Units[0].New = sides.Base == nil
	renders := RendersOf(sides)
	before, after := c.includedBy(sides.Head.Unit, renders.Base), c.includedBy(sides.Head.Unit, renders.Head)
	byDefault := before
	if sides.Base != nil {
		byDefault = c.includedBy(sides.Head.Unit, []*object.Render{sides.Base.Defaults()})
	}
	for i, change := range part.Changes {
		had := before
		if change.Witness.Text == (object.Variant{}).Describe() {
			had = byDefault
		}
		if folder := after[change.File]; change.Direction == report.Gained && had[change.File] == "" && !c.Diff.Touches(change.File) {
			part.Changes[i].Included = folder
		}
	}
}

// includedBy returns the files of others that write a unit's roles and bindings, each with the chart or folder that it belongs to.
func (c *Change) includedBy(u unit.Unit, renders []*object.Render) map[string]string {
	folders := map[string]string{}
	for _, o := range object.RBACIn(renders...) {
		file := o.Template
		if _, known := folders[file]; known {
			continue
		}
		folder := path.Dir(file)
		if i := strings.LastIndex(file, "/templates/"); u.TakesValues() {
			folder = file[:max(i, 0)]
		} else if unit.Within(file, u.Path) {
			folder = ""
		}
		if slices.Contains(u.Folders(), folder) {
			folder = ""
		}
		folders[file] = folder
	}
	return folders
}
