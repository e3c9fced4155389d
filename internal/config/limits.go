package config

import (
	"cmp"

	"github.com/rbacbot/rbacbot/internal/yamlfile"
)

// Limits bound what one unit may cost. Zero leaves the default.
type Limits struct {
	RenderSeconds int `yaml:"renderSeconds"` // for one render of one template
	MemoryMB      int `yaml:"memoryMB"`      // for the review of one unit
	ArchiveMB     int `yaml:"archiveMB"`     // for one chart archive, unpacked
}

// OrDefault fills in the limits that are not set.
func (l Limits) OrDefault() Limits {
	return Limits{RenderSeconds: cmp.Or(l.RenderSeconds, 10), MemoryMB: cmp.Or(l.MemoryMB, 2048), ArchiveMB: cmp.Or(l.ArchiveMB, 100)}
}

func (c *checker) limits() {
	const largest = 1 << 20
	for i, value := range []int{c.Limits.RenderSeconds, c.Limits.MemoryMB, c.Limits.ArchiveMB} {
		if key := []string{"renderSeconds", "memoryMB", "archiveMB"}[i]; value < 0 || value > largest {
			c.refuse(yamlfile.Path{"limits", key}, "`limits.%s` is %d; give a number from 1 to %d", key, value, largest)
		}
	}
}
