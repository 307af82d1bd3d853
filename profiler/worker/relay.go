package worker

import (
	"context"
	"errors"
	"io"
	"sync"

	"gputop/profiler"
)

// relay serves a client on another machine with the workers of this one, until the connection ends.
func relay(from io.Reader, to io.Writer, workers carrier) error {
	defer workers.close()
	l := newLine(to)
	l.post(l.up, message{Relay: true})
	var cancels sync.Map
	go l.listen(from, anyTensor, func(request message) error {
		if cancel, found := cancels.Load(request.Call); found && request.Cancel {
			cancel.(context.CancelFunc)()
		}
		if request.Cancel {
			return nil
		}
		ctx, cancel := context.WithCancel(l.up)
		cancels.Store(request.Call, cancel)
		go func() {
			defer cancel()
			defer cancels.Delete(request.Call)
			l.post(ctx, l.forward(ctx, request, workers))
		}()
		return nil
	})
	<-l.up.Done()
	if cause := context.Cause(l.up); !isEnd(cause) {
		return cause
	}
	return nil
}

func (l *line) forward(ctx context.Context, request message, workers carrier) message {
	reply, err := workers.exchange(ctx, request, func(p profiler.Progress) { l.post(ctx, message{Call: request.Call, Progress: &p}) })
	if err != nil && !errors.As(err, &reply.Failure) {
		reply.Failure = &failure{Message: err.Error()}
	}
	reply.Call = request.Call
	return reply
}
