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
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the JSON ends early, so the dump was cut short: save it again")
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("invalid JSON at or just above this line: %w", err)
	}
	return atLine(s.line, err)
}

func (s *scanner) decodeJSON(decoder *json.Decoder) error {
	open, err := decoder.Token()
	if err != nil {
		return err
	}
	doc := document{scanner: s}
	if open == json.Delim('[') {
		return doc.jsonItems(decoder)
	}
	fields := map[string]json.RawMessage{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		if name != "items" {
			var value json.RawMessage
			if err := decoder.Decode(&value); err != nil {
				return err
			}
			fields[name] = value
			continue
		}
		fields[name] = json.RawMessage("[]")
		if open, err = decoder.Token(); open == json.Delim('[') {
			err = doc.jsonItems(decoder)
		} else if open != nil {
			err = errors.New("items is not a list")
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	rest, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return doc.end(rest)
}

// jsonItems reads the elements of an array that has been opened, and its closing bracket.
func (d *document) jsonItems(decoder *json.Decoder) error {
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := d.item(item); err != nil {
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
