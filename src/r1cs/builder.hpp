// What a gadget is written against. A builder either records one block's rows, or writes one copy's values into a
// witness; the gadget makes the same calls for both.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "r1cs/recorder.hpp"
#include "r1cs/sum.hpp"
#include "r1cs/witness.hpp"

namespace filprove::r1cs {

class Builder {
 public:
  Builder(Position start, Recorder& recorder) : next_(start), recorder_(&recorder) {}

  // `first_aux` is the index into z of the first aux variable to write. Builders of adjacent copies may run at once:
  // each stores only the words of the bit vector whose last bit is its own, and holds the rest back for flush().
  Builder(Position start, Witness& witness, uint32_t first_aux)
      : next_(start),
        inputs_(witness.wide().data()),
        wide_(inputs_ + witness.wide_mask().rank(first_aux)),
        word_(witness.bits().words().data() + first_aux / 64),
        filled_(first_aux % 64) {}

  bool recording() const { return recorder_ != nullptr; }
  Recorder& recorder() const { return *recorder_; }
  Position position() const { return next_; }

  Num input(const Fr& value) {
    if (!recording()) inputs_[next_.inputs] = value;
    return {Variable::input(next_.inputs++), value};
  }

  Num alloc(const Fr& value) {
    const Variable variable = alloc_bits_unchecked(0, 1);  // A wide variable has a zero in the bit vector.
    if (recording()) {
      recorder_->mark_wide(variable);
    } else {
      *wide_++ = value;
    }
    return {variable, value};
  }

  // `count` wide variables, whose values the caller fills in. Not while recording.
  std::span<Fr> alloc_uninitialised(uint32_t count) {
    for (uint32_t done = 0; done < count; done += 64) alloc_bits_unchecked(0, std::min(count - done, 64U));
    return {std::exchange(wide_, wide_ + count), count};
  }

  // Up to 64 variables, from the low bits of `values` < 2^count, and returns the first. No row makes them bits.
  Variable alloc_bits_unchecked(uint64_t values, unsigned count) {
    if (!recording()) {
      pending_ |= values << filled_;
      if (filled_ + count >= 64) {
        *word_++ |= pending_;
        pending_ = values >> 1 >> (63 - filled_);
      }
      filled_ = (filled_ + count) % 64;
    }
    return Variable::aux(std::exchange(next_.aux, next_.aux + count));
  }

  // `row` returns a Row, and is called only while recording.
  template <class MakeRow>
  void enforce(const MakeRow& row) {
    if (recording()) recorder_->add(row());
  }

  // Notes that the values break a row, or are otherwise unfit. Only the first such note is kept.
  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> what, Args&&... args) {
    if (!holds && violation_.empty()) violation_ = fmt::format(what, std::forward<Args>(args)...);
  }
  const std::string& violation() const { return violation_; }

  // Stores the last bits, once no other builder is running.
  void flush() const {
    if (pending_ != 0) *word_ |= pending_;
  }

 private:
  Position next_;
  Recorder* recorder_ = nullptr;

  Fr* inputs_ = nullptr;
  Fr* wide_ = nullptr;
  uint64_t* word_ = nullptr;
  uint64_t pending_ = 0;
  unsigned filled_ = 0;
  std::string violation_;
};

}  // namespace filprove::r1cs
