// The real CPU backend behind gates that a test opens, with faults that it injects. Tests assert the order of what
// passes, so no result depends on the machine's speed.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "machine/hardware.hpp"

namespace filprove::test {

// Polls until `condition` holds. False only after a time that means a hang.
[[nodiscard]] inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(10);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

// Open at first.
class Gate {
 public:
  void close() { set_tickets(0); }
  void open() { set_tickets(kUnlimited); }

  // For a closed gate.
  void let_one_pass() {
    const std::scoped_lock lock(mutex_);
    ++tickets_;
    opened_.notify_all();
  }

  void pass() {
    std::unique_lock lock(mutex_);
    ++arrivals_;
    opened_.wait(lock, [this] { return tickets_ != 0; });
    --tickets_;
  }

  // Waits until that many calls of pass() have begun.
  [[nodiscard]] bool reached(size_t count = 1) const {
    return eventually([&] { return arrivals_ >= count; });
  }
  size_t arrivals() const { return arrivals_; }

 private:
  static constexpr size_t kUnlimited = SIZE_MAX;

  void set_tickets(size_t tickets) {
    const std::scoped_lock lock(mutex_);
    tickets_ = tickets;
    opened_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable opened_;
  size_t tickets_ = kUnlimited;
  std::atomic<size_t> arrivals_ = 0;
};

// The test's hold on one backend. It must outlive the engine, and its gates must be open when the engine ends.
class Controls {
 public:
  Gate steps;  // before each quotient and each pass of sums
  Gate loads;  // before each load

  std::atomic<int> wrong_quotients = 0;  // that many of the next ones come out wrong
  std::atomic<int> wrong_sums = 0;
  std::atomic<int> failing_steps = 0;  // that many of the next ones fail with Fault::device
  std::atomic<int> failing_loads = 0;  // that many of the next ones fail with Fault::memory
  std::atomic<int> failing_reads = 0;  // that many of the next steps fail with Fault::key

  // The engine's test of a suspect lane passes no gate, and meets only these faults.
  std::atomic<bool> broken = false;  // every quotient comes out wrong
  std::atomic<bool> lost = false;
  std::atomic<bool> fast_methods_are_wrong = false;

  // Set these before the engine starts.
  uint32_t batch = 0;     // if not 0, in place of the batch that the engine asks for
  uint64_t vram = 0;      // if not 0, the backend poses as a GPU with this much, and its keys take VRAM in place of RAM
  bool streams = false;   // as a GPU, it pins the whole key in RAM, or else reads it at each use
  bool remember = false;  // computes each witness's results once a process; for tests whose keys are all sound
  bool fast_methods = false;
  std::string kernels;                                    // what the backend calls its choice
  uint64_t extra_host_bytes = 0, extra_device_bytes = 0;  // in each plan, so that small keys crowd each other out

  std::atomic<uint64_t> vram_used = 0;
  std::atomic<int> pinnings = 0;        // loads that found no pinned copy to share
  std::weak_ptr<const void> host_copy;  // that copy; only the lane's loader sets it

  // In order: "load", "free", "quotient", "sums of N" and "sums of a range", as each begins its work.
  std::vector<std::string> events() const {
    const std::scoped_lock lock(mutex_);
    return events_;
  }
  size_t count(const std::string& event) const { return std::ranges::count(events(), event); }

  void note(const std::string& event) {
    const std::scoped_lock lock(mutex_);
    events_.push_back(event);
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> events_;
};

class GatedBackend final : public groth16::Backend {
 public:
  GatedBackend(std::unique_ptr<Backend> real, Controls& controls) : real_(std::move(real)), controls_(controls) {}

  std::string name() const override { return real_->name(); }

  // As a card does, it does not answer while a load makes the choice.
  std::string kernels() override {
    const std::scoped_lock lock(choosing_);
    return controls_.kernels;
  }

  Memory memory() const override { return {controls_.vram, controls_.vram - controls_.vram_used}; }

  bool is_lost() const override { return controls_.lost; }

  void keep_to_plain_methods(bool plain) override { is_plain_ = plain; }
  void test_kernels() override {
    if (uses_wrong_methods()) fail(Fault::device, "its kernels computed a quotient wrongly in a test");
  }

  groth16::Plan plan(const r1cs::Circuit& circuit, uint32_t batch, groth16::Budget budget) const override {
    groth16::Plan plan = bare_plan(circuit, batch, budget);
    plan.host_bytes += controls_.extra_host_bytes;
    plan.device_bytes += controls_.extra_device_bytes;
    return plan;
  }

  groth16::Plan bare_plan(const r1cs::Circuit& circuit, uint32_t batch, groth16::Budget budget) const {
    if (controls_.streams) return streaming_plan(circuit, budget);
    if (controls_.batch != 0) batch = controls_.batch;
    if (controls_.vram == 0) return real_->plan(circuit, batch, budget);
    groth16::Plan plan = real_->plan(
        circuit, batch, {.host_bytes = budget.device_bytes, .form = budget.form, .with_b1 = budget.with_b1});
    std::swap(plan.host_bytes, plan.device_bytes);
    return plan;
  }

  std::unique_ptr<groth16::LoadedKey> load(const groth16::KeySource& source,
                                           std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan,
                                           const Progress& progress) override {
    const bool tests_the_lane = !progress && !circuit->sections().empty();
    if (tests_the_lane) return real_->load(source, std::move(circuit), plan, progress);
    {
      const std::scoped_lock lock(choosing_);
      controls_.loads.pass();
    }
    controls_.note("load");
    if (take(controls_.failing_loads) || plan.device_bytes > memory().free)
      fail(Fault::memory, "the card has run out of memory");
    auto key = std::make_unique<GatedKey>(real_->load(source, std::move(circuit), plan, progress), controls_,
                                          plan.device_bytes);
    if (plan.key_bytes().pinned == 0) return key;
    key->pinned = controls_.host_copy.lock();
    if (!key->pinned) controls_.host_copy = key->pinned = std::make_shared<int>(++controls_.pinnings);
    return key;
  }

  std::future<groth16::Timed<G1>> quotient(groth16::LoadedKey& key, const r1cs::Witness& witness) override {
    const bool is_a_job = begin_step(key, "quotient");
    auto h = recall(std::array{&witness}, [&] { return real_->quotient(unwrap(key), witness).get(); });
    if (controls_.broken || (is_a_job && (take(controls_.wrong_quotients) || uses_wrong_methods())))
      h.value += G1::generator();
    return deferred(h);
  }

  std::future<groth16::Timed<G1>> quotient_of_rows(groth16::LoadedKey& key, const groth16::RowValues& rows) override {
    begin_step(key, "quotient");
    auto h = real_->quotient_of_rows(unwrap(key), rows).get();
    if (controls_.broken || take(controls_.wrong_quotients)) h.value += G1::generator();
    return deferred(h);
  }

  std::future<groth16::Timed<std::vector<groth16::Sums>>> sums(groth16::LoadedKey& key,
                                                               std::span<const r1cs::Witness* const> witnesses,
                                                               groth16::VariableRange range) override {
    const bool is_whole = range.begin == 0 && range.end == witnesses.front()->wide_mask().size();
    const bool is_a_job = begin_step(key, is_whole ? "sums of " + std::to_string(witnesses.size()) : "sums of a range");
    const auto compute = [&] { return real_->sums(unwrap(key), witnesses, range).get(); };
    auto sums = is_whole ? recall(witnesses, compute) : compute();
    if (is_a_job && take(controls_.wrong_sums)) sums.value.back().b2 += G2::generator();
    return deferred(sums);
  }

  void multiply_generator(groth16::List list, std::span<const Fr> scalars, std::span<uint8_t> encoded) override {
    real_->multiply_generator(list, scalars, encoded);
  }

 private:
  struct GatedKey final : groth16::LoadedKey {
    GatedKey(std::unique_ptr<LoadedKey> real_key, Controls& its_controls, uint64_t device_bytes)
        : real(std::move(real_key)), controls(its_controls), bytes(device_bytes) {
      controls.vram_used += bytes;
    }
    ~GatedKey() override {
      controls.vram_used -= bytes;
      controls.note("free");
    }

    std::shared_ptr<const void> host_copy() const override { return pinned; }
    bool has_fast_methods() const override { return controls.fast_methods; }

    std::shared_ptr<const void> pinned;
    std::unique_ptr<LoadedKey> real;
    Controls& controls;
    uint64_t bytes;
  };

  bool uses_wrong_methods() const { return controls_.fast_methods_are_wrong && !is_plain_; }

  static bool take(std::atomic<int>& faults) { return faults > 0 && faults.fetch_sub(1) > 0; }

  // Each kind of step has its own Compute, and so its own memory.
  template <class Compute>
  std::invoke_result_t<Compute> recall(std::span<const r1cs::Witness* const> witnesses, const Compute& compute) {
    if (!controls_.remember) return compute();
    Hasher hasher = Hasher::sha256();
    for (const r1cs::Witness* witness : witnesses)
      hasher.update(raw(witness->wide())).update(raw(witness->bits().words()));
    const Bytes digest = hasher.finish();

    static std::mutex mutex;
    static std::map<Bytes, std::invoke_result_t<Compute>> known;
    std::unique_lock lock(mutex);
    if (known.contains(digest)) return known.at(digest);
    lock.unlock();
    const auto result = compute();
    lock.lock();
    return known[digest] = result;
  }

  template <class T>
  static ByteView raw(std::span<const T> values) {
    return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
  }

  // As a GPU's results are.
  template <class T>
  static std::future<T> deferred(const T& result) {
    return std::async(std::launch::deferred, [result] { return result; });
  }

  static groth16::Plan streaming_plan(const r1cs::Circuit& circuit, groth16::Budget budget) {
    groth16::Plan plan{.device_bytes = kMiB, .with_b1 = budget.with_b1, .chunk_bytes = kMiB};
    for (const groth16::List list : groth16::kLists) plan.lists[size_t(list)].pinned = plan.points(circuit, list);
    plan.host_bytes = plan.key_bytes().pinned;
    if (plan.host_bytes <= budget.host_bytes) return plan;
    if (!budget.may_reread) fail(Fault::memory, "the key does not fit");
    for (groth16::Placement& placement : plan.lists) std::swap(placement.pinned, placement.reread);
    plan.host_bytes = 0;
    return plan;
  }

  static groth16::LoadedKey& unwrap(groth16::LoadedKey& key) {
    const auto* wrapped = dynamic_cast<GatedKey*>(&key);
    return wrapped != nullptr ? *wrapped->real : key;
  }

  // Whether the step is a job's.
  bool begin_step(groth16::LoadedKey& key, const std::string& event) {
    if (&unwrap(key) == &key) return false;
    controls_.steps.pass();
    controls_.note(event);
    if (take(controls_.failing_steps)) fail(Fault::device, "the card fell off the bus");
    if (take(controls_.failing_reads)) fail(Fault::key, "the key's file ends early");
    return true;
  }

  std::unique_ptr<Backend> real_;
  Controls& controls_;
  std::mutex choosing_;
  bool is_plain_ = false;
};

inline void put_behind_gates(machine::Device& device, Controls& controls) {
  device.backend = std::make_unique<GatedBackend>(std::move(device.backend), controls);
}

// One shared CPU lane and the urgent one.
inline machine::Hardware gated_hardware(Controls& shared, Controls& urgent, size_t threads = 2) {
  machine::Hardware hardware = machine::Hardware::open({.backend = machine::BackendChoice::cpu, .threads = threads});
  put_behind_gates(hardware.lanes.front(), shared);
  put_behind_gates(hardware.urgent.front(), urgent);
  return hardware;
}

}  // namespace filprove::test
