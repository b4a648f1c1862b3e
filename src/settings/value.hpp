// A setting's value as its user wrote it, and the types that it can be read as.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "settings/config.hpp"

namespace filprove::settings {

// Each reader fails with Fault::usage.
struct Value {
  enum class Form {
    text,      // from a flag or the library, or in quotes in the config file
    variable,  // text too, but other programs read the same variable
    unquoted,  // a number, true or false in the config file
    list,      // in brackets there
  };

  std::string words;
  std::string origin;  // "--memory", "RUST_LOG" or "cuzk.toml:7: memory.total_budget"
  Form form = Form::text;
  std::vector<Value> elements;

  const std::string& text() const;
  const std::string& one_of(std::initializer_list<std::string_view> choices) const;
  std::vector<Value> list() const;  // Text is cut at its commas.
  bool truth() const;
  uint64_t number(uint64_t least, uint64_t most) const;

  uint64_t size() const;
  uint64_t size_above_zero() const;
  std::optional<uint64_t> budget() const;  // empty for "auto"
  Duration duration() const;

  // These refuse a path that does not exist, and that a shell would have changed.
  Path path() const;
  Address address() const;
  Address tcp_address() const;

  // Of a Rust log filter such as "info,h2=warn": the level of a target whose name begins with cuzk or filprove, else
  // the bare one. Empty if the filter speaks only of other targets.
  std::optional<log::Level> log_level() const;
};

}  // namespace filprove::settings
