#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/params.hpp"
#include "cli/progress_display.hpp"
#include "cli/setting_flags.hpp"
#include "cpu/group_arithmetic.hpp"
#include "cuda/group_arithmetic.hpp"
#include "derive/derivation.hpp"
#include "derive/from_trapdoor.hpp"

namespace filprove::cli {
namespace {

struct Derive {
  filecoin::CircuitId id{};
  SettingFlags settings;
  bool from_trapdoor = false;
  bool json = false;
};

// On the first lane's card, or on the CPU.
std::unique_ptr<groth16::GroupArithmetic> open_arithmetic(const Derive& flags, const machine::Hardware& hardware) {
  const machine::Device& device = hardware.lanes.front();
  const groth16::Backend::Memory vram = device.backend->memory();
  if (vram.total == 0) return cpu::make_group_arithmetic(*hardware.pool);
  const uint64_t available = vram.free + groth16::kContextBytes;
  const size_t capacity =
      cuda::group_capacity_within(std::min(flags.settings.config().vram_budget.value_or(available), available));
  return cuda::make_group_arithmetic(device.ordinal, *hardware.pool, capacity);
}

void require_ram(const Derive& flags, uint64_t needed) {
  const uint64_t budget = flags.settings.config().budgets().memory_budget;
  if (needed <= budget) return;
  fail(Fault::memory, "deriving the key for {} takes {} of RAM, and the memory budget is {}", flags.id.name(),
       format_size(needed), format_size(budget));
}

// Returns whether there was anything to do.
bool derive_unless_there(const Derive& flags, const filecoin::KeyFolder& folder) {
  folder.require_params(flags.id);
  const std::shared_ptr<const r1cs::Circuit> circuit = filecoin::circuit(flags.id);
  const groth16::KeyFile official(folder.params_path(flags.id), *circuit);
  folder.require_trusted(flags.id, official.verifying_key(), folder.params_path(flags.id));

  machine::HardwareOptions options = flags.settings.config().hardware;
  options.first_only = true;
  const machine::Hardware hardware = machine::Hardware::open(options);
  const std::filesystem::path output = folder.derived_path(flags.id);
  if (derive::is_derived(output, official, *circuit, *hardware.pool)) return false;

  ProgressDisplay display;
  const auto show = [&](uint64_t done, uint64_t total) {
    display.show("deriving the key", double(done) / double(total));
  };
  if (flags.from_trapdoor) {
    require_ram(flags, derive::trapdoor_host_bytes(*circuit, hardware.pool->size()));
    derive::derive_from_trapdoor(official, circuit, output, *hardware.lanes.front().backend, *hardware.pool, show);
    return true;
  }
  const auto arithmetic = open_arithmetic(flags, hardware);
  require_ram(flags, derive::host_bytes(*circuit, arithmetic->capacity()));
  derive::derive_key(official, *circuit, output, *arithmetic, *hardware.pool, show);
  return true;
}

int run(const Derive& flags) {
  const Clock::time_point start = Clock::now();
  const filecoin::KeyFolder folder = flags.settings.keys();
  const bool made = derive_unless_there(flags, folder);
  const double seconds = seconds_between(start, Clock::now());

  const std::filesystem::path path = folder.derived_path(flags.id);
  const uint64_t bytes = std::filesystem::file_size(path);
  if (flags.json) {
    Json::object()
        .set("circuit", flags.id.name())
        .set("derived", path.string())
        .set("made", made)
        .set("bytes", bytes)
        .set("seconds", seconds)
        .print();
  } else if (made) {
    fmt::print("Derived the key for {} in {:.1f} s: {} in {}\n", flags.id.name(), seconds, format_size(bytes),
               path.string());
    fmt::print("filprove uses it from the next time that it loads the key. Keep the .params file beside it.\n");
  } else {
    fmt::print("The derived key for {} is there already, and its checksum is right: {}\n", flags.id.name(),
               path.string());
  }
  return 0;
}

}  // namespace

void add_derive(Command& params) {
  Command command = params.subcommand("derive", "Make a key's derived form, which gives the same proofs for less work");
  command.footer(R"(It is meant for PoRep and SnapDeals. It reads NAME.params and writes NAME.derived beside it.
Run it again to go on after an interruption, or to check the finished file.

Example:
  filprove params derive porep-32g)");
  const auto flags = std::make_shared<Derive>();
  const auto take_id = [flags](const std::string& text) { flags->id = filecoin::CircuitId::parse(text); };
  command.option("ID", "", kCircuitIdHelp, take_id).required();
  flags->settings.declare(command,
                          {"--params", "--test-keys", "--backend", "--devices", "--threads", "--vram", "--memory"});
  command.flag("--from-trapdoor", "For benchmarks: the quick way, which only a test key allows", flags->from_trapdoor);
  command.flag("--json", "Print JSON", flags->json);
  command.action([flags] { return run(*flags); });
}

}  // namespace filprove::cli
