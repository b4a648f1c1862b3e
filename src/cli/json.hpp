// JSON for --json. The library, nlohmann's, stays behind this header.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace filprove::cli {

// A handle: copies share one value. An object keeps its keys in the order in which they were set.
class Json {
 public:
  static Json object();
  static Json array();

  Json();  // null
  Json(bool value);
  Json(double value);
  Json(uint64_t value);
  Json(uint32_t value) : Json(uint64_t{value}) {}
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}

  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  // These store a copy of `value` as it is now.
  Json& set(std::string_view key, const Json& value);
  Json& push(const Json& value);

  std::string text() const;  // indented, with a final newline
  void print() const;        // to standard output

 private:
  std::shared_ptr<nlohmann::ordered_json> value_;
};

}  // namespace filprove::cli
