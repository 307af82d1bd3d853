// Package doctor says why a device is missing, and what would bring it back. It changes nothing.
//
// A loader passes over a bad driver in silence or dies with it, so each is tried by itself.
package doctor

import (
	"fmt"
	"slices"
	"sync"

	"gputop/device"
	"gputop/device/opencl"
)

// Survey is what came of trying a machine's drivers.
type Survey struct {
	// bare is the loader with no driver.
	bare   trial
	trials []trial
}

type trial struct {
	opencl.Driver
	opencl.Outcome
	crash error
}

// NewSurvey takes a function that loads only the given libraries, in a new process. Its error is
// a crash or a hang.
func NewSurvey(drivers []opencl.Driver, load func(libraries []string) (opencl.Outcome, error)) *Survey {
	s := &Survey{trials: make([]trial, len(drivers))}
	var trying sync.WaitGroup
	trying.Go(func() { s.bare.Outcome, s.bare.crash = load([]string{}) })
	for i, driver := range drivers {
		t := &s.trials[i]
		if t.Driver = driver; driver.Err == nil {
			trying.Go(func() { t.Outcome, t.crash = load([]string{driver.Library}) })
		}
	}
	trying.Wait()
	s.tryTogether(load)
	return s
}

// tryTogether finds drivers that work only alone, as do two that bring different LLVMs. Of such a
// pair, the one with a GPU stays.
func (s *Survey) tryTogether(load func([]string) (opencl.Outcome, error)) {
	var kept []string
	for _, withGPU := range []bool{true, false} {
		for i := range s.trials {
			t := &s.trials[i]
			if len(t.Platforms) == 0 || slices.ContainsFunc(t.Devices, isGPU) != withGPU {
				continue
			}
			more := append(slices.Clone(kept), t.Library)
			if len(kept) > 0 {
				if _, crash := load(more); crash != nil {
					t.crash = fmt.Errorf("it works alone, but beside %s %w", kept[0], crash)
					continue
				}
			}
			kept = more
		}
	}
}

func isGPU(info device.Info) bool { return info.Type == device.GPU }

// Sound gives the libraries that are safe to load, and a finding for each driver that is not. If
// all are safe it gives nil.
func (s *Survey) Sound() (libraries []string, leftOut []device.Finding) {
	libraries = []string{}
	for _, t := range s.trials {
		if t.crash != nil {
			leftOut = append(leftOut, t.crashFinding())
		} else if len(t.Platforms) > 0 {
			libraries = append(libraries, t.Library)
		}
	}
	if len(leftOut) == 0 {
		return nil, nil
	}
	return libraries, leftOut
}

// Findings takes what came of loading the sound drivers together. Causes come before their
// effects, and if there is no device at least one finding is a problem.
func (s *Survey) Findings(m Machine, together opencl.Outcome, crash error) []device.Finding {
	findings := []device.Finding{s.loaderFinding()}
	if findings[0].Status == device.Problem {
		return append(findings, m.nodeFindings()...)
	}
	hardware := m.missingGPUs(together.Devices, s.trials)
	findings = slices.Concat(findings, s.listFindings(), m.nodeFindings(), hardware, s.driverFindings(m), Duplicates(together.Devices))
	if len(together.Devices) > 0 {
		return findings
	}
	if crash != nil {
		together.Errors = []string{crash.Error()}
	}
	for _, detail := range together.Errors {
		findings = append(findings, device.Finding{
			Status: device.Problem, Subject: "drivers", Detail: detail,
			Fix: "check that TMPDIR can be written, and choose one .icd file with " + opencl.VendorsVariable,
		})
	}
	return escalate(findings)
}

// escalate is for a machine with no device, where whatever hides one is a problem.
func escalate(findings []device.Finding) []device.Finding {
	for i := range findings {
		if findings[i].Status == device.Warning {
			findings[i].Status = device.Problem
		}
	}
	if slices.ContainsFunc(findings, func(f device.Finding) bool { return f.Status == device.Problem }) {
		return findings
	}
	place, _ := opencl.Vendors()
	return append(findings, device.Finding{
		Status: device.Problem, Subject: "drivers", Detail: "none in " + place + " gives a device",
		Fix: "install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU",
	})
}
