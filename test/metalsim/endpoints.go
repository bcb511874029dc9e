package metalsim

func endpoints() []endpoint {
	return nil
}
