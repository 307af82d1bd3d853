package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"gputop/device"
	"gputop/profiler"
	"gputop/profiler/worker"
)

type hostFlags struct {
	Host      []string `group:"Other machines" sep:"none" placeholder:"USER@BOX" help:"Run the worker there, through ssh. Repeat it to compare machines."`
	Via       []string `group:"Other machines" sep:"none" placeholder:"'COMMAND'" help:"Start the worker through a launcher, such as 'srun --gres=gpu:1'. With --host, the launcher runs there."`
	RemoteBin string   `group:"Other machines" placeholder:"PATH" help:"The gputop to run there. By default --host copies this one over, and --via uses this one's path."`
}

// host is a machine with a worker.
type host struct {
	// runner may be wrapped, to record what it runs.
	runner profiler.Runner
	// label is empty for this machine.
	label  string
	client *worker.Client
}

// hosts connects to each machine that the flags name, or gives this one.
func (a *app) hosts(flags hostFlags) ([]host, error) {
	if len(flags.Host)+len(flags.Via) > 0 {
		return nil, errors.New("other machines cannot be reached yet")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	client := worker.NewClient(self, "worker")
	a.clients = append(a.clients, client)
	return []host{{runner: client, client: client}}, nil
}

// host is hosts for a command that takes one.
func (a *app) host(flags hostFlags) (host, error) {
	if len(flags.Host) > 1 || len(flags.Via) > 1 {
		return host{}, profiler.BadInput(errors.New("this command takes one --host and one --via"))
	}
	hosts, err := a.hosts(flags)
	if err != nil {
		return host{}, err
	}
	return hosts[0], nil
}

// connected is false once the connection to another machine has dropped.
func (h host) connected() bool { return true }

// connect may prompt on the terminal, so the interface must have let go of it.
func (h host) connect(context.Context, io.Writer) error { return nil }

// diagnose is what `gputop doctor` prints.
func (h host) diagnose(context.Context) ([]device.Finding, error) { return nil, nil }
