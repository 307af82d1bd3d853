package jit

import (
	"regexp"
	"strconv"
	"strings"
)

// Resources is what a kernel takes of the device, where the compiler says.
type Resources struct {
	Registers  int `json:"registers"`
	SpillBytes int `json:"spill_bytes"`
	LocalBytes int `json:"local_bytes"`
}

var (
	registersLine = regexp.MustCompile(`Used (\d+) registers`)
	spillLine     = regexp.MustCompile(`(\d+) bytes spill stores`)
	localLine     = regexp.MustCompile(`(\d+) bytes smem`)
)

// ReadResources finds ptxas's report in a build log. It returns nil if there is none.
func ReadResources(log string) *Resources {
	if !registersLine.MatchString(log) {
		return nil
	}
	largest := func(pattern *regexp.Regexp) (most int) {
		for _, match := range pattern.FindAllStringSubmatch(log, -1) {
			if count, err := strconv.Atoi(match[1]); err == nil {
				most = max(most, count)
			}
		}
		return most
	}
	return &Resources{largest(registersLine), largest(spillLine), largest(localLine)}
}

// ReadEntryResources is ReadResources for one kernel of several.
func ReadEntryResources(log, entry string) *Resources {
	const heading = "Compiling entry function '"
	_, own, _ := strings.Cut(log, heading+entry+"'")
	own, _, _ = strings.Cut(own, heading)
	return ReadResources(own)
}
