package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sparkgap/sparkgap/internal/spark"
)

const cutShort = "so the dump was cut short or has a stray line in it: save it again"

var (
	errItemsNotList = errors.New("items is not a list")
	errLostStart    = errors.New("the dump has lost its first lines, as happens when it is copied from a terminal: " +
		"save it again, straight to a file")
)

// document is one object or list. A list's items come first, and then the rest of it.
type document struct {
	*scanner
	depth int
	// untyped holds the items of a typed list, which wait for its kind.
	untyped [][]byte
}

// header is what tells objects apart. Its fields are raw because unknown kinds may use the names otherwise.
type header struct {
	APIVersion json.RawMessage `json:"apiVersion"`
	Kind       json.RawMessage `json:"kind"`
	Metadata   json.RawMessage `json:"metadata"`
	Items      json.RawMessage `json:"items"`
	Status     json.RawMessage `json:"status"`
}

// typeMeta leaves empty what is not text.
func (h header) typeMeta() metav1.TypeMeta {
	var meta metav1.TypeMeta
	_ = json.Unmarshal(h.APIVersion, &meta.APIVersion)
	_ = json.Unmarshal(h.Kind, &meta.Kind)
	return meta
}

// headerOf returns nothing for a value that is not an object.
func headerOf(value []byte) (header, error) {
	var h header
	if !bytes.HasPrefix(value, []byte("{")) {
		return h, nil
	}

	err := json.Unmarshal(value, &h)
	return h, err
}

func (d *document) addItem(value []byte) error {
	h, err := headerOf(value)
	if err != nil {
		return err
	}

	if h.Kind == nil && h.Metadata != nil {
		d.endObject()
		d.untyped = append(d.untyped, value)
		d.into.keptBytes += entryOverhead + len(value)
		return d.into.checkLimits()
	}
	if h.Items != nil && d.depth >= maxListDepth {
		return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
	}

	inner := document{scanner: d.scanner, depth: d.depth + 1}
	return inner.take(h, value)
}

func (d *document) addItems(list []byte) error {
	if countJSONValues(list) > maxDocumentValues {
		return errDocumentValues
	}

	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return errItemsNotList
	}
	for _, item := range items {
		if err := d.addItem(item); err != nil {
			return err
		}
	}
	return nil
}

// finish takes the document, less the items that it has been given already.
func (d *document) finish(value []byte) error {
	if value[0] == '[' {
		return d.addItems(value)
	}

	h, err := headerOf(value)
	if err != nil {
		return err
	}
	return d.take(h, value)
}

func (d *document) take(h header, value []byte) error {
	meta := h.typeMeta()
	itemKind, isList := strings.CutSuffix(meta.Kind, "List")

	// kubectl writes a list's kind after its items. What was cut off must not be taken for missing.
	isFromKubernetes := h.APIVersion != nil || (meta.Kind == "" && d.found)
	switch {
	case h.Items != nil && !isList && isFromKubernetes:
		return errors.New(`the list has no "kind: List" after its items, ` + cutShort)
	case meta.Kind == "" && (h.APIVersion != nil || h.Metadata != nil):
		return errors.New("the object has no kind, " + cutShort)
	case d.hasLostStart(h, meta):
		return errLostStart
	case meta.Kind == "":
		return nil
	case meta.Kind == "Table":
		d.foreign = errTable
		return nil
	}

	d.found = true
	d.endObject()
	if !isList || h.Items == nil {
		return d.into.add(meta, value)
	}
	return d.takeList(h, metav1.TypeMeta{APIVersion: meta.APIVersion, Kind: itemKind})
}

// hasLostStart recognises what follows a cut. The objects before the cut would look missing, or be missed.
func (d *document) hasLostStart(h header, meta metav1.TypeMeta) bool {
	if meta.Kind == "" {
		return d.depth == 0 && bytes.HasPrefix(h.Status, []byte("{")) // The end of an object.
	}

	itemKind, isList := strings.CutSuffix(meta.Kind, "List")
	isKnownList := itemKind == "" || spark.IsApplicationKind(itemKind) || d.into.takerOf(metav1.TypeMeta{Kind: itemKind}) != nil
	return isList && isKnownList && h.Items == nil || d.isOutdented
}

func (d *document) takeList(h header, itemType metav1.TypeMeta) error {
	if err := d.addItems(h.Items); err != nil {
		return err
	}

	var list metav1.ListMeta
	if err := json.Unmarshal(h.Metadata, &list); err == nil && list.Continue != "" {
		d.into.paged = true
	}

	if itemType.Kind == "" && len(d.untyped) > 0 {
		return errors.New("an item of the List has no kind: save the dump again")
	}
	for i, item := range d.untyped {
		d.untyped[i] = nil
		d.into.keptBytes -= entryOverhead + len(item)
		if err := d.into.add(itemType, item); err != nil {
			return err
		}
	}
	return nil
}
