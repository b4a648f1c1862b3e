#include "server/lotus/backlog.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/pause.hpp"
#include "base/resources.hpp"
#include "server/lotus/waiter.hpp"
#include "service/failure_class.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using service::Concern;
using service::Fitness;

constexpr std::chrono::seconds kFirstPause = 2s, kLongestPauseForRoom = 8s, kLongestPauseAfterAFault = 10min;

// While readiness says that a circuit cannot be proved, its calls wait. Now and then one tries, in case that is wrong.
constexpr auto kTryAnywayAfter = 1h;

constexpr size_t kMostDecoders = 4;

std::string describe(const StoredCall& call) {
  return fmt::format("the {} of sector {} of f0{}", names(call.kind).title, call.id.sector.number,
                     call.id.sector.miner);
}

// A call with no good type is accepted too, and fails when it is proved.
uint64_t seal_type_of(const Call& call) {
  try {
    return call.seal_type();
  } catch (const Error&) {
    return 0;
  }
}

bool can_prove(const service::Readiness& readiness, const StoredCall& call) {
  const filecoin::CircuitId id{call.kind, filecoin::kSectorSizes[call.seal_type % filecoin::kSectorSizes.size()]};
  return std::ranges::find(readiness.circuits, id, &service::Readiness::Circuit::id)->state.fitness != Fitness::unable;
}

}  // namespace

Backlog::Backlog(CallStore store, size_t at_once, std::vector<ApiInfo> miners, service::Service& service)
    : store_(std::move(store)),
      miners_(std::move(miners)),
      service_(service),
      pool_(std::min(usable_cores(), kMostDecoders)) {
  CallStore::Contents contents = store_.read_all();
  for (StoredCall& call : contents.calls) {
    log::info("{}, for {}, is taken up again{}", describe(call), call.miner, call.result ? ", to be returned" : "");
    entries_.push_back({std::move(call)});
  }
  std::vector<Concern> unreadable;
  unreadable.reserve(contents.unreadable.size());
  for (const std::string& why : contents.unreadable) {
    unreadable.push_back({Fitness::degraded, "a miner may wait for a call that cannot be read: " + why,
                          "Run the filprove that wrote it, or else delete it and use `lotus-miner sealing abort`"});
  }
  service_.report("lotus: unreadable calls", std::move(unreadable));
  report_waiting_calls();
  for (size_t i = 0; i < at_once; ++i) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

// All at once, so that none takes up a call in place of one that has stopped.
Backlog::~Backlog() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

CallId Backlog::accept(const Call& call, const std::string& miner, const std::stop_token& stop) {
  const StoredCall stored{{call.sector(), new_uuid()},
                          miner,
                          call.kind().value(),
                          seal_type_of(call),
                          uint64_t(std::chrono::system_clock::now().time_since_epoch() / 1ms)};
  std::shared_ptr<void> is_refused;
  while (true) {
    try {
      store_.write(stored, call.body());
      break;
    } catch (const Error& error) {
      if (!is_refused) {
        ++refused_writes_;
        is_refused = {this, [this](void*) {
                        if (--refused_writes_ == 0) service_.report("lotus: disk", {});
                      }};
        service_.report("lotus: disk",
                        {{Fitness::degraded, fmt::format("a sealing call waits to be stored: {}", error.what()),
                          "Make room in lotus.state_dir, and do not stop the daemon meanwhile"}});
      }
    }
    if (!pause_for(kFirstPause, stop)) fail(Fault::cancelled, "the call was cancelled");
  }
  log::debug("{} is stored as call {}", describe(stored), stored.id.uuid);
  const std::lock_guard lock(mutex_);
  entries_.push_back({stored});
  changed_.notify_all();
  return stored.id;
}

void Backlog::work(const std::stop_token& stop) {
  while (Entry* const entry = take(stop)) {
    try {
      SealingResult result = prove(entry->call, stop);
      if (stop.stop_requested() && result.proof.empty()) return;
      finish(*entry, std::move(result));
    } catch (const NotAdmitted&) {
      put_back(*entry, "", kLongestPauseForRoom);
    } catch (const std::exception& error) {
      put_back(*entry, error.what(), kLongestPauseAfterAFault);
    }
  }
}

Backlog::Entry* Backlog::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Entry* next = nullptr;
  const auto finds_one = [&] {
    if (service_.is_draining()) return false;
    const auto readiness = service_.readiness();
    for (Entry& entry : entries_) {
      if (entry.is_being_proved || entry.call.result) continue;
      const bool is_able = can_prove(*readiness, entry.call);
      if (!is_able) entry.due = {};  // Once that is mended, it need not wait any longer.
      if (Clock::now() < (is_able ? entry.due : entry.last_try + kTryAnywayAfter)) continue;
      next = &entry;
      return true;
    }
    return false;
  };
  while (!stop.stop_requested()) {
    if (!changed_.wait_for(lock, stop, 500ms, finds_one) || stop.stop_requested()) continue;
    next->is_being_proved = true;
    return next;
  }
  return nullptr;
}

// Fails if it is worth another try.
SealingResult Backlog::prove(const StoredCall& call, const std::stop_token& stop) {
  try {
    const service::Drain::Ticket ticket = service_.enter();
    if (ticket->late) throw NotAdmitted("it is left for the next daemon");
    filecoin::Request request = Call(store_.read_body(call.id)).sealing_request(pool_);
    return {prove_and_wait(service_, ticket, std::move(request), "lotus-" + call.id.uuid, call.miner, stop)};
  } catch (const Error& error) {
    if (service::classify(error.fault()) == service::FailureClass::passing) throw;
    return {.error = log::escape(error.what())};
  }
}

void Backlog::finish(Entry& entry, SealingResult result) {
  if (result.proof.empty())
    log::warn("{} ends in an error for {}: {}", describe(entry.call), entry.call.miner, result.error);
  StoredCall finished = entry.call;
  finished.result = std::move(result);
  try {
    store_.write(finished);
  } catch (const Error& error) {
    log::warn("{} would be proved again after a restart: {}", describe(finished), error.what());
  }
  const std::lock_guard lock(mutex_);
  entry = {std::move(finished)};
  report_waiting_calls();
  changed_.notify_all();
}

void Backlog::put_back(Entry& entry, std::string trouble, std::chrono::seconds longest_pause) {
  const std::lock_guard lock(mutex_);
  entry.is_being_proved = false;
  entry.last_try = Clock::now();
  entry.due = entry.last_try + std::min(kFirstPause * (1 << std::min(entry.tries++, 10U)), longest_pause);
  entry.trouble = std::move(trouble);
  report_waiting_calls();
}

bool Backlog::is_orphan(const StoredCall& call) const {
  return std::ranges::count(miners_, call.miner, &ApiInfo::url) == 0;
}

// The oldest of each sort.
void Backlog::report_waiting_calls() const {
  std::vector<Concern> concerns;
  const auto troubled = std::ranges::find_if(entries_, [](const Entry& entry) { return !entry.trouble.empty(); });
  if (troubled != entries_.end()) {
    concerns.push_back(
        {Fitness::degraded, fmt::format("{} waits for another try: {}", describe(troubled->call), troubled->trouble),
         fmt::format("Mend the cause. To give the miner an error instead, delete {}.call in lotus.state_dir",
                     troubled->call.id.uuid)});
  }
  const auto orphan = std::ranges::find_if(entries_, [&](const Entry& entry) { return is_orphan(entry.call); });
  if (orphan != entries_.end()) {
    concerns.push_back(
        {Fitness::degraded,
         fmt::format("{} is owed to the miner that was at {}", describe(orphan->call), orphan->call.miner),
         "Have that miner in lotus.api_info_file, at any address"});
  }
  service_.report("lotus: calls", std::move(concerns));
}

std::vector<StoredCall> Backlog::results(const std::function<bool(const StoredCall&)>& is_mine,
                                         const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::vector<StoredCall> mine;
  changed_.wait_for(lock, stop, 1s, [&] {
    for (const Entry& entry : entries_) {
      if (entry.call.result && is_mine(entry.call)) mine.push_back(entry.call);
    }
    return !mine.empty();
  });
  return mine;
}

void Backlog::note_returned(const CallId& call) {
  store_.remove(call);
  const std::lock_guard lock(mutex_);
  entries_.remove_if([&](const Entry& entry) { return entry.call.id.uuid == call.uuid; });
  report_waiting_calls();
}

}  // namespace filprove::server::lotus
