// filprove doctor, on the CPU, and its checks of the host on made-up machines.
#include <nlohmann/json.hpp>

#include "cli/doctor/gpu.hpp"
#include "cli/doctor/host.hpp"
#include "cli/doctor/keys.hpp"
#include "cli/doctor/upgrade.hpp"
#include "cuda/backend.hpp"
#include "filecoin/key_folder.hpp"
#include "groth16/key_file.hpp"
#include "program.hpp"
#include "server/listener.hpp"
#include "support/gated_backend.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace filprove::test {
namespace {

namespace fs = std::filesystem;
using cli::Grade;
using nlohmann::json;

const filecoin::CircuitId kExamined = filecoin::CircuitId::parse("wpost-2k");

// The report has such a finding, with all these words in its text and its mend. Any failure makes the status 1.
testing::AssertionResult finds(const Ran& ran, const char* grade, const char* subject, const Words& words) {
  const json report = json::parse(ran.out);
  for (const json& finding : report.at("findings")) {
    const std::string all = finding.dump();
    if (finding["grade"] != grade || finding["subject"] != subject) continue;
    if (!std::ranges::all_of(words, [&](const auto& word) { return all.find(word) != std::string::npos; })) continue;
    if (finding["grade"] != "ok" && finding["mend"].is_null()) return testing::AssertionFailure() << "no mend: " << all;
    if (finding["grade"] == "failure" && ran.status != 1) return testing::AssertionFailure() << "status " << ran.status;
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << ran.out;
}

class Doctor : public testing::Test {
 protected:
  Doctor() {
    static const TempDir made;
    if (fs::is_empty(made.path())) filprove(Words{"params", "generate", "wpost-2k", "--params", made.path()} + kCpu);
    fs::copy(made.path(), keys.path);
    configure("");
  }

  void configure(const std::string& more, const std::string& top = "") const {
    spill(config, "daemon.listen = '" + listen + "'\n" + top +
                      "[memory]\ntotal_budget = \"1GiB\"\n[srs]\nparam_cache = \"" + keys.path.string() + "\"\n" +
                      more);
  }

  Ran doctor(const Words& words, const Words& environment = {}) const {
    return filprove(Words{"doctor", "--config", config, "--json"} + words, environment);
  }

  const TempDir dir;
  const filecoin::KeyFolder keys{dir / "keys"};
  const fs::path config = dir / "cuzk.toml";
  std::string listen = dir / "cuzk.sock";
  const Words test_keys = kCpu + Words{"--test-keys"};
  const Words without_proof{"--test-keys", "--devices=99"};  // There is no such GPU to test.
  const Words full = test_keys + Words{"--full"};
};

TEST_F(Doctor, ProvesUnderTheKeysThatTheConfigNames) {
  const Ran ran = doctor(full);
  EXPECT_TRUE(succeeds(ran));
  EXPECT_TRUE(finds(ran, "ok", "cpu", {"valid small proof"}));
  EXPECT_TRUE(finds(ran, "ok", "wpost-2k", {"proved and verified", "2 sectors"}));
  EXPECT_TRUE(finds(ran, "warning", "porep-2k", {"no key", "params fetch porep-2k"}));
}

TEST_F(Doctor, FullTellsOfADerivedKeyThatGivesWrongProofs) {
  ASSERT_TRUE(
      succeeds(filprove(Words{"params", "derive", "wpost-2k", "--params", keys.path, "--from-trapdoor"} + test_keys)));
  EXPECT_TRUE(finds(doctor(full), "ok", "wpost-2k", {"proved and verified"}));

  constexpr size_t kFirst = 160, kPoint = G1Affine::kEncodedBytes;
  std::string bytes = slurp(keys.derived_path(kExamined));
  std::rotate(&bytes[kFirst], &bytes[kFirst + kPoint], &bytes[kFirst + 100 * kPoint]);
  spill(keys.derived_path(kExamined), bytes);
  EXPECT_TRUE(finds(doctor(full), "warning", "wpost-2k", {"proved and verified", "derived key", "Delete"}));
}

TEST_F(Doctor, FullFindsOneChangedByteInAKey) {
  const fs::path path = keys.params_path(kExamined);
  std::string bytes = slurp(path);
  bytes[groth16::KeyLayout(*filecoin::circuit(kExamined)).point_offset(groth16::List::l, 777) + 20] ^= 1;
  spill(path, bytes);
  EXPECT_TRUE(finds(doctor(full), "failure", "wpost-2k", {"point 777", "params fetch wpost-2k"}));
}

TEST_F(Doctor, FullFindsAKeyWhosePointsAreAllOnTheCurveButOutOfOrder) {
  const fs::path path = keys.params_path(kExamined);
  std::string bytes = slurp(path);
  const auto first =
      bytes.begin() + groth16::KeyLayout(*filecoin::circuit(kExamined)).point_offset(groth16::List::h, 0);
  std::swap_ranges(first, first + G1Affine::kEncodedBytes, first + G1Affine::kEncodedBytes);
  spill(path, bytes);
  EXPECT_TRUE(finds(doctor(full), "failure", "wpost-2k", {"failed its check"}));
}

TEST_F(Doctor, FindsAKeyThatIsUnofficialCutOrMissing) {
  EXPECT_TRUE(finds(doctor(kCpu), "failure", "wpost-2k", {"not the official key"}));
  fs::resize_file(keys.params_path(kExamined), kMiB);
  configure("preload = [\"snap-2k\"]\n");
  const Ran ran = doctor(test_keys);
  EXPECT_TRUE(finds(ran, "failure", "wpost-2k", {"cut short"}));
  EXPECT_TRUE(finds(ran, "failure", "snap-2k", {"does not exist"}));
}

TEST_F(Doctor, FindsAKeyThatIsADanglingLink) {
  fs::create_symlink("/unmounted/key", keys.params_path(filecoin::CircuitId::parse("snap-2k")));
  EXPECT_TRUE(finds(doctor(test_keys), "failure", "snap-2k", {"is a link to /unmounted/key"}));
}

TEST_F(Doctor, FindsABadConfigAndNoKeys) {
  configure("prelod = []\n");
  EXPECT_TRUE(finds(doctor(test_keys), "failure", "config", {"did you mean srs.preload?"}));
  configure("[access]\ntls_certificate = 'absent.pem'\ntls_key = 'absent.key'\n");
  EXPECT_TRUE(finds(doctor(test_keys), "failure", "config", {"absent.pem"}));
  configure("preload = 7\n");
  const Ran ran = doctor(test_keys + Words{"--params", dir / "absent"});
  EXPECT_TRUE(finds(ran, "failure", "config", {"cuzk.toml:6"}));
  EXPECT_TRUE(finds(ran, "failure", "keys", {"absent", "params fetch"}));
}

TEST_F(Doctor, WithTheSampleConfigAndNoKeyFolderTheFailureStandsAlone) {
  const Ran ran = filprove(Words{"doctor", "--json", "-c", data_path("../../packaging/cuzk.toml"), "--listen", listen,
                                 "--params", dir / "absent"} +
                           kCpu);
  EXPECT_TRUE(finds(ran, "failure", "keys", {dir / "absent", "params fetch"}));
  EXPECT_FALSE(finds(ran, "ok", "keys", {}));
  const json findings = json::parse(ran.out).at("findings");
  EXPECT_EQ(std::ranges::count_if(findings, [](const json& one) { return one["grade"] == "failure"; }), 1) << ran.out;
  EXPECT_EQ(ran.out.find("porep-32g"), std::string::npos) << ran.out;
}

TEST_F(Doctor, WarnsOfATokenFileThatEveryUserCanRead) {
  spill(dir / "api", "not a token");
  configure("[lotus]\nlisten = '127.0.0.1:0'\napi_info_file = '" + (dir / "api").string() + "'\nstate_dir = '" +
            (dir / "calls").string() + "'\n");
  fs::permissions(dir / "api", fs::perms(0644));
  EXPECT_TRUE(finds(doctor(without_proof), "warning", "lotus", {dir / "api", "mode is 644", "chmod o="}));
  fs::permissions(dir / "api", fs::perms(0640));
  EXPECT_FALSE(finds(doctor(without_proof), "warning", "lotus", {"chmod"}));
}

TEST_F(Doctor, NamesAVariableThatTheConfigOverrules) {
  const Ran ran = filprove(Words{"doctor", "--json", "-c", config} + kCpu + Words{"wpost-2k"},
                           {"FIL_PROOFS_PARAMETER_CACHE=/elsewhere"});
  EXPECT_TRUE(
      finds(ran, "warning", "config", {"srs.param_cache", "FIL_PROOFS_PARAMETER_CACHE=/elsewhere is not used"}));
}

TEST_F(Doctor, SaysWhatADaemonsReadinessWouldBeAndWhatARunningOnesIs) {
  EXPECT_TRUE(finds(doctor(test_keys), "warning", "readiness", {"would be degraded", "test keys"}));
  configure("", "readiness.required = ['winning-2k']\n");
  EXPECT_TRUE(finds(doctor(kCpu), "failure", "readiness", {"would be unable", "winning-2k, which is required"}));

  const Process daemon(program(), Words{"serve", "--config", config} + kCpu);
  ASSERT_TRUE(eventually([&] { return daemon.log().find("readiness: ") != std::string::npos; }));
  EXPECT_TRUE(finds(doctor(test_keys), "failure", "daemon", {"is unable: winning-2k, which is required"}));
}

TEST_F(Doctor, FindsABusyPortAnUnguardedOneAndAReplayFolderThatCannotBeMade) {
  EXPECT_TRUE(finds(doctor(test_keys), "ok", "port", {listen, "is free"}));
  const server::Listener other = server::Listener::bind({.host = "127.0.0.1"});
  const std::string port = std::to_string(other.address().port);
  configure("", "daemon.status_listen = '0.0.0.0:" + port + "'\nreplay.dir = '" + (config / "failed").string() + "'\n");
  const Ran ran = doctor(test_keys);
  EXPECT_TRUE(finds(ran, "failure", "port", {"another program listens on 0.0.0.0:" + port, "daemon.status_listen"}));
  EXPECT_TRUE(finds(ran, "warning", "access", {port, "allowed_networks"}));
  EXPECT_TRUE(finds(ran, "warning", "replay", {"Not a directory", "replay.dir"}));
}

TEST_F(Doctor, WarnsOfAnAddressThatSystemdDoesNotHold) {
  spill(dir / "systemctl", "#!/bin/sh\necho UnitFileState=enabled\necho 'Listen=" + listen + " (Stream)'\n");
  fs::permissions(dir / "systemctl", fs::perms::owner_all);
  const Words path{"PATH=" + dir.path().string()};
  EXPECT_TRUE(finds(doctor(test_keys, path), "ok", "port", {"systemd holds"}));
  listen = "127.0.0.1:9820";
  configure("");
  EXPECT_TRUE(
      finds(doctor(test_keys, path), "warning", "port", {"the daemon listens on " + listen, "ListenStream=" + listen}));
}

TEST_F(Doctor, WarnsOfAUnitThatEndsWithAProverThatTheKernelKills) {
  spill(dir / "systemctl", R"(#!/bin/sh
echo ActiveState=active
case "$*" in *cuzk.service) echo OOMPolicy=stop;; *filprove.service) echo OOMPolicy=continue;; esac)");
  fs::permissions(dir / "systemctl", fs::perms::owner_all);
  const Ran ran = doctor(test_keys, {"PATH=" + dir.path().string()});
  EXPECT_TRUE(finds(ran, "warning", "systemd", {"cuzk.service has OOMPolicy=stop", "OOMPolicy=continue"}));
  EXPECT_FALSE(finds(ran, "warning", "systemd", {"filprove.service"}));
  EXPECT_TRUE(finds(ran, "ok", "queue", {"is 1 GiB", "about 20 PoReps"}));
}

TEST_F(Doctor, TellsWhatALargerQueueTakesFromAnAutomaticBudget) {
  spill(config, "daemon.listen = '" + listen + "'\ndaemon.max_queue_size = '4GiB'\n");
  EXPECT_TRUE(finds(doctor(test_keys + Words{"--params", keys.path}), "ok", "queue", {"takes 3 GiB from"}));
}

TEST_F(Doctor, SaysToReplaceTheHostThatAMinerHasPrintedForItself) {
  const std::string port = std::to_string(server::Listener::bind({.host = "127.0.0.1"}).address().port);
  spill(dir / "api", "token:/ip4/127.0.0.1/tcp/" + port + "/http");
  configure("[lotus]\nlisten = '127.0.0.1:0'\napi_info_file = '" + (dir / "api").string() + "'\nstate_dir = '" +
            (dir / "calls").string() + "'\n");
  EXPECT_TRUE(finds(doctor(without_proof), "failure", "miner", {"on another machine, replace 127.0.0.1"}));
}

TEST_F(Doctor, AdvisesTheDownloadForTheSectorSizeOfTheConfig) {
  configure("preload = ['porep-64g']\n");
  fs::remove(keys.params_path(kExamined));
  EXPECT_TRUE(finds(doctor(without_proof), "failure", "keys", {"no key in", "params fetch 64GiB"}));
}

TEST_F(Doctor, SaysWhetherADerivedKeyIsThereAndInUse) {
  EXPECT_EQ(doctor(without_proof).out.find("derived"), std::string::npos);  // A PoSt would gain nothing.
  spill(keys.derived_path(kExamined), std::string(160, 'x'));
  EXPECT_TRUE(finds(doctor(without_proof), "warning", "wpost-2k", {"is not a derived key", "params derive wpost-2k"}));

  fs::remove(keys.derived_path(kExamined));
  ASSERT_TRUE(
      succeeds(filprove(Words{"params", "derive", "wpost-2k", "--params", keys.path, "--from-trapdoor"} + test_keys)));
  EXPECT_TRUE(finds(doctor(without_proof), "ok", "wpost-2k", {"derived key (version 1) is ready to use"}));

  configure("preload = ['wpost-2k']\n", "readiness.rehearsal_interval = 0\n");
  const Process daemon(program(), Words{"serve", "--config", config} + test_keys);
  ASSERT_TRUE(
      eventually([&] { return filprove({"status", "--server", listen}).out.find("is in use") != std::string::npos; }));
  EXPECT_TRUE(finds(doctor(without_proof), "ok", "wpost-2k", {"derived key (version 1) is in use"}));
}

TEST(DoctorsDerivedKeyCheck, GivesTheCommandItsCostAndTheGainIfOneIsMissingOrOld) {
  using enum filecoin::DerivedStatus::State;
  const filecoin::CircuitId porep = filecoin::CircuitId::parse("porep-32g");
  const auto examine = [&](filecoin::DerivedStatus::State state, uint32_t version) {
    return cli::examine_derived({"/my keys"}, {.circuit = porep, .state = state, .version = version}).value();
  };
  for (const cli::Finding& finding : {examine(absent, 0), examine(old, 1)}) {
    EXPECT_EQ(finding.grade, Grade::warning);
    EXPECT_EQ(finding.mend, "Run `filprove params derive porep-32g --params '/my keys'`. " +
                                filecoin::deriving_gain(porep.kind) + ' ' + filecoin::deriving_cost(porep));
  }
  EXPECT_TRUE(examine(old, 1).text.ends_with("but version 2 is faster"));
  EXPECT_EQ(examine(current, 2).grade, Grade::ok);
}

TEST(DoctorsDerivedKeyCheck, DoesNotAdviseDerivingAFileThatOnlyCannotBeRead) {
  const filecoin::DerivedStatus unreadable{
      .circuit = kExamined, .state = filecoin::DerivedStatus::State::unusable, .fix = filecoin::kFixUnreadable};
  const cli::Finding finding = cli::examine_derived({"/keys"}, unreadable).value();
  EXPECT_EQ(finding.grade, Grade::warning);
  EXPECT_EQ(finding.mend, filecoin::kFixUnreadable);
  EXPECT_EQ(cli::mend_unused({"/keys"}, unreadable), filecoin::kFixUnreadable);
  EXPECT_TRUE(cli::mend_unused({"/keys"}, {.circuit = kExamined}).starts_with("Delete /keys/"));
}

TEST(DoctorsRamCheck, NamesTheWindowPoStKeysShareOnlyBesideASmallGpu) {
  const auto examine = [](const std::vector<uint64_t>& cards) {
    return cli::examine_pinned_ram(filecoin::CircuitId::parse("wpost-32g"), {.memory_budget = 120 * kGiB}, cards);
  };
  EXPECT_TRUE(examine({80 * kGiB, 24 * kGiB}).value().text.starts_with("the daemon keeps 4"));
  EXPECT_FALSE(examine({140 * kGiB}));
  EXPECT_FALSE(examine({}));
}

TEST_F(Doctor, FailsWithoutAGpuAndTriesNoProofOnTheCpu) {
  const Ran ran = doctor({"--test-keys", "--full"}, {"CUDA_VISIBLE_DEVICES="});
  EXPECT_TRUE(finds(ran, "failure", "driver", {"no GPU can be used"}));
  EXPECT_TRUE(finds(ran, "failure", "wpost-2k", {"no proof was tried"}));
}

TEST_F(Doctor, ProvesOnEachCard) {
  const cuda::Devices devices = cuda::find_devices();
  if (devices.usable.empty()) GTEST_SKIP() << "no GPU: " << devices.why_none;
  const Ran ran = doctor({"--test-keys", "--full", "--kernels", "xyzz"});
  EXPECT_TRUE(succeeds(ran)) << ran.out;
  if (ran.out.find("Another process") == std::string::npos) {
    EXPECT_NE(ran.out.find("its kernels are xyzz,"), std::string::npos) << ran.out;
  }
  EXPECT_NE(ran.out.find(devices.usable.back().name), std::string::npos) << ran.out;
  EXPECT_TRUE(finds(ran, "ok", "wpost-2k", {"proved and verified"}));
}

TEST(DoctorsGpuTest, RunsTheChosenKernelsAndNamesTheSettingIfOnlyTheyFail) {
  Controls controls, urgent;
  controls.vram = 24 * kGiB;
  controls.remember = controls.fast_methods_are_wrong = true;
  Words opened;
  const auto open = [&](const cuda::KernelChoice& kernels) {
    machine::Hardware hardware = gated_hardware(controls, urgent);
    hardware.lanes.front().backend->keep_to_plain_methods(opened.emplace_back(kernels.text()) == "xyzz,plain");
    return hardware;
  };
  const cli::GpuTest test = cli::test_gpu({open, [](ThreadPool&) { return cuda::KernelChoice{true, false}; }});
  EXPECT_EQ(opened, (Words{"xyzz,plain", "affine,plain"}));
  EXPECT_EQ(test.of_gpu.grade, Grade::ok);
  EXPECT_EQ(test.of_fast_kernels.grade, Grade::warning);
  EXPECT_TRUE(test.of_fast_kernels.text.starts_with("its plain kernels work, but its fast ones fail"));
  EXPECT_TRUE(test.of_fast_kernels.mend.starts_with(R"(Set gpus.kernels = "xyzz,plain")"));
}

TEST(Host, FewCoresAreAWarningThatNamesTheCgroup) {
  EXPECT_EQ(cli::examine_cores(4, {}).grade, Grade::ok);
  EXPECT_EQ(cli::examine_cores(2, {}).grade, Grade::warning);
  const cli::Finding limited = cli::examine_cores(64, {.cores = 1.5});
  EXPECT_EQ(limited.grade, Grade::warning);
  EXPECT_TRUE(limited.text.starts_with("64 cores, of which the cgroup allows 1.5")) << limited.text;
}

TEST(Host, ABudgetAboveTheRamOrTheCgroupIsAFailure) {
  EXPECT_EQ(cli::examine_memory(256 * kGiB, {}, 256 * kGiB).grade, Grade::ok);
  EXPECT_EQ(cli::examine_memory(256 * kGiB, {}, 257 * kGiB).grade, Grade::failure);
  const cli::Finding limited = cli::examine_memory(256 * kGiB, {.memory_bytes = 64 * kGiB}, 100 * kGiB);
  EXPECT_EQ(limited.grade, Grade::failure);
  EXPECT_TRUE(limited.mend.ends_with("MemoryMax")) << limited.mend;
}

TEST(Host, ANarrowOrSlowLinkIsAWarningButAnIdleOneIsNot) {
  const TempDir port;
  const fs::path card = port / "0000:c1:00.0";
  const auto link = [&](const char* width, const char* port_speed) {
    spill(card / "current_link_width", width);
    spill(port / "max_link_speed", port_speed);
    return cli::examine_link("gpu0", card);
  };
  EXPECT_EQ(cli::examine_link("gpu0", card).text, "this system does not show its PCIe link");
  fs::create_directory(card);
  spill(card / "max_link_width", "16\n");
  spill(card / "max_link_speed", "32.0 GT/s PCIe\n");
  spill(card / "current_link_speed", "2.5 GT/s PCIe\n");
  EXPECT_EQ(link("16\n", "16.0 GT/s PCIe\n").text, "PCIe x16 at up to 16 GT/s");
  EXPECT_EQ(link("4\n", "16.0 GT/s PCIe\n").grade, Grade::warning);
  EXPECT_EQ(link("16\n", "5.0 GT/s PCIe\n").grade, Grade::warning);
}

}  // namespace
}  // namespace filprove::test
