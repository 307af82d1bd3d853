package profiler

// KernelFile is anyone's OpenCL file. Nothing is known of what it should compute, so its time
// is never verified.
type KernelFile struct {
	// Name is the file's key in Sources, which also has the files that it includes.
	Name    string            `json:"name"`
	Sources map[string]string `json:"sources"`
	// Options go to the compiler. Macros come from the request's overrides.
	Options string `json:"options,omitempty"`

	// Kernel is the entry point to time. Without it the file is only built.
	Kernel string `json:"kernel,omitempty"`
	// Global and Local are work sizes such as 1024 or 64x64. Without Local the driver chooses.
	Global string `json:"global,omitempty"`
	Local  string `json:"local,omitempty"`
	// Args has one for each parameter: f32:1024 is a seeded buffer, i32=7 a scalar, and
	// local:256 that many bytes of local memory.
	Args []string `json:"args,omitempty"`
}
