#include "r1cs/composer.hpp"

#include <algorithm>
#include <mutex>

#include "base/error.hpp"
#include "base/sizes.hpp"

namespace filprove::r1cs {
namespace {

using Body = std::function<void(Builder&, size_t)>;

class Recording final : public Composer {
 public:
  Circuit finish() {
    for (size_t i = 0; i < sections_.size(); ++i) {
      for (const Variable variable : imports_[i]) {
        sections_[i].imports.push_back(variable.index() + (variable.is_input() ? 0 : next_.inputs));
      }
    }
    return Circuit(std::move(sections_));
  }

 private:
  uint32_t section(const Copies& copies, bool /*repeated*/, const Body& body) override {
    Recorder recorder(next_);
    Builder builder(next_, recorder);
    body(builder, 0);
    imports_.push_back(imports_of_all(copies, recorder.imports()));

    const Section& added = sections_.emplace_back(recorder.finish(builder.position()), uint32_t(copies.count));
    next_.inputs += added.copies * added.block->inputs;
    next_.aux += added.copies * added.block->aux;
    return added.block->aux;
  }

  // The imports of copy 0, and then the same for each other copy, with its own in the place of copy 0's.
  static std::vector<Variable> imports_of_all(const Copies& copies, const std::vector<Variable>& first) {
    const auto own = [&](size_t copy) {
      return copies.own_imports ? copies.own_imports(copy) : std::vector<Variable>();
    };
    const std::vector<Variable> replaced = own(0);
    std::vector<Variable> all;
    for (size_t copy = 0; copy < copies.count; ++copy) {
      const std::vector<Variable> replacements = own(copy);
      for (const Variable variable : first) {
        const auto found = std::ranges::find(replaced, variable);
        all.push_back(found == replaced.end() ? variable : replacements.at(found - replaced.begin()));
      }
    }
    return all;
  }

  Position next_;
  std::vector<Section> sections_;
  std::vector<std::vector<Variable>> imports_;  // Their indices into z wait for the number of inputs.
};

// The builders of one section, as they end in any order.
class EndedCopies {
 public:
  // `report` may be empty.
  EndedCopies(const Section& section, size_t count, FinalRange report)
      : section_(section), builders_(count), reported_(report ? count : 0), report_(std::move(report)) {}

  // A word of bits is final once every copy that has a part in it has ended and stored its last bits.
  void add(size_t copy, Builder builder) {
    const std::scoped_lock lock(mutex_);
    builders_[copy] = std::move(builder);
    const size_t before = in_a_row_;
    while (in_a_row_ < reported_ && builders_[in_a_row_] && builders_[in_a_row_]->violation().empty()) ++in_a_row_;
    const uint32_t begin = round_up(start_of(0), 64), end = start_of(in_a_row_) / 64 * 64;
    if (in_a_row_ == before || end <= begin) return;
    while (flushed_ < in_a_row_ && start_of(flushed_ + 1) < end) builders_[flushed_++]->flush();
    report_(begin, end);
  }

  // Once all have ended.
  void flush() {
    while (flushed_ < builders_.size()) builders_[flushed_++]->flush();
  }
  const std::string& violation(size_t copy) const { return builders_[copy]->violation(); }

 private:
  uint32_t start_of(size_t copy) const { return section_.variable(copy, {Column::kAux, 0}); }

  const Section& section_;
  std::mutex mutex_;
  std::vector<std::optional<Builder>> builders_;
  size_t reported_, in_a_row_ = 0, flushed_ = 0;
  FinalRange report_;
};

class Assigning final : public Composer {
 public:
  Assigning(const Circuit& circuit, Witness& witness, ThreadPool& pool, const FinalRange& report)
      : circuit_(circuit), witness_(witness), pool_(pool), report_(report) {}

  std::vector<Violation> finish() {
    expect(next_section_ + 1 == circuit_.sections().size());
    return std::move(violations_);
  }

 private:
  static void expect(bool matches) {
    if (!matches) fail(Fault::internal, "a witness does not have the shape of its circuit");
  }

  Position start_of(const Section& section, size_t copy) const {
    return {section.variable(copy, {Column::kInput, 0}), section.variable(copy, {Column::kAux, 0}) - circuit_.inputs()};
  }

  uint32_t section(const Copies& copies, bool repeated, const Body& body) override {
    const Section& section = circuit_.sections().at(next_section_++);
    expect(copies.count == section.copies && copies.distinct > 0 && copies.distinct <= copies.count);

    const bool is_last = next_section_ + 1 == circuit_.sections().size();
    EndedCopies ended(section, copies.distinct, is_last ? report_ : FinalRange());
    pool_.for_each(copies.distinct, [&](size_t copy) {
      const Position start = start_of(section, copy);
      Builder builder(start, witness_, circuit_.inputs() + start.aux);  // On the stack: no cache line is shared.
      body(builder, copy);
      expect(builder.position() == start_of(section, copy + 1));
      ended.add(copy, std::move(builder));
    });
    ended.flush();
    for (size_t copy = 0; copy < copies.distinct; ++copy) {
      const std::string& what = ended.violation(copy);
      if (!what.empty()) violations_.push_back({repeated ? std::optional(copy) : std::nullopt, what});
    }
    if (copies.distinct < copies.count) pad(section, uint32_t(copies.distinct - 1));
    return section.block->aux;
  }

  // Gives the values of copy `last` to all the copies after it.
  void pad(const Section& section, uint32_t last) {
    const auto wide = [&](size_t copy, Column::Kind kind) {
      return witness_.wide().data() + witness_.wide_mask().rank(section.variable(copy, {kind, 0}));
    };
    pool_.for_each(section.copies - last - 1, [&](size_t i) {
      for (const Column::Kind kind : {Column::kInput, Column::kAux}) {
        std::copy(wide(last, kind), wide(last + 1, kind), wide(last + 1 + i, kind));
      }
    });

    BitVector& bits = witness_.bits();
    for (uint32_t i = 0; i < section.block->aux; ++i) {
      const Column column(Column::kAux, i);
      if (!bits[section.variable(last, column)]) continue;
      for (uint32_t copy = last + 1; copy < section.copies; ++copy) bits.set(section.variable(copy, column));
    }
  }

  const Circuit& circuit_;
  Witness& witness_;
  ThreadPool& pool_;
  const FinalRange& report_;
  size_t next_section_ = 0;
  std::vector<Violation> violations_;
};

}  // namespace

void Composer::once(const std::function<void(Builder&)>& body) {
  section({}, false, [&](Builder& builder, size_t) { body(builder); });
}

void Composer::repeat(const Copies& copies, const Body& body) { section(copies, true, body); }

std::vector<Num> Composer::map(const Copies& copies, const std::function<Num(Builder&, size_t)>& body) {
  std::vector<Num> results(copies.count);
  const uint32_t stride = section(copies, true, [&](Builder& b, size_t copy) { results[copy] = body(b, copy); });
  for (size_t copy = 1; copy < copies.count; ++copy) {
    results[copy] = {results[copy - 1].variable.after(stride), results[std::min(copy, copies.distinct - 1)].value};
  }
  return results;
}

Circuit record(const Synthesis& synthesis) {
  Recording recording;
  synthesis(recording);
  return recording.finish();
}

std::vector<Violation> assign(const Circuit& circuit, Witness& witness, ThreadPool& pool, const Synthesis& synthesis,
                              const FinalRange& report) {
  if (&witness.wide_mask() != circuit.wide().get()) fail(Fault::internal, "a witness was made for another circuit");
  witness.reset();
  witness.wide()[0] = Fr::one();
  Assigning assigning(circuit, witness, pool, report);
  synthesis(assigning);
  return assigning.finish();
}

}  // namespace filprove::r1cs
