// The structured reference string: powers of two secrets σ_1 and σ_2, on generators g of G1 and h of G2. Its file holds
// four lists, each a big-endian u32 count and that many compressed points, from i = 0:
//
//   σ_1^i·g     σ_2^i·g     σ_1^i·h     σ_2^i·h
#pragma once

#include <vector>

#include "base/file.hpp"
#include "snarkpack/aggregate.hpp"

namespace filprove::snarkpack {

// The first powers of each list. For n proofs the prover takes 2n in G1 and n in G2, and the verifier two of each.
struct Srs {
  Both<std::vector<G1Affine>> g;
  Both<std::vector<G2Affine>> h;
};

// Every method fails with Fault::key.
class SrsFile {
 public:
  // Reads only the counts, and checks that they account for the file's size.
  explicit SrsFile(File file);

  const File& file() const { return file_; }

  // Fails unless the lists are long enough.
  void require_room_for(size_t proofs) const;

  // These read no more points than they return, and check that each is finite and in its subgroup.
  Srs for_proving(size_t proofs, ThreadPool& pool) const;
  Srs for_verifying(ThreadPool& pool) const;

 private:
  struct List {
    uint64_t offset, count;
  };

  Srs read(size_t in_g1, size_t in_g2, ThreadPool& pool) const;

  template <class Group>
  std::vector<Affine<Group>> read_list(const List& list, size_t count, ThreadPool& pool) const;

  File file_;
  Both<List> g_{}, h_{};
};

// A file of so many powers of Fr::named("srs-alpha") and Fr::named("srs-beta"). Anyone can forge aggregates under it.
inline constexpr uint32_t kTestSrsPowers = 16384;
Bytes test_srs(uint32_t powers, ThreadPool& pool);

// 1, x, x², ...
std::vector<Fr> powers_of(const Fr& x, size_t count);

}  // namespace filprove::snarkpack
