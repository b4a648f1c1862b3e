// A PoRep's C1 output, bare or in its wrapper. What is accepted must come through writing and reading unchanged.
#include "filecoin/base64.hpp"
#include "filecoin/porep/c1_json.hpp"
#include "harness.hpp"

namespace filprove::fuzz {
namespace {

using namespace filecoin;

constexpr uint64_t kMiner = 1976196, kSector = 8503;  // of the bare seed

Bytes unwrap(const Bytes& wrapper) {
  std::string_view base64 = as_text(wrapper);
  base64.remove_prefix(base64.find("eyJ"));
  return from_base64(base64.substr(0, base64.find('"')), pool()).value();
}

}  // namespace

std::vector<Bytes> seeds() {
  const Bytes wrapper = case_file("porep-2k-v1_1/c1.json");
  return {wrapper, unwrap(wrapper), case_file("porep-2k-v1/c1.json")};
}

bool try_input(ByteView input) {
  porep::C1 c1;
  if (!accepts(Fault::input, [&] { c1 = porep::read_c1(input, pool()); })) return false;
  c1.sector = c1.sector.value_or(kSector);
  const Bytes written = porep::write_c1(c1, pool());
  require(porep::write_c1(porep::read_c1(written, pool()), pool()) == written);
  return accepts(Fault::input, [&] { decode({.kind = Kind::porep, .miner = kMiner, .vanilla = {written}}, pool()); });
}

}  // namespace filprove::fuzz
