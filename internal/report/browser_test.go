//go:build real

package report_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/sparkgap/sparkgap/internal/report"
)

// browser speaks the DevTools protocol to Chromium over a pipe, so nothing listens on a port.
type browser struct {
	*WithT
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	id       int
	session  string
	// events holds what the page has reported since it was opened.
	events []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func startBrowser(t *testing.T) *browser {
	b := &browser{WithT: NewWithT(t), t: t}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --remote-debugging-pipe`)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	theirIn, ourOut, err := os.Pipe()
	b.Expect(err).NotTo(HaveOccurred())
	ourIn, theirOut, err := os.Pipe()
	b.Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, "chromium", append(args, "--user-data-dir="+t.TempDir(), "about:blank")...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	// Chromium's helpers outlive it for a moment, and write to the directory that is about to be removed. They share
	// its output, so with a pipe there Wait waits for them too.
	cmd.Stderr, cmd.WaitDelay = t.Output(), time.Minute
	b.Expect(cmd.Start()).To(Succeed(), "this test needs chromium on PATH")
	_, _ = theirIn.Close(), theirOut.Close()
	t.Cleanup(func() {
		fmt.Fprint(ourOut, `{"id": 0, "method": "Browser.close"}`+"\x00")
		_ = cmd.Wait()
		cancel()
	})
	b.commands, b.replies = ourOut, bufio.NewReader(ourIn)

	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", `{"url": "about:blank"}`, &target)
	b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId": %q, "flatten": true}`, target.TargetID), &target)
	b.session = target.SessionID
	for _, domain := range []string{"Page", "Network", "Log"} {
		b.call(domain+".enable", "{}", nil)
	}
	b.call("Page.setLifecycleEventsEnabled", `{"enabled": true}`, nil)
	return b
}

func (b *browser) next() (m message) {
	data, err := b.replies.ReadBytes(0)
	b.Expect(err).NotTo(HaveOccurred())
	b.Expect(json.Unmarshal(data[:len(data)-1], &m)).To(Succeed())
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	return m
}

func (b *browser) call(method, params string, result any) {
	b.id++
	fmt.Fprintf(b.commands, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.id, b.session, method, params)
	m := b.next()
	for m.ID != b.id {
		m = b.next()
	}
	b.Expect(string(m.Error)).To(BeEmpty(), method)
	if result != nil {
		b.Expect(json.Unmarshal(m.Result, result)).To(Succeed())
	}
}

func (b *browser) eval(expression string) any {
	var reply struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", `{"returnByValue": true, "expression": `+asJSON(expression)+`}`, &reply)
	b.Expect(string(reply.ExceptionDetails)).To(BeEmpty())
	return reply.Result.Value
}

// navigate returns once the page has loaded. A script that is sent before that can end with the page that it replaces.
func (b *browser) navigate(page *url.URL) {
	var navigation struct{ LoaderID, ErrorText string }
	b.call("Page.navigate", fmt.Sprintf(`{"url": %q}`, page), &navigation)
	b.Expect(navigation.ErrorText).To(BeEmpty())

	isLoad := func(event message) bool {
		if event.Method != "Page.lifecycleEvent" {
			return false
		}

		var stage struct{ Name, LoaderID string }
		b.Expect(json.Unmarshal(event.Params, &stage)).To(Succeed())
		return stage.Name == "load" && stage.LoaderID == navigation.LoaderID
	}
	for !slices.ContainsFunc(b.events, isLoad) {
		b.next()
	}
}

// open loads a page from a file, and checks that it asks for nothing else and logs no error.
func (b *browser) open(name, content string, width int, scheme string) {
	page := &url.URL{Scheme: "file", Path: filepath.Join(b.t.TempDir(), name)}
	b.Expect(os.WriteFile(page.Path, []byte(content), 0o644)).To(Succeed())
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width": %d, "height": 900, "deviceScaleFactor": 1, "mobile": false}`, width), nil)
	b.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, scheme), nil)
	b.events = nil
	b.navigate(page)
	b.Expect(b.eval(`document.readyState + " " + location.href`)).To(Equal("complete " + page.String()))
	for _, event := range b.events {
		b.Expect(event.Method).NotTo(BeElementOf("Log.entryAdded", "Page.javascriptDialogOpening"), string(event.Params))
		if event.Method == "Network.requestWillBeSent" {
			var sent struct{ Request struct{ URL string } }
			b.Expect(json.Unmarshal(event.Params, &sent)).To(Succeed())
			b.Expect(sent.Request.URL).To(BeElementOf(page.String(), "data:,"))
		}
	}
}

func (b *browser) press(key string) {
	code := map[string]int{"Tab": 9, "Enter": 13, "ArrowRight": 39}[key]
	text := map[string]string{"Enter": "\r"}[key]
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type": %q, "key": %q, "windowsVirtualKeyCode": %d, "text": %q}`, kind, key, code, text), nil)
	}
}

// tabTo presses Tab until the focus is on something whose text starts so.
func (b *browser) tabTo(text string) {
	for range 40 {
		if b.press("Tab"); b.eval(`document.activeElement.textContent.startsWith(`+asJSON(text)+`)`) == true {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q", text)
}

func TestPagesInABrowser(t *testing.T) {
	b, all := startBrowser(t), outputs(t, copyRun(t))
	const background, white, dark = `getComputedStyle(document.body).backgroundColor`, "rgb(255, 255, 255)", "rgb(13, 17, 23)"
	const fits = `document.documentElement.scrollWidth <= innerWidth`

	b.open("run.html", all["html"], 1280, "light")
	b.Expect(b.eval(background)).To(Equal(white))
	b.Expect(b.eval(`[...document.querySelectorAll(".arms .card")].map(c => c.offsetTop == document.querySelector(".card").offsetTop)`)).
		To(HaveExactElements(true, true, true), "the arms are side by side")
	b.Expect(b.eval(`document.body.innerText`)).To(MatchRegexp(`(?s)subject\s+API server\s+kubelet\s+remedy.*FAULT.*FailedMount.*VIOLATED`))
	b.Expect(b.eval(`[...document.querySelectorAll(".lanes td")].find(c => c.innerText.includes("FailedMount")).cellIndex`)).
		To(BeEquivalentTo(3), "the warning is in the kubelet's lane")

	b.press("Tab")
	b.press("ArrowRight")
	b.press("ArrowRight")
	b.Expect(b.eval(background)).To(Equal(dark))
	b.Expect(b.eval(`document.body.innerText.includes("formatVersion")`)).To(BeFalse())
	b.tabTo("scenario.yaml")
	b.press("Enter")
	b.Expect(b.eval(`document.body.innerText.includes("formatVersion")`)).To(BeTrue())

	b.open("narrow.html", all["html"], 360, "dark")
	b.Expect(b.eval(background)).To(Equal(dark))
	b.Expect(b.eval(fits)).To(BeTrue())

	b.open("awkward.html", outputs(t, awkwardRun(t))["html"], 1280, "light")
	b.Expect(b.eval(`document.querySelector("h1").innerText`)).To(ContainSubstring("<script>alert(1)</script>"))
	b.Expect(b.eval(fits)).To(BeTrue())

	b.open("run.svg", all["svg"], 1280, "light")
	b.Expect(b.eval(`Math.max(...[...document.querySelectorAll("text")].map(t => t.getBoundingClientRect().right))`)).To(BeNumerically("~", 750, 210))

	var grid strings.Builder
	b.Expect(report.Grid(&grid, []byte(explored))).To(Succeed())
	b.open("grid.html", grid.String(), 1280, "dark")
	b.tabTo("no-pod-wedged")
	b.press("Enter")
	b.Eventually(func() any { return b.eval(`document.querySelector(":target")?.innerText ?? ""`) }, time.Minute).Should(ContainSubstring("it never started"))
}
