package cli

import (
	"fmt"
	"slices"
	"strings"

	"gputop/device"
	"gputop/internal/text"
	"gputop/profiler"
	"gputop/profiler/report"
)

type devicesCommand struct {
	hostFlags
	jsonFlag
}

func (*devicesCommand) Help() string { return "Example: gputop devices --host me@gpubox --json" }

func (c *devicesCommand) Run(a *app) error {
	hosts, err := a.hosts(c.hostFlags)
	if err != nil {
		return err
	}
	type entry struct {
		device.Info
		Host string `json:"host,omitempty"`
	}
	var entries []entry
	tables, err := gather(a, hosts, func(h host) ([]string, error) {
		devices, err := a.listDevices(h)
		for _, info := range devices {
			entries = append(entries, entry{info, h.label})
		}
		return []string{h.heading() + report.Devices(devices)}, err
	})
	if err != nil {
		return err
	}
	return a.print(c.jsonFlag, entries, strings.Join(tables, "\n"))
}

func (h host) heading() string {
	if h.label == "" {
		return ""
	}
	return "on " + text.Line(h.label) + "\n"
}

type doctorCommand struct {
	hostFlags
	jsonFlag
}

func (*doctorCommand) Help() string {
	return `It checks the loader, each driver, the device nodes, and a small kernel on each device. It changes nothing.

Example: gputop doctor --host me@gpubox`
}

func (c *doctorCommand) Run(a *app) error {
	hosts, err := a.hosts(c.hostFlags)
	if err != nil {
		return err
	}
	_, err = gather(a, hosts, func(h host) ([]host, error) { return []host{h}, c.examine(a, h) })
	return err
}

func (c *doctorCommand) examine(a *app, h host) error {
	a.status.show(h.about("trying each driver and device"))
	findings, err := h.diagnose(a.ctx)
	if a.status.show(""); err != nil {
		return err
	}
	usable := []int{}
	for _, f := range findings {
		if f.Device != nil && f.Status != device.Problem {
			usable = append(usable, *f.Device)
		} else if f.Device != nil {
			a.partlyFailed = true
		}
	}
	diagnosis := struct {
		Host     string           `json:"host,omitempty"`
		Usable   []int            `json:"usable"`
		Findings []device.Finding `json:"findings"`
	}{h.label, usable, findings}
	if err := a.print(c.jsonFlag, diagnosis, h.heading()+report.Findings(findings)); err != nil || len(usable) > 0 {
		return err
	}
	if first := slices.IndexFunc(findings, func(f device.Finding) bool { return f.Status == device.Problem }); first >= 0 {
		return fmt.Errorf("%s%w. %s", h.about(""), profiler.ErrNoDevice, findings[first])
	}
	return fmt.Errorf("%s%w", h.about(""), profiler.ErrNoDevice)
}
