package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"gputop/device"
)

// Machine is what the doctor looks at, apart from the drivers.
type Machine struct {
	// Root has dev, proc and sys.
	Root fs.FS
	// Access says whether this user may read and write a file, without opening it.
	Access    func(path string) error
	LookupEnv func(name string) (string, bool)
}

// ThisMachine is the one that this process runs on.
func ThisMachine() Machine {
	return Machine{os.DirFS("/"), func(path string) error { return unix.Access(path, unix.R_OK|unix.W_OK) }, os.LookupEnv}
}

func (m Machine) glob(pattern string) []string {
	paths, _ := fs.Glob(m.Root, pattern) // The patterns are well formed.
	return paths
}

func (m Machine) has(pattern string) bool { return len(m.glob(pattern)) > 0 }

// read gives nothing for a file that cannot be read.
func (m Machine) read(path string) string {
	content, _ := fs.ReadFile(m.Root, path)
	return strings.TrimSpace(string(content))
}

// nodeFindings has one finding for each outcome, since a box may have dozens of nodes.
func (m Machine) nodeFindings() (findings []device.Finding) {
	for _, pattern := range []string{"dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia[0-9]*", "dev/kfd", "dev/dri/renderD*", "dev/mali*"} {
		for _, node := range m.glob(pattern) {
			finding := m.checkNode(node)
			if same := slices.IndexFunc(findings, func(f device.Finding) bool { return f.Detail == finding.Detail }); same >= 0 {
				findings[same].Subject += ", " + finding.Subject
			} else {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

func (m Machine) checkNode(node string) device.Finding {
	f := device.Finding{Status: device.Problem, Subject: "/" + node}
	err := m.Access(f.Subject)
	group, groupMayWrite := m.groupOf(node)
	switch {
	case err == nil:
		f.Status, f.Detail = device.Fine, "open to this user"
	case errors.Is(err, unix.EPERM):
		f.Status, f.Detail, f.Fix = device.Warning, "withheld from this job or container", "if you need it, ask for it, as with --gres=gpu:1, --gpus or --device"
	case groupMayWrite && group != "root":
		f.Detail = fmt.Sprintf("only for the group %s, which this login is not in", group)
		f.Fix = fmt.Sprintf("sudo usermod -aG %[1]s $USER, then log in again. For a container, pass --group-add %[1]s", group)
	default:
		f.Detail, f.Fix = fmt.Sprintf("closed to this user (%v)", err), "have a udev rule give it to a group such as render, with mode 0660, and join that group"
	}
	return f
}

func (m Machine) groupOf(node string) (name string, mayWrite bool) {
	info, err := fs.Stat(m.Root, node)
	if err != nil {
		return "", false
	}
	name = strconv.FormatUint(uint64(info.Sys().(*syscall.Stat_t).Gid), 10)
	if group, err := user.LookupGroupId(name); err == nil {
		name = group.Name
	}
	return name, info.Mode()&0o060 == 0o060
}
