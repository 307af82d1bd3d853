package worker

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gputop/profiler"
)

// slowWorkers answer a reading at once, and anything else after an hour.
type slowWorkers struct{ cancelled, closed atomic.Bool }

func (w *slowWorkers) exchange(ctx context.Context, request message, progress func(profiler.Progress)) (message, error) {
	if request.Sense != nil {
		return message{}, nil
	}
	progress(profiler.Progress{Phase: "working"})
	select {
	case <-ctx.Done():
		w.cancelled.Store(true)
		return message{}, ctx.Err()
	case <-time.After(time.Hour):
		return message{}, &failure{kindBadInput, "too large"}
	}
}

func (w *slowWorkers) close() { w.closed.Store(true) }

// network loses every byte once it is down, and closes nothing.
type network struct {
	io.Writer
	down *atomic.Bool
}

func (n network) Write(data []byte) (int, error) {
	if n.down.Load() {
		return len(data), nil
	}
	return n.Writer.Write(data)
}

// overRelay runs a test on a fake clock.
func overRelay(t *testing.T, test func(t *testing.T, l *link, workers *slowWorkers, down *atomic.Bool)) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		workers := new(slowWorkers)
		requests, toRelay := io.Pipe()
		replies, toClient := io.Pipe()
		go func() { _ = relay(requests, network{toClient, &down}, workers) }()
		reader := bufio.NewReader(replies)
		if echo, err := receive(reader, anyTensor); err != nil || !echo.Relay {
			t.Fatal(echo, err)
		}
		test(t, newLink(reader, network{toRelay, &down}), workers, &down)
		_, _ = requests.Close(), replies.Close()
	})
}

func TestAQuietHourIsNotADrop(t *testing.T) {
	overRelay(t, func(t *testing.T, l *link, _ *slowWorkers, _ *atomic.Bool) {
		sensed := errors.New("there was no progress")
		_, err := l.exchange(t.Context(), message{List: true}, func(profiler.Progress) {
			_, sensed = l.exchange(t.Context(), message{Sense: &sense{}}, unheard)
		})
		if !errors.Is(err, profiler.ErrBadInput) || sensed != nil {
			t.Errorf("the call gives %v, and a reading during it %v", err, sensed)
		}
	})
}

func TestCancellingStopsTheWorkAndKeepsTheConnection(t *testing.T) {
	overRelay(t, func(t *testing.T, l *link, workers *slowWorkers, _ *atomic.Bool) {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := l.exchange(ctx, message{List: true}, func(profiler.Progress) { cancel() })
		synctest.Wait()
		if !errors.Is(err, context.Canceled) || !workers.cancelled.Load() || l.up.Err() != nil {
			t.Errorf("got %v; the work stopped: %v; the connection: %v", err, workers.cancelled.Load(), l.up.Err())
		}
	})
}

func TestBothEndsNoticeASilentNetwork(t *testing.T) {
	overRelay(t, func(t *testing.T, l *link, workers *slowWorkers, down *atomic.Bool) {
		began := time.Now()
		_, err := l.exchange(t.Context(), message{List: true}, func(profiler.Progress) { down.Store(true) })
		synctest.Wait()
		if !errors.Is(err, ErrDisconnected) || time.Since(began) != silenceLimit || !workers.cancelled.Load() || !workers.closed.Load() {
			t.Errorf("got %v after %s; the work stopped: %v; the workers went: %v", err, time.Since(began), workers.cancelled.Load(), workers.closed.Load())
		}
	})
}

type endless byte

func (e endless) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = byte(e)
	}
	return len(into), nil
}

func TestAReplyCannotClaimMemory(t *testing.T) {
	for want, from := range map[string]io.Reader{
		"over 64 MiB":        endless('{'),
		"over 250000 values": strings.NewReader(`{"devices":[` + strings.Repeat("0,", maxValues) + "0]}\n"),
	} {
		if _, err := receive(bufio.NewReader(from), anyTensor); !errors.Is(err, errGarbled) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	request := message{Request: &profiler.Request{Problem: "reorder 4", Keep: true}}
	var l link
	l.calls.Store(uint64(1), &call{tensors: keptTensors(request.Request)})
	line := `{"call":1,"attached":[{"name":"src","bytes":16},{"name":"dst.fused","bytes":1000000},{"name":"other","bytes":16}]}` + "\n"
	reply, err := receive(bufio.NewReader(io.MultiReader(strings.NewReader(line), endless(0))), l.wants)
	if err != nil || len(reply.tensors) != 1 || len(reply.tensors["src"]) != 16 || !errors.Is(vet(request, reply), errGarbled) {
		t.Errorf("%d tensors were kept: %v", len(reply.tensors), err)
	}
}
