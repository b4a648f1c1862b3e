package curio

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestPromtoolAcceptsTheMetricsAndTheRules(t *testing.T) {
	promtool := tool(t, "promtool")
	s := startServer(t, onLoopback)
	_, metrics := s.get("/metrics")
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	expectOutput(t, check, 0, "")

	const rules = "../../packaging/alerts.yml"
	expectOutput(t, exec.Command(promtool, "check", "rules", rules), 0, "rules found")
	expectOutput(t, exec.Command(promtool, "test", "rules", "testdata/alerts_test.yml"), 0, "SUCCESS")
	expectOutput(t, exec.Command(promtool, "test", "rules", "testdata/restarts_test.yml"), 0, "SUCCESS")
	for _, name := range regexp.MustCompile(`\b(cuzk|filprove|process)_\w+`).FindAllString(string(must(os.ReadFile(rules))), -1) {
		isPerMiner := strings.HasPrefix(name, "filprove_miner_") // This daemon has none, and the Lotus tests look for those.
		if !isPerMiner && !regexp.MustCompile(`\n`+name+`[ {]`).MatchString(metrics) {
			t.Errorf("the rules use %s, which a new daemon does not report", name)
		}
	}
}
