#include <array>

#include "filecoin/post/post.hpp"
#include "gadgets/numbers.hpp"
#include "gadgets/poseidon.hpp"

namespace filprove::filecoin::post {
namespace {

using namespace gadgets;

constexpr std::string_view kBadCommitment = "has a comm_r that is not the hash of its comm_c and comm_r_last";
constexpr std::string_view kBadPath = "has a Merkle path that does not lead to comm_r_last";

void block(Builder& b, Tree tree, const SectorProof& sector, std::span<const Opening> openings) {
  const Num comm_r_last = b.alloc(sector.comm_r_last);
  const Num comm_c = b.alloc(sector.comm_c);
  const Num comm_r = alloc_public(b, sector.comm_r);
  b.require(equal(b, comm_r, poseidon(b, std::array{comm_c, comm_r_last})), "{}", kBadCommitment);
  for (const Opening& opening : openings) {
    b.require(equal(b, open_at_input(b, tree, b.alloc(opening.leaf), opening), comm_r_last), "{}", kBadPath);
  }
}

}  // namespace

void synthesize(r1cs::Composer& composer, const Shape& shape, std::span<const SectorProof> sectors) {
  const size_t each = shape.copies_per_sector;
  composer.repeat({.count = each * shape.max_sectors, .distinct = each * sectors.size()}, [&](Builder& b, size_t copy) {
    const SectorProof& sector = sectors[copy / each];
    const size_t first = copy % each * shape.openings_per_copy;
    block(b, shape.tree, sector, std::span(sector.openings).subspan(first, shape.openings_per_copy));
  });
}

std::string_view first_violation(const Shape& shape, const SectorProof& sector) {
  if (poseidon(std::array{sector.comm_c, sector.comm_r_last}) != sector.comm_r) return kBadCommitment;
  for (const Opening& opening : sector.openings) {
    if (path_root(shape.tree, opening) != sector.comm_r_last) return kBadPath;
  }
  return {};
}

}  // namespace filprove::filecoin::post
