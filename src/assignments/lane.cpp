#include "assignments/lane.hpp"

#include <algorithm>
#include <future>

#include "engine/vram.hpp"

namespace filprove::assignments {
namespace {

using engine::less;

constexpr uint64_t kVramReserve = 2 * kGiB;  // for other processes, unless there is a budget
constexpr uint64_t kWitnessBytes = kGiB;     // what the witnesses of one pass may take, unless one takes more

}  // namespace

std::vector<Unblinded> Lane::compute(const Key& key, const r1cs::Outline& outline, Batch batch) {
  const auto found = std::ranges::find(loaded_, &key, &Loaded::key);
  if (found != loaded_.end() && found->outline == outline) {
    loaded_.splice(loaded_.begin(), loaded_, found);
  } else {
    load(key, outline, BitVector(outline.aux_in_a.size()), batch);
  }

  std::vector<Unblinded> results;
  while (results.size() < batch.size()) {
    const Loaded& loaded = loaded_.front();
    const Batch rest = batch.subspan(results.size());
    if (!append(loaded, rest.first(std::min<size_t>(rest.size(), loaded.plan.batch)), results)) {
      load(key, outline, loaded.wide_aux, rest);
    }
  }
  return results;
}

// One pass. The quotients need no witness, so the host splits the variables meanwhile. False if they do not fit the
// mask.
bool Lane::append(const Loaded& loaded, Batch part, std::vector<Unblinded>& results) {
  auto splitting = std::async(std::launch::async, [&] {
    std::vector<std::optional<r1cs::Witness>> witnesses;
    for (const Assignment& assignment : part) witnesses.push_back(split(assignment, *loaded.circuit, pool_));
    return witnesses;
  });
  std::vector<std::future<groth16::Timed<G1>>> quotients;
  for (const Assignment& assignment : part) {
    quotients.push_back(backend_.quotient_of_rows(*loaded.points, assignment.rows));
  }

  const std::vector<std::optional<r1cs::Witness>> witnesses = splitting.get();
  std::vector<const r1cs::Witness*> pointers;
  for (const auto& witness : witnesses) {
    if (!witness) return false;
    pointers.push_back(&*witness);
  }
  const auto sums = backend_.sums(*loaded.points, pointers, {0, loaded.circuit->variables()}).get().value;
  for (size_t k = 0; k < part.size(); ++k) results.push_back({quotients[k].get().value, sums[k]});
  return true;
}

void Lane::load(const Key& key, const r1cs::Outline& outline, BitVector wide_aux, Batch batch) {
  mark_wide(batch, wide_aux, pool_);
  const auto circuit = std::make_shared<const r1cs::Circuit>(outline, wide_aux);
  auto source = key.source(*circuit);  // If it refuses the circuit, nothing has been unloaded.
  unload(key);
  const groth16::Plan plan = make_room(*circuit);
  auto points = backend_.load(*source, circuit, plan, {});
  loaded_.push_front({&key, outline, std::move(wide_aux), circuit, std::move(source), plan, std::move(points)});
}

// As the engine does, it plans for all that the lane would have without its other keys: taking turns beats streaming.
groth16::Plan Lane::make_room(const r1cs::Circuit& circuit) {
  const auto held = [this](uint64_t groth16::Plan::* bytes) {
    uint64_t sum = 0;
    for (const Loaded& loaded : loaded_) sum += loaded.plan.*bytes;
    return sum;
  };
  const groth16::Backend::Memory memory = backend_.memory();
  const engine::Card card{.total = memory.total,
                          .available = memory.free + held(&groth16::Plan::device_bytes),
                          .lanes = budget_.lanes_on_card,
                          .has_urgent_lane = false};
  const uint64_t vram = less(shared_lane_vram(card, budget_.vram), budget_.vram ? 0 : kVramReserve / card.lanes);

  const uint64_t witness_bytes = r1cs::Witness::bytes(*circuit.wide());
  const uint64_t batch = std::clamp<uint64_t>(kWitnessBytes / witness_bytes, 1, groth16::kMaxBatch);
  const uint64_t host = less(budget_.host_bytes, batch * witness_bytes);

  const groth16::Plan plan = backend_.plan(circuit, uint32_t(batch), {vram, host, true});
  while (!loaded_.empty() && (held(&groth16::Plan::device_bytes) + plan.device_bytes > vram ||
                              held(&groth16::Plan::host_bytes) + plan.host_bytes > host)) {
    loaded_.pop_back();
  }
  return plan;
}

bool Lane::holds(const Key& key) const { return std::ranges::count(loaded_, &key, &Loaded::key) != 0; }

void Lane::unload(const Key& key) {
  loaded_.remove_if([&](const Loaded& loaded) { return loaded.key == &key; });
}

}  // namespace filprove::assignments
