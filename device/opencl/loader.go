package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ebitengine/purego"
)

var loaderNames = []string{
	"libOpenCL.so.1", "libOpenCL.so", "/usr/local/cuda/lib64/libOpenCL.so.1", "/opt/rocm/lib/libOpenCL.so.1",
	"/System/Library/Frameworks/OpenCL.framework/OpenCL",
}

func loadAPI() (cl *api, loader string, err error) {
	var first error
	for _, name := range loaderNames {
		library, err := purego.Dlopen(name, purego.RTLD_LAZY)
		if err == nil {
			cl, err = bindAPI(library)
			return cl, name, err
		}
		first = cmp.Or(first, err)
	}
	return nil, "", first
}

// prepareLoader sets this process's environment so that the loader finds the chosen drivers. It
// gives what went wrong, for a diagnosis. Clean up once the platforms are listed.
func prepareLoader(only []string) (cleanUp func(), outcome Outcome) {
	note := func(err error) {
		if err != nil {
			outcome.Errors = append(outcome.Errors, err.Error())
		}
	}
	// PoCL would replace Go's signal handler.
	note(os.Setenv("POCL_SIGFPE_HANDLER", cmp.Or(os.Getenv("POCL_SIGFPE_HANDLER"), "0")))
	// PoCL runs ld, and some launchers pass on no environment.
	note(os.Setenv("PATH", cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")))
	// The loader does not say why it passes over a library.
	for _, library := range only {
		_, err := purego.Dlopen(library, purego.RTLD_LAZY)
		note(err)
	}
	if only == nil {
		only = withUnlisted(Drivers(), func(library string) bool {
			_, err := purego.Dlopen(library, purego.RTLD_LAZY)
			return err == nil
		})
	}
	if only == nil {
		return func() {}, outcome
	}
	folder, err := writeVendors(only)
	if outcome.NoFolder = err != nil; outcome.NoFolder {
		note(fmt.Errorf("a temporary list of drivers could not be written: %w", err))
	} else {
		note(errors.Join(os.Setenv(VendorsVariable, folder), os.Unsetenv(filenamesVariable)))
	}
	return func() { _ = os.RemoveAll(folder) }, outcome // A leftover temporary folder harms nothing.
}

// withUnlisted gives every driver's library if a loader might miss one of them, and otherwise nil.
func withUnlisted(drivers []Driver, exists func(library string) bool) (libraries []string) {
	// CUDA's loader takes only a folder, and joins it to a file's name with nothing between them.
	chosen := os.Getenv(VendorsVariable)
	needed := chosen != "" && !strings.HasSuffix(chosen, "/")
	for _, driver := range drivers {
		if driver.Err == nil && (driver.Source != "" || exists(driver.Library)) {
			libraries = append(libraries, driver.Library)
			needed = needed || driver.Source == "" || driver.Source == filenamesVariable
		}
	}
	if !needed {
		return nil
	}
	return libraries
}

// writeVendors makes a private folder with an .icd file for each library.
func writeVendors(libraries []string) (folder string, err error) {
	// A container with a read-only root still has /dev/shm.
	for _, parent := range []string{os.TempDir(), "/dev/shm"} {
		if folder, err = os.MkdirTemp(parent, "gputop-icd-"); err == nil {
			break
		}
	}
	if err != nil {
		return "", err
	}
	for i, library := range libraries {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%d.icd", i)), []byte(library+"\n"), 0o600))
	}
	return folder + "/", err
}
