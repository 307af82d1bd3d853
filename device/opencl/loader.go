package opencl

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ebitengine/purego"
)

const (
	vendorsVariable = "OCL_ICD_VENDORS"
	systemVendors   = "/etc/OpenCL/vendors"
	nvidiaLibrary   = "libnvidia-opencl.so.1"
)

var loaderNames = []string{
	"libOpenCL.so.1", "libOpenCL.so", "/usr/local/cuda/lib64/libOpenCL.so.1", "/opt/rocm/lib/libOpenCL.so.1",
	"/System/Library/Frameworks/OpenCL.framework/OpenCL",
}

func loadAPI() (*api, error) {
	for _, name := range loaderNames {
		if library, err := purego.Dlopen(name, purego.RTLD_LAZY); err == nil {
			return bindAPI(library)
		}
	}
	return nil, errors.New("there is no libOpenCL.so.1: install the ICD loader (ocl-icd-libopencl1 on Debian and Ubuntu)")
}

// setDriverDefaults adjusts this process's environment, where the user has not.
func setDriverDefaults() error {
	for name, value := range map[string]string{
		// PoCL would replace Go's signal handler.
		"POCL_SIGFPE_HANDLER": "0",
	} {
		if _, set := os.LookupEnv(name); set {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// revealNVIDIA handles GPU containers that have NVIDIA's library but no .icd file for it. It
// points the loader at a private folder, which can go once the platforms are listed.
func revealNVIDIA() (cleanUp func(), err error) {
	nothing := func() {}
	if os.Getenv(vendorsVariable) != "" || os.Getenv("OPENCL_VENDOR_PATH") != "" {
		return nothing, nil
	}
	if _, missing := purego.Dlopen(nvidiaLibrary, purego.RTLD_LAZY); missing != nil {
		return nothing, nil
	}
	folder, err := vendorsWith(systemVendors, nvidiaLibrary)
	if folder == "" {
		return nothing, err
	}
	cleanUp = func() { _ = os.RemoveAll(folder) } // A leftover temporary folder harms nothing.
	if err != nil {
		return cleanUp, err
	}
	return cleanUp, os.Setenv(vendorsVariable, folder)
}

// vendorsWith copies a folder of .icd files and adds one for library. It makes no folder
// if a file already names that library, which would list its devices twice.
func vendorsWith(system, library string) (folder string, err error) {
	drivers := []string{library}
	paths, _ := filepath.Glob(filepath.Join(system, "*.icd")) // The pattern is well formed.
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			continue // The loader would pass over it too.
		}
		driver := strings.TrimSpace(string(content))
		if filepath.Base(driver) == filepath.Base(library) {
			return "", nil
		}
		drivers = append(drivers, driver)
	}
	if folder, err = os.MkdirTemp("", "gputop-icd-"); err != nil {
		return "", err
	}
	// CUDA's loader joins the folder and a file's name with nothing between them.
	folder += "/"
	for i, driver := range drivers {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%d.icd", i)), []byte(driver+"\n"), 0o600); err != nil {
			return folder, err
		}
	}
	return folder, nil
}

func explainNoDevices(platforms int) error {
	chosen := os.Getenv(vendorsVariable)
	switch {
	case platforms > 0:
		return errors.New("an OpenCL driver is installed but shows no device: check access to /dev/nvidia*, /dev/kfd or /dev/dri/renderD*")
	case chosen != "" && !strings.Contains(chosen, "gputop-icd-"):
		return fmt.Errorf("%s is set to %q, where no working OpenCL driver is listed", vendorsVariable, chosen)
	}
	return fmt.Errorf("no OpenCL driver in %s loads: install your GPU's, or pocl-opencl-icd for the CPU", systemVendors)
}
