// The engine's threads. Each asks the scheduler for work under the one mutex, and does it with the mutex released:
// nothing slow happens while it is held.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/scheduler.hpp"

namespace filprove::engine {

class Workers {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Workers(Options options, machine::Hardware its_hardware);

  // Cancels every job, waits for their completions, and ends the threads. Call it before the destructor.
  void close();

  // Wakes every thread, after a call to the scheduler.
  void announce();

  const machine::Hardware hardware;
  std::mutex mutex;
  std::condition_variable changed;
  Scheduler scheduler;

 private:
  using Result = Scheduler::Result;

  void start_thread(std::function<bool(Lock&)> work);

  // Each does one piece of work and returns true; or finds none, and returns false without having released the lock.
  bool prepare(Lock& lock, Track track);
  bool conclude(Lock& lock, Track track);
  bool manage_keys(Lock& lock, Lane& lane);
  bool launch(Lock& lock, Lane& lane);
  bool collect(Lock& lock, Lane& lane);
  bool ask_driver(Lock& lock, Lane& lane);

  void describe(Lock& lock, const Scheduler::Preparation& task, ThreadPool& pool);
  void make_witness(Lock& lock, const Scheduler::Preparation& task, ThreadPool& pool);
  void carry_out(Lock& lock, Lane& lane, KeyPlanning planning);
  void carry_out(Lock& lock, Lane& lane, Scheduler::Load load);
  void carry_out(Lock& lock, Lane& lane, Scheduler::Pin pin);
  void carry_out(Lock& lock, Lane& lane, Scheduler::Release release);
  Progress stopping_unless(std::function<bool(double share)> may_go_on);  // which is called with the lock held
  void plan(KeyPlanning& planning, const Lane& lane, uint64_t free_vram) const;
  ThreadPool& pool_for(bool urgent) const { return urgent ? *hardware.urgent_pool : *hardware.pool; }

  // Runs what the scheduler has deferred and then `work`, with the lock released. The failure names the stage, and the
  // lane if there is one.
  Result attempt(Lock& lock, Stage stage, const Lane* lane, const std::function<void()>& work);

  uint64_t announcements_ = 0;
  size_t completions_running_ = 0;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace filprove::engine
