package scenario

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sparkgap/sparkgap/internal/cmdkit/suggest"
)

// faultReading is a fault in a file, read as if it were of one kind.
type faultReading struct {
	kind   FaultKind
	fault  Fault
	fields map[string]reflect.Value
}

func (r faultReading) has(key string) bool {
	field, known := r.fields[key]
	return known && !field.IsZero()
}

// fault reads a fault as each kind, and returns the one whose key it has, or nil. A key with an empty value counts
// as absent.
func (d *decoder) fault(node *yaml.Node, path string) Fault {
	mistakes := len(d.found)
	pairs := maps.Collect(d.entries(node, path))

	var readings, matching []faultReading
	var kindKeys, allKeys []string
	for _, kind := range FaultKinds {
		reading := d.faultAs(kind, pairs, path)
		readings = append(readings, reading)
		if reading.has(kind.Key) {
			matching = append(matching, reading)
		}
		kindKeys = append(kindKeys, kind.Key)
		allKeys = append(allKeys, keys(reading.fields)...)
	}

	slices.Sort(allKeys)
	allKeys = slices.Compact(allKeys)
	for _, key := range keys(pairs) {
		d.add(join(path, key), suggest.Check("key", key, allKeys))
	}

	if len(matching) != 1 {
		// A misspelt key says enough.
		if len(matching) > 1 || len(d.found) == mistakes {
			d.addf(path, "give exactly one of %s", strings.Join(kindKeys, ", "))
		}
		return nil
	}

	chosen := matching[0]
	for _, other := range readings {
		for _, key := range keys(other.fields) {
			if _, fits := chosen.fields[key]; !fits && other.has(key) {
				d.addf(join(path, key), "this key goes with %s, and not with %s", other.kind.Key, chosen.kind.Key)
			}
		}
	}
	return chosen.fault
}

func (d *decoder) faultAs(kind FaultKind, pairs map[string]*yaml.Node, path string) faultReading {
	reading := faultReading{kind: kind, fault: kind.New(), fields: map[string]reflect.Value{}}
	for field, value := range reflect.ValueOf(reading.fault).Elem().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		reading.fields[key] = value
		if node := pairs[key]; node != nil {
			d.decode(node, join(path, key), value)
		}
	}
	return reading
}
