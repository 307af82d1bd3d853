package opencl

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// VendorsVariable tells a loader where the .icd files are.
	VendorsVariable = "OCL_ICD_VENDORS"
	// NVIDIALibrary is in many GPU containers that have no .icd file for it.
	NVIDIALibrary = "libnvidia-opencl.so.1"

	folderVariable    = "OPENCL_VENDOR_PATH"
	filenamesVariable = "OCL_ICD_FILENAMES"
	systemVendors     = "/etc/OpenCL/vendors"
)

// Driver is an OpenCL driver that this machine may have.
type Driver struct {
	// Source is the .icd file or the variable that names it. It is empty for a guess.
	Source  string
	Library string
	// Err is why Source could not be read.
	Err error
}

// Vendors is where drivers are listed, and the variable that says so, if one does.
func Vendors() (place, variable string) {
	for _, variable := range []string{VendorsVariable, folderVariable} {
		if place := os.Getenv(variable); place != "" {
			return place, variable
		}
	}
	return systemVendors, ""
}

// Drivers reads the lists that loaders read. It loads nothing, so any process may call it.
func Drivers() []Driver {
	place, variable := Vendors()
	drivers := listedIn(place)
	add := func(source, library string) {
		// Naming a library again would list its devices twice.
		if !slices.ContainsFunc(drivers, func(d Driver) bool { return filepath.Base(d.Library) == filepath.Base(library) }) {
			drivers = append(drivers, Driver{Source: source, Library: library})
		}
	}
	for library := range strings.FieldsFuncSeq(os.Getenv(filenamesVariable), func(r rune) bool { return r == ':' }) {
		add(filenamesVariable, library)
	}
	if variable == "" {
		add("", NVIDIALibrary)
	}
	return drivers
}

// listedIn takes a folder of .icd files, one such file, or a library, as ocl-icd does.
func listedIn(place string) (drivers []Driver) {
	entries, err := os.ReadDir(place)
	switch {
	case err != nil && strings.HasSuffix(place, ".icd"):
		inFolder := filepath.Join(cmp.Or(os.Getenv(folderVariable), systemVendors), place)
		if _, err := os.Stat(inFolder); err == nil {
			place = inFolder
		}
		return []Driver{readICD(place)}
	case err != nil && strings.Contains(filepath.Base(place), ".so"):
		return []Driver{{Source: VendorsVariable, Library: place}}
	case errors.Is(err, fs.ErrPermission):
		return []Driver{{Source: place, Err: err}}
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".icd") {
			drivers = append(drivers, readICD(filepath.Join(place, entry.Name())))
		}
	}
	return drivers
}

// readICD keeps any space or carriage return in the name, as loaders do.
func readICD(path string) Driver {
	const longestPath = 4096
	file, err := os.Open(path)
	if err != nil {
		return Driver{Source: path, Err: err}
	}
	defer func() { _ = file.Close() }() // It was only read.
	content, err := io.ReadAll(io.LimitReader(file, longestPath))
	library := strings.TrimSuffix(string(content), "\n")
	if err == nil && strings.TrimSpace(library) == "" {
		err = errors.New("it names no library")
	}
	return Driver{Source: path, Library: library, Err: err}
}
