package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestTheManualsExamplesRun(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	example, count := regexp.MustCompile(`(?m)^    gputop ((run|jit) .*)$`), 0
	for _, page := range append(pages, "../README.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range example.FindAllStringSubmatch(string(content), -1) {
			count++
			t.Run(match[1], func(t *testing.T) {
				t.Parallel()
				gputop(t, 0, match[1]+map[string]string{"run": " --time 50ms"}[match[2]])
			})
		}
	}
	if count == 0 {
		t.Error("no examples were found")
	}
}
