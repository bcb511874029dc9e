package metalsim

import "fmt"

// RemoveSize deletes a size from under its machines, which the real server allows. Reading such a machine by its id
// then fails with a 404 about the size, and so does a free, after it has freed. A search still finds the machine, with
// an empty size. AddSize brings the size back.
func (s *Simulator) RemoveSize(id string) {
	st, unlock := s.lock()
	defer unlock()
	delete(st.sizes, id)
}

// RemovePartition is RemoveSize for a partition. Its networks stay, and AddPartition brings it back as it was.
func (s *Simulator) RemovePartition(id string) {
	st, unlock := s.lock()
	defer unlock()
	delete(st.partitions, id)
}

// checkReferences fails as the real server does when it describes a single machine. A search makes no such check.
func (st *state) checkReferences(m *machine) error {
	if _, err := lookUp(st.sizes, "size", m.size); err != nil {
		return wrap(fmt.Sprintf("error finding size %q for machine %q: ", m.size, m.id), err)
	}
	if _, err := lookUp(st.partitions, "partition", m.partition); err != nil {
		return wrap(fmt.Sprintf("error finding partition %q for machine %q: ", m.partition, m.id), err)
	}
	return nil
}
