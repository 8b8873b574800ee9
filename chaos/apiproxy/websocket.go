package apiproxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The parts of a frame's header, from RFC 6455, section 5.2. A server does not mask its frames.
const (
	finalBit   = 0x80
	controlBit = 0x08

	opcodeText   = 0x1
	opcodeBinary = 0x2
	opcodeClose  = 0x8

	// These two values of the length say that the real one follows, in 2 or in 8 bytes.
	length16 = 126
	length64 = 127

	normalClosure = 1000
)

// webSocket has one event in each message. The proxy is no end of the connection: the handshake, the pings and the
// frames pass through as they are, and it reads only as much of them as shows where a message ends.
type webSocket struct{ protobuf bool }

// readEvent returns the frames of one message, or a control frame that comes between two messages.
func (webSocket) readEvent(stream *bufio.Reader) ([]byte, error) {
	var frames bytes.Buffer
	for first := true; ; first = false {
		flags, err := copyFrame(&frames, stream)
		if err != nil {
			return frames.Bytes(), err
		}

		isControl := flags&controlBit != 0
		isFinal := flags&finalBit != 0
		if isFinal && (first || !isControl) {
			return frames.Bytes(), nil
		}
	}
}

func (s webSocket) lastEvent(status metav1.Status) ([]byte, error) {
	encode, opcode := jsonErrorEvent, byte(opcodeText)
	if s.protobuf {
		encode, opcode = protobufErrorEvent, opcodeBinary
	}

	event, err := encode(status)
	if err != nil {
		return nil, err
	}

	frames := appendFrame(nil, opcode, event)
	return appendFrame(frames, opcodeClose, binary.BigEndian.AppendUint16(nil, normalClosure)), nil
}

// copyFrame copies one frame, and returns its first byte, which holds the flags and the opcode.
func copyFrame(to io.Writer, from io.Reader) (flags byte, err error) {
	copied := io.TeeReader(from, to)

	var header [2]byte
	if _, err := io.ReadFull(copied, header[:]); err != nil {
		return 0, err
	}

	length := int64(header[1])
	switch length {
	case length16:
		var short uint16
		err = binary.Read(copied, binary.BigEndian, &short)
		length = int64(short)
	case length64:
		err = binary.Read(copied, binary.BigEndian, &length)
	}
	if err != nil {
		return 0, err
	}

	_, err = io.CopyN(to, from, length)
	return header[0], err
}

// appendFrame appends a whole message as one frame.
func appendFrame(frames []byte, opcode byte, payload []byte) []byte {
	frames = append(frames, finalBit|opcode)

	switch length := len(payload); {
	case length < length16:
		frames = append(frames, byte(length))
	case length <= math.MaxUint16:
		frames = binary.BigEndian.AppendUint16(append(frames, length16), uint16(length))
	default:
		frames = binary.BigEndian.AppendUint64(append(frames, length64), uint64(length))
	}

	return append(frames, payload...)
}
