package worker

import (
	"bytes"
	"context"
	"io"
	"strings"

	"gputop/profiler"
)

// betweenCalls parts a recording into the replies to each call.
const betweenCalls = "\n--\n"

// playback answers each call from a recording, through a real link.
type playback struct{ calls []string }

func (p *playback) exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error) {
	if len(p.calls) == 0 {
		return message{}, ErrDisconnected
	}
	replies := p.calls[0] + "\n"
	p.calls = p.calls[1:]
	requests, toRelay := io.Pipe()
	defer func() { _ = requests.Close() }()
	l := newLink(io.MultiReader(untilAsked{requests}, strings.NewReader(replies)), toRelay)
	defer l.hangUp(nil)
	return l.exchange(ctx, request, progress)
}

func (*playback) close() {}

// untilAsked is empty, but ends only once a request has come.
type untilAsked struct{ requests io.Reader }

func (u untilAsked) Read([]byte) (int, error) {
	_, _ = u.requests.Read(make([]byte, 1))
	return 0, io.EOF
}

// recorder writes down what real workers answer.
type recorder struct {
	carrier
	bytes.Buffer
}

func (r *recorder) exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error) {
	reply, err := r.carrier.exchange(ctx, request, progress)
	reply.Call = 1
	_ = send(r, reply)
	r.WriteString(betweenCalls)
	return reply, err
}
