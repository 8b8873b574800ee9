package explore

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	celField = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// celSimple matches printable ASCII without the quote and the backslash, which needs no escapes.
	celSimple   = regexp.MustCompile(`^[ -&(-\[\]-~]*$`)
	celReserved = strings.Fields(`true false null in as break const continue else for function if import let loop
		package namespace return var void while`)
)

// place is where a value stands in an object.
type place struct {
	// path is for people, and name is its last field.
	path, name string
	// A test of the value is opening, a comparison of expression, and a closing bracket for each depth.
	opening, expression string
	depth               int
}

func (p place) test(comparison string) string {
	return p.opening + comparison + strings.Repeat(")", p.depth)
}

func (p place) field(name string) place {
	p.path = strings.TrimPrefix(p.path+"."+name, ".")
	p.name = name

	if celField.MatchString(name) && !slices.Contains(celReserved, name) {
		p.expression += "." + name
	} else {
		p.expression += "[" + literal(name) + "]"
	}
	return p
}

func (p place) index(i int) place {
	subscript := fmt.Sprintf("[%d]", i)

	p.path += subscript
	p.name = ""
	p.expression += subscript
	return p
}

// item is the place of the list's item that has this value under key.
func (p place) item(key, value string) place {
	p.depth++
	variable := "x" + strconv.Itoa(p.depth)

	p.path += "[" + value + "]"
	p.name = ""
	p.opening += fmt.Sprintf("%s.exists(%s, %[2]s.%s == %s && ", p.expression, variable, key, literal(value))
	p.expression = variable
	return p
}

// sameItems tests that a list of strings has these items, each as often, in any order.
func sameItems(list string, items []string) string {
	tests := []string{fmt.Sprintf("size(all) == %d", len(items))}

	counts := map[string]int{}
	for _, item := range items {
		counts[item]++
	}
	for _, item := range slices.Compact(slices.Sorted(slices.Values(items))) {
		tests = append(tests, fmt.Sprintf("size(all.filter(one, one == %s)) == %d", literal(item), counts[item]))
	}

	// A comprehension over one element is how CEL gives a value a name.
	return fmt.Sprintf("[%s].exists(all, %s)", list, strings.Join(tests, " && "))
}

// literal writes a scalar from JSON in CEL.
func literal(value any) string {
	text, isText := value.(string)

	switch {
	case !isText:
		encoded, _ := json.Marshal(value) // What came from JSON goes back.
		return string(encoded)
	case celSimple.MatchString(text):
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}
