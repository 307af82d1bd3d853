package ui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gputop/device"
	"gputop/ui/internal/draw"
)

// batch is an open workload.
type batch struct {
	*panel
	warnings []string
	items    []*item
	// device is the one that the results are from.
	device *device.Info

	filter string
	ranked bool
	// listed and sums follow from the above. There may be 100,000 items, so they are kept between frames.
	listed []row
	sums   sums
}

// item is a problem, with what became of it.
type item struct {
	Item
	result *past
	// failure is why there is no result.
	failure string
}

// loadBatch reads off the loop, since a log may be a gigabyte. It is not a job, so that opening
// the device does not cancel it.
func (m *model) loadBatch(arguments string) tea.Cmd {
	m.say(draw.Plain, "reading %s", arguments)
	return background(func() event {
		read, err := m.config.ReadBatch(m.ctx, arguments)
		return func(m *model) tea.Cmd {
			if m.notice = (draw.Span{}); err != nil {
				m.complain(err)
				return nil
			}
			m.batch = newBatch(read)
			if m.deviceErr == nil {
				m.screen = m.batch.panel
			}
			return tea.Batch(m.recallBatch(), m.standOnFirst(read.Items))
		}
	})
}

// standOnFirst puts one of the batch's problems in the header and the panes, in place of an unrelated one.
func (m *model) standOnFirst(items []Item) tea.Cmd {
	at := slices.IndexFunc(items, func(it Item) bool { return it.Skipped == "" })
	if at < 0 {
		return nil
	}
	if setup := m.keepingEdits(items[at].Setup); m.device == nil {
		m.setup = setup
	} else {
		m.complain(m.adopt(setup))
	}
	return m.watchSources()
}

func newBatch(read Batch) *batch {
	b := &batch{panel: &panel{title: "Batch " + read.Name}, warnings: read.Warnings}
	for _, each := range read.Items {
		b.items = append(b.items, &item{Item: each})
	}
	b.head, b.keys = b.heading, b.bindings()
	b.rows = func(*model, int, int) []row { return b.listed }
	b.relist()
	return b
}

// recallBatch starts the batch afresh on a new device, with the results that its session already has.
func (m *model) recallBatch() tea.Cmd {
	b := m.batch
	if b == nil || m.device == nil || len(b.items) == 0 || b.device != nil && b.device.Index == m.device.Index && b.device.Name == m.device.Name {
		return nil
	}
	info, runner, items := *m.device, m.runnerFor(b.items[0].Setup), b.items
	b.device = &info
	for _, it := range items {
		it.result, it.failure = nil, ""
	}
	b.relist()
	return background(func() event {
		session, _ := runner.Store.Open(runner.SessionName()) // Without it everything is still to run.
		recorded := map[string]*past{}
		for i, entry := range session.Entries {
			recorded[entry.Item] = &past{session: session.Name, number: i + 1, entry: entry}
		}
		delete(recorded, "")
		found := make([]*past, len(items))
		for i := 0; i < len(items) && len(recorded) > 0; i++ {
			if items[i].Skipped == "" {
				found[i] = recorded[items[i].Key(info)]
			}
		}
		return do(func(*model) {
			for i := 0; i < len(items) && b.device == &info; i++ {
				items[i].result = cmp.Or(items[i].result, found[i])
			}
			b.relist()
		})
	})
}
