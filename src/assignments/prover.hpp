// Groth16 for any circuit: a caller's assignments, as work for the engine. The caller's thread waits meanwhile.
#pragma once

#include <map>
#include <mutex>

#include "assignments/assignment.hpp"
#include "engine/engine.hpp"
#include "groth16/unbound_key.hpp"

namespace filprove::assignments {

// As in engine::Options.
struct Options {
  uint64_t memory_budget = machine::automatic_memory_budget();
  std::optional<uint64_t> vram_budget;
  std::chrono::milliseconds idle_release = std::chrono::minutes(10);
};

// Any thread may call any method. A batch must not be empty, and a key must be unloaded before it is destroyed.
class Prover {
 public:
  Prover(const Options& options, machine::Hardware hardware);

  // Returns when the cards are done with the batch.
  groth16::Pending start(const groth16::UnboundKey& key, Batch batch);

  // Verified proofs. If one fails, it names a row that is not satisfied, or else the engine computes it again.
  std::vector<groth16::ProofBytes> prove(const groth16::UnboundKey& key, Batch batch, groth16::Blindings blindings);

  void unload(const groth16::UnboundKey& key);

 private:
  class MaskedKey;
  class BatchWork;
  using Accept = std::function<bool(size_t k, const groth16::Points& points, ThreadPool& pool)>;

  void compute(const groth16::UnboundKey& key, Batch batch, const Accept& accept);
  std::shared_ptr<const MaskedKey> masked(const groth16::UnboundKey& key, const r1cs::Outline& outline, Batch batch,
                                          const MaskedKey* outgrown);

  ThreadPool& pool_;
  engine::Engine engine_;

  std::mutex mutex_;
  std::multimap<const groth16::UnboundKey*, std::shared_ptr<const MaskedKey>> keys_;  // the newest last
  engine::KeyId last_id_ = 0;
};

}  // namespace filprove::assignments
