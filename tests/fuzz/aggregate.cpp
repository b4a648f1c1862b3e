// What aggregation reads. An input's first byte picks an aggregate, an SRS or a list of seals.
#include "filecoin/forms/seal_list.hpp"
#include "harness.hpp"
#include "snarkpack/prover.hpp"
#include "support/seals.hpp"

namespace filprove::fuzz {
namespace {

using namespace snarkpack;

enum Choice : uint8_t { kAggregate, kSrs, kList, kChoices };

Bytes seed(Choice choice, ByteView contents) {
  Bytes input{choice};
  std::ranges::copy(contents, std::back_inserter(input));
  return input;
}

Srs read_srs(ByteView bytes) {
  File file = File::in_memory("the input");
  file.write_at(0, bytes);
  return SrsFile(std::move(file)).for_proving(2, pool());
}

// An aggregate has one encoding.
bool try_aggregate(ByteView bytes) {
  Aggregate proof{};
  if (!accepts(Fault::input, [&] { proof = Aggregate::decode(bytes); })) return false;
  require(Aggregate::is_claimed_by(bytes) && std::ranges::equal(proof.encode(), bytes));
  return true;
}

// Writing and reading it again changes nothing.
bool try_list(ByteView bytes) {
  std::vector<filecoin::Seal> seals;
  if (!accepts(Fault::input, [&] { seals = filecoin::read_seal_list({bytes.begin(), bytes.end()}); })) return false;
  const std::string text = test::to_list(seals);
  accepts(Fault::input, [&] { require(test::to_list(filecoin::read_seal_list({text.begin(), text.end()})) == text); });
  accepts(Fault::input, [&] { joint_inputs(seals, Version::v2, pool()); });
  return true;
}

}  // namespace

std::vector<Bytes> seeds() {
  const Bytes srs = test_srs(4, pool());
  const groth16::Proof proof = test::simulated_proof(test::simulated_key(0), {});
  const groth16::ProofBytes encoded = proof.encode();
  const filecoin::Seal seal{test::made_up_seal(5, 1), {encoded.begin(), encoded.end()}};
  return {seed(kAggregate, aggregate_unchecked({&proof, 1}, read_srs(srs), {}, pool()).encode()), seed(kSrs, srs),
          seed(kList, as_bytes(test::to_list({seal, seal})))};
}

bool try_input(ByteView input) {
  if (input.empty()) return false;
  const ByteView bytes = input.subspan(1);
  if (input[0] % kChoices == kSrs) return accepts(Fault::key, [&] { read_srs(bytes); });
  return input[0] % kChoices == kList ? try_list(bytes) : try_aggregate(bytes);
}

}  // namespace filprove::fuzz
