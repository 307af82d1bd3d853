package opencl

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestNVIDIAIsAddedBesideTheSystemsDrivers(t *testing.T) {
	const nvidia = nvidiaLibrary
	t.Setenv("TMPDIR", t.TempDir())
	system := t.TempDir()
	list := func(name, library string) {
		if err := os.WriteFile(filepath.Join(system, name), []byte(library+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	list("pocl.icd", "libpocl.so.2")
	folder, err := vendorsWith(system, nvidia)
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	paths, _ := filepath.Glob(folder + "*.icd") // As CUDA's loader joins them.
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		listed = append(listed, string(content))
	}
	if kept, _ := os.ReadDir(system); !slices.Equal(listed, []string{nvidia + "\n", "libpocl.so.2\n"}) || len(kept) != 1 {
		t.Errorf("the private folder lists %q, and the system's has %d files", listed, len(kept))
	}

	list("any-name.icd", "/usr/lib/"+nvidia)
	if folder, err := vendorsWith(system, nvidia); folder != "" || err != nil {
		t.Errorf("a driver that is listed already gives %q, %v", folder, err)
	}
}
