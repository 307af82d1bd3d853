package kernels

import (
	"embed"
	"fmt"
	"io/fs"
)

//go:embed cl/*.cl
var embedded embed.FS

// Templates is the embedded .cl files.
func Templates() fs.FS {
	folder, err := fs.Sub(embedded, "cl")
	if err != nil {
		panic(err) // The name is constant and valid.
	}
	return folder
}

func readTemplate(name string, replacements map[string]string) (string, error) {
	if text, found := replacements[name]; found {
		return text, nil
	}
	text, err := fs.ReadFile(Templates(), name)
	if err != nil {
		return "", fmt.Errorf("there is no template %q", name)
	}
	return string(text), nil
}
