package helm

import (
	"slices"
	"sync"

	"github.com/rbacbot/rbacbot/internal/object"
)

// plan is what one chart needs for one variant.
type plan struct {
	chart   *Chart
	variant object.Variant
	values  map[string]any
	reading *reading
	keys    []outputKey // one for each group
	tasks   []*task     // the groups whose output no chart has given yet
}

// task is one execution of a group.
type task struct {
	*group
	opaque  bool
	outputs []*output // the session keeps this slice, and the execution fills it
}

// Together renders charts of one session, each in its variant, side by side: a review of one unit has a core to spare.
func Together(charts []*Chart, variants []object.Variant) []*Result {
	plans := make([]*plan, len(charts))
	for i, c := range charts {
		plans[i] = c.plan(variants[i])
	}
	if busy := slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return len(p.tasks) == 0 }); len(busy) > 0 {
		var others sync.WaitGroup
		for _, p := range busy[1:] {
			if others.Go(p.execute); p.chart.session.Apart {
				others.Wait()
			}
		}
		busy[0].execute()
		others.Wait()
	}
	results := make([]*Result, len(plans))
	for i, p := range plans {
		results[i] = p.result()
	}
	return results
}

func (c *Chart) plan(v object.Variant) *plan {
	p := &plan{chart: c, variant: v}
	p.reading, p.values = c.read(v)
	for _, g := range c.groups {
		key, opaque := c.key(g, v, p.reading)
		if p.keys = append(p.keys, key); c.session.outputs[key] == nil {
			c.session.outputs[key] = make([]*output, len(g.templates))
			p.tasks = append(p.tasks, &task{g, opaque, c.session.outputs[key]})
		}
	}
	return p
}

// execute may run beside that of another chart. Of the session it uses only what is safe for that.
func (p *plan) execute() {
	c := p.chart
	defer c.session.steps.leave(c)
	var needed []*Template
	for _, t := range p.tasks {
		needed = append(needed, t.templates...)
	}
	caps := c.capabilities(p.variant)
	for _, task := range p.tasks {
		d := c.driverFor(task.group, needed, p.variant.Forced, c.helpersFor(task.group, p.reading))
		run := &execution{values: task.private(p.values, task.opaque), capabilities: caps, release: c.release(p.variant), off: p.reading.off, root: c.root}
		for i, t := range task.templates {
			task.outputs[i] = c.execute(d, t, run, p.variant)
		}
		needed = needed[len(task.templates):]
	}
}

// outputs returns what each template gave, once every plan of the variant has been executed.
func (p *plan) outputs() map[*Template]*output {
	outputs := make(map[*Template]*output, len(p.chart.Templates))
	for i, g := range p.chart.groups {
		for j, out := range p.chart.session.outputs[p.keys[i]] {
			outputs[g.templates[j]] = out
		}
	}
	return outputs
}
