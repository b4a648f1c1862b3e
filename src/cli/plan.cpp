#include "groth16/plan.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/engine_flags.hpp"
#include "cli/json.hpp"
#include "cuda/backend.hpp"
#include "engine/vram.hpp"

namespace filprove::cli {
namespace {

struct ShowPlan {
  filecoin::CircuitId id{};
  MemoryFlags memory;
  bool json = false;
};

struct Planned {
  uint64_t vram = 0, memory = 0, witnesses = 0;
  groth16::Plan plan;
};

// Without --vram, as for the first card with nothing else on it.
uint64_t vram_for_keys(const ShowPlan& flags, const engine::Options& options, Planned& planned) {
  if (options.vram_budget) {
    planned.vram = *options.vram_budget;
  } else {
    const cuda::Devices devices = cuda::find_devices();
    if (devices.usable.empty()) fail(Fault::usage, "--vram is required, as no GPU can be used: {}", devices.why_none);
    planned.vram = devices.usable.front().memory_bytes;
  }
  const uint64_t total = options.vram_budget ? 2 * planned.vram : planned.vram;  // A budget's card has room to spare.
  const engine::Card card{.total = total, .available = total};
  if (flags.id.kind == filecoin::Kind::winning_post) return engine::urgent_lane_vram(card, options.vram_budget, 0);
  return engine::less(engine::shared_lane_vram(card, options.vram_budget),
                      options.vram_budget ? 0 : options.vram_reserve);
}

Planned make_plan(const ShowPlan& flags) {
  engine::Options options;
  flags.memory.apply(options);
  Planned planned{.memory = options.memory_budget};
  const uint64_t vram = vram_for_keys(flags, options, planned);
  const std::shared_ptr<const r1cs::Circuit> circuit = filecoin::circuit(flags.id);
  planned.witnesses = flags.id.partitions() * r1cs::Witness::bytes(*circuit->wide());
  if (planned.witnesses > planned.memory) {
    fail(Fault::memory, "the witnesses of {} alone take {}, and the memory budget is {}", flags.id.name(),
         format_size(planned.witnesses), format_size(planned.memory));
  }
  planned.plan =
      groth16::plan_for_gpu(*circuit, flags.id.partitions(), {vram, planned.memory - planned.witnesses, true});
  return planned;
}

void print_json(filecoin::CircuitId id, const Planned& planned) {
  const groth16::Plan& plan = planned.plan;
  const groth16::Placement key = plan.key_bytes();
  Json::object()
      .set("circuit", id.name())
      .set("vram_budget", planned.vram)
      .set("memory_budget", planned.memory)
      .set("device_bytes", plan.device_bytes)
      .set("host_bytes", plan.host_bytes)
      .set("witness_bytes", planned.witnesses)
      .set("key_bytes",
           Json::object().set("resident", key.resident).set("pinned", key.pinned).set("reread", key.reread))
      .set("batch", plan.batch)
      .set("witness_slots", plan.witness_slots)
      .set("parks", plan.parks)
      .set("chunk_bytes", plan.chunk_bytes)
      .set("sort_entries", plan.sort_entries)
      .set("arena_bytes", plan.arena_bytes)
      .print();
}

void print_text(filecoin::CircuitId id, const Planned& planned) {
  const groth16::Plan& plan = planned.plan;
  const groth16::Placement key = plan.key_bytes();
  fmt::print("{} in {} of VRAM and {} of RAM\n", id.name(), format_size(planned.vram), format_size(planned.memory));
  fmt::print("key       {} in VRAM, {} in pinned RAM, {} read from its file at each use\n", format_size(key.resident),
             format_size(key.pinned), format_size(key.reread));
  fmt::print("VRAM      {}: that part of the key, {} for the circuit and witnesses ({} kept), {} to work in\n",
             format_size(plan.device_bytes), format_size(plan.circuit_bytes), plan.witness_slots,
             format_size(plan.arena_bytes));
  fmt::print("RAM       {}, and {} for one job's witnesses\n", format_size(plan.host_bytes),
             format_size(planned.witnesses));
  fmt::print("batch     {} in one pass of sums\n", plan.batch);
  if (plan.streams()) fmt::print("chunks    {} each\n", format_size(plan.chunk_bytes));
  if (plan.parks) fmt::print("quotient  one vector waits in pinned RAM between transforms\n");
}

}  // namespace

void add_plan(Command& program) {
  Command command = program.subcommand("plan", "Show where a key would live on a GPU, within given budgets");
  command.footer("With --vram it needs no GPU.\n\nExample:\n  filprove plan porep-32g --vram 15GiB --memory 64GiB");
  const auto flags = std::make_shared<ShowPlan>();
  const auto take_id = [flags](const std::string& text) { flags->id = filecoin::CircuitId::parse(text); };
  command.option("ID", "", kCircuitIdHelp, take_id).required();
  flags->memory.declare(command);
  command.flag("--json", "Print JSON", flags->json);
  command.action([flags] {
    (flags->json ? print_json : print_text)(flags->id, make_plan(*flags));
    return 0;
  });
}

}  // namespace filprove::cli
