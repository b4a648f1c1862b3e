// For tests in which many daemons prove one and the same 2 KiB PoRep. The first leaves its results in a folder. The
// others recite them, and so neither read the key nor compute. Any other PoRep gets a wrong answer.
#pragma once

#include <fmt/format.h>

#include "base/file.hpp"
#include "groth16/backend.hpp"

namespace filprove::test {

class RecitingBackend final : public groth16::Backend {
 public:
  RecitingBackend(std::unique_ptr<Backend> real, std::filesystem::path folder)
      : real_(std::move(real)), folder_(std::move(folder)) {}

  std::string name() const override { return real_->name(); }
  Memory memory() const override { return real_->memory(); }

  groth16::Plan plan(const r1cs::Circuit& circuit, uint32_t batch, groth16::Budget budget) const override {
    return real_->plan(circuit, batch, budget);
  }

  std::unique_ptr<groth16::LoadedKey> load(const groth16::KeySource& source,
                                           std::shared_ptr<const r1cs::Circuit> circuit, const groth16::Plan& plan,
                                           const Progress& progress,
                                           std::shared_ptr<const groth16::PinnedPoints>) override {
    auto key = std::make_unique<Key>();
    key->is_porep = circuit->rows() >= kLeastPorepRows;
    key->quotient = folder_ / fmt::format("{}.quotient", circuit->rows());
    key->sums = folder_ / fmt::format("{}.sums", circuit->rows());
    if (!exists(key->quotient) || !exists(key->sums)) key->real = real_->load(source, circuit, plan, progress);
    return key;
  }

  std::future<groth16::Timed<G1>> quotient(groth16::LoadedKey& loaded, const r1cs::Witness& witness) override {
    const auto& key = dynamic_cast<Key&>(loaded);
    if (!key.real) return at_once(recite<G1>(key.quotient));
    const G1 h = real_->quotient(*key.real, witness).get().value;
    if (key.is_porep) record(key.quotient, h);
    return at_once(h);
  }

  std::future<groth16::Timed<G1>> quotient_of_rows(groth16::LoadedKey&, const groth16::RowValues&) override {
    fail(Fault::usage, "a daemon takes no rows");
  }

  std::future<groth16::Timed<std::vector<groth16::Sums>>> sums(groth16::LoadedKey& loaded,
                                                               std::span<const r1cs::Witness* const> witnesses,
                                                               groth16::VariableRange range) override {
    const auto& key = dynamic_cast<Key&>(loaded);
    if (!key.real) return at_once(std::vector(witnesses.size(), recite<groth16::Sums>(key.sums)));
    const auto each = real_->sums(*key.real, witnesses, range).get().value;
    if (key.is_porep) record(key.sums, each.front());
    return at_once(each);
  }

  void multiply_generator(groth16::List list, std::span<const Fr> scalars, std::span<uint8_t> encoded) override {
    real_->multiply_generator(list, scalars, encoded);
  }

 private:
  static constexpr uint32_t kLeastPorepRows = 2'000'000;  // at 2 KiB, each other circuit has fewer

  struct Key final : groth16::LoadedKey {
    bool is_porep = false;
    std::filesystem::path quotient, sums;
    std::unique_ptr<LoadedKey> real;  // null if both are on record
  };

  template <class T>
  static void record(const std::filesystem::path& path, const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    write_file(path, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
  }

  template <class T>
  static T recite(const std::filesystem::path& path) {
    T value;
    File::open(path, Fault::system).read_at(0, {reinterpret_cast<uint8_t*>(&value), sizeof value});
    return value;
  }

  template <class T>
  static std::future<groth16::Timed<T>> at_once(const T& value) {
    return std::async(std::launch::deferred, [value] { return groth16::Timed<T>{value}; });
  }

  std::unique_ptr<Backend> real_;
  std::filesystem::path folder_;
};

}  // namespace filprove::test
