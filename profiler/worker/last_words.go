package worker

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

const longestLine = 4096

var fatalLine = regexp.MustCompile(`(?m)^(SIG[A-Z]+: |panic: |fatal error: |LLVM ERROR|error: unable to execute|.*Assertion .* failed|.*(corrupt|invalid pointer)).{0,200}`)

// lastWords watches the worker's standard error for the reason that it died.
type lastWords struct {
	mutex sync.Mutex
	line  string
	// unfinished is kept because a compiler writes one line in several pieces.
	unfinished partialLine
}

func (l *lastWords) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.line == "" {
		l.line = fatalLine.FindString(strings.Join(l.unfinished.add(data, longestLine), "\n"))
	}
	return len(data), nil
}

func (l *lastWords) cause() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return cmp.Or(l.line, fatalLine.FindString(string(l.unfinished)))
}
