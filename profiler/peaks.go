package profiler

import "gputop/kernels/op"

// Peaks are the most that a device did in micro-kernels. They hold for one device and driver.
type Peaks struct {
	// BytesPerS is for a copy far larger than the cache, and CacheBytesPerS for one that fits it.
	BytesPerS      float64 `json:"bytes_per_s"`
	CacheBytesPerS float64 `json:"cache_bytes_per_s"`
	// LaunchNS is the device's time for one empty kernel among many.
	LaunchNS int64 `json:"launch_ns"`
	// Compute may cover only the types that runs have needed so far.
	Compute []ComputePeak `json:"compute"`
}

// ComputePeak is the rate of one instruction, with a multiply-add counted as two operations.
type ComputePeak struct {
	// Type is that of the factors.
	Type op.Type `json:"type"`
	// Unit names the instruction, such as fma, mma or wgmma.
	Unit    string  `json:"unit"`
	OpsPerS float64 `json:"ops_per_s"`
}

// Bound is the least time that the peaks allow a plan.
type Bound struct {
	// By is what takes most of that time: memory, compute or launches.
	By      string `json:"by"`
	LeastNS int64  `json:"least_ns"`
	// Share is the least time over the measured time.
	Share float64 `json:"share"`
}
