package cli

import (
	"errors"

	"gputop/internal/kerneldir"
	"gputop/profiler"
	"gputop/profiler/report"
)

// kernelFileFlags say how to build and launch anyone's kernel file.
type kernelFileFlags struct {
	Options string   `group:"Kernel file" placeholder:"'OPTIONS'" help:"For the compiler, such as '-cl-std=CL2.0 -I include'."`
	Kernel  string   `group:"Kernel file" placeholder:"NAME" help:"Also time this kernel. The time is unverified."`
	Global  string   `group:"Kernel file" placeholder:"SIZE" help:"The number of work-items, such as 1048576 or 1024x1024."`
	Local   string   `group:"Kernel file" placeholder:"SIZE" help:"The work-group's size. By default the driver chooses."`
	Arg     []string `group:"Kernel file" sep:"none" placeholder:"TYPE:COUNT|TYPE=X|local:BYTES" help:"One for each parameter: f32:1024 is a seeded buffer, i32=7 a scalar."`
}

func (f *kernelFileFlags) read(path string) (*profiler.KernelFile, error) {
	switch {
	case f.Kernel == "" && (f.Global != "" || f.Local != "" || len(f.Arg) > 0):
		return nil, errors.New("--global, --local and --arg need --kernel, the name of the kernel to time")
	case f.Kernel != "" && f.Global == "":
		return nil, errors.New("--kernel needs --global, the number of work-items")
	}
	file, err := kerneldir.ReadFile(path, f.Options)
	if err != nil {
		return nil, err
	}
	file.Kernel, file.Global, file.Local, file.Args = f.Kernel, f.Global, f.Local, f.Arg
	return file, nil
}

type buildCommand struct {
	File   string   `arg:"" placeholder:"FILE.cl" help:"Any OpenCL C file."`
	Define []string `group:"Kernel file" short:"D" sep:"none" placeholder:"NAME=VALUE" help:"Add a macro, or override one of the file's."`
	kernelFileFlags
	budgetFlags
	deviceFlag
	jsonFlag
}

func (*buildCommand) Help() string {
	return `Examples:

	gputop build dumped.cl --options '-cl-mad-enable' -D TILE=8
	gputop build scale.cl --kernel scale --global 1048576 --local 256 --arg f32:1048576 --arg f32=0.5`
}

func (c *buildCommand) request() (request profiler.Request, err error) {
	if request.Options.Overrides, err = withDefinitions(nil, c.Define); err != nil {
		return request, err
	}
	if request.File, err = c.read(c.File); err != nil {
		return request, err
	}
	return request, c.apply(&request)
}

func (c *buildCommand) Run(a *app) error {
	request, err := c.request()
	if err != nil {
		return profiler.BadInput(err)
	}
	t, err := a.target(c.deviceFlag)
	if err != nil {
		return err
	}
	result, err := a.profile(t, request)
	if err != nil {
		return err
	}
	if err := a.print(c.jsonFlag, result, report.KernelFile(result)); err != nil {
		return err
	}
	return failureOf(result)
}
