package ui

import (
	"errors"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"gputop/profiler"
	"gputop/sessions"
	"gputop/ui/internal/draw"
)

// label gives no key to a run with edits that the batch was not read with, so that it cannot be resumed from.
func (m *model) label(it *item) sessions.Label {
	label := sessions.Label{Name: it.Name, Count: it.Count}
	if sameSources(it.Setup.Request, m.keepingEdits(it.Setup).Request) {
		label.Item = it.Key(*m.device)
	}
	return label
}

func (b *batch) keep(it *item, finished run) {
	it.result, it.failure = &past{number: finished.number, entry: sessions.EntryOf(finished.result), own: new(finished.slimmed())}, ""
	b.relist()
}

// open runs one problem in the panes.
func (b *batch) open(m *model, it *item) tea.Cmd {
	if it.Skipped != "" {
		m.say(draw.Caution, "! skipped: %s", it.Skipped)
		return nil
	}
	if err := m.switchTo(m.keepingEdits(it.Setup)); err != nil {
		m.complain(err)
		return nil
	}
	return m.runAs(m.label(it), func(finished run) { b.keep(it, finished) })
}

// runRest runs the listed problems that have no good result, in the file's order, from an index on.
func (b *batch) runRest(m *model, from int) tea.Cmd {
	for i := from; i < len(b.items); i++ {
		it := b.items[i]
		if it.Skipped != "" || it.result != nil && it.result.entry.OK() || !b.lists(it) {
			continue
		}
		setup := m.keepingEdits(it.Setup)
		label := fmt.Sprintf("%d/%d %s: ", i+1, len(b.items), it.Name)
		return m.start(label, m.runnerFor(setup).Labelled(m.label(it)), setup.Request, func(m *model, result profiler.Result, err error) tea.Cmd {
			if errors.Is(err, profiler.ErrNoDevice) || err != nil && !m.config.Host.Connected() {
				m.complain(err)
				return nil
			}
			if err != nil {
				it.result, it.failure = nil, err.Error()
				b.relist()
			} else {
				b.keep(it, m.remember(run{setup: setup, request: setup.Request, result: result}))
			}
			return b.runRest(m, i+1)
		})
	}
	b.ranked = true
	b.relist()
	b.rewind()
	m.say(draw.Good, "the batch is done, and ranked by what fusion saves")
	return nil
}
