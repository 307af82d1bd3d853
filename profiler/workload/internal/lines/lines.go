// Package lines reads users' text files a line at a time, and says where a fault is.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const longest = 1 << 20

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Blame says that an error is at this place. It passes nil on.
func (p Place) Blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p, err)
}

// Each visits the lines without their endings. The bytes are good only during the visit.
func Each(name string, content io.Reader, visit func(Place, []byte) error) error {
	scanner := bufio.NewScanner(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 16<<10), longest+len("\r\n"))
	scanner.Split(atAnyEnding)
	at := Place{name, 1}
	for ; scanner.Scan() && len(scanner.Bytes()) <= longest; at.Line++ {
		if err := visit(at, scanner.Bytes()); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) || len(scanner.Bytes()) > longest {
		return at.Blame(errors.New("the line is longer than the limit of 1 MiB"))
	}
	return scanner.Err()
}

// atAnyEnding also ends a line at a lone CR, as progress bars and Excel's Macintosh CSV do.
func atAnyEnding(data []byte, atEOF bool) (int, []byte, error) {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	if at := bytes.IndexByte(line, '\r'); at >= 0 && at < len(line)-1 {
		return at + 1, line[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}
