package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/utils/kubernetes/health"
	firewallv2 "github.com/metal-stack/firewall-controller-manager/api/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (l *landscape) show(ctx context.Context) error {
	nodes, firewalls := &corev1.NodeList{}, &firewallv2.FirewallList{}
	if err := errors.Join(l.shoot.Client.List(ctx, nodes), l.Seed.List(ctx, firewalls, client.InNamespace(l.shoot.Namespace))); err != nil {
		return err
	}

	l.say("\nNodes in the shoot")
	rows := [][]string{{"NAME", "STATUS", "POOL", "VERSION", "INTERNAL-IP"}}
	for _, node := range nodes.Items {
		rows = append(rows, nodeRow(&node))
	}
	printTable(l.out, rows)

	l.say("\nFirewall")
	rows = [][]string{{"NAME", "PHASE", "IMAGE", "CONTROLLER"}}
	for _, firewall := range firewalls.Items {
		controller := cmp.Or(firewall.Status.ControllerStatus, &firewallv2.ControllerConnection{})
		rows = append(rows, []string{firewall.Name, string(firewall.Status.Phase), firewall.Spec.Image, controller.ActualVersion})
	}
	printTable(l.out, rows)

	l.say("\nHealth")
	rows = [][]string{{"CONDITION", "STATUS", "MESSAGE"}}
	for _, condition := range l.object.Status.Conditions {
		rows = append(rows, []string{string(condition.Type), string(condition.Status), condition.Message})
	}
	printTable(l.out, rows)

	l.say("\nWhat metal-api holds in projects")
	takeInventory(l.Metal).print(l.out)
	return nil
}

func nodeRow(node *corev1.Node) []string {
	status := "Ready"
	if health.CheckNode(node) != nil {
		status = "NotReady"
	}
	var ips []string
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			ips = append(ips, address.Address)
		}
	}
	return []string{node.Name, status, node.Labels[v1beta1constants.LabelWorkerPool], node.Status.NodeInfo.KubeletVersion, strings.Join(ips, ",")}
}

func printTable(out io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(table, "  "+strings.Join(row, "\t"))
	}
	_ = table.Flush()
}
