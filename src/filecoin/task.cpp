// The entry points that are alike for every kind.
#include "filecoin/task.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "filecoin/scheme.hpp"

namespace filprove::filecoin {
namespace {

void check_size(const Request& request) {
  uint64_t total = 0;
  for (const Bytes& proof : request.vanilla) total += proof.size();
  if (total > kMaxVanillaBytes) {
    fail(Fault::input, "the vanilla proofs hold {}, and the limit is {}", format_size(total),
         format_size(kMaxVanillaBytes));
  }
}

}  // namespace

PublicInputs public_inputs(const Statement& statement) {
  const ProofType type = resolve_type(statement.kind, statement.proof_type, statement.sector_size);
  const Scheme& rules = scheme(statement.kind);
  PublicInputs inputs{type.circuit, rules.public_inputs(statement, type)};
  if (rules.aggregation != nullptr) inputs.aggregation = rules.aggregation(statement, type);
  return inputs;
}

Task::Task(Statement statement) : statement_(std::move(statement)), inputs_(filecoin::public_inputs(statement_)) {}

void Task::witness(size_t partition, r1cs::Witness& witness, ThreadPool& pool, const r1cs::FinalRange& report) const {
  const std::span<const Fr> expected = public_inputs(partition);
  assign(partition, witness, pool, report);
  if (!std::ranges::equal(witness.wide().subspan(1, circuit(circuit_id())->inputs() - 1), expected)) {
    fail(Fault::input, "partition {} of the vanilla proof is not about this request's public values", partition);
  }
}

std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool) {
  check_size(request);
  return scheme(request.kind).decode(request, pool);
}

Request synthetic_request(CircuitId id, const SyntheticOptions& options, ThreadPool& pool) {
  const ProofType type = resolve_type(id.kind, options.proof_type, id.sector_size);
  Request request{.kind = id.kind, .proof_type = type.number, .sector_size = id.sector_size, .miner = options.miner};
  scheme(id.kind).make_synthetic(request, type, options, pool);
  return request;
}

}  // namespace filprove::filecoin
