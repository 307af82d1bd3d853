package cli

import (
	"cmp"
	"os"
	"path/filepath"
)

func dataHome() string {
	shared := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "share"))
	return cmp.Or(os.Getenv("GPUTOP_HOME"), filepath.Join(shared, "gputop"))
}

type storeCommands struct{}
