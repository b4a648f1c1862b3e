#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "filecoin/forms/c1_bincode.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "filecoin/violations.hpp"

namespace filprove::filecoin::porep {
namespace {

class PorepTask final : public Task {
 public:
  PorepTask(Statement statement, C1 c1) : Task(std::move(statement)), c1_(std::move(c1)) {}

 private:
  void assign(size_t partition, r1cs::Witness& witness, ThreadPool& pool,
              const r1cs::FinalRange& report) const override {
    const auto synthesis = [&](r1cs::Composer& composer) { synthesize(composer, c1_, partition); };
    fail_on_first(r1cs::assign(*circuit(circuit_id()), witness, pool, synthesis, report), partition);
  }

  C1 c1_;
};

std::optional<uint64_t> stated_number(const Request& request) {
  return request.proof_type == 0 ? std::nullopt : request.proof_type;
}

// Bincode names no type. But the replica id is a hash of the type, so one type at most gives it.
ProofType sealed_type(const Request& request, const C1& c1) {
  const Statement statement{.miner = request.miner,
                            .sectors = {{c1.sector.value_or(request.sector.value_or(0))}},
                            .comm_d = c1.comm_d.le_bytes(),
                            .ticket = c1.ticket};
  const std::vector<ProofType> types = types_that_fit(c1);
  for (const ProofType type : types) {
    if (replica_id(statement, type) == c1.replica_id) return type;
  }
  const auto stated = std::ranges::find(types, stated_number(request), &ProofType::number);
  return stated == types.end() ? c1.type : *stated;
}

C1 read(const Request& request, ThreadPool& pool) {
  if (request.vanilla.size() != 1) fail(Fault::input, "a PoRep takes one C1 output, not {}", request.vanilla.size());
  C1 c1 = read_c1(request.vanilla[0], pool);
  if (!c1.names_its_type) c1.type = sealed_type(request, c1);
  return c1;
}

void check_type(const Request& request, ProofType found) {
  const std::optional<uint64_t> number = stated_number(request);
  if (number && *number != found.number) {
    fail(Fault::input, "the request has proof type {} ({}), but its C1 output was made for type {} ({})", *number,
         type_name(resolve_type(Kind::porep, number, 0)), found.number, type_name(found));
  }
  if (request.sector_size != 0 && request.sector_size != found.circuit.sector_size) {
    fail(Fault::input, "the request is for a {} sector, but its C1 output was made for {}",
         format_size(request.sector_size), format_size(found.circuit.sector_size));
  }
}

uint64_t sector_number(const Request& request, const C1& c1) {
  if (request.sector && c1.sector && request.sector != c1.sector) {
    fail(Fault::input, "the request is for sector {}, but its C1 output is for sector {}", *request.sector, *c1.sector);
  }
  if (!request.sector && !c1.sector)
    fail(Fault::input, "a bare C1 output does not hold its sector number, and none was given");
  return request.sector ? *request.sector : *c1.sector;
}

void check_openings(const Statement& statement, const C1& c1, size_t partition) {
  const Graph graph(c1.type);
  const std::vector<uint64_t> nodes = challenges(statement, c1.type, partition);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const auto check = [&](const Opening& opening, uint64_t node, std::string_view role) {
      if (opening.index == node) return;
      fail(Fault::input,
           "the C1 output does not answer its {}: at partition {}, challenge {}, it opens node {} but the {} is {}",
           is_non_interactive(c1.type) ? "comm_r" : "seed", partition, i, opening.index, role, node);
    };
    const ChallengeProof& proof = c1.partitions[partition][i];
    for (const Opening* own : {&proof.data, &proof.replica, &proof.own.opening})
      check(*own, nodes[i], "challenged node");
    const std::array<uint64_t, kParents> parents = graph.parents(nodes[i]);
    for (size_t j = 0; j < kParents; ++j) check(proof.parents[j].opening, parents[j], "parent");
  }
}

}  // namespace

std::shared_ptr<const Task> decode(const Request& request, ThreadPool& pool) {
  C1 c1 = read(request, pool);
  check_type(request, c1.type);

  Statement statement = begin_statement(request, c1.type);
  statement.sectors = {{sector_number(request, c1), c1.comm_r.le_bytes()}};
  statement.comm_d = c1.comm_d.le_bytes();
  statement.ticket = c1.ticket;
  statement.seed = c1.seed;
  statement.is_mock_up = request.is_mock_up;

  // The circuit holds for any replica id, but the chain derives it from the miner and the sector.
  if (replica_id(statement, c1.type) != c1.replica_id) {
    fail(Fault::input,
         "the C1 output was not sealed for miner f0{} and sector {}: its replica id does not follow from them and from "
         "its ticket, comm_d and type",
         statement.miner, statement.sectors[0].number);
  }
  pool.for_each(c1.partitions.size(), [&](size_t k) { check_openings(statement, c1, k); });
  return std::make_shared<const PorepTask>(std::move(statement), std::move(c1));
}

}  // namespace filprove::filecoin::porep
