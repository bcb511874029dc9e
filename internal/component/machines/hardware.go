package machines

// Hardware is what a pool asks of metal-api for each server.
type Hardware struct {
	Size  string `json:"size"`
	Image string `json:"image"`
	// Layout is empty if metal-api chooses one.
	Layout string `json:"layout,omitempty"`
}

// Hardware returns what the pool's next server gets.
func (p Pool) Hardware() Hardware {
	return Hardware{Size: p.MachineType, Image: p.Image, Layout: p.Layout()}
}

// WithHardware returns a pool whose class asks for other hardware than the Worker does.
func (p Pool) WithHardware(hardware Hardware) Pool {
	p.MachineType, p.Image, p.layout = hardware.Size, hardware.Image, &hardware.Layout
	return p
}
