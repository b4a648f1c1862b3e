// All that the engine knows of what it proves. It calls these on its own threads, with no lock held. They report a
// failure by throwing an Error.
#pragma once

#include <memory>
#include <optional>

#include "engine/outcome.hpp"
#include "groth16/pending.hpp"
#include "machine/planner.hpp"
#include "r1cs/witness.hpp"

namespace filprove::engine {

struct OpenKey {
  std::shared_ptr<const groth16::KeySource> source;
  std::shared_ptr<const groth16::VerifyingKey> verifying_key;
};

// A source could not be read, or a proof that was made with it was wrong.
struct SourceFault {
  std::string identity, message;
  bool may_be_chance = false;  // a wrong proof that is the job's first strike, so the card may well have caused it
};

// Where a key comes from. Origins with one id stand for the same key.
class KeyOrigin {
 public:
  KeyOrigin(KeyId its_id, machine::KeyDemand its_demand, std::shared_ptr<const r1cs::Circuit> its_circuit)
      : id(its_id), demand(std::move(its_demand)), circuit(std::move(its_circuit)) {}
  virtual ~KeyOrigin() = default;

  // A quick look, so that a job with no key need not wait for its turn to fail.
  virtual void require_present() const {}

  // The best source that it has. If the demand has making_bytes, it is called just before the load, and the source may
  // put that backend to work.
  virtual OpenKey open(groth16::Backend& backend, ThreadPool& pool) const = 0;

  // Hears of every such fault, and returns whether open() now gives another source in that one's place. This alone is
  // called with the engine's lock held, so it must be quick.
  virtual bool withdraws_for(const SourceFault& /*fault*/) const { return false; }

  const KeyId id;
  const machine::KeyDemand demand;
  const std::shared_ptr<const r1cs::Circuit> circuit;
};

struct Description {
  std::shared_ptr<const KeyOrigin> key;
  uint32_t partitions = 0;  // with none, the job only loads its key

  // The most partitions that hold a witness at a time. No step begins before the first that many are made, so bad
  // input in them costs the card nothing. The next two give that up for speed.
  uint32_t window = groth16::kMaxBatch;

  // If set, sums begin while a witness is still being made, once this many of its variables are final.
  std::optional<uint32_t> first_early_range;

  bool has_rows = false;  // then a quotient takes Work::rows, and waits for no witness
};

class Work {
 public:
  virtual ~Work() = default;

  // The first call, and made once: decodes and checks the request.
  virtual Description describe(ThreadPool& pool) = 0;

  // Resets and fills a witness for the key's circuit. It may be asked for the same partition again.
  virtual void witness(uint32_t partition, r1cs::Witness& witness, ThreadPool& pool,
                       const r1cs::FinalRange& report) const = 0;

  virtual groth16::RowValues rows(uint32_t /*partition*/) const { return {}; }

  // Keeps a partition's result, or returns false if it is wrong. Calls for different partitions may overlap.
  virtual bool accept(uint32_t partition, const groth16::VerifyingKey& key, const groth16::Points& points,
                      ThreadPool& pool) = 0;
};

}  // namespace filprove::engine
