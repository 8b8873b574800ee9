package scenario

import (
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/json"
)

// celCostLimit stops an expression from a stranger's scenario from running for long.
const celCostLimit = 1_000_000

var (
	celEnv      = sync.OnceValues(func() (*cel.Env, error) { return cel.NewEnv(cel.Variable("self", cel.DynType)) })
	celPrograms sync.Map
)

func compile(expression string) (cel.Program, error) {
	if program, ok := celPrograms.Load(expression); ok {
		return program.(cel.Program), nil
	}

	env, err := celEnv()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("at character %d: %s. The object is called self", first.Location.Column()+1, first.Message)
	}
	if out := ast.OutputType(); out != cel.BoolType && out != cel.DynType {
		return nil, errors.New("the expression must be true or false, such as self.status.phase == 'Running'")
	}

	program, err := env.Program(ast, cel.CostLimit(celCostLimit))
	if err != nil {
		return nil, err
	}
	celPrograms.Store(expression, program)
	return program, nil
}

// satisfies is true for an empty expression, and false for one that cannot be evaluated on this object.
func satisfies(expression string, object []byte) bool {
	if expression == "" {
		return true
	}
	program, err := compile(expression)
	if err != nil {
		return false
	}

	var self any
	if err := json.Unmarshal(object, &self); err != nil {
		return false
	}
	value, _, err := program.Eval(map[string]any{"self": self})
	return err == nil && value.Value() == true
}
