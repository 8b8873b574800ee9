package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/util/json"
)

// celCostLimit stops an expression from a stranger's scenario from running for long.
const celCostLimit = 1_000_000

var (
	celEnv = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(cel.Variable("self", cel.DynType), cel.EnableMacroCallTracking())
	})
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
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("at character %d: %s. The object is called self", first.Location.Column()+1, first.Message)
	}
	if out := checked.OutputType(); out != cel.BoolType && out != cel.DynType {
		return nil, errors.New("the expression must be true or false, such as self.status.phase == 'Running'")
	}

	program, err := env.Program(checked, cel.CostLimit(celCostLimit))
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

	value, err := evaluate(program, object)
	return err == nil && value.Value() == true
}

func evaluate(program cel.Program, object []byte) (ref.Val, error) {
	var self any
	if err := json.Unmarshal(object, &self); err != nil {
		return nil, err
	}

	value, _, err := program.Eval(map[string]any{"self": self})
	return value, err
}

// fieldsAtFault returns the fields that the first false part of an expression reads, such as self.status.phase. The
// parts are what && joins.
func fieldsAtFault(expression string, object []byte) []string {
	env, err := celEnv()
	if err != nil {
		return nil
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil
	}

	tree := parsed.NativeRep()
	textOf := func(e ast.Expr) string {
		text, _ := cel.ExprToString(e, tree.SourceInfo()) // Whatever was parsed has a text.
		return text
	}

	for _, part := range conjuncts(tree.Expr()) {
		if satisfies(textOf(part), object) {
			continue
		}

		var fields []string
		for _, field := range fieldsIn(ast.NavigateExpr(tree, part)) {
			text := textOf(field)
			if tested, isTest := strings.CutPrefix(text, "has("); isTest {
				text = strings.TrimSuffix(tested, ")")
			}
			if !slices.Contains(fields, text) {
				fields = append(fields, text)
			}
		}
		return fields
	}
	return nil
}

func conjuncts(e ast.Expr) []ast.Expr {
	if !isCall(e, operators.LogicalAnd) {
		return []ast.Expr{e}
	}

	var parts []ast.Expr
	for _, operand := range e.AsCall().Args() {
		parts = append(parts, conjuncts(operand)...)
	}
	return parts
}

// fieldsIn returns the longest paths from self in an expression.
func fieldsIn(e ast.NavigableExpr) []ast.Expr {
	if isPath(e) && e.Kind() != ast.IdentKind {
		return []ast.Expr{e}
	}

	var fields []ast.Expr
	for _, child := range e.Children() {
		fields = append(fields, fieldsIn(child)...)
	}
	return fields
}

// isPath reports whether an expression only follows keys and fixed indexes from self.
func isPath(e ast.Expr) bool {
	switch {
	case e.Kind() == ast.IdentKind:
		return e.AsIdent() == "self"
	case e.Kind() == ast.SelectKind:
		return isPath(e.AsSelect().Operand())
	case isCall(e, operators.Index):
		operands := e.AsCall().Args()
		return isPath(operands[0]) && operands[1].Kind() == ast.LiteralKind
	}
	return false
}

func isCall(e ast.Expr, function string) bool {
	return e.Kind() == ast.CallKind && e.AsCall().FunctionName() == function
}

// valueOf returns nil for a field that the object lacks.
func valueOf(field string, object []byte) ref.Val {
	program, err := compile(field)
	if err != nil {
		return nil
	}

	value, err := evaluate(program, object)
	if err != nil {
		return nil
	}
	return value
}
