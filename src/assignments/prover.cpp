#include "assignments/prover.hpp"

#include <algorithm>
#include <atomic>
#include <future>

namespace filprove::assignments {
namespace {

constexpr uint64_t kWindowBytes = kGiB;  // what the witnesses of one pass may take, unless one takes more
constexpr size_t kJobPartitions = 128;   // A larger batch is several jobs, so that the engine's decisions stay quick.

engine::Options engine_options(const Options& options) {
  engine::Options chosen{{options.memory_budget, options.vram_budget}};
  chosen.idle_release = options.idle_release;
  chosen.idle_release_frees_ram = true;
  return chosen;
}

machine::Hardware without_urgent_lanes(machine::Hardware hardware) {
  hardware.urgent.clear();
  return hardware;
}

machine::KeyDemand demand_of(const groth16::UnboundKey& key, const r1cs::Circuit& circuit) {
  const uint64_t bytes = r1cs::Witness::bytes(*circuit.wide());
  return {key.name(), bytes, uint32_t(std::clamp<uint64_t>(kWindowBytes / bytes, 1, groth16::kMaxBatch))};
}

}  // namespace

// A backend loads a key for a known set of wide variables, and assignments do not say which those are. So the set is of
// those that have been seen to be more than a bit, and with one more it is another key to the engine.
class Prover::MaskedKey final : public engine::KeyOrigin {
 public:
  MaskedKey(engine::KeyId its_id, const groth16::UnboundKey& key, r1cs::Outline its_outline, BitVector its_wide_aux,
            const std::shared_ptr<const r1cs::Circuit>& its_circuit)
      : KeyOrigin(its_id, demand_of(key, *its_circuit), its_circuit),
        outline(std::move(its_outline)),
        wide_aux(std::move(its_wide_aux)),
        opened_{key.source(*circuit), key.verifying_key()} {}

  engine::OpenKey open(groth16::Backend&, ThreadPool&) const override { return opened_; }

  const r1cs::Outline outline;
  const BitVector wide_aux;

 private:
  engine::OpenKey opened_;
};

// Some of a batch's assignments, from number `first` on.
class Prover::BatchWork final : public engine::Work {
 public:
  BatchWork(std::shared_ptr<const MaskedKey> key, Batch part, size_t first, const Accept& accept)
      : key_(std::move(key)), part_(part), first_(first), accept_(accept) {}

  bool has_outgrown_key() const { return outgrown_; }

  engine::Description describe(ThreadPool&) override {
    return {.key = key_, .partitions = uint32_t(part_.size()), .window = key_->demand.witnesses, .has_rows = true};
  }

  void witness(uint32_t partition, r1cs::Witness& witness, ThreadPool& pool, const r1cs::FinalRange&) const override {
    if (split(part_[partition], witness, pool)) return;
    outgrown_ = true;
    fail(Fault::cancelled, "a variable that the key was loaded to take as a bit is more than one");
  }

  groth16::RowValues rows(uint32_t partition) const override { return part_[partition].rows; }

  bool accept(uint32_t partition, const groth16::VerifyingKey&, const groth16::Points& points,
              ThreadPool& pool) override {
    return accept_(first_ + partition, points, pool);
  }

 private:
  std::shared_ptr<const MaskedKey> key_;
  Batch part_;
  size_t first_;
  const Accept& accept_;
  mutable std::atomic<bool> outgrown_ = false;
};

Prover::Prover(const Options& options, machine::Hardware hardware)
    : pool_(*hardware.pool), engine_(engine_options(options), without_urgent_lanes(std::move(hardware))) {}

// The newest, unless that is for another outline or is `outgrown`.
std::shared_ptr<const Prover::MaskedKey> Prover::masked(const groth16::UnboundKey& key, const r1cs::Outline& outline,
                                                        Batch batch, const MaskedKey* outgrown) {
  const std::scoped_lock lock(mutex_);
  const auto [first, end] = keys_.equal_range(&key);
  std::shared_ptr<const MaskedKey> known = first == end ? nullptr : std::prev(end)->second;
  const bool is_alike = known && known->outline == outline;
  if (is_alike && known.get() != outgrown) return known;

  BitVector wide_aux = is_alike ? known->wide_aux : BitVector(outline.aux_in_a.size());
  mark_wide(batch, wide_aux, pool_);
  const auto circuit = std::make_shared<const r1cs::Circuit>(outline, wide_aux);
  auto made = std::make_shared<const MaskedKey>(++last_id_, key, outline, std::move(wide_aux), circuit);

  // An older one stays on the list while another caller has it, so that unload() can find it.
  known.reset();
  std::erase_if(keys_, [&](const auto& entry) {
    if (entry.first != &key) return false;
    engine_.evict(entry.second->id);
    return entry.second.use_count() == 1;
  });
  return keys_.emplace(&key, std::move(made))->second;
}

void Prover::compute(const groth16::UnboundKey& key, Batch batch, const Accept& accept) {
  for (const Assignment& one : batch) key.require_lengths(one.inputs.size(), one.aux.size(), one.rows.a.size());
  const r1cs::Outline outline = outline_of(batch);
  std::shared_ptr<const MaskedKey> masked_key = masked(key, outline, batch, nullptr);

  for (size_t first = 0; first < batch.size();) {
    const Batch part = batch.subspan(first, std::min(kJobPartitions, batch.size() - first));
    const auto work = std::make_shared<BatchWork>(masked_key, part, first, accept);
    const auto ended = std::make_shared<std::promise<engine::Outcome>>();
    std::future<engine::Outcome> outcome = ended->get_future();
    engine_.submit(work, {}, [ended](engine::Outcome result) { ended->set_value(std::move(result)); });
    const std::optional<engine::Failure> failure = outcome.get().failure;

    if (!failure) {
      first += part.size();
    } else if (work->has_outgrown_key()) {
      masked_key = masked(key, outline, batch.subspan(first), masked_key.get());
    } else if (failure->stage == engine::Stage::verify && failure->fault == Fault::device) {
      fail(Fault::device,
           "a proof failed its check twice, although every row is satisfied. Either the rows, the variables and {} are "
           "not all of one circuit, or that key is damaged, or {} is faulty",
           key.name(), failure->card);
    } else {
      throw Error(failure->fault, failure->message);
    }
  }
}

groth16::Pending Prover::start(const groth16::UnboundKey& key, Batch batch) {
  groth16::Pending pending{key.verifying_key(), {}, std::vector<groth16::Points>(batch.size())};
  compute(key, batch, [&](size_t k, const groth16::Points& points, ThreadPool&) {
    pending.points[k] = points;
    return true;
  });
  for (const Assignment& one : batch) pending.inputs.emplace_back(one.inputs.begin() + 1, one.inputs.end());
  return pending;
}

std::vector<groth16::ProofBytes> Prover::prove(const groth16::UnboundKey& key, Batch batch,
                                               groth16::Blindings blindings) {
  std::vector<groth16::ProofBytes> proofs(batch.size());
  compute(key, batch, [&](size_t k, const groth16::Points& points, ThreadPool& pool) {
    const groth16::CallerBlinding* blinding = blindings.empty() ? nullptr : &blindings[k];
    const auto proof = groth16::finish(*key.verifying_key(), batch[k].inputs.subspan(1), points, blinding, &pool);
    if (proof) proofs[k] = *proof;
    if (!proof) require_satisfied(batch, k, pool);
    return proof.has_value();
  });
  return proofs;
}

void Prover::unload(const groth16::UnboundKey& key) {
  const std::scoped_lock lock(mutex_);
  const auto [first, end] = keys_.equal_range(&key);
  for (auto entry = first; entry != end; ++entry) engine_.unload(entry->second->id);
  keys_.erase(first, end);
}

}  // namespace filprove::assignments
