package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gputop/internal/text"
	"gputop/kernels"
)

const largestTemplate = 1 << 20

// readEditedTemplates returns the .cl files in a folder that are not the embedded ones.
func readEditedTemplates(folder string) (map[string]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	edited, replacesAny := map[string]string{}, false
	for _, entry := range entries {
		// Editors keep their locks and backups in hidden files.
		name := entry.Name()
		if !strings.HasSuffix(name, ".cl") || strings.HasPrefix(name, ".") {
			continue
		}
		content, err := readTemplateFile(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		stock, err := fs.ReadFile(kernels.Templates(), name)
		replacesAny = replacesAny || err == nil
		if err != nil || content != string(stock) {
			edited[name] = content
		}
	}
	if !replacesAny {
		return nil, fmt.Errorf("%s has no file named as a template: 'gputop jit --export %[1]s' writes them", folder)
	}
	return edited, nil
}

func readTemplateFile(path string) (string, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !stat.Mode().IsRegular() || stat.Size() > largestTemplate {
		return "", fmt.Errorf("%s is not a plain file of at most 1 MiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%s is not text: save it as UTF-8", path)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// exportTemplates never overwrites a file, since it may hold someone's edits.
func exportTemplates(folder string, notes io.Writer) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	return fs.WalkDir(kernels.Templates(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		stock, err := fs.ReadFile(kernels.Templates(), name)
		if err != nil {
			return err
		}
		path := filepath.Join(folder, name)
		switch existing, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			return os.WriteFile(path, stock, 0o666)
		case err == nil && !bytes.Equal(existing, stock):
			_, err = fmt.Fprintf(notes, "kept %s, which differs from gputop's\n", text.Line(path))
			return err
		default:
			return err
		}
	})
}
