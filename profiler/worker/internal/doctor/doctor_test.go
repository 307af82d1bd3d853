package doctor

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"gputop/device"
	"gputop/device/opencl"
)

// box is a made-up machine. What a library does is told by its name.
type box struct {
	files    []string
	card     string
	denied   error
	noLoader bool
	drivers  []opencl.Driver
}

func icd(libraries ...string) (drivers []opencl.Driver) {
	for i, library := range libraries {
		drivers = append(drivers, opencl.Driver{Source: string(rune('a'+i)) + ".icd", Library: library})
	}
	return drivers
}

func (b box) load(libraries []string) (outcome opencl.Outcome, crash error) {
	if b.noLoader {
		return opencl.Outcome{Errors: []string{"libOpenCL.so.1: no such file"}}, nil
	}
	outcome.Loader = "libOpenCL.so.1"
	for _, library := range libraries {
		kind, _, _ := strings.Cut(library, "-")
		switch {
		case kind == "crash" || strings.Contains(library, "jealous") && len(libraries) > 1:
			return opencl.Outcome{}, errors.New("the worker died")
		case kind == device.GPU || kind == device.CPU:
			info := device.Info{Index: len(outcome.Devices), Type: kind, Vendor: library, Platform: library}
			info.PCIAddress = map[string]string{device.GPU: "0000:01:00.0"}[kind]
			outcome.Devices = append(outcome.Devices, info)
			fallthrough
		case kind == "empty":
			outcome.Platforms = append(outcome.Platforms, library)
		default:
			outcome.Errors = append(outcome.Errors, library+": no such file")
		}
	}
	return outcome, nil
}

func (b box) diagnose(t *testing.T) (findings []device.Finding, devices []device.Info) {
	t.Setenv(opencl.VendorsVariable, "")
	t.Setenv("OPENCL_VENDOR_PATH", "")
	root := fstest.MapFS{"sys/bus/pci/devices/0/vendor": {Data: []byte(b.card + "\n")}, "sys/bus/pci/devices/0/class": {Data: []byte("0x030200\n")}}
	for _, file := range b.files {
		root[file] = &fstest.MapFile{Mode: 0o660, Sys: &syscall.Stat_t{Gid: 4242}}
	}
	survey := NewSurvey(b.drivers, b.load)
	libraries, _ := survey.Sound()
	if libraries == nil {
		for _, driver := range b.drivers {
			libraries = append(libraries, driver.Library)
		}
	}
	together, crash := b.load(libraries)
	together.Errors = nil
	machine := Machine{root, func(string) error { return b.denied }, func(string) (string, bool) { return "", false }}
	return survey.Findings(machine, together, crash), together.Devices
}

func TestTheFirstProblemIsTheCause(t *testing.T) {
	nvidia := []opencl.Driver{{Library: opencl.NVIDIALibrary}}
	nodes := []string{"dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia0"}
	for want, b := range map[string]box{
		"ocl-icd-libopencl1":    {noLoader: true, drivers: icd("cpu")},
		"pocl-opencl-icd":       {drivers: nvidia},
		"usermod -aG 4242":      {card: "0x8086", files: []string{"dev/dri/renderD128"}, denied: syscall.EACCES, drivers: icd("empty-intel")},
		"/dev/kfd, /dev/dri/":   {card: "0x1002", files: []string{"dev/kfd", "dev/dri/renderD128"}, denied: syscall.EACCES, drivers: icd("empty-amd")},
		"--device /dev/kfd":     {card: "0x1002", drivers: icd("empty-amd")},
		"intel-opencl-icd":      {card: "0x8086", files: []string{"dev/dri/renderD128"}},
		"chmod a+rX amd.icd":    {drivers: []opencl.Driver{{Source: "amd.icd", Err: fs.ErrPermission}}},
		"nvidia-modprobe -u":    {files: nodes[:1], drivers: icd("empty-nvidia")},
		"NVIDIA's kernel":       {card: "0x10de", drivers: nvidia},
		"DRIVER_CAPABILITIES":   {files: nodes, drivers: nvidia},
		"version mismatch":      {files: nodes, drivers: icd("empty-nvidia")},
		"--gres=gpu:1":          {files: nodes, denied: syscall.EPERM, drivers: icd("empty-nvidia")},
		"no OpenCL under WSL2":  {files: []string{"usr/lib/wsl/lib/libcuda.so.1"}, drivers: nvidia},
		"RUSTICL_ENABLE":        {drivers: icd("empty-RusticlOpenCL")},
		"gone.so does not load": {drivers: icd("gone.so")},
		"Unix line ending":      {drivers: icd("libpocl.so\r")},
		"crash is left out":     {drivers: icd("crash")},
	} {
		findings, _ := b.diagnose(t)
		first := slices.IndexFunc(findings, func(f device.Finding) bool { return f.Status == device.Problem })
		if first < 0 || !strings.Contains(findings[first].String(), want) || findings[first].Fix == "" {
			t.Errorf("want %q in the first problem of %q", want, findings)
		}
	}
}

func TestWorkingDevicesSurviveTheirNeighbours(t *testing.T) {
	for want, c := range map[string]struct {
		box
		platforms []string
	}{
		"crash is left out":                       {box{drivers: icd("crash", "cpu")}, []string{"cpu"}},
		"cpu is left out: it works alone":         {box{drivers: icd("cpu", "gpu-jealous")}, []string{"gpu-jealous"}},
		"device 1: it is the same card as device": {box{drivers: icd("gpu-amd", "gpu-mesa")}, []string{"gpu-amd", "gpu-mesa"}},
		"b.icd: it names the same library as a":   {box{drivers: icd("cpu", "cpu")}, []string{"cpu", "cpu"}},
		"NVIDIA GPU: there is no /dev/nvidiactl":  {box{card: "0x10de", drivers: icd("cpu")}, []string{"cpu"}},
		"no .icd file names it":                   {box{card: "0x10de", drivers: []opencl.Driver{{Library: "gpu-nvidia"}}}, []string{"gpu-nvidia"}},
	} {
		findings, devices := c.diagnose(t)
		if !slices.ContainsFunc(findings, func(f device.Finding) bool { return strings.Contains(f.String(), want) }) {
			t.Errorf("want %q in %q", want, findings)
		}
		if !slices.EqualFunc(devices, c.platforms, func(d device.Info, platform string) bool { return d.Platform == platform }) {
			t.Errorf("%s: the devices are %v", want, devices)
		}
	}
}

func TestAHealthyBoxHasNothingToFix(t *testing.T) {
	findings, _ := box{card: "0x10de", files: []string{"dev/nvidiactl", "dev/nvidia0"}, drivers: icd("gpu-nvidia", "cpu")}.diagnose(t)
	if len(findings) != 4 || slices.ContainsFunc(findings, func(f device.Finding) bool { return f.Status != device.Fine || f.Fix != "" }) {
		t.Errorf("got %q", findings)
	}
}
