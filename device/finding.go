package device

// Severity is how much a Finding matters.
type Severity string

// The severities.
const (
	// Fine is a check that passed.
	Fine Severity = "ok"
	// Warning is odd, but keeps no device from working.
	Warning Severity = "warning"
	// Problem hides a device or makes it unusable.
	Problem Severity = "problem"
)

// Finding is the outcome of one check of a machine's OpenCL set-up.
type Finding struct {
	Status Severity `json:"status"`
	// Subject is what was checked: the loader, a file, a device.
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
	// Device is the index of the device, if this is the outcome of running a kernel on it.
	Device *int `json:"device,omitempty"`
}

// String is the finding on one line.
func (f Finding) String() string {
	if f.Fix == "" {
		return f.Subject + ": " + f.Detail
	}
	return f.Subject + ": " + f.Detail + ". Fix: " + f.Fix
}
