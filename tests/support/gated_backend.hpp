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
#include <set>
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
  Gate steps;   // before each quotient and each pass of sums
  Gate loads;   // before each load
  Gate pins;    // before each piece that is pinned
  Gate frees;   // before a key leaves the card
  Gate driver;  // before each question about the card's memory or health

  std::atomic<int> wrong_quotients = 0;  // that many of the next ones come out wrong
  std::atomic<int> wrong_sums = 0;
  std::atomic<int> failing_steps = 0;  // that many of the next ones fail with Fault::device
  std::atomic<int> failing_loads = 0;  // that many of the next ones fail with Fault::memory
  std::atomic<int> failing_reads = 0;  // that many of the next steps fail with Fault::key
  std::atomic<int> failing_pins = 0;   // that many of the next pieces fail with Fault::memory

  // The engine's test of a suspect lane passes no gate, and meets only these faults.
  std::atomic<bool> broken = false;  // every quotient comes out wrong
  std::atomic<bool> lost = false;  // an error that sticks: as in CUDA, every backend of the process fails from then on
  std::atomic<bool> fast_methods_are_wrong = false;

  // Set these before the engine starts.
  uint32_t batch = 0;    // if not 0, in place of the batch that the engine asks for
  uint64_t vram = 0;     // if not 0, the backend poses as a GPU with this much, and its keys take VRAM in place of RAM
  bool streams = false;  // as a GPU, it pins the whole key in RAM, or else reads it at each use
  bool wraps_a_gpu = false;  // the real backend plans for VRAM itself
  bool remember = false;     // computes each witness's results once a process; for tests whose keys are all sound
  bool fast_methods = false;
  std::string kernels;                                    // what the backend calls its choice
  uint64_t extra_host_bytes = 0, extra_device_bytes = 0;  // in each plan, so that small keys crowd each other out

  std::atomic<uint64_t> vram_used = 0, ram_used = 0;
  std::atomic<uint64_t> bytes_ever_pinned = 0;
  std::atomic<int> steps_from_the_file = 0;  // whose key lacked some of its pinned points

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

  void open_all() {
    for (Gate* gate : {&steps, &loads, &pins, &frees, &driver}) gate->open();
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> events_;
};

class GatedBackend final : public groth16::Backend {
 public:
  GatedBackend(std::unique_ptr<Backend> real, Controls& controls) : real_(std::move(real)), controls_(controls) {
    const std::scoped_lock lock(process_mutex_);
    process_.insert(&controls_);
  }
  ~GatedBackend() override {
    const std::scoped_lock lock(process_mutex_);
    process_.erase(process_.find(&controls_));
  }

  std::string name() const override { return real_->name(); }

  // As a card does, it does not answer while a load makes the choice.
  std::string kernels() override {
    const std::scoped_lock lock(choosing_);
    return controls_.kernels;
  }

  Memory memory() const override {
    controls_.driver.pass();
    return {controls_.vram, controls_.vram - controls_.vram_used};
  }

  bool is_lost() const override {
    controls_.driver.pass();
    return is_process_lost();
  }

  void keep_to_plain_methods(bool plain) override { is_plain_ = plain; }
  void test_kernels() override {
    fail_if_lost();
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
    if (controls_.vram == 0 || controls_.wraps_a_gpu) return real_->plan(circuit, batch, budget);
    groth16::Plan plan = real_->plan(
        circuit, batch, {.host_bytes = budget.device_bytes, .form = budget.form, .with_b1 = budget.with_b1});
    std::swap(plan.host_bytes, plan.device_bytes);
    return plan;
  }

  std::unique_ptr<groth16::LoadedKey> load(const groth16::KeySource& source,
                                           std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan,
                                           const Progress& progress,
                                           std::shared_ptr<const groth16::PinnedPoints> shared) override {
    const bool tests_the_lane = !progress && !circuit->sections().empty();
    if (tests_the_lane) return real_->load(source, std::move(circuit), plan, progress);
    {
      const std::scoped_lock lock(choosing_);
      controls_.loads.pass();
    }
    controls_.note("load");
    fail_if_lost();
    if (take(controls_.failing_loads) || plan.device_bytes > controls_.vram - controls_.vram_used)
      fail(Fault::memory, "the card has run out of memory");
    return std::make_unique<GatedKey>(real_->load(source, std::move(circuit), plan, progress), controls_, plan,
                                      std::move(shared));
  }

  // The pieces are empty, and only counted.
  void pin(const groth16::KeySource&, const groth16::PinnedRanges& ranges, groth16::PinnedPoints& points,
           const Progress& progress) override {
    uint64_t done = 0;
    for_each_piece(ranges, [&](groth16::List list, uint64_t index, uint64_t bytes) {
      if (points.piece(list, index) == nullptr) {
        controls_.pins.pass();
        fail_if_lost();
        if (take(controls_.failing_pins)) fail(Fault::memory, "no more RAM can be pinned");
        controls_.ram_used += bytes, controls_.bytes_ever_pinned += bytes;
        static constexpr std::byte kPiece{};
        points.add(list, index,
                   {&kPiece, [&controls = controls_, bytes](const std::byte*) { controls.ram_used -= bytes; }});
      }
      progress(done += bytes, ranges.bytes());
    });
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
    GatedKey(std::unique_ptr<LoadedKey> real_key, Controls& its_controls, const groth16::Plan& its_plan,
             std::shared_ptr<const groth16::PinnedPoints> its_shared)
        : real(std::move(real_key)), controls(its_controls), plan(its_plan), shared(std::move(its_shared)) {
      controls.vram_used += plan.device_bytes, controls.ram_used += own_bytes();
    }
    ~GatedKey() override {
      controls.frees.pass();
      controls.vram_used -= plan.device_bytes, controls.ram_used -= own_bytes();
      controls.note("free");
    }

    bool has_fast_methods() const override { return controls.fast_methods; }
    uint64_t own_bytes() const { return plan.host_bytes - (shared ? plan.key_bytes().pinned : 0); }

    bool lacks_pinned_points() const {
      bool lacks = false;
      for_each_piece(groth16::PinnedRanges::of(plan), [&](groth16::List list, uint64_t index, uint64_t) {
        lacks = lacks || (shared && shared->piece(list, index) == nullptr);
      });
      return lacks;
    }

    std::unique_ptr<LoadedKey> real;
    Controls& controls;
    groth16::Plan plan;
    std::shared_ptr<const groth16::PinnedPoints> shared;
  };

  static void for_each_piece(const groth16::PinnedRanges& ranges,
                             const std::function<void(groth16::List, uint64_t index, uint64_t bytes)>& visit) {
    for (const groth16::List list : groth16::kLists) {
      const auto [begin, end] = ranges.lists[size_t(list)];
      for (uint64_t at = begin; at < end; at += ranges.piece_bytes) {
        visit(list, at / ranges.piece_bytes, std::min(ranges.piece_bytes, end - at));
      }
    }
  }

  static bool is_process_lost() {
    const std::scoped_lock lock(process_mutex_);
    return std::ranges::any_of(process_, [](const Controls* controls) { return controls->lost.load(); });
  }

  static void fail_if_lost() {
    if (is_process_lost()) fail(Fault::device, "an illegal memory access was encountered");
  }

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
    groth16::Plan plan{.device_bytes = kMiB, .with_b1 = budget.with_b1, .chunk_bytes = kMiB, .piece_bytes = 384 * kKiB};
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
    if (dynamic_cast<GatedKey&>(key).lacks_pinned_points()) ++controls_.steps_from_the_file;
    fail_if_lost();
    if (take(controls_.failing_steps)) fail(Fault::device, "the card fell off the bus");
    if (take(controls_.failing_reads)) fail(Fault::key, "the key's file ends early");
    return true;
  }

  inline static std::mutex process_mutex_;
  inline static std::multiset<const Controls*> process_;  // those of every backend that lives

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
