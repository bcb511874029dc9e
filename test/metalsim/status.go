package metalsim

import (
	"net/http"

	"github.com/metal-stack/metal-go/api/models"
)

// Health is what the health endpoint reports.
type Health string

// The states of health. Unhealthy stands for a failing check, and so comes with status 500.
const (
	Healthy       Health = "healthy"
	Degraded      Health = "degraded"
	PartialOutage Health = "partial-outage"
	Unhealthy     Health = "unhealthy"
)

// SetHealth changes what the health endpoint reports, and nothing else. Use Inject for the outage itself.
func (s *Simulator) SetHealth(health Health) {
	st, unlock := s.lock()
	defer unlock()
	st.health = health
}

// checkHealth is the one endpoint that does not fail with the error envelope.
func (st *state) checkHealth(Call) reply {
	status, message := http.StatusOK, ""
	if st.health == Unhealthy {
		status, message = http.StatusInternalServerError, "a health check failed"
	}
	service := models.RestHealthResponse{Status: new(string(st.health)), Message: &message}
	overall := service
	overall.Services = map[string]models.RestHealthResponse{"rethinkdb": service, "ipam": service, "masterdata-api": service}
	return jsonReply(status, &overall)
}

func (st *state) versionInfo() *models.RestVersion {
	return &models.RestVersion{
		Name:             new("metal-api"),
		Version:          new("v0.44.1"),
		Revision:         new("metalsim"),
		Gitsha1:          new("00000000"),
		Builddate:        new(st.started.String()),
		MinClientVersion: new("v0.0.1"),
		ReleaseVersion:   "metalsim",
	}
}
