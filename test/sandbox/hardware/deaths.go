package hardware

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/metal-stack/metal-go/api/models"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/test/metalsim"
)

// Deaths lets an operator make servers die, with one file in Dir for each. The file has the name of a node or a
// firewall, or a server's ID. Removing it revives the server. With the suffix ".hung", a power cycle does so too.
type Deaths struct {
	Metal *metalsim.Simulator
	Dir   string
	// Out is told of each change.
	Out io.Writer

	// servers holds the server behind each file, because a name is lost when its server is freed. A file that names no
	// server has an empty entry.
	servers map[string]string
}

// Sync brings the simulator in line with the folder.
func (d *Deaths) Sync() error {
	files, err := os.ReadDir(d.Dir)
	if err != nil {
		return err
	}
	before := d.servers
	d.servers = map[string]string{}
	wanted := map[string]bool{}
	for _, file := range files {
		name, hangs := strings.CutSuffix(file.Name(), ".hung")
		id, known := before[file.Name()]
		if !known {
			id = d.find(name)
		}
		d.servers[file.Name()], wanted[id] = id, true
		switch {
		case known:
		case id == "":
			d.say("No node, firewall or server is called %q. Remove that file from %s.", file.Name(), d.Dir)
		case hangs:
			if err := d.Metal.HangMachine(id); err != nil {
				return err
			}
			d.say("Server %s hangs.", id)
		default:
			if err := d.Metal.SetSilent(id, true); err != nil {
				return err
			}
			d.say("Server %s has died.", id)
		}
	}
	for _, id := range before {
		if id != "" && !wanted[id] {
			if err := d.Metal.SetSilent(id, false); err != nil {
				return err
			}
			d.say("Server %s is alive again.", id)
		}
	}
	return nil
}

func (d *Deaths) find(name string) (id string) {
	servers := slices.Concat(d.Metal.Machines(), d.Metal.FreeMachines())
	if i := slices.IndexFunc(servers, func(server *models.V1MachineResponse) bool {
		return *server.ID == name || server.Allocation != nil && *server.Allocation.Hostname == name
	}); i >= 0 {
		return *servers[i].ID
	}
	return ""
}

func (d *Deaths) say(format string, args ...any) {
	_, _ = fmt.Fprintf(d.Out, "\n"+format+"\n", args...)
}
