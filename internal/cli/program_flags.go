package cli

import (
	"github.com/spf13/cobra"

	"github.com/sparkgap/sparkgap/internal/harness/actors"
	"github.com/sparkgap/sparkgap/internal/host/fetch"
)

// bindPrograms adds the flags that choose the programs behind the builtin actors.
func bindPrograms(cmd *cobra.Command, c *actors.Choice) {
	flags := cmd.Flags()
	flags.StringVar(&c.SparkVersion, "spark", "", "use the real spark-submit of this `version`, fetched once, in place of fakesubmit")
	flags.StringVar(&c.SparkHome, "spark-home", "", "use the real spark-submit in this `directory`")
	flags.StringVar(&c.OperatorVersion, "operator-version", "", "Kubeflow operator: the `version` to build, once (default "+fetch.DefaultKubeflow+")")
	flags.StringVar(&c.OperatorBin, "operator-bin", "", "Kubeflow operator: a `file` of your own, such as a pull request's build")
	flags.StringVar(&c.OperatorCRDs, "operator-crds", "", "Kubeflow operator: the file or `directory` with the CRDs of --operator-bin")
	flags.StringArrayVar(&c.OperatorArgs, "operator-arg", nil, "Kubeflow operator: one more `argument` for its controller; repeatable")
	flags.StringVar(&c.OperatorRBAC, "operator-rbac", "", "Kubeflow operator: a `file` of Roles and ClusterRoles, to give it only their rights")
	complete(cmd, "spark", fetch.SparkReleases.Known...)
	complete(cmd, "operator-version", fetch.KubeflowReleases.Known...)
}
