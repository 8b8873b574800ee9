package kyuubi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// maxReply is far above the longest real reply, a batch with its pod's status.
const maxReply = 4 << 20

// client speaks the server's REST API.
type client struct {
	api  string
	http *http.Client
}

// batch is what the server says of a batch.
type batch struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// AppState is what the server makes of the driver. It is empty until the server has looked.
	AppState string `json:"appState"`
}

// cancellation is the server's reply to a cancel.
type cancellation struct {
	Success bool   `json:"success"`
	Message string `json:"msg"`
}

// replyError is a reply that is not the one asked for. Any other error means that the server was not reached.
type replyError struct {
	request string
	code    int
	body    []byte
}

func (e *replyError) Error() string {
	return fmt.Sprintf("Kyuubi answered %s with %d: %.500s", e.request, e.code, bytes.TrimSpace(e.body))
}

func newClient(address string) client {
	return client{api: address + "/api/v1", http: &http.Client{Transport: &http.Transport{}}}
}

// ping succeeds once the API is served. The port is open before that, and answers 404.
func (c client) ping(ctx context.Context) error {
	return c.call(ctx, http.MethodGet, "/ping", nil, nil)
}

func (c client) submit(ctx context.Context, request batchRequest) (batch, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return batch{}, err
	}

	var accepted batch
	err = c.call(ctx, http.MethodPost, "/batches", body, &accepted)
	return accepted, err
}

func (c client) get(ctx context.Context, id string) (batch, error) {
	var current batch
	err := c.call(ctx, http.MethodGet, "/batches/"+id, nil, &current)
	return current, err
}

// isStoredAs asks the metadata store, from which the server lists its batches. get may answer from memory.
func (c client) isStoredAs(ctx context.Context, id, state string) (bool, error) {
	var list struct {
		Batches []batch `json:"batches"`
	}
	if err := c.call(ctx, http.MethodGet, "/batches?batchState="+state, nil, &list); err != nil {
		return false, err
	}

	return slices.ContainsFunc(list.Batches, func(b batch) bool { return b.ID == id }), nil
}

func (c client) cancel(ctx context.Context, id string) (cancellation, error) {
	var reply cancellation
	err := c.call(ctx, http.MethodDelete, "/batches/"+id, nil, &reply)
	return reply, err
}

// call decodes the reply into result, unless that is nil.
func (c client) call(ctx context.Context, method, path string, body []byte, result any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.api+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")

	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return err
	}

	unexpected := &replyError{request: method + " " + path, code: response.StatusCode, body: reply}
	if response.StatusCode != http.StatusOK {
		return unexpected
	}
	if result != nil && json.Unmarshal(reply, result) != nil {
		return unexpected
	}

	return nil
}
