// What version 0.1.0 offered, against today's build. That version made the other files here, so they never change.
#include <nlohmann/json.hpp>
#include <regex>
#include <set>

#include "cpu/backend.hpp"
#include "derive/derived_key.hpp"
#include "groth16/prover.hpp"
#include "groth16/verifier.hpp"
#include "service/metrics.hpp"
#include "service/replay.hpp"
#include "settings/config_file.hpp"
#include "support/process.hpp"
#include "toy_circuit.hpp"

namespace filprove::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

fs::path released(const std::string& name) { return data_path("../released/" + name); }

std::set<std::string> matches(const std::string& text, const std::string& pattern, int group = 0) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, group), {}};
}

std::set<std::string> lost(const std::set<std::string>& then, const std::set<std::string>& now) {
  std::set<std::string> gone;
  std::ranges::set_difference(then, now, std::inserter(gone, gone.end()));
  return gone;
}

// Each function, struct and constant of a C header, without comments or layout.
std::set<std::string> declarations(const fs::path& header) {
  std::string text = slurp(header);
  for (size_t at = 0; (at = text.find("/*", at)) != std::string::npos;) text.erase(at, text.find("*/", at) + 2 - at);
  text = std::regex_replace(text, std::regex(R"(\s+)"), " ");
  return matches(text, R"(typedef struct \w+ (\{[^}]*\} )?\w+;|(const )?[\w*]+ filprove_\w+\([^)]*\);|)"
                       R"(FILPROVE_\w+ = \d+|#define FILPROVE_\w+ \w+)");
}

TEST(Released, EveryDeclarationOfItsHeaderStands) {
  const std::set<std::string> then = declarations(released("include/filprove/filprove.h"));
  EXPECT_EQ(then.size(), 56);
  EXPECT_EQ(lost(then, declarations(data_path("../../include/filprove/filprove.h"))), std::set<std::string>());
}

TEST(Released, EveryKeyOfItsConfigKeepsItsMeaning) {
  const auto config = settings::ConfigFile::load(released("cuzk.toml")).resolve();
  EXPECT_EQ(config.warnings, Strings());
  EXPECT_EQ(config.listen.text(), "0.0.0.0:9820");
  EXPECT_EQ(config.status_listen.value().text(), "127.0.0.1:9821");
  EXPECT_EQ(config.max_queue_size, 2 * kGiB);
  EXPECT_EQ(config.result_ttl, 10min);
  EXPECT_TRUE(config.allowed_networks.lists("10.20.3.4"));
  EXPECT_EQ(config.tls_certificate, "/etc/filprove/daemon.pem");
  EXPECT_EQ(config.tls_key, "/etc/filprove/daemon.key");
  EXPECT_EQ(config.tls_client_ca, "/etc/filprove/ca.pem");
  EXPECT_EQ(config.total_budget, 100 * kGiB);
  EXPECT_EQ(config.safety_margin, 7 * kGiB);
  EXPECT_EQ(config.eviction_min_idle, 90s);
  EXPECT_EQ(config.hardware.devices, (Strings{"1", "0"}));
  EXPECT_EQ(config.vram_budget, 20 * kGiB);
  EXPECT_EQ(config.vram_reserve, 3 * kGiB);
  EXPECT_EQ(config.idle_release, 20min);
  EXPECT_EQ(config.hardware.threads, 12);
  EXPECT_EQ(config.param_cache, "/keys");
  EXPECT_EQ(config.preload.at(0).name(), "porep-32g");
  EXPECT_EQ(config.log_level, log::Level::debug);
  EXPECT_EQ(config.log_format, log::Format::json);
  EXPECT_EQ(config.replay_dir, "/var/lib/filprove/failed");
  EXPECT_EQ(config.replay_max_size, 64 * kMiB);
}

// A line of metrics.txt is a metric with its type, or a series with the names of its labels.
TEST(Released, EveryMetricKeepsItsTypeAndLabels) {
  service::Status one_card;
  one_card.lanes.push_back({{.name = "gpu0", .vram_total = kGiB}});
  one_card.card_busy_seconds[0] = 1;
  const std::string text = service::metrics_text(one_card);
  std::set<std::string> now = matches(text, R"(# TYPE (.*))", 1);
  now.merge(matches(std::regex_replace(text, std::regex(R"(="[^"]*")"), ""), R"(\n(\w+\{.*\}))", 1));

  const std::set<std::string> then = matches(slurp(released("metrics.txt")), ".+");
  EXPECT_EQ(then.size(), 47);
  EXPECT_EQ(lost(then, now), std::set<std::string>());
}

TEST(Released, ItsDerivedKeyGivesAValidProof) {
  ThreadPool pool(2);
  const auto backend = cpu::make_backend(pool);
  const auto circuit = std::make_shared<const r1cs::Circuit>(r1cs::record(toy_circuit(0)));
  r1cs::Witness witness(circuit->wide());
  ASSERT_TRUE(r1cs::assign(*circuit, witness, pool, toy_circuit(101)).empty());

  const auto official = std::make_shared<const groth16::KeyFile>(released("toy.params"), *circuit);
  const derive::DerivedKey key(released("toy.derived"), official, *circuit, pool);
  const auto plan = backend->plan(*circuit, 1, {.host_bytes = kGiB, .form = groth16::Form::derived});
  const auto loaded = backend->load(key, circuit, plan, {});
  const auto proof = prove_unchecked(*backend, *loaded, key.verifying_key(), witness, groth16::Blinding::fresh());
  EXPECT_EQ(verify(key.verifying_key(), std::vector{Fr(101 * 101 * 101)}, proof), groth16::Verdict::valid);
}

TEST(Released, ItsReplayFileIsWrittenAgainByteForByte) {
  const TempDir folder;
  service::write_replay(folder / "again", service::read_replay(released("failed.replay")), "cli-wpost");
  EXPECT_TRUE(slurp(folder / "again") == slurp(released("failed.replay")));
}

// Both prove the WindowPoSt of one reference case.
TEST(Released, ItsExampleAndItsReplayFileGiveValidProofs) {
  const TempDir folder;
  const auto filprove = [&](Strings arguments) {
    arguments.insert(arguments.end(), {"--params", folder.path()});
    Process process(FILPROVE_PROGRAM, arguments);
    return process.wait() == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << process.log();
  };
  const fs::path sectors = data_path("cases/wpost-2k-v1_2");
  const std::string randomness = nlohmann::json::parse(slurp(sectors / "case.json"))["randomness"];
  ASSERT_TRUE(filprove({"params", "generate", "wpost-2k", "--backend=cpu"}));

  Process example(FILPROVE_EXAMPLE,
                  {folder.path(), randomness, sectors / "sector-8503.bin", sectors / "sector-9439.bin"});
  ASSERT_EQ(example.wait(), 0) << example.log();
  spill(folder / "example", example.out());
  ASSERT_TRUE(filprove({"replay", released("failed.replay"), "-o", folder / "replay", "--backend=cpu", "--test-keys"}));

  for (const char* proof : {"example", "replay"}) {
    EXPECT_TRUE(filprove({"verify", "window-post", sectors, "--proof-type=10", "--miner=1000", "--randomness",
                          randomness, "--proof", folder / proof, "--test-keys"}));
  }
}

}  // namespace
}  // namespace filprove::test
