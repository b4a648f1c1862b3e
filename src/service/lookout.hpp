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

  const filecoin::EngineOptions options_;
  std::map<filecoin::CircuitId, Look> looks_;
  Look srs_look_;

  mutable std::mutex mutex_;
  Facts facts_;
  std::shared_ptr<const Readiness> readiness_;
  std::list<std::function<void(Fitness)>> subscribers_;
  bool has_logged_ = false;
};

}  // namespace filprove::service
