package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/google/shlex"

	"gputop/ui"
)

type tuiCommand struct {
	deviceFlag
	KernelDir string `placeholder:"DIR" help:"Use the templates found here, and rerun when one is saved."`
	Theme     string `default:"auto" enum:"auto,dark,light,16" help:"Colours: auto, dark, light or 16. NO_COLOR turns them off."`
	ASCII     bool   `help:"Draw with ASCII only. This is the default where the locale is not UTF-8."`
}

func (*tuiCommand) Help() string { return "Example: gputop --device H100 --theme light" }

func (c *tuiCommand) Run(a *app) error {
	if isTerminal(os.Stdin) && isTerminal(a.stdout) {
		return ui.Run(a.ctx, ui.Config{
			Runner: a.runner, Parse: parseRunLine, Flags: runLineFlags(), Device: c.Device, KernelDir: c.KernelDir,
			Home: dataHome(), Theme: c.Theme, ASCII: c.ASCII || !localeIsUTF8(),
		})
	}
	if err := new(devicesCommand).Run(a); err != nil {
		return err
	}
	_, err := fmt.Fprintln(a.stderr, "\nThe interface needs a terminal. Without one, try: gputop run --preset small-layer")
	return err
}

func localeIsUTF8() bool {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

func runLineParser(command *runCommand) *kong.Kong {
	return kong.Must(command, kong.NoDefaultHelp(), kong.Writers(io.Discard, io.Discard), kong.WithHyphenPrefixedParameters(true))
}

func runLineFlags() (flags []string) {
	for _, flag := range runLineParser(new(runCommand)).Model.Flags {
		if flag.Name != "save" && flag.Name != "json" {
			flags = append(flags, "--"+flag.Name)
		}
	}
	return flags
}

// parseRunLine reads what would follow `gputop run`, or a whole pasted command.
func parseRunLine(line string) (ui.Setup, error) {
	words, err := shlex.Split(line)
	if err != nil {
		return ui.Setup{}, errors.New("a quote is not closed")
	}
	for _, pasted := range []string{"gputop", "run"} {
		if slices.Index(words, pasted) == 0 {
			words = words[1:]
		}
	}
	var command runCommand
	if _, err := runLineParser(&command).Parse(words); err != nil {
		return ui.Setup{}, err
	}
	if command.Save != "" {
		return ui.Setup{}, errors.New("--save works only from the shell: y copies the command")
	}
	request, _, err := command.request()
	return ui.Setup{Request: request, Device: command.Device, KernelDir: command.KernelDir, Inputs: command.Input}, err
}
