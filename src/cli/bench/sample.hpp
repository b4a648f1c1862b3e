// One proof of a benchmark: its synthetic input, and then its result.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "cli/prover.hpp"
#include "filecoin/synthetic.hpp"

namespace filprove::cli {

struct Sample {
  // A WindowPoSt may have more sectors than a partition holds.
  static Sample make(filecoin::CircuitId circuit, filecoin::SyntheticOptions options, ThreadPool& pool);

  filecoin::CircuitId circuit;
  uint64_t seed = 0;
  std::vector<std::shared_ptr<const filecoin::Request>> requests;  // one, or one for each partition of a WindowPoSt

  std::vector<Prover::Reply> replies;
  double seconds = 0;  // from the first request's bytes to the last verified proof

  size_t partitions() const;  // of all its requests

  // One request after another.
  void prove(Prover& prover);
};

// A folder with all that another verifier needs:
//
//   NAME.vk                   the verifying key of each circuit, under its official name
//   NAME.srs                  for a non-interactive PoRep, if a test SRS was made in memory
//   CIRCUIT-SEED/public.json  the public values
//   CIRCUIT-SEED/proof.bin    with all partitions
//   CIRCUIT-SEED/vanilla/     c1.json or N.bin; for the later partitions of a WindowPoSt, vanilla-1/ and so on
//
// Neither function replaces a file.
void save_inputs(const std::filesystem::path& folder, const std::vector<Sample>& samples,
                 const filecoin::KeyFolder& keys, ThreadPool& pool);
void save_proofs(const std::filesystem::path& folder, const std::vector<Sample>& samples);

}  // namespace filprove::cli
