// A sector's vanilla proof: its number, comm_r, and a list of one: the openings, comm_c and comm_r_last.
#include <map>

#include "base/error.hpp"
#include "filecoin/bincode.hpp"
#include "filecoin/post/post.hpp"

namespace filprove::filecoin::post {
namespace {

// All proofs for one circuit have one length, and those for no two circuits have the same.
const std::map<size_t, CircuitId>& circuits_by_length() {
  static const auto table = [] {
    std::map<size_t, CircuitId> lengths;
    for (const Kind kind : {Kind::window_post, Kind::winning_post}) {
      for (const uint64_t size : kSectorSizes) {
        const Shape shape({kind, size});
        lengths[write_sector_proof(SectorProof::blank(shape), shape).size()] = {kind, size};
      }
    }
    return lengths;
  }();
  return table;
}

SectorProof read(BincodeReader in, const Shape& shape) {
  SectorProof sector{.number = in.number(), .comm_r = in.field()};
  in.length(1, "sectors");
  in.length(shape.openings_per_sector(), "Merkle paths");
  for (size_t i = 0; i < shape.openings_per_sector(); ++i) sector.openings.push_back(in.opening(shape.tree));
  sector.comm_c = in.field();
  sector.comm_r_last = in.field();
  in.end();
  return sector;
}

}  // namespace

SectorProof read_sector_proof(ByteView bytes, CircuitId id) {
  try {
    return read(BincodeReader(bytes), Shape(id));
  } catch (const Error&) {
    const auto other = circuits_by_length().find(bytes.size());
    if (other == circuits_by_length().end() || other->second == id) throw;
    fail(Fault::input, "was made for a {} of {} sectors, not a {} of {} sectors", names(other->second.kind).title,
         format_size(other->second.sector_size), names(id.kind).title, format_size(id.sector_size));
  }
}

Bytes write_sector_proof(const SectorProof& sector, const Shape& shape) {
  BincodeWriter out;
  out.number(sector.number);
  out.field(sector.comm_r);
  out.number(1);
  out.number(sector.openings.size());
  for (const Opening& opening : sector.openings) out.opening(shape.tree, opening);
  out.field(sector.comm_c);
  out.field(sector.comm_r_last);
  return out.finish();
}

}  // namespace filprove::filecoin::post
