package curio

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"curio-client/pb"
)

func submit(t *testing.T, client Client, request *pb.SubmitProofRequest) string {
	var response pb.SubmitProofResponse
	if err := client.Invoke(context.Background(), service+"SubmitProof", request, &response); err != nil {
		t.Fatal(err)
	}
	return response.GetJobId()
}

func quoted(text string) string { return string(must(json.Marshal(text))) }

func (b *browser) press(key string) {
	for _, event := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", object{"type": event, "key": key})
	}
}

func (b *browser) search(words string) {
	b.waitFor(`(field => (field.focus(), field.select(), true))(document.querySelector("#search"))`)
	b.call("Input.insertText", object{"text": words})
}

func (b *browser) waitForTwoRefreshes() {
	for range 2 {
		b.waitFor(`window.seen = text("#summary") + performance.getEntriesByType("resource").length`)
		b.waitFor(`seen != text("#summary") + performance.getEntriesByType("resource").length`)
	}
}

func TestThePageOpensWithWhyTheDaemonCannotProve(t *testing.T) {
	folder := t.TempDir()
	s := startProgram(t, *filprove, folder, "", "--params", filepath.Join(folder, "absent"))
	page := openBrowser(t, s.status)
	page.waitFor(`text("#state") == "unable" && text("main > :first-child").includes("cannot prove") &&
		text("#concerns li").includes("there is no key folder") && text("#concerns li").includes("srs.param_cache") &&
		text("#concerns").includes("runs on the CPU") && text("#circuits").includes("wpost-32g")`)
	page.waitFor(`text("#machine").startsWith(` + quoted(must(os.Hostname())) + `) && /version \d/.test(text("#machine"))`)

	s.prover().Signal(syscall.SIGSTOP)
	page.waitFor(`text("#state") == "stale" && text("#stale").includes("UTC") && !text("#verdict").includes("This machine") &&
		document.title.startsWith("stale") && getComputedStyle(document.querySelector("header")).opacity < 1`)
	s.prover().Signal(syscall.SIGCONT)
	page.waitFor(`text("#state") == "unable" && document.querySelector("#stale").hidden`)
}

func TestThePageShowsTestKeysRehearsalsAndACardThatGoes(t *testing.T) {
	r := newRig(t).start("")
	page := openBrowser(t, r.status)
	page.waitFor(`text("#state") == "degraded" && text("#concerns").includes("test keys") &&
		text("#concerns").includes("params fetch") && text("#cards").includes("PCI 0000:01:00.0")`)
	page.waitFor(`text("[data-key=wpost-2k]").includes("passed") && text(".track .wpost.rehearsal.sums") &&
		text("#summary").includes("0 proved")`)

	r.setOn("gpu0", "lost", true)
	page.waitFor(`text("#cards [data-key=gpu0]").includes("out of service") && text("#cards [data-key=gpu1]").includes("idle") &&
		text("#concerns").includes("gpu0 is out of service") && text("#concerns").includes("dmesg")`)
}

func TestThePageLeadsWithAWindowPoStThatCannotBeProved(t *testing.T) {
	folder := t.TempDir()
	s := startProgram(t, *filprove, folder, "readiness.required = ['wpost-32g']\n", "--params", folder, "--backend", "cpu")
	openBrowser(t, s.status).waitFor(`text("#verdict") == "WindowPoSt cannot be proved (wpost-32g)."`)
}

func TestThePageCountsWinningPoStsKeyInItsRam(t *testing.T) {
	page := openBrowser(t, startServer(t, onLoopback).status)
	page.waitFor(`text("#keys").includes("loaded") && text("#keys [data-label=RAM]") != "0 MiB" &&
		text("#summary").includes("keys and witnesses " + text("#keys [data-label=RAM]"))`)
}

func TestThePageFollowsJobsAndShowsARequestIdAsText(t *testing.T) {
	r := newRig(t).start(noRehearsals)
	page := openBrowser(t, r.status)
	page.waitFor(`text("#queue").includes("No job") && (document.querySelector("#window").value = "600")`)

	const id = `<img src=x onerror="document.title=1"></td><script>'&amp;` + "\nline"
	shown := quoted(strings.ReplaceAll(id, "\n", `\n`))
	client := dial(t, r.address)
	bad, good := badSnap(), loadCase("wpost-2k-padded").Request()
	bad.RequestId, good.RequestId, bad.MinerId = id, id, 77

	// A key that loads, and a job that is cancelled meanwhile.
	r.set("stalls", true)
	page.waitForTwoRefreshes()
	cancel := &pb.CancelProofRequest{JobId: submit(t, client, good)}
	page.waitFor(`text("#keys").includes("loading") && text(".track .wpost.key.running") && text("#queue").includes(` + shown + `)`)
	const width = `document.querySelector(".track .wpost.key.running").style.width`
	page.waitFor(`window.before = ` + width)
	page.waitFor(`parseFloat(` + width + `) > parseFloat(before)`)
	if err := client.Invoke(context.Background(), service+"CancelProof", cancel, &pb.CancelProofResponse{}); err != nil {
		t.Fatal(err)
	}
	r.set("stalls", false)

	// One that fails. Its command stays selected while the page goes on.
	if _, err := client.Prove(bad); !reachedADaemon(err) {
		t.Fatal(err)
	}
	page.waitFor(`text("#errors").includes(` + shown + `) && text("#errors [data-label=Miner]") == "f077" &&
		/^20\d\d-\d\d-\d\d \d\d:\d\d:\d\d UTC$/.test(text("#errors [data-label=Time]")) &&
		/^filprove replay '.*it'\\''s failed.*\.replay'$/.test(text("#errors code"))`)
	page.waitFor(`(getSelection().selectAllChildren(document.querySelector("#errors code")), window.command = text("#errors code"))`)
	bad.MinerId = 78
	client.Prove(bad)
	must(client.Prove(good))
	page.waitFor(`text("#summary").includes("1 proved · 2 failed") && getSelection().toString() == command`)
	page.waitFor(`text(".track .wpost.quotient") == "quotient 0" && text("[data-lane=host] .wpost.verify") &&
		text(".track .snap.failed") && text(".track .wpost.cancelled") &&
		["key load", "failed", "cancelled"].every(word => text("#legend").includes(word))`)

	const rows = `document.querySelectorAll("#ended [data-label=Job]").length`
	page.waitFor(rows + ` == 4`)
	page.search("f077")
	page.waitFor(rows + ` == 1 && text("#ended [data-label=Result]") == "failed"`)
	page.search("8503 proved")
	page.waitFor(rows + ` == 1 && text("#ended [data-label=Stages]").includes("quotient") &&
		parseFloat(text("#ended [data-label=Total]")) > parseFloat(text("#ended [data-label=Wait]"))`)
	page.search("850")
	page.waitFor(`text("#ended").includes("None of the last 4")`)
	page.search("proved")

	// The keyboard reaches a bar, which keeps the focus while it moves.
	page.waitFor(`(document.querySelector("#waterfall").focus(), true)`)
	page.press("ArrowRight")
	page.waitFor(`document.activeElement.matches(".span") && (window.first = document.activeElement)`)
	page.press("ArrowDown")
	page.waitForTwoRefreshes()
	page.waitFor(`document.activeElement.matches(".span") && document.activeElement != first &&
		text("#detail").split(":")[0] == document.activeElement.getAttribute("aria-label").split(":")[0]`)

	// This job outlasts the test.
	r.set("hangs", true)
	page.waitForTwoRefreshes()
	submit(t, client, good)
	page.waitFor(`text(".track .wpost.quotient.running") && document.images.length == 0 && document.scripts.length == 1`)

	page.call("Emulation.setDeviceMetricsOverride", object{"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false})
	page.waitFor(`innerWidth == 390 && document.documentElement.scrollWidth <= 390 &&
		[...document.querySelectorAll("section")].every(section => section.scrollWidth <= section.clientWidth) &&
		[...document.querySelectorAll("td[data-label]")].every(cell =>
			cell.getBoundingClientRect().right <= 390 && getComputedStyle(cell, "::before").content.includes(cell.dataset.label))`)

	r.process.Process.Signal(syscall.SIGTERM)
	page.waitFor(`text("#state") == "draining"`)
	r.process.Process.Kill()
	page.waitFor(`text("#state") == "stale"`)
}
