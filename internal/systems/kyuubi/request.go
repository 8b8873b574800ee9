package kyuubi

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/pflag"
)

// batchRequest is the body of POST /api/v1/batches.
type batchRequest struct {
	BatchType string            `json:"batchType"`
	Name      string            `json:"name,omitempty"`
	ClassName string            `json:"className"`
	Resource  string            `json:"resource"`
	Args      []string          `json:"args,omitempty"`
	Conf      map[string]string `json:"conf"`
}

// propertyOfOption gives the property for those options of spark-submit that place or size a job. A batch has no
// options but its name and its class.
var propertyOfOption = map[string]string{
	"master":          "spark.master",
	"deploy-mode":     "spark.submit.deployMode",
	"driver-cores":    "spark.driver.cores",
	"driver-memory":   "spark.driver.memory",
	"executor-cores":  "spark.executor.cores",
	"executor-memory": "spark.executor.memory",
	"num-executors":   "spark.executor.instances",
}

// newBatchRequest turns spark-submit's arguments into the request from which the server makes the same job.
func newBatchRequest(id string, args []string) (batchRequest, error) {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.String() != id {
		return batchRequest{}, fmt.Errorf("the real Kyuubi takes only a UUID in lower case as --batch, not %q", id)
	}

	request := batchRequest{BatchType: "SPARK", Conf: map[string]string{}}

	flags := pflag.NewFlagSet("spark-submit", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false) // What follows the resource is the application's.
	flags.StringVar(&request.Name, "name", "", "")
	flags.StringVar(&request.ClassName, "class", "", "")
	flags.BoolP("verbose", "v", false, "") // It does not change the job.
	properties := flags.StringArrayP("conf", "c", nil, "")
	for option := range propertyOfOption {
		flags.String(option, "", "")
	}

	if err := flags.Parse(args); err != nil {
		return batchRequest{}, fmt.Errorf("the real Kyuubi cannot pass this on to spark-submit (%w): use --conf", err)
	}
	if flags.NArg() == 0 {
		return batchRequest{}, errors.New("the batch has no resource: the last of spark-submit's options lacks its value")
	}
	request.Resource = flags.Arg(0)
	request.Args = flags.Args()[1:]

	for _, property := range *properties {
		key, value, ok := strings.Cut(property, "=")
		if !ok {
			return batchRequest{}, fmt.Errorf("spark-submit's --conf %q is not of the form KEY=VALUE", property)
		}
		request.Conf[key] = value
	}

	// As in spark-submit, an option wins over --conf.
	flags.Visit(func(flag *pflag.Flag) {
		if property, ok := propertyOfOption[flag.Name]; ok {
			request.Conf[property] = flag.Value.String()
		}
	})
	request.Conf["kyuubi.batch.id"] = id

	return request, nil
}
