#include "cli/json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace filprove::cli {

using Value = nlohmann::ordered_json;

Json::Json() : value_(std::make_shared<Value>()) {}
Json::Json(bool value) : value_(std::make_shared<Value>(value)) {}
Json::Json(double value) : value_(std::make_shared<Value>(value)) {}
Json::Json(uint64_t value) : value_(std::make_shared<Value>(value)) {}
Json::Json(std::string_view text) : value_(std::make_shared<Value>(text)) {}

Json Json::object() {
  Json json;
  *json.value_ = Value::object();
  return json;
}

Json Json::array() {
  Json json;
  *json.value_ = Value::array();
  return json;
}

Json& Json::set(std::string_view key, const Json& value) {
  (*value_)[std::string(key)] = *value.value_;
  return *this;
}

Json& Json::push(const Json& value) {
  value_->push_back(*value.value_);
  return *this;
}

std::string Json::text() const { return value_->dump(2, ' ', false, Value::error_handler_t::replace) + '\n'; }

void Json::print() const { fmt::print("{}", text()); }

}  // namespace filprove::cli
