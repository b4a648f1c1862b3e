#include "engine/key_loader.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/log.hpp"
#include "engine/scheduler.hpp"
#include "groth16/test_key.hpp"

namespace filprove::engine {
namespace {

// VRAM that a shared lane leaves alone: for WinningPoSt's keys, and for what the driver allocates as kernels first run.
constexpr uint64_t kUrgentRoom = 1 * kGiB;
constexpr uint64_t kDriverRoom = 256 * kMiB;

constexpr uint64_t less(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

// What a load holds only while it runs.
uint64_t scratch_bytes(const KeyFolder& folder, filecoin::CircuitId id) {
  return folder.must_make(id) ? groth16::TestKey::host_bytes(*filecoin::circuit(id)) : 0;
}

// Of `vram` that the lane could have, what its keys may take.
uint64_t vram_for_keys(const State& state, const Lane& lane, uint64_t vram, uint64_t urgent_key_bytes) {
  if (lane.urgent) return vram;
  const bool shares_card = lane.ordinal == state.lanes.back().ordinal;
  return less(vram, kDriverRoom + (shares_card ? less(kUrgentRoom, urgent_key_bytes) : 0));
}

// The plan leaves host memory for one job's witnesses, and for the same key on every other lane.
groth16::Plan plan_key(State& state, const Lane& lane, filecoin::CircuitId id, size_t partitions, uint64_t vram) {
  const std::shared_ptr<const r1cs::Circuit> circuit = filecoin::circuit(id);
  partitions = std::max(partitions, id.partitions());
  const uint64_t budget = state.budget_of(lane).books().budget;
  const uint64_t witnesses = partitions * r1cs::Witness::bytes(*circuit->wide());
  if (witnesses > budget) {
    fail(Fault::memory, "{} can never fit: its witnesses alone take {}, and the memory budget is {}", id.name(),
         format_size(witnesses), format_size(budget));
  }
  const uint64_t host = less((budget - witnesses) / state.shared_lanes(), scratch_bytes(state.options.keys, id));
  try {
    return lane.backend.plan(*circuit, std::min<uint32_t>(partitions, groth16::kMaxBatch), {vram, host});
  } catch (const Error& error) {
    if (error.fault() != Fault::memory) throw;
    fail(Fault::memory, "{} does not fit on {} with a memory budget of {}, of which its witnesses take {}: {}",
         id.name(), lane.card, format_size(budget), format_size(witnesses), error.what());
  }
}

std::shared_ptr<const groth16::KeyFile> open_key(const KeyFolder& folder, filecoin::CircuitId id) {
  if (folder.must_make(id)) return nullptr;
  folder.require_params(id);
  auto file = std::make_shared<const groth16::KeyFile>(folder.params_path(id), *filecoin::circuit(id));
  folder.require_trusted(id, file->verifying_key(), folder.params_path(id));
  return file;
}

}  // namespace

void require_fit(State& state, const Lane& lane, filecoin::CircuitId id, size_t partitions) {
  plan_key(state, lane, id, partitions, vram_for_keys(state, lane, lane.vram_total, 0));
}

bool KeyLoader::work(Lock& lock) {
  if (Key* key = state_.keys.next_to_free(lane_)) {
    unload(lock, *key);
    return true;
  }
  Job* job = next_without_key(state_, lane_);
  if (candidate_ && state_.claimant(candidate_->id, lane_) == nullptr) candidate_.reset();
  if (job == nullptr || state_.keys.find(*job->circuit_id, lane_) != nullptr) return false;
  if (!candidate_ || candidate_->id != job->circuit_id) {
    survey(lock, *job);
    return true;
  }

  const Room room = make_room(state_, *job, candidate_->need);
  if (room == Room::free) {
    load(lock, *std::exchange(candidate_, std::nullopt));
    return true;
  }
  if (room == Room::none && job->preload) {
    job->fail({Fault::memory,
               fmt::format("there is no room for {} beside the keys that are loaded", candidate_->id.name()),
               Stage::key, lane_.card});
    return true;
  }
  return false;
}

// Plans for all the VRAM that the lane would have without its other keys: taking turns is faster than streaming.
void KeyLoader::survey(Lock& lock, const Job& job) {
  const Clock::time_point start = Clock::now();
  const size_t partitions = job.partitions.size();
  const uint64_t own_bytes = state_.keys.device_bytes(lane_);
  const uint64_t urgent_bytes = state_.keys.device_bytes(state_.lanes.back());
  Candidate found{*job.circuit_id};
  const auto failure = state_.attempt(lock, Stage::key, &lane_, [&] {
    found.file = open_key(state_.options.keys, found.id);
    const uint64_t vram = vram_for_keys(state_, lane_, lane_.backend.memory().free + own_bytes, urgent_bytes);
    found.plan = plan_key(state_, lane_, found.id, partitions, vram);
    found.need = {found.plan.host_bytes + scratch_bytes(state_.options.keys, found.id), &lane_, found.plan.device_bytes,
                  vram};
  });
  account(found.id, start, failure);
  candidate_ = failure ? std::nullopt : std::optional(found);
}

void KeyLoader::load(Lock& lock, const Candidate& candidate) {
  const Clock::time_point start = Clock::now();
  MemoryBudget& budget = state_.budget_of(lane_);
  budget.take_for_key(candidate.need.host_bytes);
  std::list<WitnessBuffer> surplus = budget.shed();
  Key& key = state_.keys.add(candidate.id, lane_, candidate.plan);

  std::unique_ptr<groth16::LoadedKey> loaded;
  std::shared_ptr<const groth16::VerifyingKey> verifying_key;
  const auto place = [&](const auto& source) {
    loaded = lane_.backend.load(source, filecoin::circuit(candidate.id), candidate.plan,
                                [&](uint64_t done, uint64_t total) { report_progress(key, done, total); });
    verifying_key = std::make_shared<const groth16::VerifyingKey>(source.verifying_key());
    log::info("loaded {} on {} from {} in {:.1f} s: {} of VRAM, {} of RAM", candidate.id.name(), lane_.name,
              source.description(), seconds_between(start, Clock::now()), format_size(candidate.plan.device_bytes),
              format_size(candidate.plan.host_bytes));
  };
  const auto failure = state_.attempt(lock, Stage::key, &lane_, [&] {
    surplus.clear();
    if (candidate.file) return place(*candidate.file);
    place(groth16::TestKey(filecoin::circuit(candidate.id), lane_.backend, lane_.pool));
  });

  budget.return_from_key(candidate.need.host_bytes - (failure ? 0 : candidate.plan.host_bytes));
  account(candidate.id, start, failure);
  if (failure) return state_.keys.remove(key);
  key.loaded = std::move(loaded);
  key.verifying_key = std::move(verifying_key);
  key.loaded_share = 1;
  key.last_used = Clock::now();
}

void KeyLoader::report_progress(Key& key, uint64_t done, uint64_t total) {
  const Lock lock(state_.mutex);
  key.loaded_share = total == 0 ? 0 : double(done) / double(total);
  if (done < total && (key.leaving || is_overtaken(state_, key))) fail(Fault::cancelled, "the load was stopped");
}

void KeyLoader::unload(Lock& lock, Key& key) {
  std::unique_ptr<groth16::LoadedKey> loaded = std::move(key.loaded);
  state_.unlocked(lock, [&] {
    loaded.reset();
    log::info("freed {} on {}", key.circuit.name(), lane_.name);
  });
  state_.budget_of(lane_).return_from_key(key.plan.host_bytes);
  state_.keys.remove(key);
}

// A bad key fails every job that waits for it. Any other fault may pass, so it fails the foremost alone, and a load
// that was stopped fails none.
void KeyLoader::account(filecoin::CircuitId id, Clock::time_point start, const std::optional<Failure>& failure) {
  const Clock::time_point end = Clock::now();
  bool failing = failure && failure->fault != Fault::cancelled;
  for (Job& job : state_.jobs) {
    if (job.circuit_id != id || !job.needs_key_on(lane_)) continue;
    job.timings.spans.push_back({Stage::key, {}, lane_.name, std::max(start, job.timings.submitted), end});
    if (!failing) continue;
    job.fail(*failure);
    failing = failure->fault == Fault::key;
  }
}

}  // namespace filprove::engine
