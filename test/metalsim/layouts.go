package metalsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/metal-stack/metal-go/api/models"
)

// AddFilesystemLayout adds a layout that allocations can name, with the disks that it partitions. The layout "default"
// always exists, and is chosen for an allocation that names none.
func (s *Simulator) AddFilesystemLayout(id string, disks ...Disk) {
	st, unlock := s.lock()
	defer unlock()
	st.layouts[id] = withDevices(disks)
}

// SetDisks replaces a machine's disks. The machines of one size need not have the same.
func (s *Simulator) SetDisks(machineID string, disks ...Disk) error {
	st, unlock := s.lock()
	defer unlock()
	if _, err := lookUp(st.machines, "machine", machineID); err != nil {
		return err
	}
	st.disks[machineID] = withDevices(disks)
	return nil
}

func withDevices(disks []Disk) []Disk {
	return convert(disks, func(d Disk) Disk { return Disk{Device: cmp.Or(d.Device, diskName), Bytes: d.Bytes} })
}

func (st *state) disksOf(m *machine) []Disk {
	return listOr(st.disks[m.id], []Disk{{Device: diskName, Bytes: st.hardware[m.size].StorageBytes}})
}

// chooseLayout takes a named layout whatever the size and the image, as the real server does.
func (st *state) chooseLayout(o order) (string, error) {
	if o.Filesystemlayoutid != "" {
		_, err := lookUp(st.layouts, "filesystemlayout", o.Filesystemlayoutid)
		return o.Filesystemlayoutid, err
	}
	return st.layoutFor(o.size.ID, o.image.id)
}

func (st *state) layoutFor(sizeID, imageID string) (string, error) {
	_, err := parseImageID(imageID)
	if size, known := st.hardware[sizeID]; !known || size.NoDefaultLayout || err != nil {
		return "", fmt.Errorf("could not find a matching filesystemLayout for size:%s and image:%s", sizeID, imageID)
	}
	return defaultLayout, nil
}

// checkDisks comes after the choice of a machine, so a size without free machines hides an unfit layout.
func (st *state) checkDisks(m *machine, layout string) error {
	required, existing := st.layouts[layout], st.disksOf(m)
	if own := st.hardware[m.size].LayoutDisk; layout == defaultLayout && own != (Disk{}) {
		required = withDevices([]Disk{own})
	}
	for _, disk := range required {
		switch i := slices.IndexFunc(existing, func(d Disk) bool { return d.Device == disk.Device }); {
		case i < 0:
			return fmt.Errorf("device:%s does not exist on given hardware", disk.Device)
		case existing[i].Bytes/mebibyte < disk.Bytes/mebibyte:
			return fmt.Errorf("device:%s is not big enough required:%dMiB, existing:%dMiB", disk.Device, disk.Bytes/mebibyte, existing[i].Bytes/mebibyte)
		}
	}
	return nil
}

func (st *state) listLayouts() []*models.V1FilesystemLayoutResponse {
	return convert(shuffled(st, slices.Sorted(maps.Keys(st.layouts))), st.layoutModel)
}

func (st *state) tryLayout(request *models.V1FilesystemLayoutTryRequest) (*models.V1FilesystemLayoutResponse, error) {
	id, err := st.layoutFor(valueOf(request.Size), valueOf(request.Image))
	return st.layoutModel(id), err
}

func (st *state) matchLayout(request *models.V1FilesystemLayoutMatchRequest) (*models.V1FilesystemLayoutResponse, error) {
	id := valueOf(request.Filesystemlayout)
	if _, err := lookUp(st.layouts, "filesystemlayout", id); err != nil {
		return nil, err
	}
	m, err := lookUp(st.machines, "machine", valueOf(request.Machine))
	if err != nil {
		return nil, err
	}
	return st.layoutModel(id), st.checkDisks(m, id)
}

func (st *state) tryImageConstraint(request *models.V1SizeImageConstraintTryRequest) (empty struct{}, err error) {
	if valueOf(request.Size) == "" || valueOf(request.Image) == "" {
		return empty, badRequest("size and image must be given")
	}
	var o order
	if o.size, err = lookUp(st.sizes, "size", *request.Size); err != nil {
		return empty, err
	}
	if o.image, err = st.resolveImage(*request.Image); err != nil {
		return empty, err
	}
	return empty, o.checkImageConstraint()
}

func (st *state) layoutModel(id string) *models.V1FilesystemLayoutResponse {
	return &models.V1FilesystemLayoutResponse{
		ID:          &id,
		Constraints: &models.V1FilesystemLayoutConstraints{Images: map[string]string{}, Sizes: []string{}},
		Disks: convert(st.layouts[id], func(d Disk) *models.V1Disk {
			linux := &models.V1DiskPartition{Number: new(int64(1)), Size: new(d.Bytes / mebibyte), Gpttype: new("8300")}
			return &models.V1Disk{Device: &d.Device, Partitions: []*models.V1DiskPartition{linux}, Wipeonreinstall: new(false)}
		}),
		Filesystems:    []*models.V1Filesystem{},
		Logicalvolumes: []*models.V1LogicalVolume{},
		Raid:           []*models.V1Raid{},
		Volumegroups:   []*models.V1VolumeGroup{},
	}
}
