// The discrete logarithms of a test key's points. With λ_i the Lagrange polynomial of row i, variable j has
//
//   u_j = Σ_i A[i][j]·λ_i(τ)      v_j = Σ_i B[i][j]·λ_i(τ)      w_j = Σ_i C[i][j]·λ_i(τ)
//
//   a: u_j     b: v_j     l: (β·u_j + α·v_j + w_j)/δ     ic: the same over γ     h: τ^i·(τⁿ − 1)/δ
//
// Inputs and imported variables are few, but their columns may cross every copy, so one pass over the rows adds them
// up. What a copy adds to its own aux variables is computed on demand, from the block's matrices by column.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "groth16/key_source.hpp"

namespace filprove::groth16 {

struct Trapdoor {
  Fr alpha = Fr::named("alpha");
  Fr beta = Fr::named("beta");
  Fr gamma = Fr::named("gamma");
  Fr delta = Fr::named("delta");
  Fr tau = Fr::named("tau");
};

// For each input or imported variable, what the terms that name it as such add to u_j, v_j and w_j.
using SharedColumns = std::map<uint32_t, std::array<Fr, 3>>;

// One pass over the rows. If `lagrange` is not empty, it gets λ_i(τ) for each row.
SharedColumns sum_shared_columns(const r1cs::Circuit& circuit, std::span<Fr> lagrange, ThreadPool& pool);

// The scalars of ic.
std::vector<Fr> input_scalars(const r1cs::Circuit& circuit, const SharedColumns& shared);

class KeyScalars {
 public:
  KeyScalars(std::shared_ptr<const r1cs::Circuit> circuit, ThreadPool& pool);

  static uint64_t host_bytes(const r1cs::Circuit& circuit);

  std::vector<Fr> inputs() const { return input_scalars(*circuit_, shared_); }

  // The scalars of a list, from number `first` on. Many threads may call it at once.
  void read(List list, uint64_t first, std::span<Fr> out) const;

 private:
  // The aux columns of one of a block's matrices.
  struct Columns {
    struct Entry {
      uint32_t row, coefficient;
    };
    std::vector<uint32_t> starts;  // one for each column, then entries.size()
    std::vector<Entry> entries;
  };

  static Columns transpose(const r1cs::Matrix& matrix, uint32_t aux);

  // u_j, v_j or w_j (for matrix 0, 1 or 2) of the variables from `begin` on.
  void evaluate(size_t matrix, uint32_t begin, std::span<Fr> out) const;

  void read_h(uint64_t first, std::span<Fr> out) const;
  void read_l(uint64_t first, std::span<Fr> out) const;
  void read_present(size_t matrix, const Mask& present, uint64_t first, std::span<Fr> out) const;

  std::shared_ptr<const r1cs::Circuit> circuit_;
  ThreadPool& pool_;
  Trapdoor trapdoor_;
  Fr delta_inverse_;
  std::unique_ptr<Fr[]> lagrange_;
  SharedColumns shared_;
  std::vector<std::array<Columns, 3>> columns_;  // for each section
};

}  // namespace filprove::groth16
