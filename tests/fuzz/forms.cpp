// The files that `prove` and `verify` read. An input's first byte picks the kind, or else a proof's file.
#include "filecoin/forms/files.hpp"
#include "filecoin/forms/pasted.hpp"
#include "filecoin/task.hpp"
#include "harness.hpp"
#include "snarkpack/aggregate.hpp"

namespace filprove::fuzz {
namespace {

using namespace filecoin;

constexpr uint8_t kPorep = 0, kSnap = 1, kWindow = 2, kProof = 4;

Bytes seed(uint8_t choice, const std::string& name) {
  Bytes file = case_file("../forms/" + name);
  file.insert(file.begin(), choice);
  return file;
}

// What text gives is whole partitions or an aggregate, and the same again from their hex.
bool try_proof(const Bytes& file) {
  Bytes proof;
  if (!accepts(Fault::input, [&] { proof = proof_in(file); })) return false;
  const std::string hex = to_hex(proof);
  const bool is_whole = proof.size() % 192 == 0 || snarkpack::Aggregate::is_claimed_by(proof);
  require(proof == file || (is_whole && proof_in({hex.begin(), hex.end()}) == proof));
  return true;
}

// Flags that repeat what the file has named must change nothing.
bool try_file(Kind kind, const Bytes& file) {
  Draft draft{{.kind = kind}};
  if (!accepts(Fault::input, [&] { add_file(draft, file, pool()); })) return false;
  Draft again = draft;
  again.request.vanilla.clear();
  add_file(again, file, pool());
  require(again.request.content_hash() == draft.request.content_hash());
  accepts(Fault::input, [&] { decode(draft.request, pool()); });
  return true;
}

}  // namespace

std::vector<Bytes> seeds() {
  return {seed(kPorep, "commit-phase1-output"),
          seed(kPorep, "wrapped-bincode.json"),
          seed(kPorep, "damocles-c2-line.json"),
          seed(kPorep, "proofshare-porep.json"),
          seed(kPorep, "limbs.json"),
          seed(kSnap, "damocles-snap.json"),
          seed(kSnap, "proofshare-snap.json"),
          seed(kWindow, "wpost-vanilla.json"),
          seed(kProof, "proof.hex"),
          seed(kProof, "proof.base64")};
}

bool try_input(ByteView input) {
  if (input.empty()) return false;
  const size_t choice = input[0] % (kProof + 1);
  const Bytes file(input.begin() + 1, input.end());
  return choice == kProof ? try_proof(file) : try_file(kKinds[choice], file);
}

}  // namespace filprove::fuzz
