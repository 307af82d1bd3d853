package worker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"
)

// A network can vanish without closing anything, so each end listens for the other's heartbeat.
const (
	heartbeat    = 3 * time.Second
	silenceLimit = 30 * time.Second
)

var errSilent = fmt.Errorf("nothing was heard for %s", silenceLimit)

// line is either end of the connection to a relay.
type line struct {
	// up ends, with a cause, when the connection does.
	up     context.Context
	hangUp context.CancelCauseFunc
	outbox chan message
}

func newLine(to io.Writer) *line {
	l := &line{outbox: make(chan message)}
	l.up, l.hangUp = context.WithCancelCause(context.Background())
	go l.write(to)
	return l
}

func (l *line) write(to io.Writer) {
	for l.up.Err() == nil {
		var err error
		select {
		case m := <-l.outbox:
			err = send(to, m)
		case <-time.After(heartbeat):
			_, err = io.WriteString(to, "\n")
		case <-l.up.Done():
		}
		if err != nil {
			l.hangUp(err)
		}
	}
}

// post gives up when ctx or the connection ends.
func (l *line) post(ctx context.Context, m message) {
	select {
	case l.outbox <- m:
	case <-ctx.Done():
	case <-l.up.Done():
	}
}

// listen delivers messages until the connection ends.
func (l *line) listen(from io.Reader, wanted wants, deliver func(message) error) {
	for reader := bufio.NewReader(watched{from, l}); l.up.Err() == nil; {
		m, err := receive(reader, wanted)
		if err == nil {
			err = deliver(m)
		}
		if err != nil {
			l.hangUp(err)
		}
	}
}

// watched counts any byte as a sign of life, since heartbeats wait behind a large tensor.
type watched struct {
	io.Reader
	line *line
}

func (w watched) Read(into []byte) (int, error) {
	defer time.AfterFunc(silenceLimit, func() { w.line.hangUp(errSilent) }).Stop()
	return w.Reader.Read(into)
}
