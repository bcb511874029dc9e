package orphans

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/gardenerextensionprovidermetal/gardener-extension-provider-metal/internal/cli/output"
)

// Ask returns a Request's Confirm that has the user type the cluster's name. Unlike the UID, that cannot be copied from the
// command line without a look at the cluster. Any other answer means no, and so does none.
func Ask(in io.Reader, out io.Writer) func(context.Context, Cluster) (bool, error) {
	return func(ctx context.Context, cluster Cluster) (bool, error) {
		expected := cmp.Or(cluster.Namespace, cluster.ID)
		if _, err := fmt.Fprintf(out, "Type %s to go on: ", output.Printable(expected)); err != nil {
			return false, err
		}
		confirmed := make(chan bool, 1)
		// A read cannot be interrupted, so it is left behind on Ctrl-C.
		go func() {
			line, err := bufio.NewReader(in).ReadString('\n')
			confirmed <- err == nil && strings.TrimSpace(line) == expected
		}()
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case answer := <-confirmed:
			return answer, nil
		}
	}
}
