#include "cuda/backend.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cuda/generator.hpp"
#include "cuda/kernel_test.hpp"
#include "cuda/loading.hpp"
#include "cuda/steps.hpp"
#include "cuda/trial.hpp"

namespace filprove::cuda {
namespace {

using groth16::Timed;

// One reads while the driver pins for the other. More would only take the pool from witnesses and steps.
constexpr size_t kPinningThreads = 2;

// What outlives a step's call: its timers, and the points that its last kernels write to the host.
struct StepRecord {
  Event began, ended;
  PinnedMemory results{kStepResultBytes};
};

struct Generators {
  explicit Generators(Bus& bus) : g1(bus), g2(bus) {}

  Generator<1> g1;
  Generator<2> g2;
};

class CudaBackend final : public groth16::Backend {
 public:
  // The card must be the current one.
  CudaBackend(Device device, ThreadPool& pool, bool urgent, std::optional<uint64_t> upload_limit,
              const KernelChoice& kernels)
      : device_(std::move(device)),
        urgent_(urgent),
        at_any_size_(kernels.at_any_size),
        stream_(urgent ? Rank::urgent : Rank::steps),
        bus_(device_.ordinal, pool, urgent ? Rank::urgent : Rank::transfers, upload_limit),
        choice_(kernels),
        untimed_(kernels, device_, bus_, urgent ? Rank::urgent : Rank::steps) {}

  ~CudaBackend() override { use_device_unchecked(device_.ordinal); }

  std::string name() const override { return device_.name; }

  std::string kernels() override {
    const std::lock_guard lock(choice_mutex_);
    return choice_.text();
  }

  Memory memory() const override {
    use_device(device_.ordinal);
    Memory memory;
    check(cudaMemGetInfo(&memory.free, &memory.total), "measuring VRAM");
    return memory;
  }

  uint64_t bytes_moved() const override { return bus_.bytes_moved(); }

  // A stream reports only errors that stick, such as an illegal address.
  bool is_lost() const override {
    use_device_unchecked(device_.ordinal);
    const cudaError_t status = cudaStreamQuery(stream_);
    return status != cudaSuccess && status != cudaErrorNotReady;
  }

  groth16::Plan plan(const r1cs::Circuit& circuit, uint32_t batch, groth16::Budget budget) const override {
    return plan_for_gpu(circuit, batch, budget);
  }

  std::unique_ptr<groth16::LoadedKey> load(const groth16::KeySource& source,
                                           std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan,
                                           const Progress& progress,
                                           std::shared_ptr<const groth16::PinnedPoints> shared) override {
    use_device(device_.ordinal);
    Methods& methods = urgent_ || plan.device_bytes < kTrialBytes ? untimed_ : timed_methods();
    return load_for(methods, at_any_size_, source, circuit, plan, progress, std::move(shared));
  }

  void pin(const groth16::KeySource& source, const groth16::PinnedRanges& ranges, groth16::PinnedPoints& points,
           const Progress& progress) override {
    use_device(device_.ordinal);
    if (pinning_buffer_.bytes().empty()) pinning_buffer_ = DeviceMemory(groth16::kPinningVram);
    pin_points(source, ranges, points, {bus_, pinning_buffer_.as<void>(), kPinningThreads},
               counting(progress, ranges.bytes()));
  }

  void keep_to_plain_methods(bool plain) override { only_plain_ = plain; }

  // Real proofs use the plain methods too, for their small sums.
  void test_kernels() override {
    use_device(device_.ordinal);
    std::unique_lock lock(choice_mutex_);
    Methods& methods = timed_ ? *timed_ : untimed_;
    lock.unlock();
    const auto test_with = [&](Methods& some) {
      const auto load = [&](const auto&... key) { return load_for(some, true, key..., {}); };
      test_steps(*this, load, bus_.pool());
    };
    test_with(methods);
    if (methods.are_plain() || only_plain_) return;
    Methods plain({}, device_, bus_, Rank::steps);
    test_with(plain);
  }

  std::future<Timed<G1>> quotient(groth16::LoadedKey& loaded, const r1cs::Witness& witness) override {
    auto& key = dynamic_cast<DeviceKey&>(loaded);
    return step<G1>(key, std::array{&witness}, {0, key.circuit.host().variables()}, [&](Step started) {
      const bool is_derived = key.plan.form == groth16::Form::derived;
      return is_derived ? start_derived_quotient(std::move(started)) : start_official_quotient(std::move(started));
    });
  }

  std::future<Timed<G1>> quotient_of_rows(groth16::LoadedKey& loaded, const groth16::RowValues& rows) override {
    auto& key = dynamic_cast<DeviceKey&>(loaded);
    require_official(key.plan.form);
    return step<G1>(key, {}, {}, [&](Step started) { return start_official_quotient(std::move(started), &rows); });
  }

  std::future<Timed<std::vector<groth16::Sums>>> sums(groth16::LoadedKey& loaded,
                                                      std::span<const r1cs::Witness* const> witnesses,
                                                      groth16::VariableRange range) override {
    auto& key = dynamic_cast<DeviceKey&>(loaded);
    if (witnesses.empty() || witnesses.size() > key.plan.batch || range.begin > range.end ||
        range.end > key.circuit.host().variables()) {
      fail(Fault::internal, "no sums for {} witnesses over [{}, {})", witnesses.size(), range.begin, range.end);
    }
    return step<std::vector<groth16::Sums>>(key, witnesses, range,
                                            [&](Step started) { return start_sums(std::move(started), range); });
  }

  void multiply_generator(groth16::List list, std::span<const Fr> scalars, std::span<uint8_t> encoded) override {
    use_device(device_.ordinal);
    encoded = encoded.first(scalars.size() * point_bytes(list));
    std::unique_lock lock(generators_mutex_);
    if (!generators_) generators_ = std::make_shared<Generators>(bus_);
    const std::shared_ptr<Generators> held = generators_;
    lock.unlock();
    list == groth16::List::b_g2 ? held->g2.multiply(scalars, encoded) : held->g1.multiply(scalars, encoded);
  }

 private:
  // The card must be the current one, for this and the next.
  std::unique_ptr<groth16::LoadedKey> load_for(Methods& methods, bool at_any_size, const groth16::KeySource& source,
                                               const std::shared_ptr<const r1cs::Circuit>& circuit,
                                               const groth16::Plan& plan, const Progress& progress,
                                               std::shared_ptr<const groth16::PinnedPoints> shared = nullptr) {
    require_form(source, plan);
    auto key = std::make_unique<DeviceKey>(source, circuit, plan, methods, bus_, progress, std::move(shared));
    key->at_any_size = at_any_size;
    {
      const std::lock_guard lock(generators_mutex_);
      generators_.reset();  // If that was a test key, give back the VRAM that made it.
      key->complete_arena();
    }
    if (circuit->has_usual_bits()) key->usual_sums = sum_usual_bits(*key);
    return key;
  }

  Methods& timed_methods() {
    const std::lock_guard lock(choice_mutex_);
    if (!timed_) {
      choice_ = choose_by_trial(choice_, device_, bus_);
      timed_.emplace(choice_, device_, bus_, Rank::steps);
      log::info("GPU {} uses the kernels {}", device_.ordinal, choice_.text());
    }
    return *timed_;
  }

  // A record that comes back before its step has ended is safe to lend again, since the next step follows in the
  // stream.
  template <class T, class Start>
  std::future<Timed<T>> step(DeviceKey& key, std::span<const r1cs::Witness* const> witnesses,
                             groth16::VariableRange range, const Start& start) {
    use_device(device_.ordinal);
    for (const r1cs::Witness* witness : witnesses) {
      const Mask& wide = *key.circuit.host().wide();
      if (witness->bits().size() != wide.size() || witness->wide().size() != wide.count()) {
        fail(Fault::internal, "a witness came with another circuit's key");
      }
    }
    auto record = records_.borrow();
    std::vector<WitnessView> views = key.slots.acquire(witnesses, range);
    record->began.record(stream_);
    const Arena results({record->results.template as<std::byte>(), kStepResultBytes});
    Later<T> result = start(Step{stream_, mailbox_, bus_, key, witnesses, std::move(views), results, only_plain_});
    record->ended.record(stream_);
    key.slots.release(stream_);
    return std::async(std::launch::deferred, [this, record = std::move(record), result = std::move(result)] {
      use_device(device_.ordinal);
      record->ended.wait();
      return Timed<T>{result(), record->ended.since(record->began)};
    });
  }

  Device device_;
  bool urgent_, at_any_size_, only_plain_ = false;
  Stream stream_;
  Mailbox mailbox_;
  Bus bus_;
  std::mutex choice_mutex_;
  KernelChoice choice_;
  Methods untimed_;  // for small keys
  std::optional<Methods> timed_;
  std::mutex generators_mutex_;
  std::shared_ptr<Generators> generators_;
  DeviceMemory pinning_buffer_;  // It is kept, since freeing VRAM would wait for the running step.
  Lender<StepRecord> records_{[] { return std::make_unique<StepRecord>(); }};
};

// Also makes it the current one.
Device open_device(int ordinal) {
  const Devices devices = find_devices();
  if (devices.usable.empty()) fail(Fault::device, "{}", devices.why_none);
  const auto device = std::ranges::find(devices.usable, ordinal, &Device::ordinal);
  if (device == devices.usable.end()) fail(Fault::device, "there is no usable GPU number {}", ordinal);
  use_device(ordinal);
  return *device;
}

}  // namespace

KernelChoice choose_kernels(int ordinal, ThreadPool& pool, const KernelChoice& setting) {
  const Device device = open_device(ordinal);
  Bus bus(ordinal, pool, Rank::transfers);
  return choose_by_trial(setting, device, bus);
}

std::unique_ptr<groth16::Backend> make_backend(int ordinal, ThreadPool& pool, Urgency urgency,
                                               std::optional<uint64_t> upload_limit, const KernelChoice& kernels) {
  Device device = open_device(ordinal);
  if (urgency == Urgency::urgent) load_kernels();
  return std::make_unique<CudaBackend>(std::move(device), pool, urgency == Urgency::urgent, upload_limit, kernels);
}

}  // namespace filprove::cuda
