package matrix

import (
	"github.com/rbacbot/rbacbot/internal/render/helm/gotmpl"
	"github.com/rbacbot/rbacbot/internal/render/helm/symbolic"
)

// armText pairs an arm between two versions of a remote chart, whose lines no diff knows.
type armText struct {
	file, text string
	otherwise  bool
}

func textOf(b *symbolic.Branch, otherwise bool) armText {
	return armText{b.File.Name, gotmpl.Arm{Branch: b.Node, Else: otherwise}.OwnText(), otherwise}
}

// compareFetched notes the arms that an upgrade adds, removes or rewrites.
func (m *Matrix) compareFetched() {
	having := map[armText]int{}
	for _, s := range m.sides {
		s.upgraded = map[armText]bool{}
		for _, t := range s.Chart.Templates {
			for _, b := range t.Branches {
				if b.File.Fetched.File != "" {
					s.upgraded[textOf(b, false)], s.upgraded[textOf(b, true)] = true, true
				}
			}
		}
		for arm := range s.upgraded {
			having[arm]++
		}
	}
	for _, s := range m.sides {
		for arm := range s.upgraded {
			s.upgraded[arm] = having[arm] < len(m.sides)
		}
	}
}
