package monitoring

import (
	"encoding/json"
	"sync"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// These types are the part of Plutono's dashboard format that we use. Plutono has defaults for the rest.
type (
	dashboard struct {
		UID           string    `json:"uid"`
		Title         string    `json:"title"`
		Tags          []string  `json:"tags"`
		SchemaVersion int       `json:"schemaVersion"`
		Time          timeRange `json:"time"`
		Panels        []panel   `json:"panels"`
	}
	timeRange struct {
		From string `json:"from"`
		To   string `json:"to"`
	}
	panel struct {
		ID         int      `json:"id"`
		Type       string   `json:"type"`
		Title      string   `json:"title"`
		Datasource string   `json:"datasource"`
		Position   position `json:"gridPos"`
		Axes       [2]axis  `json:"yaxes"`
		Queries    []query  `json:"targets"`
	}
	position struct {
		X      int `json:"x"`
		Y      int `json:"y"`
		Width  int `json:"w"`
		Height int `json:"h"`
	}
	axis struct {
		Unit string `json:"format"`
		Min  int    `json:"min"`
		Show bool   `json:"show"`
	}
	query struct {
		ID         string `json:"refId"`
		Expression string `json:"expr"`
		Legend     string `json:"legendFormat"`
	}
)

func graph(title, unit string, queries ...query) panel {
	for i := range queries {
		queries[i].ID = string(rune('A' + i))
	}
	return panel{Type: "graph", Title: title, Datasource: "prometheus", Axes: [2]axis{{Unit: unit, Show: true}, {Unit: unit}}, Queries: queries}
}

func line(legend, expression string) query {
	return query{Legend: legend, Expression: expression}
}

// newDashboard puts the panels into two columns. The JSON is the same for every shoot, and is encoded once.
func newDashboard(uid, title string, panels ...panel) func() string {
	const width, height, schemaVersion = 12, 8, 27
	return sync.OnceValue(func() string {
		for i := range panels {
			panels[i].ID, panels[i].Position = i+1, position{X: i % 2 * width, Y: i / 2 * height, Width: width, Height: height}
		}
		encoded, err := json.Marshal(dashboard{
			UID: uid, Title: title, Tags: []string{"metal-stack"}, SchemaVersion: schemaVersion, Time: timeRange{From: "now-3h", To: "now"}, Panels: panels,
		})
		utilruntime.Must(err)
		return string(encoded)
	})
}

func dashboardConfigMap(name, namespace string, files map[string]string) *corev1.ConfigMap {
	labels := map[string]string{v1beta1constants.LabelPrefixMonitoringDashboard + "shoot": "true"}
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name + "-dashboards", Namespace: namespace, Labels: labels}, Data: files}
}
