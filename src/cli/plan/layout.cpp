#include "cli/plan/layout.hpp"

#include <algorithm>
#include <map>
#include <variant>

#include "base/error.hpp"
#include "derive/derived_key.hpp"
#include "filecoin/key_origin.hpp"
#include "groth16/key_file.hpp"

namespace filprove::cli::sizing {
namespace {

using PlacedKeys = std::vector<const PlacedKey*>;

// Only the two sizes differ between the budgets for one key.
machine::PlanFunction remembering_plans(filecoin::CircuitId id) {
  using Answer = std::variant<groth16::Plan, Error>;
  const auto answers = std::make_shared<std::map<std::pair<uint64_t, uint64_t>, Answer>>();
  return [id, answers](uint32_t batch, groth16::Budget budget) {
    const std::pair question(budget.device_bytes, budget.host_bytes);
    if (!answers->contains(question)) {
      try {
        answers->emplace(question, groth16::plan_for_gpu(*filecoin::circuit(id), batch, budget));
      } catch (const Error& refusal) {
        answers->emplace(question, refusal);
      }
    }
    const Answer& answer = answers->at(question);
    if (const Error* refusal = std::get_if<Error>(&answer)) throw Error(*refusal);
    return std::get<groth16::Plan>(answer);
  };
}

void count_turns(Turns& turns, const std::function<uint64_t(const PlacedKeys&)>& bytes_of) {
  const PlacedKeys& keys = turns.keys;
  turns.wanted = bytes_of(keys);
  for (size_t i = 0; i < keys.size(); ++i) {
    for (size_t j = i + 1; j < keys.size(); ++j) {
      if (bytes_of({keys[i], keys[j]}) > turns.room)
        turns.never_together.emplace_back(keys[i]->name(), keys[j]->name());
    }
  }
}

// A key that needs the VRAM reserve has more room than the others. They may push it out once, but it comes back beside
// them, so the most room counts.
Turns turns_on(const std::string& lane, const std::vector<PlacedKey>& keys) {
  Turns turns{lane};
  std::map<const PlacedKey*, uint64_t> device_bytes;
  for (const PlacedKey& key : keys) {
    const auto here = std::ranges::find(key.lanes, lane, &PlacedKey::OnLane::lane);
    if (here == key.lanes.end()) continue;
    turns.card = here->card;
    turns.keys.push_back(&key);
    turns.room = std::max(turns.room, here->planned.lane_vram);
    device_bytes[&key] = here->planned.plan.device_bytes;
  }
  count_turns(turns, [&](const PlacedKeys& some) {
    uint64_t bytes = 0;
    for (const PlacedKey* key : some) bytes += device_bytes[key];
    return bytes;
  });
  return turns;
}

// WinningPoSt is outside the memory budget.
Turns turns_in_ram(uint64_t budget, const std::vector<PlacedKey>& keys) {
  Turns turns{.memory = "RAM", .room = budget};
  for (const PlacedKey& key : keys) {
    if (key.fits() && !key.key->is_urgent()) turns.keys.push_back(&key);
  }
  count_turns(turns, [](const PlacedKeys& some) {
    uint64_t bytes = 0, witnesses = 0;
    for (const PlacedKey* key : some) {
      bytes += key->host_bytes();
      witnesses = std::max(witnesses, key->key->demand.job_witness_bytes());
    }
    return bytes + witnesses;
  });
  return turns;
}

}  // namespace

Key::Key(const filecoin::KeyFolder& folder, filecoin::CircuitId id, std::optional<groth16::Form> form)
    : derived(filecoin::examine_derived_key(folder, id)),
      demand(filecoin::key_demand(id, form.value_or(derived.form()))),
      plan_for(remembering_plans(id)) {}

uint64_t Key::file_bytes() const {
  const auto circuit = filecoin::circuit(derived.circuit);
  const uint64_t official = groth16::KeyLayout(*circuit).file_bytes();
  if (!is_derived()) return official;
  return official + derive::key_contents(*circuit, {}, groth16::best_offsets(*circuit)).file_bytes();
}

PlacedKey::PlacedKey(const Machine& machine, const Key& its_key) : key(&its_key) {
  const machine::Budgets budgets = machine.budgets();
  const std::vector<machine::LaneInfo> all = machine::idle_lanes(machine.cards);
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index].urgent != key->is_urgent()) continue;
    const size_t card = all[index].urgent ? 0 : index;
    try {
      machine::KeyPlan planned = machine::plan_key(budgets, all, index, key->demand, key->plan_for);
      lanes.push_back({all[index].name, card, planned});
    } catch (const Error& error) {
      if (error.fault() != Fault::memory) throw;
      refusals.push_back({all[index].name, card, error.what()});
    }
  }
}

uint64_t PlacedKey::host_bytes() const {
  std::vector<machine::KeyPlan> plans;
  std::ranges::transform(lanes, std::back_inserter(plans), &OnLane::planned);
  return machine::ram_bytes(plans);
}

groth16::Placement PlacedKey::most() const {
  groth16::Placement most;
  for (const OnLane& one : lanes) {
    const auto [resident, pinned, reread] = one.planned.plan.key_bytes();
    most = {std::max(most.resident, resident), std::max(most.pinned, pinned), std::max(most.reread, reread)};
  }
  return most;
}

bool PlacedKey::parks() const {
  return std::ranges::any_of(lanes, [](const OnLane& one) { return one.planned.plan.parks; });
}

Layout::Layout(const Machine& machine, std::span<const Key> its_keys) {
  keys.reserve(its_keys.size());
  for (const Key& key : its_keys) keys.emplace_back(machine, key);
  for (const machine::LaneInfo& lane : machine::idle_lanes(machine.cards)) {
    if (Turns turns = turns_on(lane.name, keys); !turns.keys.empty()) in_vram.push_back(std::move(turns));
  }
  in_ram = turns_in_ram(machine.budgets().memory_budget, keys);
}

Verdict Layout::verdict() const {
  if (!std::ranges::all_of(keys, &PlacedKey::fits)) return Verdict::unable;
  const auto is_slow = [](const PlacedKey& key) { return key.most().reread != 0 || key.parks(); };
  return std::ranges::any_of(keys, is_slow) ? Verdict::slow : Verdict::good;
}

uint64_t Layout::vram_bytes(size_t card) const {
  uint64_t bytes = groth16::kContextBytes;
  for (const Turns& turns : in_vram) bytes += turns.card == card ? turns.most_taken() : 0;
  return bytes;
}

uint64_t Layout::file_bytes() const {
  uint64_t bytes = 0;
  for (const PlacedKey& key : keys) bytes += key.key->file_bytes();
  return bytes;
}

// A card copy is loaded from the file, and a key that leaves RAM leaves the cards too.
uint64_t Layout::switch_bytes() const {
  uint64_t bytes = 0;
  for (const Turns& turns : in_vram) {
    for (const PlacedKey* key : turns.keys) {
      const auto here = std::ranges::find(key->lanes, turns.memory, &PlacedKey::OnLane::lane);
      const groth16::Placement places = here->planned.plan.key_bytes();
      const bool leaves_ram = !in_ram.all_fit() && !key->key->is_urgent() && key->host_bytes() != 0;
      if (leaves_ram || !turns.all_fit()) bytes = std::max(bytes, places.resident + (leaves_ram ? places.pinned : 0));
    }
  }
  return bytes;
}

}  // namespace filprove::cli::sizing
