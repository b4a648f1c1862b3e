#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "filecoin/snap/snap.hpp"
#include "filecoin/violations.hpp"
#include "gadgets/poseidon.hpp"

namespace filprove::filecoin::snap {
namespace {

class SnapTask final : public Task {
 public:
  SnapTask(Statement statement, std::vector<PartitionProof> proofs)
      : Task(std::move(statement)), proofs_(std::move(proofs)) {}

 private:
  void assign(size_t partition, r1cs::Witness& witness, ThreadPool& pool,
              const r1cs::FinalRange& report) const override {
    const auto synthesis = [&](r1cs::Composer& composer) {
      synthesize(composer, Shape(circuit_id()), Commitments::of(statement()), partition, proofs_[partition]);
    };
    fail_on_first(r1cs::assign(*circuit(circuit_id()), witness, pool, synthesis, report), partition);
  }

  std::vector<PartitionProof> proofs_;
};

// In the order of their partitions, which the top bits of their challenges give.
std::vector<PartitionProof> read_partitions(const Request& request, CircuitId id, ThreadPool& pool) {
  const size_t given = request.vanilla.size();
  std::vector<PartitionProof> proofs(std::min(given, id.partitions()));
  pool.for_each(proofs.size(), [&](size_t i) {
    try {
      proofs[i] = read_partition_proof(request.vanilla[i], id);
    } catch (const Error& error) {
      fail(Fault::input, "vanilla proof {} of {} {}{}", i + 1, given, error.what(), request.origin_of(i + 1));
    }
  });
  if (given != id.partitions()) {
    fail(Fault::input,
         "a SnapDeals proof of a {} sector takes one vanilla proof for each partition, {} in all, but the list {}",
         format_size(id.sector_size), id.partitions(), given == 0 ? "is empty" : fmt::format("has {}", given));
  }

  const unsigned shift = Shape(id).random_bits();
  const auto partition = [shift](const PartitionProof& proof) { return proof.challenges[0].r_old.index >> shift; };
  std::ranges::sort(proofs, {}, partition);
  const auto twice = std::ranges::adjacent_find(proofs, {}, partition);
  if (twice != proofs.end()) fail(Fault::input, "two vanilla proofs are for partition {}", partition(*twice));
  return proofs;
}

void check_partition(const Shape& shape, const Commitments& stated, size_t partition, const PartitionProof& proof) {
  const auto check = [&](std::string_view name, const Fr& given, const Fr& found) {
    if (given == found) return;
    fail(Fault::input, "{} is given as {}, but the vanilla proof of partition {} was made for {}", name,
         to_hex(given.le_bytes()), partition, to_hex(found.le_bytes()));
  };
  const ChallengeProof& first = proof.challenges[0];
  check("comm_r_old", stated.r_old, gadgets::poseidon(std::array{proof.comm_c, first.r_old.root}));
  check("comm_r_new", stated.r_new, gadgets::poseidon(std::array{proof.comm_c, first.r_new.root}));
  check("comm_d_new", stated.d_new, first.d_new.root);

  const std::vector<uint64_t> nodes = challenges(shape, stated.r_new, partition);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const ChallengeProof& challenge = proof.challenges[i];
    for (const Opening* opening : {&challenge.r_old, &challenge.d_new, &challenge.r_new}) {
      if (opening->index == nodes[i]) continue;
      fail(Fault::input, "the vanilla proof is damaged at partition {}, challenge {}: it opens node {} instead of {}",
           partition, i, opening->index, nodes[i]);
    }
  }
}

}  // namespace

std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool) {
  const ProofType type = stated_type(request);
  Statement statement = begin_statement(request, type);
  statement.comm_r_old = require_32_bytes(request.comm_r_old, "comm_r_old");
  statement.comm_r_new = require_32_bytes(request.comm_r_new, "comm_r_new");
  statement.comm_d_new = require_32_bytes(request.comm_d_new, "comm_d_new");
  const Commitments commitments = Commitments::of(statement);

  std::vector<PartitionProof> proofs = read_partitions(request, type.circuit, pool);
  pool.for_each(proofs.size(), [&](size_t k) { check_partition(Shape(type.circuit), commitments, k, proofs[k]); });
  return std::make_shared<const SnapTask>(std::move(statement), std::move(proofs));
}

}  // namespace filprove::filecoin::snap
