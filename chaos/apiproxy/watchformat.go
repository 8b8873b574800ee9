package apiproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/sparkgap/sparkgap/verify/history"
)

// watchFormat is one of the ways in which the API server puts a watch's events on the wire.
type watchFormat interface {
	// readEvent returns the bytes of one event as they came. With an error, it returns those that did come.
	readEvent(*bufio.Reader) ([]byte, error)
	// lastEvent returns an ERROR event with the status, and whatever ends the stream after it.
	lastEvent(metav1.Status) ([]byte, error)
}

// formatOf returns the format of a watch that the API server has accepted.
func formatOf(resp *http.Response, request history.Request) watchFormat {
	if resp.StatusCode == http.StatusSwitchingProtocols {
		// The handshake names no encoding. The server takes the client's first choice, but has protobuf only for
		// built-in resources.
		wantsProtobuf := strings.HasPrefix(resp.Request.Header.Get("Accept"), runtime.ContentTypeProtobuf)
		return webSocket{protobuf: wantsProtobuf && scheme.Scheme.IsGroupRegistered(request.Group)}
	}

	contentType := resp.Header.Get("Content-Type")
	switch {
	case strings.HasPrefix(contentType, runtime.ContentTypeJSON):
		return jsonLines{}
	case strings.HasPrefix(contentType, runtime.ContentTypeProtobuf):
		return protobufFrames{}
	default:
		return unknownFormat{contentType}
	}
}

// jsonLines has one event on each line.
type jsonLines struct{}

func (jsonLines) readEvent(stream *bufio.Reader) ([]byte, error) { return stream.ReadBytes('\n') }

func (jsonLines) lastEvent(status metav1.Status) ([]byte, error) { return jsonErrorEvent(status) }

// protobufFrames has the length of each event in the four bytes before it.
type protobufFrames struct{}

func (protobufFrames) readEvent(stream *bufio.Reader) ([]byte, error) {
	var frame bytes.Buffer
	if _, err := io.CopyN(&frame, stream, 4); err != nil {
		return frame.Bytes(), err
	}

	length := binary.BigEndian.Uint32(frame.Bytes())
	_, err := io.CopyN(&frame, stream, int64(length))
	return frame.Bytes(), err
}

func (protobufFrames) lastEvent(status metav1.Status) ([]byte, error) {
	event, err := protobufErrorEvent(status)
	if err != nil {
		return nil, err
	}

	length := binary.BigEndian.AppendUint32(nil, uint32(len(event)))
	return append(length, event...), nil
}

// unknownFormat, such as CBOR, is passed on as it comes. It can be frozen, but not expired.
type unknownFormat struct{ contentType string }

func (unknownFormat) readEvent(stream *bufio.Reader) ([]byte, error) {
	data := make([]byte, stream.Size())
	n, err := stream.Read(data)
	return data[:n], err
}

func (f unknownFormat) lastEvent(metav1.Status) ([]byte, error) {
	return nil, fmt.Errorf("the watch is in %q, and sparkgap can add an event only to JSON and protobuf", f.contentType)
}

func jsonErrorEvent(status metav1.Status) ([]byte, error) {
	event, err := json.Marshal(metav1.WatchEvent{
		Type:   string(apiwatch.Error),
		Object: runtime.RawExtension{Object: &status},
	})
	if err != nil {
		return nil, err
	}
	return append(event, '\n'), nil
}

// protobufErrorEvent wraps the status in Kubernetes' envelope. The event around it has none.
func protobufErrorEvent(status metav1.Status) ([]byte, error) {
	object, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), &status)
	if err != nil {
		return nil, err
	}

	event := metav1.WatchEvent{Type: string(apiwatch.Error), Object: runtime.RawExtension{Raw: object}}
	return event.Marshal()
}
