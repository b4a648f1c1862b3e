#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/params.hpp"
#include "cli/progress_display.hpp"
#include "cli/setting_flags.hpp"
#include "cli/statements.hpp"
#include "filecoin/verify.hpp"

// The C1 output of a sector that the Rust library sealed.
asm(".pushsection .rodata\n"
    "filprove_demo_c1: .incbin \"" FILPROVE_DEMO_C1
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char filprove_demo_c1[];

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;

constexpr filecoin::CircuitId kCircuit{filecoin::Kind::porep, 2 * kKiB};
constexpr uint64_t kMiner = 1976196;
constexpr uint64_t kSector = 8503;

struct Demo {
  std::optional<fs::path> folder;
  SettingFlags settings;
  bool json = false;
};

// A new folder for the key. It goes when this object does, and also when a signal ends the process.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "filprove-demo-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail(Fault::system, "cannot make {}: {}", name, std::strerror(errno));
    const filecoin::KeyFolder keys{name};
    paths_ = {keys.params_path(kCircuit), keys.vk_path(kCircuit), keys.path};
    handle_signals([](int signal) {
      remove_all();
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    });
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  ~ScratchFolder() {
    remove_all();
    handle_signals(SIG_DFL);
  }

  const fs::path& path() const { return paths_.back(); }

 private:
  static void handle_signals(void (*handler)(int)) {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handler);
  }

  static void remove_all() {
    for (const fs::path& path : paths_) unlink(path.c_str());
    rmdir(paths_.back().c_str());
  }

  static inline std::array<fs::path, 3> paths_;
};

int run(const Demo& flags) {
  const Clock::time_point start = Clock::now();
  const auto tell = [&](const std::string& news) {
    if (!flags.json) fmt::print("[{:5.1f} s] {}\n", seconds_between(start, Clock::now()), news);
    std::fflush(stdout);
  };
  std::optional<ScratchFolder> scratch;
  const filecoin::KeyFolder keys{flags.folder ? *flags.folder : scratch.emplace().path(), filecoin::TestKeys::allow};
  machine::Hardware hardware = machine::Hardware::open(flags.settings.config().hardware);
  const std::string device = hardware.lanes.front().backend->name();

  if (!keys.has_params(kCircuit)) {
    tell(fmt::format("Making a test key for {} in {}, on: {}", kCircuit.name(), keys.path.string(), device));
    write_test_key(kCircuit, keys.path, hardware);
  }
  tell(fmt::format("Proving sector {} of miner {}, a sealed 2 KiB sector", kSector, kMiner));
  const ByteView c1 = as_bytes(filprove_demo_c1);
  const Prover::Reply reply = prove_showing_progress(
      *local_prover({.keys = keys}, std::move(hardware)),
      {.kind = kCircuit.kind, .miner = kMiner, .sector = kSector, .vanilla = {Bytes(c1.begin(), c1.end())}});
  tell("Proof: " + to_hex(reply.proof));

  filecoin::require_valid(filecoin::public_inputs(reply.statement.value()), reply.proof, keys);
  tell("The proof is valid, by its public values and the verifying key alone");
  if (flags.json) {
    Json::object()
        .set("valid", true)
        .set("proof", to_hex(reply.proof))
        .set("public", to_json(*reply.statement))
        .print();
  }
  return 0;
}

}  // namespace

void add_demo(Command& program) {
  Command command = program.subcommand("demo", "Make a test key, prove a sealed 2 KiB sector, and verify the proof");
  command.footer("It needs no GPU, no network and no other file, and 1.1 GB of disk for the key.");
  const auto flags = std::make_shared<Demo>();
  command.option("--folder", "DIR", "Keep the test key here, and use it again. Default: a temporary folder",
                 flags->folder);
  flags->settings.declare(command, {"--backend", "--devices", "--kernels", "--threads"});
  command.flag("--json", "Print the proof and its public values as JSON", flags->json);
  command.action([flags] { return run(*flags); });
}

}  // namespace filprove::cli
