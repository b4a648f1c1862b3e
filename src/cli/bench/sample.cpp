#include "cli/bench/sample.hpp"

#include <fmt/format.h>

#include <set>

#include "base/file.hpp"
#include "cli/statements.hpp"
#include "filecoin/porep/porep.hpp"
#include "filecoin/srs.hpp"
#include "groth16/test_key.hpp"

namespace filprove::cli {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& root, const Sample& sample) {
  return root / fmt::format("{}-{}", sample.circuit.name(), sample.seed);
}

void save_verifying_key(const fs::path& root, filecoin::CircuitId id, const filecoin::KeyFolder& keys,
                        ThreadPool& pool) {
  const groth16::VerifyingKey key = keys.has_params(id) ? groth16::VerifyingKey::read(keys.params_path(id))
                                                        : groth16::test_verifying_key(*filecoin::circuit(id), pool);
  const fs::path path = filecoin::KeyFolder{root}.vk_path(id);
  if (!fs::exists(path) || groth16::VerifyingKey::read(path) != key) write_file(path, key.encode(), Existing::refuse);
}

filecoin::ProofType type_of(const Sample& sample) { return filecoin::stated_type(*sample.requests.front()); }

void save_test_srs(const fs::path& root, const Sample& sample, const filecoin::KeyFolder& keys, ThreadPool& pool) {
  const filecoin::KeyFolder saved{root};
  if (!filecoin::porep::is_non_interactive(type_of(sample)) || has_srs(keys) || has_srs(saved)) return;
  write_file(srs_path(saved), snarkpack::test_srs(snarkpack::kTestSrsPowers, pool), Existing::refuse);
}

void save_vanilla(const fs::path& folder, const filecoin::Request& request) {
  fs::create_directories(folder);
  for (size_t i = 0; i < request.vanilla.size(); ++i) {
    const std::string name = request.kind == filecoin::Kind::porep ? "c1.json" : fmt::format("{:04}.bin", i);
    write_file(folder / name, request.vanilla[i], Existing::refuse);
  }
}

filecoin::Statement joint_statement(const Sample& sample, ThreadPool& pool) {
  filecoin::Statement joint = filecoin::decode(*sample.requests.front(), pool)->statement();
  for (size_t k = 1; k < sample.requests.size(); ++k) {
    const filecoin::Statement next = filecoin::decode(*sample.requests[k], pool)->statement();
    joint.sectors.insert(joint.sectors.end(), next.sectors.begin(), next.sectors.end());
  }
  return joint;
}

}  // namespace

Sample Sample::make(filecoin::CircuitId circuit, filecoin::SyntheticOptions options, ThreadPool& pool) {
  Sample sample{circuit, options.seed};
  const size_t each = circuit.max_sectors();
  const bool is_window = circuit.kind == filecoin::Kind::window_post;
  for (size_t left = is_window ? options.sectors.value_or(each) : 1; left != 0; ++options.partition_index) {
    options.sectors = std::min(left, each);
    left -= *options.sectors;
    sample.requests.push_back(std::make_shared<const filecoin::Request>(synthetic_request(circuit, options, pool)));
  }
  return sample;
}

size_t Sample::partitions() const {
  return circuit.kind == filecoin::Kind::porep ? filecoin::porep::partitions(type_of(*this))
                                               : requests.size() * circuit.partitions();
}

void Sample::prove(Prover& prover) {
  const Clock::time_point start = Clock::now();
  for (const auto& request : requests) replies.push_back(prover.prove(request));
  seconds = seconds_between(start, Clock::now());
}

void save_inputs(const fs::path& folder, const std::vector<Sample>& samples, const filecoin::KeyFolder& keys,
                 ThreadPool& pool) {
  std::set<filecoin::CircuitId> circuits;
  for (const Sample& sample : samples) {
    const fs::path own = folder_of(folder, sample);
    if (fs::exists(own)) fail(Fault::usage, "{} exists already: choose another --save or --seed", own.string());
    circuits.insert(sample.circuit);
  }
  fs::create_directories(folder);
  for (const filecoin::CircuitId circuit : circuits) save_verifying_key(folder, circuit, keys, pool);

  for (const Sample& sample : samples) {
    const fs::path own = folder_of(folder, sample);
    save_test_srs(folder, sample, keys, pool);
    for (size_t k = 0; k < sample.requests.size(); ++k) {
      save_vanilla(own / (k == 0 ? "vanilla" : fmt::format("vanilla-{}", k)), *sample.requests[k]);
    }
    write_file(own / "public.json", as_bytes(to_json(joint_statement(sample, pool)).text()), Existing::refuse);
  }
}

void save_proofs(const fs::path& folder, const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) {
    Bytes proof;
    for (const Prover::Reply& reply : sample.replies) proof.insert(proof.end(), reply.proof.begin(), reply.proof.end());
    write_file(folder_of(folder, sample) / "proof.bin", proof, Existing::refuse);
  }
}

}  // namespace filprove::cli
