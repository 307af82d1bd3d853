package workload

import (
	"slices"
	"strings"

	"gputop/profiler/workload/internal/benchdnn"
)

func (c *collector) readBenchdnn(name, text string) error {
	items, err := benchdnn.Read(name, strings.NewReader(text), c.options.Driver)
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item benchdnn.Item) bool { return !c.wants(item.Name) })
	problems := 0.0
	for _, item := range items {
		problems += item.Size()
		if err := c.makeRoom(item.At, problems); err != nil {
			return err
		}
	}
	for _, item := range items {
		for draft, refusal := range item.Drafts() {
			entry := Entry{Name: item.Name, Count: item.Count}
			if err := c.fillTranslated(&entry, draft, refusal); err != nil {
				return item.At.Blame(err)
			}
			if err := c.add(item.At, entry); err != nil {
				return err
			}
		}
	}
	return nil
}
