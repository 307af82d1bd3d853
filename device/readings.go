package device

// Readings are a moment's state of a device and its host. A nil reading is one that the
// driver does not give.
type Readings struct {
	BusyPercent *float64 `json:"busy_percent,omitempty"`
	UsedBytes   *float64 `json:"used_bytes,omitempty"`
	TotalBytes  *float64 `json:"total_bytes,omitempty"`
	ClockMHz    *float64 `json:"clock_mhz,omitempty"`
	Celsius     *float64 `json:"celsius,omitempty"`
	Watts       *float64 `json:"watts,omitempty"`
	// Throttle says what is holding the clock down, or is "none". It is empty if unknown.
	Throttle string `json:"throttle,omitempty"`
	// OtherProcesses counts the device's users apart from gputop.
	OtherProcesses *float64 `json:"other_processes,omitempty"`

	HostBusyPercent *float64 `json:"host_busy_percent,omitempty"`
	HostUsedBytes   *float64 `json:"host_used_bytes,omitempty"`
	HostTotalBytes  *float64 `json:"host_total_bytes,omitempty"`
	HostLoad        *float64 `json:"host_load,omitempty"`
}
