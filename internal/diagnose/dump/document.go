package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// document is one object or list. A list's items come first, and then the rest of it.
type document struct {
	*scanner
	depth   int
	untyped [][]byte // the items of a typed list, which wait for its kind
}

// header is what tells objects apart. Its other fields are raw because unknown kinds may use the names otherwise.
type header struct {
	APIVersion json.RawMessage `json:"apiVersion"`
	Kind       json.RawMessage `json:"kind"`
	Metadata   json.RawMessage `json:"metadata"`
	Items      json.RawMessage `json:"items"`
}

func (h header) typeMeta() metav1.TypeMeta {
	var meta metav1.TypeMeta
	_, _ = json.Unmarshal(h.APIVersion, &meta.APIVersion), json.Unmarshal(h.Kind, &meta.Kind) // what is not text stays empty
	return meta
}

// headerOf returns nothing for a value that is not an object.
func headerOf(value []byte) (header, error) {
	var h header
	if len(value) == 0 || value[0] != '{' {
		return h, nil
	}
	err := json.Unmarshal(value, &h)
	return h, err
}

func (d *document) item(value []byte) error {
	h, err := headerOf(value)
	switch {
	case err != nil:
		return err
	case h.Kind == nil && h.Metadata != nil:
		d.object = 0
		d.untyped = append(d.untyped, value)
		return nil
	case h.Items != nil && d.depth >= maxListDepth:
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	}
	inner := document{scanner: d.scanner, depth: d.depth + 1}
	return inner.take(h, value)
}

// end takes the document, less the items that it has been given already.
func (d *document) end(value []byte) error {
	if value[0] == '[' {
		return d.items(value)
	}
	h, err := headerOf(value)
	if err != nil {
		return err
	}
	return d.take(h, value)
}

func (d *document) items(list []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return errors.New("items is not a list")
	}
	for _, item := range items {
		if err := d.item(item); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) take(h header, value []byte) error {
	meta := h.typeMeta()
	itemKind, isList := strings.CutSuffix(meta.Kind, "List")
	switch {
	case h.Items != nil && !isList && (h.APIVersion != nil || meta.Kind == "" && d.found):
		// kubectl writes a list's kind after its items. What was cut off must not be taken for missing.
		return errors.New("the list has no \"kind: List\" after its items, so the dump was cut short or has a stray line in it: save it again")
	case meta.Kind == "" && (h.APIVersion != nil || h.Metadata != nil):
		return errors.New("the object has no kind, so the dump was cut short or has a stray line in it: save it again")
	case meta.Kind == "":
		return nil
	case meta.Kind == "Table":
		d.foreign = errTable
		return nil
	}
	d.found, d.object = true, 0
	if !isList || h.Items == nil {
		return d.into.add(meta, value)
	}
	if err := d.items(h.Items); err != nil {
		return err
	}
	var list metav1.ListMeta
	if json.Unmarshal(h.Metadata, &list) == nil && list.Continue != "" {
		d.into.paged = true
	}
	if itemKind == "" && len(d.untyped) > 0 {
		return errors.New("an item of the List has no kind: save the dump again")
	}
	for _, item := range d.untyped {
		if err := d.into.add(metav1.TypeMeta{APIVersion: meta.APIVersion, Kind: itemKind}, item); err != nil {
			return err
		}
	}
	return nil
}
