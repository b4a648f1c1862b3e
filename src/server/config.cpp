#include "server/config.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <ranges>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "machine/cards.hpp"

namespace filprove::server {
namespace {

using std::chrono::milliseconds;

constexpr uint64_t kMaxConfigBytes = kMiB;
constexpr uint64_t kLeastBareSize = 4096;  // Less is of no use in bytes, and common in GiB.

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

// A shell would have mended these, and nothing here does.
void require_plain_path(const std::string& path) {
  if (path.empty()) fail(Fault::usage, "expected a path");
  std::error_code unreadable;
  if (std::filesystem::exists(path, unreadable)) return;
  if (trimmed(path) != path) fail(Fault::usage, "{:?} has a space at one end, and does not exist", path);
  if (path.starts_with('~') || path.starts_with('$')) {
    fail(Fault::usage, "{:?} does not exist: only a shell expands {}, so write the whole path", path, path.front());
  }
}

// One value in the file, read as the type that its key needs.
class Value {
 public:
  Value(const toml::node& node, std::string place) : node_(&node), place_(std::move(place)) {}

  const std::string& place() const { return place_; }  // "cuzk.toml:7: memory.total_budget"

  std::string text() const {
    if (!node_->is_string()) fail(Fault::usage, "expected text in quotes");
    return node_->as_string()->get();
  }

  std::filesystem::path path() const {
    require_plain_path(text());
    return text();
  }

  Address address() const {
    Address address = Address::parse(text());
    if (address.is_unix()) require_plain_path(address.path);
    return address;
  }

  Address tcp_address() const {
    Address address = Address::parse(text());
    if (address.is_unix()) fail(Fault::usage, "expected HOST:PORT");
    return address;
  }

  bool truth() const {
    if (!node_->is_boolean()) fail(Fault::usage, "expected true or false, without quotes");
    return node_->as_boolean()->get();
  }

  uint64_t number(int64_t least, int64_t most) const {
    const int64_t number = node_->is_integer() ? node_->as_integer()->get() : -1;
    if (number < least || number > most) fail(Fault::usage, "expected a whole number from {} to {}", least, most);
    return number;
  }

  uint64_t size() const {
    const std::optional<uint64_t> size = parse_size(quantity());
    if (!size) fail(Fault::usage, R"(expected a size such as "1.5GiB", "256G" or "1 TiB")");
    if (*size != 0 && *size < kLeastBareSize && quantity() == std::to_string(*size)) {
      fail(Fault::usage, R"({0} without a unit is {0} bytes; did you mean "{0}GiB"?)", *size);
    }
    return *size;
  }

  std::optional<uint64_t> budget() const {
    if (quantity() == "auto") return {};
    if (size() == 0) fail(Fault::usage, R"(expected "auto" or a size above 0)");
    return size();
  }

  milliseconds duration() const {
    constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
        {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}}};
    constexpr double kYear = 365 * 24 * 3600e3;
    const std::string words = quantity();
    const std::string_view all = trimmed(words);
    double count = -1;
    const std::string_view unit = trimmed({std::from_chars(all.begin(), all.end(), count).ptr, all.end()});
    for (const auto& [name, scale] : kUnits) {
      if (unit == name && count >= 0 && count * scale <= kYear) return milliseconds(int64_t(count * scale));
    }
    fail(Fault::usage, R"(expected a duration such as "5m", "300s" or "60", of a year at most)");
  }

  std::vector<Value> list() const {
    if (!node_->is_array()) fail(Fault::usage, "expected a list in brackets");
    std::vector<Value> values;
    for (const toml::node& element : *node_->as_array()) values.emplace_back(element, place_);
    return values;
  }

  std::string as_written() const {
    std::ostringstream out;
    node_->visit([&](const auto& value) { out << value; });
    return out.str();
  }

  // A number and its unit, or a bare number with or without quotes.
  std::string quantity() const {
    return node_->is_integer() ? std::to_string(node_->as_integer()->get()) : node_->value_or(std::string());
  }

 private:
  const toml::node* node_;
  std::string place_;
};

void read_status_listen(Config& config, const Value& value) {
  if (!value.text().empty()) config.status_listen = value.address();
}

void read_allowed_networks(Config& config, const Value& value) {
  AllowedNetworks& allowed = config.allowed_networks = {.has_default = false};
  if (value.list().empty()) fail(Fault::usage, "name a network, or leave this key out");
  for (const Value& element : value.list()) {
    if (element.text() == AllowedNetworks::kDefault) {
      allowed.has_default = true;
    } else {
      allowed.listed.push_back(Network::parse(element.text()));
    }
  }
}

void read_devices(Config& config, const Value& value) {
  for (const Value& element : value.list()) {
    const std::string device = machine::parse_card_name(element.quantity());
    if (std::ranges::count(config.devices, device) == 0) config.devices.push_back(device);
  }
}

// cuzk ignores this list, so a working config may hold anything in it.
void read_preload(Config& config, const Value& value) {
  for (const Value& element : value.list()) {
    const std::string name = element.text();
    try {
      config.preload.push_back(filecoin::CircuitId::parse(name));
    } catch (const Error& error) {
      config.warnings.push_back(fmt::format("{}: {}", value.place(), error.what()));
    }
  }
}

void read_required(Config& config, const Value& value) {
  for (const Value& element : value.list()) config.required.push_back(filecoin::CircuitId::parse(element.text()));
}

void read_step_timeout(Config& config, const Value& value) {
  if (value.quantity() != "auto") config.step_timeout = value.duration();
}

void read_market_priority(Config& config, const Value& value) {
  if (value.text() != "low" && value.text() != "normal") fail(Fault::usage, R"(expected "low" or "normal")");
  config.sold_proofs_wait = value.text() == "low";
}

void read_log_level(Config& config, const Value& value) {
  config.log_level = parse_log_filter(value.text()).value_or(config.log_level);
}

void read_log_format(Config& config, const Value& value) {
  const std::string name = value.text();
  config.log_format = name == "json" ? log::Format::json : log::Format::text;
  if (name == "json" || name == "text" || name.empty()) return;
  config.warnings.push_back(
      fmt::format(R"({}: {:?} is not "json" or "text", so the log is text)", value.place(), name));
}

lotus::Settings& lotus_of(Config& config) { return config.lotus ? *config.lotus : config.lotus.emplace(); }

void read_lotus_workers(Config& config, const Value& value) {
  lotus_of(config).roles.clear();
  for (const Value& element : value.list()) {
    const std::optional<lotus::Role> role = lotus::role_named(element.text());
    if (!role) fail(Fault::usage, R"({:?} is not "sealing", "window" or "winning")", element.text());
    config.lotus->roles.insert(*role);
  }
}

void read_lotus_read_timeout(Config& config, const Value& value) {
  if (value.duration() < milliseconds(100)) fail(Fault::usage, "expected 100 ms or more");
  lotus_of(config).rules.read_timeout = value.duration();
}

struct Setting {
  std::string_view name;
  void (*read)(Config&, const Value&) = nullptr;
  std::string_view why_unneeded;  // if there is no reader
};

constexpr std::string_view kOneBudget = "memory.total_budget is the only limit on memory";
constexpr std::string_view kOnePool = "all CPU work shares the synthesis.threads";
constexpr std::string_view kBatching = "waiting partitions are batched without being held back";
constexpr std::string_view kPipeline = "the pipeline is always on, and sizes itself";

constexpr std::array kSettings{
    Setting{"daemon.listen", [](Config& c, const Value& v) { c.listen = v.address(); }},
    Setting{"daemon.status_listen", read_status_listen},
    Setting{"daemon.max_queue_size", [](Config& c, const Value& v) { c.max_queue_size = v.size(); }},
    Setting{"daemon.result_ttl", [](Config& c, const Value& v) { c.result_ttl = v.duration(); }},
    Setting{"access.allowed_networks", read_allowed_networks},
    Setting{"access.tls_certificate", [](Config& c, const Value& v) { c.tls.certificate = v.path(); }},
    Setting{"access.tls_key", [](Config& c, const Value& v) { c.tls.key = v.path(); }},
    Setting{"access.tls_client_ca", [](Config& c, const Value& v) { c.tls.authority = v.path(); }},
    Setting{"lotus.listen", [](Config& c, const Value& v) { lotus_of(c).listen = v.tcp_address(); }},
    Setting{"lotus.advertise", [](Config& c, const Value& v) { lotus_of(c).advertise = v.tcp_address(); }},
    Setting{"lotus.api_info_file", [](Config& c, const Value& v) { lotus_of(c).api_info_file = v.path(); }},
    Setting{"lotus.state_dir", [](Config& c, const Value& v) { lotus_of(c).state_dir = v.path(); }},
    Setting{"lotus.workers", read_lotus_workers},
    Setting{"lotus.max_concurrent", [](Config& c, const Value& v) { lotus_of(c).max_concurrent = v.number(1, 64); }},
    Setting{"lotus.parallel_reads", [](Config& c, const Value& v) { lotus_of(c).parallel_reads = v.number(1, 256); }},
    Setting{"lotus.read_timeout", read_lotus_read_timeout},
    Setting{"lotus.test_miner", [](Config& c, const Value& v) { lotus_of(c).is_test_miner = v.truth(); }},
    Setting{"memory.total_budget", [](Config& c, const Value& v) { c.total_budget = v.budget(); }},
    Setting{"memory.safety_margin", [](Config& c, const Value& v) { c.safety_margin = v.size(); }},
    Setting{"memory.eviction_min_idle", [](Config& c, const Value& v) { c.eviction_min_idle = v.duration(); }},
    Setting{"memory.pinned_budget", nullptr, kOneBudget},
    Setting{"memory.working_memory_budget", nullptr, kOneBudget},
    Setting{"gpus.backend", [](Config& c, const Value& v) { c.backend = machine::parse_backend(v.text()); }},
    Setting{"gpus.devices", read_devices},
    Setting{"gpus.kernels", [](Config& c, const Value& v) { c.kernels = cuda::KernelChoice::parse(v.text()); }},
    Setting{"gpus.vram_budget", [](Config& c, const Value& v) { c.vram_budget = v.budget(); }},
    Setting{"gpus.vram_reserve", [](Config& c, const Value& v) { c.vram_reserve = v.size(); }},
    Setting{"gpus.idle_release", [](Config& c, const Value& v) { c.idle_release = v.duration(); }},
    Setting{"gpus.gpu_threads", nullptr, kOnePool},
    Setting{"gpus.gpu_workers_per_device", nullptr, kPipeline},
    Setting{"readiness.required", read_required},
    Setting{"readiness.rehearsal_interval", [](Config& c, const Value& v) { c.rehearsal_interval = v.duration(); }},
    Setting{"readiness.step_timeout", read_step_timeout},
    Setting{"scheduler.market_priority", read_market_priority},
    Setting{"scheduler.max_batch_size", nullptr, kBatching},
    Setting{"scheduler.max_batch_wait_ms", nullptr, kBatching},
    Setting{"scheduler.sort_by_type", nullptr, "jobs are served by priority, then by arrival"},
    Setting{"synthesis.threads", [](Config& c, const Value& v) { c.threads = v.number(0, 4096); }},
    Setting{"synthesis.partition_workers", nullptr, kOnePool},
    Setting{"pipeline.enabled", nullptr, kPipeline},
    Setting{"pipeline.synthesis_lookahead", nullptr, kPipeline},
    Setting{"pipeline.synthesis_concurrency", nullptr, kPipeline},
    Setting{"pipeline.max_parallel_synthesis", nullptr, kPipeline},
    Setting{"pipeline.slot_size", nullptr, kPipeline},
    Setting{"pipeline.max_gpu_queue_depth", nullptr, kPipeline},
    Setting{"srs.param_cache", [](Config& c, const Value& v) { c.param_cache = v.path(); }},
    Setting{"srs.preload", read_preload},
    Setting{"logging.level", read_log_level},
    Setting{"logging.format", read_log_format},
    Setting{"replay.dir", [](Config& c, const Value& v) { c.replay_dir = v.path(); }},
    Setting{"replay.max_size", [](Config& c, const Value& v) { c.replay_max_size = v.size(); }},
};

// Levenshtein's.
size_t distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter == b[j] ? 0 : 1)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

// A right key in the wrong section is as likely as a slip of two letters.
std::string_view nearest_key(std::string_view name) {
  return std::ranges::min(kSettings, {},
                          [&](const Setting& key) {
                            return std::min(distance(name, key.name),
                                            distance(last_part(name), last_part(key.name)) + 2);
                          })
      .name;
}

// In whatever section and letter case.
bool seems_to_guard_access(std::string name) {
  for (char& letter : name) letter = char(std::tolower(uint8_t(letter)));
  for (const auto range : std::views::split(name, '.')) {
    const std::string_view part(range.begin(), range.end());
    if (distance(part, "access") <= 1 || part == "security" || part.starts_with("tls") || part.starts_with("allow")) {
      return true;
    }
  }
  return std::ranges::any_of(kSettings, [&](const Setting& key) {
    return key.name.starts_with("access.") && distance(last_part(name), last_part(key.name)) <= 2;
  });
}

void read_key(Config& config, const std::string& name, const Value& value) {
  const auto* key = std::ranges::find(kSettings, name, &Setting::name);
  if (key == kSettings.end()) {
    const std::string_view nearest = nearest_key(name);
    // Ignoring it would leave a port open that its owner believes shut.
    if (seems_to_guard_access(name)) fail(Fault::usage, "{} is unknown; did you mean {}?", value.place(), nearest);
    config.warnings.push_back(fmt::format("{} is unknown and ignored; did you mean {}?", value.place(), nearest));
  } else if (key->read == nullptr) {
    config.notes.push_back(fmt::format("{} is not needed: {}", value.place(), key->why_unneeded));
  } else {
    try {
      key->read(config, value);
      config.written[name] = value.as_written();
    } catch (const Error& error) {
      fail(Fault::usage, "{}: {}", value.place(), error.what());
    }
  }
}

// Tables within tables are read too, so that none can hide a key that guards access.
void read_table(Config& config, const toml::table& table, const std::string& prefix, const std::string& file) {
  for (const auto& [part, node] : table) {
    const std::string name = prefix + std::string(part.str());
    const bool is_known = std::ranges::count(kSettings, name, &Setting::name) != 0;
    if (node.is_table() && !is_known) {
      read_table(config, *node.as_table(), name + '.', file);
    } else if (node.is_array_of_tables() && !is_known) {
      for (const toml::node& element : *node.as_array()) read_table(config, *element.as_table(), name + "[].", file);
    } else {
      read_key(config, name, Value(node, fmt::format("{}:{}: {}", file, node.source().begin.line, name)));
    }
  }
}

log::Level level_in_filter(std::string_view name) {
  const std::optional<log::Level> level = log::parse_level(trimmed(name));
  if (!level) fail(Fault::usage, "{:?} is not a log level: choose trace, debug, info, warn, error or off", name);
  return *level;
}

// toml++ limits how deep brackets nest, but not dotted keys, through which it recurses until the stack ends.
void limit_dots(std::string_view toml, const std::string& name) {
  constexpr size_t kMaxDots = 4096;
  size_t line = 1, dots = 0;
  for (const char letter : toml) {
    if (letter == '\n') ++line;
    if (letter == '.' && ++dots > kMaxDots) fail(Fault::usage, "{}:{}: it has more than {} dots", name, line, kMaxDots);
  }
}

size_t line_of(const toml::table& document, std::string_view section) {
  return document.get(section) != nullptr ? document.get(section)->source().begin.line : 1;
}

void require_whole_lotus(const Config& config, const std::string& place) {
  for (const char* key : {"lotus.listen", "lotus.api_info_file", "lotus.state_dir"}) {
    if (!config.written.contains(key)) fail(Fault::usage, "{}: to join a Lotus miner, set {} too", place, key);
  }
  const Address called = config.lotus->advertise.value_or(config.lotus->listen);
  if (called == called.for_dialling() && (called.port != 0 || !config.lotus->advertise)) return;
  fail(Fault::usage, "{}: the miner cannot call {}: set lotus.advertise to this machine's address", place,
       called.text());
}

}  // namespace

Config Config::parse(std::string_view toml, const std::string& name) {
  limit_dots(toml, name);
  toml::table document;
  try {
    document = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    fail(Fault::usage, "{}:{}: {}", name, error.source().begin.line, error.description());
  }

  Config config;
  read_table(config, document, "", name);
  if (const TlsFiles& tls = config.tls;
      (tls.certificate || tls.key || tls.authority) && !(tls.certificate && tls.key)) {
    fail(Fault::usage, "{}:{}: TLS needs both access.tls_certificate and access.tls_key", name,
         line_of(document, "access"));
  }
  if (config.lotus) require_whole_lotus(config, fmt::format("{}:{}", name, line_of(document, "lotus")));
  return config;
}

Config Config::load(const std::filesystem::path& path) {
  std::error_code unreadable;
  if (path.lexically_normal() == kDefaultConfigPath &&
      std::filesystem::symlink_status(path, unreadable).type() == std::filesystem::file_type::not_found) {
    return {.warnings = {fmt::format("there is no {}, so the defaults apply", path.string())}};
  }
  return parse(as_text(read_file(path, kMaxConfigBytes, Fault::usage)), path.string());
}

Config Config::load_again(const std::filesystem::path& path) const {
  File::open(path, Fault::usage);  // A pipe would be empty by now, or would never end.
  Config later = load(path);
  const auto keep = [&](const std::string& key, auto& value, const auto& earlier) {
    if (!written.contains(key) || !later.written.emplace(key, written.at(key)).second) return;
    value = earlier;
    later.warnings.push_back(key + " is no longer in the config, and keeps its value until the daemon restarts");
  };
  keep("access.allowed_networks", later.allowed_networks, allowed_networks);
  keep("access.tls_certificate", later.tls.certificate, tls.certificate);
  keep("access.tls_key", later.tls.key, tls.key);
  keep("access.tls_client_ca", later.tls.authority, tls.authority);
  return later;
}

std::vector<std::string> Config::keys_needing_restart(const Config& later) const {
  std::vector<std::pair<std::string, std::string>> differences;
  std::ranges::set_symmetric_difference(written, later.written, std::back_inserter(differences));
  std::set<std::string> keys;
  for (const auto& [key, value] : differences) {
    if (!key.starts_with("access.") && key != "logging.level") keys.insert(key);
  }
  return {keys.begin(), keys.end()};
}

std::optional<log::Level> parse_log_filter(std::string_view filter) {
  std::optional<log::Level> bare, ours;
  for (const auto part : std::views::split(filter, ',')) {
    const std::string_view directive = trimmed({part.begin(), part.end()});
    const size_t equals = directive.rfind('=');
    const bool is_ours = directive.starts_with("cuzk") || directive.starts_with("filprove");
    if (equals == std::string_view::npos && !is_ours) {
      if (!directive.empty()) bare = level_in_filter(directive);
      continue;
    }
    const auto level =
        equals == std::string_view::npos ? log::Level::trace : level_in_filter(directive.substr(equals + 1));
    if (is_ours) ours = std::min(level, ours.value_or(level));
  }
  return ours ? ours : bare;
}

}  // namespace filprove::server
