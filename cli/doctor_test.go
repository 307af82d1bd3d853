package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func mustWrite(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustRun(t *testing.T, command ...string) {
	t.Helper()
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v: %s", command, err, output)
	}
}

func TestBrokenDriversDoNotHideAGoodOne(t *testing.T) {
	vendors := t.TempDir()
	crasher := filepath.Join(vendors, "libcrash.so")
	mustRun(t, "cc", "-shared", "-o", crasher, mustWrite(t, crasher+".c", "__attribute__((constructor)) void crash(void) { *(volatile int *)8 = 1; }"))
	mustWrite(t, filepath.Join(vendors, "crash.icd"), crasher+"\n")
	mustWrite(t, filepath.Join(vendors, "removed.icd"), "libremoved.so.1\n")
	t.Setenv("OCL_ICD_VENDORS", vendors+"/")
	t.Setenv("OCL_ICD_FILENAMES", "")

	stdout, stderr := gputop(t, 3, "doctor")
	requireAll(t, stdout, "libcrash.so is left out: the worker died while loading drivers", "libremoved.so.1 does not load", "fix: ")
	_, stderr2 := gputop(t, 3, "run reorder 4")
	if _, cause, _ := strings.Cut(stderr, "device. "); cause == "" || !strings.Contains(stderr2, cause) {
		t.Errorf("doctor says %q, but run says %q", stderr, stderr2)
	}

	mustRun(t, "cp", "/etc/OpenCL/vendors/pocl.icd", vendors)
	stdout, stderr = gputop(t, 0, "run reorder 4 --check-only")
	requireAll(t, stdout, "verified")
	requireAll(t, stderr, "warning: ", "crash.icd")
	stdout, _ = gputop(t, 0, "doctor --json --via env")
	if lookUp(t, stdout, "usable", 0) != 0.0 || lookUp(t, stdout, "findings", 0, "status") != "ok" {
		t.Errorf("got %s", stdout)
	}
	requireAll(t, stdout, `"status":"problem"`, "gave the right answer")
	if left, _ := os.ReadDir(vendors); len(left) != 5 {
		t.Errorf("the folder of drivers has changed: %v", left)
	}
}

func TestDoctorFindsACompilerThatFails(t *testing.T) {
	t.Setenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
	t.Setenv("POCL_EXTRA_BUILD_FLAGS", "-Dfloat=nonsense")
	stdout, _ := gputop(t, 3, "doctor")
	requireAll(t, stdout, "a small kernel does not build", "fix: install the driver's compiler")
}
