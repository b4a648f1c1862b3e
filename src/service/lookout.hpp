// Gathers the facts for readiness.hpp, keeps them current, and tells of each change.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "filecoin/engine.hpp"
#include "service/readiness.hpp"

namespace filprove::service {

// Any thread may call any method, but only one at a time look_at_keys().
class Lookout {
 public:
  Lookout(const filecoin::EngineOptions& options, std::vector<filecoin::CircuitId> required,
          const machine::Hardware& hardware);

  std::shared_ptr<const Readiness> readiness() const;  // as of the last publish(). It never waits for a disk or a card

  // `hear` is called now, and at each change of fitness while the subscription lives. It must not call this object.
  using Subscription = std::shared_ptr<void>;
  Subscription subscribe(std::function<void(Fitness)> hear);

  // Checks the files that have changed, and returns a stamp for each that can be used. `status` has asked the cards.
  std::map<filecoin::CircuitId, std::string> look_at_keys(const filecoin::Status& status);

  void note(const filecoin::Outcome& job);
  void note(filecoin::CircuitId id, const Rehearsal& rehearsal, const filecoin::Outcome& outcome);

  // The keys whose files look sound, but under which a proof failed at least that long ago. Each is named once, until
  // note_reload() says whether it has loaded. Each reload that fails doubles the wait, up to 64 times.
  std::vector<filecoin::CircuitId> keys_to_try_again(std::chrono::milliseconds after);
  void note_reload(filecoin::CircuitId id, bool has_loaded);

  // Assesses the facts beside these, and logs what is new.
  void publish(const filecoin::Status& status, std::vector<Concern> others);

 private:
  struct Look {
    std::string stamp;
    std::vector<uint64_t> cards;
    Clock::time_point time;
    KeyReport report;

    bool deserves_another() const;
  };

  struct FailedKey {
    std::optional<Clock::time_point> since;  // empty during a reload
    unsigned reloads = 0;
  };

  void forget_failure(filecoin::CircuitId id);  // under the lock

  const filecoin::EngineOptions options_;
  std::map<filecoin::CircuitId, Look> looks_;
  Look srs_look_;

  mutable std::mutex mutex_;
  Facts facts_;
  std::map<filecoin::CircuitId, FailedKey> failed_keys_;
  std::shared_ptr<const Readiness> readiness_;
  std::list<std::function<void(Fitness)>> subscribers_;
  bool has_logged_ = false;
};

}  // namespace filprove::service
