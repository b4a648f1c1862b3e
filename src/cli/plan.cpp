// filprove plan
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/keys/catalog.hpp"
#include "cli/setting_flags.hpp"
#include "cuda/backend.hpp"
#include "filecoin/engine.hpp"
#include "filecoin/key_origin.hpp"
#include "machine/cards.hpp"

namespace filprove::cli {
namespace {

using filecoin::CircuitId;

struct PlanFlags {
  std::vector<CircuitId> circuits;
  std::vector<uint64_t> cards;
  SettingFlags settings;
  bool json = false;
};

struct Machine {
  machine::Budgets budgets;
  std::vector<machine::LaneInfo> lanes;
};

struct KeyOnLane {
  const machine::LaneInfo* info;
  machine::KeyPlan planned;
};

struct PlannedKey {
  std::string name;
  uint64_t witness_bytes = 0;  // of one job
  std::vector<KeyOnLane> lanes;
  std::vector<std::pair<std::string, std::string>> refusals;  // the cards that are too small, and why
};
using Keys = std::vector<const PlannedKey*>;

// The keys that want some memory, and whether they take turns in it.
struct Turns {
  std::string memory;  // "RAM", or a card's name
  bool all_fit = true;
  std::vector<std::pair<std::string, std::string>> never_together;
};

std::vector<uint64_t> parse_cards(const std::string& text) {
  std::vector<uint64_t> cards;
  for (const settings::Value& size : settings::Value{text}.list()) cards.push_back(size.size_above_zero());
  if (cards.empty() || cards.size() > machine::kMostLanes)
    fail(Fault::usage, "name 1 to {} cards", machine::kMostLanes);
  return cards;
}

// The VRAM of each card that the daemon would use, unless the flags describe another machine.
std::vector<uint64_t> cards_to_plan_for(const PlanFlags& flags) {
  if (!flags.cards.empty()) return flags.cards;
  const settings::Config& config = flags.settings.config();
  const cuda::Devices devices =
      config.vram_budget && flags.settings.has("--vram") ? cuda::Devices() : cuda::find_devices();
  const machine::CardChoice choice = machine::choose_cards(config.hardware.devices, devices.usable);
  std::vector<uint64_t> cards;
  std::set<int> seen;
  for (const cuda::Device& card : choice.cards) {
    if (seen.insert(card.ordinal).second) cards.push_back(card.memory_bytes);
  }
  if (!cards.empty()) return cards;
  if (config.vram_budget) return {*config.vram_budget + kGiB};  // a card with room to spare
  fail(Fault::usage, "--vram or --cards is required, as no GPU can be used: {}",
       devices.usable.empty() ? devices.why_none : "those in gpus.devices are missing");
}

// Its cards have nothing else on them.
Machine machine_of(const PlanFlags& flags, bool first_card_only) {
  std::vector<uint64_t> cards = cards_to_plan_for(flags);
  if (first_card_only) cards.resize(1);
  return {flags.settings.config().budgets(), machine::idle_lanes(cards)};
}

// Fails with Fault::memory if no card can take it.
PlannedKey plan_on(const Machine& machine, CircuitId id) {
  const machine::KeyDemand demand = filecoin::key_demand(id);
  const machine::PlanFunction plan_for = [id](uint32_t batch, groth16::Budget budget) {
    return groth16::plan_for_gpu(*filecoin::circuit(id), batch, budget);
  };
  PlannedKey key{demand.name, demand.job_witness_bytes()};
  for (size_t index = 0; index < machine.lanes.size(); ++index) {
    const machine::LaneInfo& info = machine.lanes[index];
    if (info.urgent != (id.kind == filecoin::Kind::winning_post)) continue;
    try {
      key.lanes.push_back({&info, machine::plan_key(machine.budgets, machine.lanes, index, demand, plan_for)});
    } catch (const Error& error) {
      if (error.fault() != Fault::memory) throw;
      key.refusals.emplace_back(info.name, error.what());
    }
  }
  if (key.lanes.empty()) throw Error(Fault::memory, key.refusals.front().second);
  return key;
}

uint64_t host_bytes(const Keys& keys) {
  uint64_t bytes = 0;
  for (const PlannedKey* key : keys) {
    std::vector<machine::KeyPlan> plans;
    std::ranges::transform(key->lanes, std::back_inserter(plans), &KeyOnLane::planned);
    bytes += machine::ram_bytes(plans);
  }
  return bytes;
}

Turns turns_in(const std::string& memory, const Keys& keys, const std::function<bool(const Keys&)>& fit) {
  Turns turns{memory, keys.size() < 2 || fit(keys)};
  for (size_t i = 0; i < keys.size(); ++i) {
    for (size_t j = i + 1; j < keys.size(); ++j) {
      if (!fit({keys[i], keys[j]})) turns.never_together.emplace_back(keys[i]->name, keys[j]->name);
    }
  }
  return turns;
}

std::vector<Turns> turns_of(const Machine& machine, const std::vector<PlannedKey>& keys) {
  std::vector<Turns> all;
  for (const machine::LaneInfo& info : machine.lanes) {
    Keys here;
    for (const PlannedKey& key : keys) {
      if (std::ranges::count(key.lanes, &info, &KeyOnLane::info) != 0) here.push_back(&key);
    }
    const auto fit_card = [&](const Keys& some) {
      uint64_t bytes = 0, room = 0;
      for (const PlannedKey* key : some) {
        const machine::KeyPlan& planned = std::ranges::find(key->lanes, &info, &KeyOnLane::info)->planned;
        bytes += planned.plan.device_bytes;
        room = std::max(room, planned.lane_vram);
      }
      return bytes <= room;
    };
    if (!here.empty()) all.push_back(turns_in(info.name, here, fit_card));
  }

  Keys budgeted;
  for (const PlannedKey& key : keys) {
    if (!key.lanes.front().info->urgent) budgeted.push_back(&key);
  }
  all.push_back(turns_in("RAM", budgeted, [&](const Keys& some) {
    const uint64_t witnesses = std::ranges::max(some, {}, &PlannedKey::witness_bytes)->witness_bytes;
    return host_bytes(some) + witnesses <= machine.budgets.memory_budget;
  }));
  return all;
}

Json places_json(const groth16::Plan& plan) {
  const groth16::Placement bytes = plan.key_bytes();
  return Json::object().set("resident", bytes.resident).set("pinned", bytes.pinned).set("reread", bytes.reread);
}

std::string places_text(const groth16::Plan& plan) {
  const groth16::Placement bytes = plan.key_bytes();
  return fmt::format("{} in VRAM, {} in pinned RAM, {} read from its file at each use", format_size(bytes.resident),
                     format_size(bytes.pinned), format_size(bytes.reread));
}

uint64_t vram_of(const Machine& machine) { return machine.budgets.vram_budget.value_or(machine.lanes[0].card.total); }

void print_key_json(const Machine& machine, const PlannedKey& key) {
  const groth16::Plan& plan = key.lanes.front().planned.plan;
  Json::object()
      .set("circuit", key.name)
      .set("vram_budget", vram_of(machine))
      .set("memory_budget", machine.budgets.memory_budget)
      .set("device_bytes", plan.device_bytes)
      .set("host_bytes", plan.host_bytes)
      .set("witness_bytes", key.witness_bytes)
      .set("key_bytes", places_json(plan))
      .set("batch", plan.batch)
      .set("witness_slots", plan.witness_slots)
      .set("parks", plan.parks)
      .set("chunk_bytes", plan.chunk_bytes)
      .set("arena_bytes", plan.arena_bytes)
      .print();
}

void print_key_text(const Machine& machine, const PlannedKey& key) {
  const groth16::Plan& plan = key.lanes.front().planned.plan;
  fmt::print("{} in {} of VRAM and {} of RAM\n", key.name, format_size(vram_of(machine)),
             format_size(machine.budgets.memory_budget));
  fmt::print("key       {}\n", places_text(plan));
  fmt::print("VRAM      {}: that part of the key, {} for the circuit and witnesses ({} kept), {} to work in\n",
             format_size(plan.device_bytes), format_size(plan.circuit_bytes), plan.witness_slots,
             format_size(plan.arena_bytes));
  fmt::print("RAM       {}, and {} for one job's witnesses\n", format_size(plan.host_bytes),
             format_size(key.witness_bytes));
  fmt::print("batch     {} in one pass of sums\n", plan.batch);
  if (plan.streams()) fmt::print("chunks    {} each\n", format_size(plan.chunk_bytes));
  if (plan.parks) fmt::print("quotient  one vector waits in pinned RAM between transforms\n");
}

void print_machine_json(const Machine& machine, const std::vector<PlannedKey>& keys) {
  Json all_keys = Json::array(), all_turns = Json::array();
  for (const PlannedKey& key : keys) {
    Json lanes = Json::array();
    for (const auto& [info, planned] : key.lanes) {
      lanes.push(Json::object()
                     .set("lane", info->name)
                     .set("device_bytes", planned.plan.device_bytes)
                     .set("key_bytes", places_json(planned.plan)));
    }
    for (const auto& [lane, why] : key.refusals) lanes.push(Json::object().set("lane", lane).set("refusal", why));
    all_keys.push(Json::object()
                      .set("circuit", key.name)
                      .set("host_bytes", host_bytes({&key}))
                      .set("witness_bytes", key.witness_bytes)
                      .set("lanes", lanes));
  }
  for (const Turns& turns : turns_of(machine, keys)) {
    Json pairs = Json::array();
    for (const auto& [one, other] : turns.never_together) pairs.push(Json::array().push(one).push(other));
    all_turns.push(
        Json::object().set("memory", turns.memory).set("all_fit", turns.all_fit).set("never_together", pairs));
  }
  Json::object()
      .set("memory_budget", machine.budgets.memory_budget)
      .set("keys", all_keys)
      .set("turns", all_turns)
      .print();
}

void print_machine_text(const Machine& machine, const std::vector<PlannedKey>& keys) {
  for (const PlannedKey& key : keys) {
    fmt::print("{}\n", key.name);
    for (const auto& [info, planned] : key.lanes) fmt::print("  {:<12} {}\n", info->name, places_text(planned.plan));
    for (const auto& [lane, why] : key.refusals) fmt::print("  {:<12} {}\n", lane, why);
    fmt::print("  {:<12} {} for all GPUs, and {} for one job's witnesses\n", "RAM", format_size(host_bytes({&key})),
               format_size(key.witness_bytes));
  }
  fmt::print("With a memory budget of {}\n", format_size(machine.budgets.memory_budget));
  for (const Turns& turns : turns_of(machine, keys)) {
    fmt::print("  {:<12} {}\n", turns.memory,
               turns.all_fit ? "holds all its keys at once"
                             : "is too small for all its keys, so some are loaded again and again");
    for (const auto& [one, other] : turns.never_together) fmt::print("  {:<12}   never {} with {}\n", "", one, other);
  }
}

void show(const PlanFlags& flags) {
  const bool is_one_key = flags.circuits.size() == 1 && flags.cards.empty();
  const Machine machine = machine_of(flags, is_one_key);
  std::vector<PlannedKey> keys;
  keys.reserve(flags.circuits.size());
  for (const CircuitId id : flags.circuits) keys.push_back(plan_on(machine, id));
  if (is_one_key) return (flags.json ? print_key_json : print_key_text)(machine, keys.front());
  (flags.json ? print_machine_json : print_machine_text)(machine, keys);
}

}  // namespace

void add_plan(Command& program) {
  Command command = program.subcommand("plan", "Show where keys would live on a machine, within given budgets");
  command.footer(
      R"(One key gets its details on one GPU. Several keys, or --cards, get the whole machine, and which keys
do not fit together. With --vram or --cards it needs no GPU.

Examples:
  filprove plan porep-32g --vram 15GiB --memory 64GiB
  filprove plan 32GiB --cards 24GiB,24GiB --memory 123GiB)");
  const auto flags = std::make_shared<PlanFlags>();
  const auto take = [flags](const std::string& text) { choose_circuits(text, flags->circuits); };
  command.option("ID|SIZE", "", kChoiceHelp, take).required().repeated();
  command.option("--cards", "SIZE,SIZE...", "Each GPU's VRAM. Default: this machine's GPUs",
                 [flags](const std::string& text) { flags->cards = parse_cards(text); });
  flags->settings.declare(command, {"--vram", "--memory"});
  command.flag("--json", "Print JSON", flags->json);
  command.action([flags] {
    show(*flags);
    return 0;
  });
}

}  // namespace filprove::cli
