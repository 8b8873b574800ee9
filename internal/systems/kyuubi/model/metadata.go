package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/google/renameio/v2"
)

// metadata is the batch's row in the metadata store.
type metadata struct {
	State   batchState `json:"state"`
	Message string     `json:"message,omitempty"`
	// Opened is when the batch's driver pod was first seen.
	Opened time.Time `json:"engineOpenTime,omitzero"`
}

// loadMetadata returns a new batch's metadata if the file does not exist.
func loadMetadata(path string) (metadata, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return metadata{State: batchPending, Message: "accepted"}, nil
	}
	if err != nil {
		return metadata{}, err
	}

	var stored metadata
	err = json.Unmarshal(data, &stored)
	if err != nil || claims[stored.State] == "" {
		return metadata{}, fmt.Errorf("the batch's metadata in %s is damaged: remove the file to start afresh", path)
	}

	return stored, nil
}

// save survives a SIGKILL at any point.
func (m metadata) save(path string) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}

	return renameio.WriteFile(path, data, 0o600)
}
