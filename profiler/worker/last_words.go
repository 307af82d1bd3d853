package worker

import (
	"bytes"
	"cmp"
	"regexp"
	"sync"
)

const longestLine = 4096

var fatalLine = regexp.MustCompile(`(?m)^(SIG[A-Z]+: |panic: |fatal error: |LLVM ERROR|error: unable to execute|.*Assertion .* failed|.*(corrupt|invalid pointer)).{0,200}`)

// lastWords watches the worker's standard error for the reason that it died.
type lastWords struct {
	mutex sync.Mutex
	line  string
	// unfinished is kept because a compiler writes one line in several pieces.
	unfinished []byte
}

func (l *lastWords) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.line == "" {
		text := append(l.unfinished, data...)
		end := bytes.LastIndexByte(text, '\n') + 1
		l.line, l.unfinished = string(fatalLine.Find(text[:end])), text[end:min(len(text), end+longestLine)]
	}
	return len(data), nil
}

func (l *lastWords) cause() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return cmp.Or(l.line, string(fatalLine.Find(l.unfinished)))
}
