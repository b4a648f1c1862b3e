#include "server/config.hpp"

#include <fmt/format.h>

#include "filecoin/engine.hpp"
#include "support/expect.hpp"
#include "support/paths.hpp"

namespace filprove::server {
namespace {

using namespace std::chrono_literals;
using log::Level;
using test::fails;

// Every key that cuzk has.
constexpr std::string_view kCuzkToml = R"(# a provider's
[daemon]
listen = "0.0.0.0:9820"
status_listen = "127.0.0.1:9821"
[memory]
total_budget = "400GiB"
safety_margin = "10GiB"
eviction_min_idle = "300s"
pinned_budget = "1GiB"
working_memory_budget = "1GiB"
[gpus]
devices = [1, 0]
gpu_threads = 32
gpu_workers_per_device = 2
[scheduler]
max_batch_size = 1
max_batch_wait_ms = 10000
sort_by_type = true
[synthesis]
threads = 48
partition_workers = 1
[pipeline]
enabled = true
synthesis_lookahead = 1
synthesis_concurrency = 4
max_parallel_synthesis = 18
slot_size = 0
max_gpu_queue_depth = 8
[srs]
param_cache = "/keys"
preload = ["porep-32g", "wpost-64g"]
[logging]
level = "debug,h2=warn"
format = "json"
)";

Config parse(std::string_view toml) { return Config::parse(toml, "cuzk.toml"); }

TEST(Config, TakesEveryKeyOfCuzkHoweverTheFileWasSaved) {
  std::string from_windows = "\xEF\xBB\xBF";
  for (const char c : kCuzkToml) from_windows += c == '\n' ? "\r\n" : std::string(1, c);

  for (const Config& config : {parse(kCuzkToml), parse(from_windows)}) {
    EXPECT_EQ(config.listen, (Address{.host = "0.0.0.0", .port = 9820}));
    EXPECT_EQ(config.total_budget, 400 * kGiB);  // the two old budgets limit nothing
    EXPECT_EQ(config.safety_margin, 10 * kGiB);
    EXPECT_EQ(config.eviction_min_idle, 5min);
    EXPECT_EQ(config.devices, (std::vector<std::string>{"1", "0"}));
    EXPECT_EQ(config.threads, 48);
    EXPECT_EQ(config.param_cache, "/keys");
    ASSERT_EQ(config.preload.size(), 2);
    EXPECT_EQ(config.preload[1].name(), "wpost-64g");
    EXPECT_EQ(config.log_level, Level::debug);
    EXPECT_EQ(config.log_format, log::Format::json);
    EXPECT_TRUE(config.warnings.empty());
    EXPECT_EQ(config.status_listen, (Address{.host = "127.0.0.1", .port = 9821}));
    EXPECT_EQ(config.notes.size(), 14);
  }
}

TEST(Config, TheExampleIsValidAndShowsTheDefaults) {
  const std::string example = test::slurp(test::data_path("../../packaging/cuzk.toml"));
  std::string uncommented;
  for (size_t i = 0; i < example.size(); ++i) {
    if (example[i] != '#' || std::islower(example[i + 1]) == 0) uncommented += example[i];
  }
  ASSERT_NE(uncommented, example);

  const auto settings = [](const Config& c) {
    const filecoin::EngineOptions engine;
    return std::tuple(c.listen, c.max_queue_size, c.result_ttl, c.total_budget, c.safety_margin, c.eviction_min_idle,
                      c.devices, c.threads, c.vram_budget, c.vram_reserve.value_or(engine.vram_reserve),
                      c.idle_release.value_or(engine.idle_release), c.replay_max_size, c.log_level, c.log_format,
                      c.notes, c.warnings, c.backend, c.required, c.rehearsal_interval, c.step_timeout,
                      c.sold_proofs_wait);
  };
  EXPECT_TRUE(settings(parse(example)) == settings({}));
  EXPECT_TRUE(settings(parse(uncommented)) == settings({}));
}

TEST(Config, ReadsSizesAndDurationsAsPeopleWriteThem) {
  const auto budget = [](std::string_view value) {
    return parse(fmt::format("memory.total_budget = {}", value)).total_budget;
  };
  EXPECT_EQ(budget(R"("1TiB")"), kTiB);
  EXPECT_EQ(budget(R"("1 TiB")"), kTiB);
  EXPECT_EQ(budget(R"("256G")"), 256 * kGiB);
  EXPECT_EQ(budget(R"("1.5GiB")"), 1536 * kMiB);
  EXPECT_EQ(budget(R"("50GB")"), 50'000'000'000);
  EXPECT_EQ(budget("4096"), 4096);
  EXPECT_EQ(budget(R"("auto")"), std::nullopt);

  const auto ttl = [](std::string_view value) {
    return parse(fmt::format("daemon.result_ttl = {}", value)).result_ttl;
  };
  for (const auto* minute : {R"("1m")", R"("60s")", R"("60")", "60", R"("60000 ms")"}) EXPECT_EQ(ttl(minute), 1min);
  EXPECT_EQ(ttl(R"("1.5h")"), 90min);
}

TEST(Config, SharesTheCardAsToldAndOtherwiseLeavesItToTheEngine) {
  const Config told = parse("[gpus]\nvram_budget = '15GiB'\nvram_reserve = 0\nidle_release = '0'");
  EXPECT_EQ(told.vram_budget, 15 * kGiB);
  EXPECT_EQ(told.vram_reserve, 0);
  EXPECT_EQ(told.idle_release, 0ms);
  EXPECT_EQ(parse("gpus.kernels = 'Plain, XYZZ'").kernels.text(), "xyzz,plain");
  const Config silent = parse("gpus.vram_budget = 'auto'");
  EXPECT_FALSE(silent.vram_budget || silent.vram_reserve || silent.idle_release);
}

TEST(Config, ABadValueIsAnErrorWithItsLine) {
  for (const auto& [key, value] : {std::pair{"memory.total_budget", R"("lots")"},
                                   {"memory.total_budget", R"("0GiB")"},
                                   {"memory.safety_margin", "-1"},
                                   {"memory.eviction_min_idle", R"("5 weeks")"},
                                   {"memory.eviction_min_idle", R"("nan")"},
                                   {"memory.eviction_min_idle", R"("m")"},
                                   {"daemon.listen", "9820"},
                                   {"daemon.listen", R"("localhost")"},
                                   {"daemon.status_listen", R"("9821")"},
                                   {"access.allowed_networks", R"("10.0.0.0/8")"},
                                   {"access.allowed_networks", R"(["10.0.0.0/88"])"},
                                   {"access.allowed_networks", "[]"},
                                   {"access.allowed_network", R"(["10.0.0.0/8"])"},
                                   {"access.tls_key", R"("key.pem")"},
                                   {"gpus.devices", "0"},
                                   {"gpus.kernels", R"("fastest")"},
                                   {"gpus.devices", R"(["H100"])"},
                                   {"gpus.backend", R"("gpu")"},
                                   {"readiness.required", R"(["wpost-16g"])"},
                                   {"scheduler.market_priority", R"("high")"},
                                   {"synthesis.threads", "1.5"},
                                   {"srs.param_cache", R"("")"},
                                   {"logging.level", R"("loud")"}}) {
    EXPECT_TRUE(
        fails([&] { parse(fmt::format("\r\n\r\n{} = {}", key, value)); }, Fault::usage, {"cuzk.toml:3: ", key}));
  }
  EXPECT_TRUE(fails([] { parse("access.tls_client_ca = 'a'"); }, Fault::usage, {"cuzk.toml:1: ", "tls_certificate"}));
  EXPECT_TRUE(fails([] { parse("[daemon]\nlisten = \"unclosed\n"); }, Fault::usage, {"cuzk.toml:2: "}));
  EXPECT_TRUE(fails([] { parse("a = " + std::string(100'000, '[')); }, Fault::usage, {"cuzk.toml:1: "}));
}

TEST(Config, AnUnknownKeyIsAWarningWithTheNearestName) {
  for (const auto& [toml, nearest] : {std::pair{"[memory]\ntotal_budgte = 1", "memory.total_budget"},
                                      {"[gpu]\ndevices = [0]", "gpus.devices"},
                                      {"[daemon]\nparam_cache = 'x'", "srs.param_cache"},
                                      {"\nlisten = 'x'", "daemon.listen"}}) {
    const Config config = parse(toml);
    ASSERT_EQ(config.warnings.size(), 1);
    EXPECT_TRUE(config.warnings[0].starts_with("cuzk.toml:2: "));
    EXPECT_TRUE(config.warnings[0].ends_with(fmt::format("did you mean {}?", nearest))) << config.warnings[0];
  }
  const Config hinted = parse("srs.preload = ['porep-16g', 'snap-32g']");
  EXPECT_EQ(hinted.preload.size(), 1);
  EXPECT_EQ(hinted.warnings.size(), 1);
  EXPECT_EQ(parse("logging.format = 'jsno'").warnings.size(), 1);
}

TEST(Config, AKeyThatSeemsToGuardAccessIsAnErrorWhereverItStands) {
  for (const char* section : {"[Access]", "[security]", "[daemon]", "[daemon.access]", "[[access]]", "[[a.b]]", ""}) {
    for (const char* key : {"allowed_networks", "Allowed-Networks", "tls_client_ca", "alowed_network"}) {
      EXPECT_TRUE(fails([&] { parse(fmt::format("{}\n{} = ['10.0.0.0/8']", section, key)); }, Fault::usage,
                        {"cuzk.toml:2: ", "is unknown"}))
          << section << key;
    }
  }
}

TEST(Config, NamesWhatOnlyAShellOrAUnitWouldHaveMended) {
  for (const auto& [toml, cause] : {std::pair{"srs.param_cache = '~/keys'", "only a shell expands ~"},
                                    {"replay.dir = '$HOME/failed'", "only a shell expands $"},
                                    {"srs.param_cache = '/data/keys '", "a space at one end"},
                                    {"daemon.listen = 'unix:///run/a.sock '", "a space at one end"},
                                    {"memory.total_budget = 100", R"(100 bytes; did you mean "100GiB"?)"},
                                    {"gpus.vram_budget = '15'", R"(did you mean "15GiB"?)"}}) {
    EXPECT_TRUE(fails([&] { parse(toml); }, Fault::usage, {"cuzk.toml:1: ", cause}));
  }
  const test::TempDir folder;
  std::filesystem::create_directory(folder / "odd ");
  EXPECT_EQ(parse(fmt::format("srs.param_cache = '{}'", (folder / "odd ").string())).param_cache, folder / "odd ");
}

TEST(Config, TellsWhichChangesNeedARestart) {
  const Config before = parse("logging.level = 'info'\ngpus.devices = [0]\nsynthesis.threads = 2\nreplay.max_size = 0");
  const Config after = parse(
      "logging.level = 'warn'\naccess.allowed_networks = ['::1']\ndaemon.result_ttl = 1\nreplay.max_size=0 # none\n"
      "[gpus]\ndevices = [0, 1]");
  EXPECT_EQ(before.keys_needing_restart(after),
            (std::vector<std::string>{"daemon.result_ttl", "gpus.devices", "synthesis.threads"}));
}

TEST(Config, AnAbsentFileOrAFolderIsAnError) {
  const test::TempDir folder;
  EXPECT_TRUE(fails([&] { Config::load(folder / "absent.toml"); }, Fault::usage, {"absent.toml does not exist"}));
  EXPECT_TRUE(fails([&] { Config::load(folder.path()); }, Fault::usage, {folder.path().string()}));
}

TEST(LogFilter, GivesTheLevelOfOurTarget) {
  EXPECT_EQ(parse_log_filter("WARN"), Level::warn);
  EXPECT_EQ(parse_log_filter("info,h2=warn"), Level::info);
  EXPECT_EQ(parse_log_filter("cuzk_core=debug, error, cuzk_server=info,"), Level::debug);
  EXPECT_EQ(parse_log_filter("warn,filprove"), Level::trace);
  EXPECT_EQ(parse_log_filter("storage_proofs=trace"), std::nullopt);
  EXPECT_EQ(parse_log_filter(""), std::nullopt);
  EXPECT_TRUE(fails([] { parse_log_filter("info,h2=loud"); }, Fault::usage, {"loud", "debug"}));
}

}  // namespace
}  // namespace filprove::server
