package cli

import (
	"encoding/json"
	"io"
	"os"

	"github.com/charmbracelet/x/term"
)

// jsonFlag is shared by the commands that print.
type jsonFlag struct {
	JSON bool `help:"Print JSON instead of tables."`
}

func (a *app) print(flag jsonFlag, value any, table string) error {
	if !flag.JSON {
		_, err := io.WriteString(a.stdout, table)
		return err
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(file.Fd())
}
