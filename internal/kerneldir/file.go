package kerneldir

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gputop/kernels/jit"
	"gputop/profiler"
)

const mostIncludes, largestFile = 256, 16 << 20

// ReadFile reads anyone's kernel file, and what it includes from beside it or from the -I
// folders of its compiler options. The worker may be on a machine that has none of them.
func ReadFile(location, options string) (*profiler.KernelFile, error) {
	file := &profiler.KernelFile{Name: filepath.Base(location), Sources: map[string]string{}, Options: options}
	err := readWithIncludes(file, file.Name, location)
	if err == nil && strings.TrimSpace(file.Sources[file.Name]) == "" {
		err = fmt.Errorf("%s is empty", location)
	}
	return file, err
}

func readWithIncludes(file *profiler.KernelFile, name, location string) (err error) {
	if _, seen := file.Sources[name]; seen {
		return nil
	}
	if len(file.Sources) > mostIncludes {
		return fmt.Errorf("%s includes over %d files", file.Name, mostIncludes)
	}
	if file.Sources[name], err = readText(location, largestFile); err != nil {
		return err
	}
	for _, included := range jit.Includes(file.Sources[name]) {
		key := path.Join(path.Dir(name), included)
		for _, folder := range append([]string{filepath.Dir(location)}, file.OptionValues("-I")...) {
			if _, missing := os.Stat(filepath.Join(folder, included)); missing == nil {
				if err := readWithIncludes(file, key, filepath.Join(folder, included)); err != nil {
					return err
				}
				break
			}
			key = path.Clean(included)
		}
	}
	return nil
}
