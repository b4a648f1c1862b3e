// The vanilla proofs of PoSt and SnapDeals. An input's first byte picks the circuit. The format has no freedom, so what
// is accepted must be written back byte for byte.
#include <algorithm>

#include "filecoin/post/post.hpp"
#include "filecoin/snap/snap.hpp"
#include "harness.hpp"

namespace filprove::fuzz {
namespace {

using namespace filecoin;

const std::vector<CircuitId>& circuits() {
  static const std::vector<CircuitId> ids = [] {
    std::vector<CircuitId> all = CircuitId::all();
    std::erase_if(all, [](CircuitId id) { return id.kind == Kind::porep; });
    return all;
  }();
  return ids;
}

Bytes seed(std::string_view circuit, Bytes proof) {
  proof.insert(proof.begin(), uint8_t(std::ranges::find(circuits(), CircuitId::parse(circuit)) - circuits().begin()));
  return proof;
}

Bytes read_and_write(ByteView proof, CircuitId id) {
  if (id.kind == Kind::snap) return snap::write_partition_proof(snap::read_partition_proof(proof, id), snap::Shape(id));
  return post::write_sector_proof(post::read_sector_proof(proof, id), post::Shape(id));
}

}  // namespace

std::vector<Bytes> seeds() {
  const post::Shape two_tiers(CircuitId::parse("wpost-32g")), three_tiers(CircuitId::parse("wpost-64g"));
  return {seed("wpost-2k", case_file("wpost-2k-v1_2/sector-8503.bin")),
          seed("winning-2k", case_file("winning-2k/sector-8503.bin")),
          seed("snap-2k", case_file("snap-2k/partition-0.bin")),
          seed("snap-8m", case_file("snap-8m/partition-0.bin")),
          seed("wpost-32g", post::write_sector_proof(post::SectorProof::blank(two_tiers), two_tiers)),
          seed("wpost-64g", post::write_sector_proof(post::SectorProof::blank(three_tiers), three_tiers))};
}

bool try_input(ByteView input) {
  if (input.empty()) return false;
  const CircuitId id = circuits()[input[0] % circuits().size()];
  const ByteView proof = input.subspan(1);
  if (!accepts(Fault::input, [&] { require(std::ranges::equal(read_and_write(proof, id), proof)); })) return false;

  // The checks that follow reading take its numbers as indices.
  const Bytes zero(32);
  const Request request{.kind = id.kind,
                        .sector_size = id.sector_size,
                        .vanilla = {Bytes(proof.begin(), proof.end())},
                        .randomness = zero,
                        .comm_r_old = zero,
                        .comm_r_new = zero,
                        .comm_d_new = zero};
  accepts(Fault::input, [&] { decode(request, pool()); });
  return true;
}

}  // namespace filprove::fuzz
