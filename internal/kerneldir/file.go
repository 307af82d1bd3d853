package kerneldir

import (
	"fmt"
	"os"
	"path"
	"path/filepath"

	"gputop/kernels/jit"
	"gputop/profiler"
)

const mostIncludes = 256

// ReadFile reads anyone's kernel file, and what it includes from beside it or from the -I
// folders of its compiler options. The worker may be on a machine that has none of them.
func ReadFile(location, options string) (*profiler.KernelFile, error) {
	file := &profiler.KernelFile{Name: filepath.Base(location), Sources: map[string]string{}, Options: options}
	if stat, err := os.Stat(location); err == nil && stat.Mode().IsRegular() && stat.Size() == 0 {
		return nil, fmt.Errorf("%s is empty", location)
	}
	return file, readWithIncludes(file, file.Name, location)
}

func readWithIncludes(file *profiler.KernelFile, name, location string) (err error) {
	if _, seen := file.Sources[name]; seen {
		return nil
	}
	if len(file.Sources) > mostIncludes {
		return fmt.Errorf("%s includes over %d files", file.Name, mostIncludes)
	}
	if stat, err := os.Stat(location); err == nil && stat.Mode().IsRegular() && stat.Size() == 0 {
		file.Sources[name] = ""
		return nil
	}
	if file.Sources[name], err = readTemplateFile(location); err != nil {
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
