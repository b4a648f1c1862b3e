package curio

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"curio-client/pb"
)

func TestThePageFollowsTheDaemonAndShowsARequestIdAsText(t *testing.T) {
	s := startServer(t, onLoopback)
	page := openBrowser(t, s.status)
	page.waitFor(`text("#state") == "serving" && text("#queue").includes("No job") && text("#cards").includes("cpu")`)
	page.waitFor(`document.querySelector("#window").value = "600"`)

	const id = `<img src=x onerror="document.title=1"></td><script>'&amp;` + "\nline"
	shown := string(must(json.Marshal(strings.ReplaceAll(id, "\n", `\n`))))
	client := dial(t, s.address)
	bad, good := badSnap(), loadCase("wpost-2k-padded").Request()
	bad.RequestId, good.RequestId = id, id
	if _, err := client.Prove(bad); !reachedADaemon(err) {
		t.Fatal(err)
	}
	must(client.Prove(good))
	page.waitFor(`text("#errors").includes(` + shown + `) && text("#summary").includes("1 proved · 1 failed")`)
	page.waitFor(`text("[data-lane=cpu] .wpost.quotient") == "quotient 0" && text("[data-lane=cpu] .wpost.sums") &&
		text("[data-lane=host] .wpost.verify") && text("#keys").includes("wpost-2k")`)
	page.waitFor(`document.querySelector(".wpost.sums").dispatchEvent(new Event("pointerenter")) &&
		text("#detail").includes(` + shown + `)`)

	// This job outlasts the test. Its bar grows, and the finished ones move left.
	long := loadCase("porep-2k-v1_1").Request()
	long.RequestId = id
	if err := client.Invoke(context.Background(), service+"SubmitProof", long, &pb.SubmitProofResponse{}); err != nil {
		t.Fatal(err)
	}
	page.waitFor(`text("#queue").includes(` + shown + `) && text("[data-lane=cpu] .porep.running")`)
	const box = `document.querySelector(%q).getBoundingClientRect()`
	running, finished := fmt.Sprintf(box, ".porep.running"), fmt.Sprintf(box, ".wpost.sums")
	page.waitFor(`window.before = {width: ` + running + `.width, left: ` + finished + `.left}`)
	page.waitFor(running + `.width > before.width && ` + finished + `.left < before.left`)
	page.waitFor(`document.title == "filprove" && document.images.length == 0 && document.scripts.length == 1`)

	s.process.Process.Signal(syscall.SIGTERM)
	page.waitFor(`text("#state") == "draining"`)
	s.process.Process.Kill()
	page.waitFor(`text("#state") == "unreachable"`)
}

func TestPromtoolAcceptsTheMetricsAndTheRules(t *testing.T) {
	promtool := tool(t, "promtool")
	s := startServer(t, onLoopback)
	_, metrics := s.get("/metrics")
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	expectOutput(t, check, 0, "")

	const rules = "../../packaging/alerts.yml"
	expectOutput(t, exec.Command(promtool, "check", "rules", rules), 0, "9 rules found")
	expectOutput(t, exec.Command(promtool, "test", "rules", "testdata/alerts_test.yml"), 0, "SUCCESS")
	for _, name := range regexp.MustCompile(`\b(cuzk|filprove)_\w+`).FindAllString(string(must(os.ReadFile(rules))), -1) {
		if !regexp.MustCompile(`\n` + name + `[ {]`).MatchString(metrics) {
			t.Errorf("the rules use %s, which a new daemon does not report", name)
		}
	}
}
