package cli

import (
	"io"
	"os"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string { return "Example: source <(gputop completion bash)" }

// Each script asks gputop itself, with the line in COMP_LINE, and otherwise offers files.
var completionScripts = map[string]string{
	"bash": "complete -o default -C gputop gputop\n",
	"zsh": `#compdef gputop
_gputop() {
	local -a found=(${(f)"$(COMP_LINE="${words[1,CURRENT]}" gputop)"})
	compadd -a found || _files
}
if [[ $funcstack[1] == _gputop ]]; then _gputop; else compdef _gputop gputop; fi
`,
	"fish": `function __gputop_words
	env COMP_LINE=(commandline -cp) gputop | string match -r '.+'
end
complete -c gputop -f -n 'count (__gputop_words) >/dev/null' -a '(__gputop_words)'
`,
}

func (c *completionCommand) Run(a *app) error {
	_, err := io.WriteString(a.stdout, completionScripts[c.Shell])
	return err
}

// completeLine reports whether a shell asked for completions, which it then prints.
func completeLine(parser *kong.Kong) bool {
	if os.Getenv("COMP_LINE") == "" {
		return false
	}
	tree, err := kongplete.Command(parser)
	if err != nil {
		return false
	}
	for _, command := range tree.Sub {
		if _, takes := command.GlobalFlags["--preset"]; takes {
			command.GlobalFlags["--preset"] = complete.PredictSet(presetNames()...)
		}
	}
	tree.Flags = tree.Sub[parser.Model.DefaultCmd.Name].GlobalFlags
	completer := complete.New(parser.Model.Name, tree)
	completer.Out = parser.Stdout
	return completer.Complete()
}
