package apiproxy

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
)

func TestAWebSocketIsSplitOnlyBetweenMessages(t *testing.T) {
	g := NewWithT(t)
	ping := []byte{finalBit | 0x9, 0}
	fragmented := slices.Concat([]byte{opcodeText, 1, 'a'}, ping, []byte{finalBit, 1, 'b'})

	messages := [][]byte{ping, fragmented}
	for _, length := range []int{0, 125, 126, 127, 65535, 65536} {
		messages = append(messages, appendFrame(nil, opcodeBinary, make([]byte, length)))
	}
	stream := bufio.NewReader(iotest.OneByteReader(bytes.NewReader(slices.Concat(messages...))))

	for _, message := range messages {
		g.Expect(webSocket{}.readEvent(stream)).To(Equal(message))
	}
	g.Expect(webSocket{}.readEvent(stream)).Error().To(MatchError(io.EOF))
}
