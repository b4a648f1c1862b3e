package curio

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"testing"
)

// browser is one tab of a headless Chromium, driven through the DevTools protocol on a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	last     int
}

type object = map[string]any

func pipe() (*os.File, *os.File) {
	reader, writer, err := os.Pipe()
	return must(reader, err), writer
}

func openBrowser(t *testing.T, url string) *browser {
	chromium := tool(t, "chromium-headless-shell", "chromium", "chromium-browser")
	profile := must(os.MkdirTemp("", "chromium")) // t.TempDir fails the test if a helper process still writes to it
	t.Cleanup(func() { os.RemoveAll(profile) })
	process := exec.Command(chromium, "--headless",
		"--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	if os.Geteuid() == 0 {
		process.Args = append(process.Args, "--no-sandbox")
	}
	itsInput, commands := pipe()
	replies, itsOutput := pipe()
	process.ExtraFiles = []*os.File{itsInput, itsOutput}
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	itsInput.Close()
	itsOutput.Close()
	t.Cleanup(func() {
		commands.Close() // which ends it
		process.Wait()
	})

	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.call("Target.createTarget", object{"url": url})["targetId"]
	b.session = b.call("Target.attachToTarget", object{"targetId": tab, "flatten": true})["sessionId"].(string)
	return b
}

// Each message is JSON and a zero byte. Those with another id are events.
func (b *browser) call(method string, params object) object {
	b.last++
	command := object{"id": b.last, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	must(b.commands.Write(append(must(json.Marshal(command)), 0)))
	for {
		message := must(b.replies.ReadBytes(0))
		var reply struct {
			ID     int
			Result object
		}
		if err := json.Unmarshal(message[:len(message)-1], &reply); err != nil {
			b.t.Fatal(err)
		}
		if reply.ID == b.last {
			return reply.Result
		}
	}
}

// waitFor waits until a JavaScript expression is true. In it, `text(selector)` is an element's text, or "".
func (b *browser) waitFor(expression string) {
	script := "(text => !!(" + expression + "))(selector => document.querySelector(selector)?.textContent ?? '')"
	waitUntil(b.t, expression, func() bool {
		result, _ := b.call("Runtime.evaluate", object{"expression": script})["result"].(object)
		return result["value"] == true
	})
}
