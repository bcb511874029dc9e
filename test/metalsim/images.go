package metalsim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/go-openapi/strfmt"
	"github.com/metal-stack/metal-go/api/models"
)

type image struct {
	id, os         string
	version        *semver.Version
	features       []string
	classification string
	expires        time.Time
}

// parseImageID splits at the last hyphen, since the name of the operating system may hold hyphens too.
func parseImageID(id string) (image, error) {
	hyphen := strings.LastIndex(id, "-")
	if hyphen < 1 {
		return image{}, fmt.Errorf("image id %q is not of the form <os>-<version>", id)
	}
	version, err := semver.NewVersion(id[hyphen+1:])
	if err != nil {
		return image{}, fmt.Errorf("image id %q does not end in a version: %w", id, err)
	}
	return image{id: id, os: id[:hyphen], version: version}, nil
}

// resolveImage picks the highest patch of the id's major and minor version, unless the id names a patch.
func (st *state) resolveImage(id string) (image, error) {
	wanted, err := parseImageID(id)
	if err != nil {
		return image{}, failure(http.StatusNotFound, "NotFound no image for id:%s found:%v", id, err)
	}
	candidates := filter(sortedByID(st.images), func(i image) bool {
		return i.os == wanted.os &&
			i.version.Major() == wanted.version.Major() &&
			i.version.Minor() == wanted.version.Minor() &&
			matches(wanted.version.Patch(), i.version.Patch())
	})
	if len(candidates) == 0 {
		return image{}, failure(http.StatusNotFound, "NotFound no image for id:%s found:no image for os:%s version:%s found", id, wanted.os, wanted.version)
	}
	return slices.MaxFunc(candidates, func(a, b image) int { return a.version.Compare(b.version) }), nil
}

func (st *state) listImages() []*models.V1ImageResponse {
	return convert(shuffled(st, sortedByID(st.images)), st.imageModel)
}

func (st *state) findImage(id string) (*models.V1ImageResponse, error) {
	found, err := lookUp(st.images, "image", id)
	if err != nil {
		return nil, err
	}
	return st.imageModel(found), nil
}

func (st *state) findLatestImage(id string) (*models.V1ImageResponse, error) {
	found, err := st.resolveImage(id)
	if err != nil {
		return nil, err
	}
	return st.imageModel(found), nil
}

func (st *state) imageModel(i image) *models.V1ImageResponse {
	return &models.V1ImageResponse{
		ID:             &i.id,
		Name:           i.id,
		Features:       i.features,
		Classification: i.classification,
		URL:            "https://images.metalsim.invalid/" + i.id + "/img.tar.lz4",
		Usedby:         []string{},
		Created:        st.started,
		Changed:        st.started,
		ExpirationDate: new(strfmt.DateTime(i.expires)),
	}
}
