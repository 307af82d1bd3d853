package cli

import (
	_ "embed"
	"regexp"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"

	"gputop/internal/version"
)

//go:embed man.roff
var manPage string

type manCommand struct{}

func (*manCommand) Help() string { return "Example: gputop man | man -l -" }

var (
	roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "\n.", "\n\\&.")
	// example is a line of help that is a command, and must not be reflowed.
	example = regexp.MustCompile(`(?m)^(?:\t|Example: )(.*)$`)
)

func roff(text string) string {
	paragraphs := example.ReplaceAllString(roffEscapes.Replace(strings.TrimSpace(text)), ".RS 4\n.EX\n$1\n.EE\n.RE")
	return strings.ReplaceAll(paragraphs, "\n\n", "\n.PP\n")
}

func (*manCommand) Run(a *app, parser *kong.Kong) error {
	page := template.Must(template.New("man").Funcs(template.FuncMap{"roff": roff, "commit": version.Commit}).Parse(manPage))
	return page.Execute(a.stdout, parser.Model)
}
