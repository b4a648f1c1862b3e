// What the commands prove with: an engine in this process, or a daemon.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/server_flags.hpp"
#include "cli/setting_flags.hpp"
#include "filecoin/engine.hpp"

namespace filprove::cli {

// Any thread may call any method, also while others are under way.
class Prover {
 public:
  virtual ~Prover() = default;

  struct Reply {
    Bytes proof;
    std::optional<filecoin::Statement> statement;        // if the prover tells it
    std::vector<std::pair<std::string, double>> stages;  // seconds by name, in the pipeline's order
    std::string why_unverified;                          // empty if it has been verified in this process
  };

  // Waits for a proof, at the kind's default priority, or throws the job's Error.
  virtual Reply prove(std::shared_ptr<const filecoin::Request> request) = 0;

  // Waits until the key is loaded, and returns the seconds that this took. Fault::memory if there is no room.
  virtual double preload(filecoin::CircuitId circuit) = 0;

  // What a prover does not know stays empty.
  struct Reading {
    std::string device;                      // "NVIDIA H100 80GB HBM3"
    std::string kernels;                     // of the first card that has had a key: "affine,tensor"
    std::optional<double> busy_seconds;      // since it started: the mean of the cards' busy times
    std::optional<uint64_t> vram_used;       // now, on the fullest card
    std::optional<uint64_t> peak_ram;        // of the proving process
    std::optional<double> cpu_seconds;       // of the proving process, since it started
    std::optional<uint64_t> key_host_bytes;  // now
    std::optional<uint64_t> bytes_moved;     // over the bus, since it started
    std::optional<bool> uses_derived_key;    // now
    std::string activity;                    // of the first job: "loading the key"
    double activity_share = 0;               // how far that has come, from 0 to 1
  };
  virtual Reading read() = 0;
};

void warn_if_unverified(const Prover::Reply& reply);

std::unique_ptr<Prover> local_prover(filecoin::EngineOptions options, machine::Hardware hardware);

// Proves through a daemon, with the call that Curio uses. A daemon that is not there is a Fault::system here and now.
//
// With `keys`, it verifies each proof itself if they have what that takes, and refuses one made with a test key unless
// they allow test keys.
std::unique_ptr<Prover> remote_prover(const Address& address, const std::optional<server::Tls>& tls,
                                      std::optional<filecoin::KeyFolder> keys);

// The flags that choose a prover.
struct ProverFlags {
  SettingFlags settings;
  std::optional<uint64_t> link_speed;  // for `bench`
  ServerFlags daemon;

  bool trusts_the_daemon = false;  // as a benchmark does, which keeps no proof

  void declare(Command& command);

  size_t threads() const { return settings.config().hardware.pool_size(); }

  // A local one uses `folder`, which the command derives from the settings.
  std::unique_ptr<Prover> open(const filecoin::KeyFolder& folder) const;
};

}  // namespace filprove::cli
