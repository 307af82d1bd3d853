// Package benchdnn reads the batch files of oneDNN's benchmark, which are its command line in a file.
package benchdnn

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gputop/profiler/workload/internal/lines"
)

const (
	deepestInclude = 16
	// mostTokens stops files that include each other many times over.
	mostTokens = 1_000_000
)

type token struct {
	at   lines.Place
	text string
}

// option gives the name, in the spelling of today, and the list of values.
func (t token) option() (name, list string, isOption bool) {
	text, isOption := strings.CutPrefix(t.text, "--")
	name, list, _ = strings.Cut(text, "=")
	return strings.ReplaceAll(strings.ToLower(name), "_", "-"), list, isOption
}

var repeats = regexp.MustCompile(`\*(0*[1-9]\d*)$`)

// splitName takes 8x4:4x2_n"layer*24" apart.
func splitName(text string) (descriptor, name, count string) {
	descriptor, name, _ = strings.Cut(text, "n")
	name = strings.Trim(name, `"'`)
	if match := repeats.FindStringSubmatch(name); match != nil {
		name, count = strings.TrimSuffix(name, match[0]), match[1]
	}
	return strings.TrimSuffix(descriptor, "_"), name, count
}

func tokenize(name string, content io.Reader) (tokens []token, err error) {
	joining := false
	err = lines.Each(name, content, func(at lines.Place, line []byte) error {
		text, _, _ := strings.Cut(string(line), "#")
		text, continues := strings.CutSuffix(strings.TrimSpace(text), `\`)
		for _, field := range strings.Fields(text) {
			// A list can go on in the next line, but a new option is never the rest of one.
			if joining && len(tokens) > 0 && !strings.HasPrefix(field, "--") && len(tokens[len(tokens)-1].text) < 1<<16 {
				tokens[len(tokens)-1].text += field
			} else {
				tokens = append(tokens, token{at, field})
			}
			joining = false
		}
		if joining = joining || continues; len(tokens) > mostTokens {
			return at.Blame(errTooMany)
		}
		return nil
	})
	return tokens, err
}

var errTooMany = errors.New("with what it includes, the file has more than a million options and problems")

// expansion is a file's tokens with those of its includes in their places.
type expansion struct {
	tokens []*token
	files  map[string][]token
}

func (e *expansion) add(tokens []token, depth int) error {
	for i, t := range tokens {
		if e.tokens = append(e.tokens, &tokens[i]); len(e.tokens) > mostTokens {
			return t.at.Blame(errTooMany)
		}
		name, path, isOption := t.option()
		if !isOption || name != "batch" {
			continue
		}
		if depth == deepestInclude {
			return t.at.Blame(fmt.Errorf("%s: includes are nested more than %d deep, or a file includes itself", t.text, deepestInclude))
		}
		included, err := e.load(filepath.Dir(t.at.File), strings.Trim(path, `"'`))
		if err != nil {
			return t.at.Blame(fmt.Errorf("%.200s: %w", t.text, err))
		}
		if err := e.add(included, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) load(folder, path string) ([]token, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	if tokens, found := e.files[path]; found {
		return tokens, nil
	}
	// A pipe or a device might never end.
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	e.files[path], err = tokenize(path, file)
	return e.files[path], err
}
