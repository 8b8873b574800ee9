package history

// Elided stands for the value of a field that is a list or a long text.
const Elided = "..."

// Change is what a write did to an object that existed.
type Change struct {
	// Fields are sorted by their paths. A write that left the object as it was has none.
	Fields []FieldChange `json:"fields,omitempty"`
}

// FieldChange is one field before a write and after it, less its secrets. An absent field has the value "".
type FieldChange struct {
	// Path is the keys that lead to the field, with dots between them, as in status.phase. It does not enter a list.
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Of returns what became of the field with that path, and whether it changed. The change may be nil.
func (c *Change) Of(path string) (FieldChange, bool) {
	if c == nil {
		return FieldChange{}, false
	}

	for _, field := range c.Fields {
		if field.Path == path {
			return field, true
		}
	}
	return FieldChange{}, false
}

// NoOp reports whether the request is a write that is known to have left its object as it was.
func (r Request) NoOp() bool { return r.Change != nil && len(r.Change.Fields) == 0 }
