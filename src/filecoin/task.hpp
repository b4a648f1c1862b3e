// From a request to the witnesses of its partitions, alike for every kind of proof.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/thread_pool.hpp"
#include "filecoin/request.hpp"
#include "filecoin/statement.hpp"
#include "r1cs/witness.hpp"

namespace filprove::filecoin {

// A decoded request. It is immutable, so any threads may use it at once. It does not refer to the request, and is no
// larger than it.
class Task {
 public:
  virtual ~Task() = default;

  // With proof_type and sector_size both filled in.
  const Statement& statement() const { return statement_; }

  const PublicInputs& inputs() const { return inputs_; }
  CircuitId circuit_id() const { return inputs_.circuit; }
  size_t partitions() const { return inputs_.partitions.size(); }

  // Derived from the statement, never from a witness. Without the constant one.
  std::span<const Fr> public_inputs(size_t partition) const { return inputs_.partitions.at(partition); }

  // Resets `witness`, which was made for circuit(circuit_id())->wide(), and fills it. If this returns, the witness
  // satisfies the circuit and begins with public_inputs(partition). Otherwise it fails with Fault::input, and names
  // the bad challenge or every bad sector.
  void witness(size_t partition, r1cs::Witness& witness, ThreadPool& pool, const r1cs::FinalRange& report = {}) const;

 protected:
  explicit Task(Statement statement);
  Task(Statement statement, PublicInputs inputs) : statement_(std::move(statement)), inputs_(std::move(inputs)) {}

 private:
  virtual void assign(size_t partition, r1cs::Witness& witness, ThreadPool& pool,
                      const r1cs::FinalRange& report) const = 0;

  Statement statement_;
  PublicInputs inputs_;
};

// Checks all that takes no tree or label hashing: formats, shapes, the type, the miner and sector, the commitments,
// and that the openings answer this request's challenges. Fails with Fault::input. Needs no circuit. While it runs it
// takes up to four times the request's size.
std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool);

}  // namespace filprove::filecoin
