package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// scanJSON reads one JSON object, list or array of objects.
func (s *scanner) scanJSON() error {
	err := s.decodeJSON(json.NewDecoder(s.source))

	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON ends early, so the dump was cut short: save it again")
	case isSyntax:
		err = fmt.Errorf("invalid JSON at or just above this line: %w", err)
	}
	return atLine(s.line, err)
}

func (s *scanner) decodeJSON(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if err != nil {
		return err
	}

	doc := document{scanner: s}
	if opening == json.Delim('[') {
		return doc.decodeElements(decoder)
	}

	fields, err := doc.decodeFields(decoder)
	if err != nil {
		return err
	}
	rest, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return doc.finish(rest)
}

// decodeFields reads an object that has been opened, and its closing brace. It hands over the items as they come, and
// returns the other fields.
func (d *document) decodeFields(decoder *json.Decoder) (map[string]json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}

		var value json.RawMessage
		name, _ := key.(string)
		switch {
		case name != "items":
			err = decoder.Decode(&value)
		case fields[name] != nil:
			err = errors.New("the list has items twice: save the dump again")
		default:
			value, err = json.RawMessage("[]"), d.decodeItems(decoder)
		}
		if err != nil {
			return nil, err
		}
		fields[name] = value
	}

	_, err := decoder.Token()
	return fields, err
}

// decodeItems reads the value of the field items, which may be null.
func (d *document) decodeItems(decoder *json.Decoder) error {
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('[') {
		return errItemsNotList
	}
	return d.decodeElements(decoder)
}

// decodeElements reads an array that has been opened, and its closing bracket.
func (d *document) decodeElements(decoder *json.Decoder) error {
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := d.addItem(item); err != nil {
			return err
		}
	}

	_, err := decoder.Token()
	return err
}

func atLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, err)
}
