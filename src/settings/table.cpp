// Every setting, and where its value comes from. The first of these wins:
//
//   1. a flag, or an entry in the library's list
//   2. the config file
//   3. the setting's environment variable, if it has one and the command takes that setting
//   4. its default
//
// A config file with a fault stops the daemon, and any command that names the file. A command that only finds it at the
// default path warns, and goes on without it. When the daemon reads its file again, an access setting that is no longer
// there keeps its value.
//
// Some variables are outside the table, and are read where they are used: IPFS_GATEWAY in cli/keys/download.cpp,
// SSL_CERT_FILE in server/curl.cpp, and STATE_DIRECTORY, XDG_STATE_HOME and HOME in service/state_folder.cpp.
#include "settings/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "machine/cards.hpp"

namespace filprove::settings {
namespace {

void read_allowed_networks(Config& config, const Value& value) {
  AllowedNetworks& allowed = config.allowed_networks = {.has_default = false};
  if (value.list().empty()) fail(Fault::usage, "name a network, or leave this key out");
  for (const Value& entry : value.list()) {
    if (entry.text() == AllowedNetworks::kDefault) {
      allowed.has_default = true;
    } else {
      allowed.listed.push_back(Network::parse(entry.text()));
    }
  }
}

void read_devices(Config& config, const Value& value) {
  if (value.list().size() > machine::kMostLanes) fail(Fault::usage, "name at most {} GPUs", machine::kMostLanes);
  for (const Value& entry : value.list()) config.hardware.devices.push_back(machine::parse_card_name(entry.words));
}

void read_required(Config& config, const Value& value) {
  for (const Value& entry : value.list()) config.required.push_back(filecoin::CircuitId::parse(entry.text()));
}

void read_lotus_workers(Config& config, const Value& value) {
  config.lotus.workers.clear();
  for (const Value& entry : value.list())
    config.lotus.workers.push_back(entry.one_of({"sealing", "window", "winning"}));
}

void read_lotus_read_timeout(Config& config, const Value& value) {
  config.lotus.read_timeout = value.duration();
  if (config.lotus.read_timeout < Duration(100)) fail(Fault::usage, "expected 100 ms or more");
}

// The next three may hold anything on a machine where cuzk works, so a mistake in them is only a warning.
void read_preload(Config& config, const Value& value) {
  for (const Value& entry : value.list()) {
    const std::string& name = entry.text();
    try {
      config.preload.push_back(filecoin::CircuitId::parse(name));
    } catch (const Error& error) {
      config.warnings.push_back(fmt::format("{}: {}", value.origin, error.what()));
    }
  }
}

void read_log_format(Config& config, const Value& value) {
  const std::string& name = value.text();
  config.log_format = name == "json" ? log::Format::json : log::Format::text;
  if (name == "json" || name == "text" || name.empty()) return;
  config.warnings.push_back(fmt::format(R"({}: {:?} is not "json" or "text", so the log is text)", value.origin, name));
}

void read_log_level(Config& config, const Value& value) {
  try {
    config.log_level = value.log_level().value_or(config.log_level);
  } catch (const Error& error) {
    if (value.form != Value::Form::variable) throw;
    config.warnings.push_back(fmt::format("{} is ignored: {}", value.origin, error.what()));
  }
}

// docs/configuration.md has the same rows, and a test compares them.
// clang-format off
constexpr auto kTable = std::to_array<Setting>({
    {.key = "daemon.listen", .flag = "-l,--listen", .value_name = "ADDR", .default_value = kDefaultAddress,
     .help = "The address on which the daemon listens for Curio and the commands: unix://PATH or HOST:PORT",
     .read = [](Config& c, const Value& v) { c.listen = v.address(); }},
    {.key = "daemon.status_listen",
     .help = "The address of the status page, /metrics and /healthz. They are off unless you set it",
     .read = [](Config& c, const Value& v) { if (!v.text().empty()) c.status_listen = v.address(); }},
    {.key = "daemon.max_queue_size", .default_value = "1GiB",
     .help = "The most RAM that the requests of unfinished sealing jobs may take",
     .read = [](Config& c, const Value& v) { c.max_queue_size = v.size(); }},
    {.key = "daemon.result_ttl", .default_value = "1h",
     .help = "How long the daemon keeps a result for AwaitProof",
     .read = [](Config& c, const Value& v) { c.result_ttl = v.duration(); }},

    {.key = "access.allowed_networks", .default_value = AllowedNetworks::kDefault,
     .help = "The networks from which clients may connect to any TCP port",
     .read = read_allowed_networks},
    {.key = "access.tls_certificate",
     .help = "The daemon's certificate, as a PEM file. If you set it, gRPC over TCP requires TLS",
     .read = [](Config& c, const Value& v) { c.tls_certificate = v.path(); }},
    {.key = "access.tls_key",
     .help = "The private key of that certificate, as a PEM file",
     .read = [](Config& c, const Value& v) { c.tls_key = v.path(); }},
    {.key = "access.tls_client_ca",
     .help = "A certificate authority, as a PEM file. "
             "If you set it, each client needs a certificate from that authority",
     .read = [](Config& c, const Value& v) { c.tls_client_ca = v.path(); }},

    {.key = "srs.param_cache", .flag = "--params", .value_name = "DIR", .variable = "FIL_PROOFS_PARAMETER_CACHE",
     .in_library = "params",
     .help = "The key folder, which holds the v28-*.params files. If nothing sets it, it is /data/zk/params if that "
             "exists, and otherwise /var/tmp/filecoin-proof-parameters",
     .read = [](Config& c, const Value& v) { c.param_cache = v.path(); }},
    {.flag = "--test-keys", .in_library = "test_keys", .default_value = "false",
     .help = "Accept test keys as well as the official ones. The chain rejects proofs that are made with test keys",
     .read = [](Config& c, const Value& v) { c.test_keys = v.truth(); }},
    {.key = "srs.preload",
     .help = "The circuits whose keys the daemon loads at its start, if they fit",
     .read = read_preload},

    {.key = "memory.total_budget", .flag = "--memory", .value_name = "SIZE", .in_library = "memory_budget",
     .default_value = "auto",
     .help = "The most RAM that filprove uses for keys and witnesses. "
             "With auto, this is the machine's RAM or the cgroup's limit, minus memory.safety_margin",
     .read = [](Config& c, const Value& v) { c.total_budget = v.budget(); }},
    {.key = "memory.safety_margin", .default_value = "5GiB",
     .help = "The RAM that an automatic budget leaves for everything else",
     .read = [](Config& c, const Value& v) { c.safety_margin = v.size(); }},
    {.key = "memory.eviction_min_idle", .default_value = "5m",
     .help = "How long a key must be unused before a sealing job may take its RAM. A PoSt does not wait for this",
     .read = [](Config& c, const Value& v) { c.eviction_min_idle = v.duration(); }},
    {.key = "synthesis.threads", .flag = "--threads", .value_name = "N", .in_library = "threads", .default_value = "0",
     .help = "The number of threads that compute on the CPU. "
             "With 0, there is one for each core that the process may use",
     .read = [](Config& c, const Value& v) { c.hardware.threads = v.number(0, 4096); }},

    {.key = "gpus.backend", .flag = "--backend", .value_name = "auto|cuda|cpu", .in_library = "backend",
     .default_value = "auto",
     .help = "Whether to prove on the GPUs or on the CPU. "
             "If no GPU can be used, auto warns and uses the CPU, and cuda fails",
     .read = [](Config& c, const Value& v) { c.hardware.backend = machine::parse_backend(v.text()); }},
    {.key = "gpus.devices", .flag = "--devices", .value_name = "N,N...", .in_library = "devices",
     .help = "The GPUs to use, each named by its UUID, PCI address or CUDA number. "
             "If it is not set, filprove uses all GPUs",
     .read = read_devices},
    {.key = "gpus.kernels", .flag = "--kernels", .value_name = "LIST", .in_library = "kernels", .default_value = "auto",
     .help = "The GPU kernels to use: affine or xyzz, and tensor or plain. "
             "With auto, each GPU uses those that are fastest on it",
     .read = [](Config& c, const Value& v) { c.hardware.kernels = cuda::KernelChoice::parse(v.text()); }},
    {.key = "gpus.vram_budget", .flag = "--vram", .value_name = "SIZE", .in_library = "vram_budget",
     .default_value = "auto",
     .help = "The most VRAM that filprove uses on each GPU. With auto, this is the free VRAM minus gpus.vram_reserve",
     .read = [](Config& c, const Value& v) { c.vram_budget = v.budget(); }},
    {.key = "gpus.vram_reserve", .default_value = "2GiB",
     .help = "The VRAM that an automatic budget leaves for other programs, such as Curio's tree building",
     .read = [](Config& c, const Value& v) { c.vram_reserve = v.size(); }},
    {.key = "gpus.idle_release", .in_library = "idle_release", .default_value = "10m",
     .help = "How long a GPU must be idle before filprove frees its VRAM. With 0, filprove never frees it",
     .read = [](Config& c, const Value& v) { c.idle_release = v.duration(); }},

    {.key = "readiness.required",
     .help = "The circuits that must work. If one of them cannot be proved, the daemon reports that it is unable",
     .read = read_required},
    {.key = "readiness.rehearsal_interval", .default_value = "6h",
     .help = "The time between routine self-tests. With 0, the daemon tests only a key that has failed or changed",
     .read = [](Config& c, const Value& v) { c.rehearsal_interval = v.duration(); }},
    {.key = "readiness.step_timeout", .default_value = "auto",
     .help = "How long one step of a proof may take before the daemon takes the GPU out of service. "
             "With 0, there is no limit",
     .read = [](Config& c, const Value& v) { if (v.words != "auto") c.step_timeout = v.duration(); }},
    {.key = "scheduler.market_priority", .default_value = "normal",
     .help = "The priority of the proofs that you sell on Curio's Snark Market. "
             "With low, they wait for your own proofs",
     .read = [](Config& c, const Value& v) { c.sold_proofs_wait = v.one_of({"low", "normal"}) == "low"; }},

    {.key = "logging.level", .flag = "--log-level", .value_name = "LEVEL", .variable = "RUST_LOG",
     .default_value = "info",
     .help = "The daemon's log level, or a filter such as info,h2=warn",
     .read = read_log_level},
    {.key = "logging.format", .default_value = "text",
     .help = "The format of the daemon's log: text or json",
     .read = read_log_format},
    {.key = "replay.dir",
     .help = "The folder in which the daemon saves failed requests. "
             "If it is not set, they go into the daemon's state folder",
     .read = [](Config& c, const Value& v) { c.replay_dir = v.path(); }},
    {.key = "replay.max_size", .default_value = "1GiB",
     .help = "The most disk space that saved requests may take. With 0, the daemon saves none",
     .read = [](Config& c, const Value& v) { c.replay_max_size = v.size(); }},

    {.key = "lotus.listen",
     .help = "The HOST:PORT on which the daemon listens for calls from Lotus miners",
     .read = [](Config& c, const Value& v) { c.lotus.listen = v.tcp_address(); }},
    {.key = "lotus.advertise",
     .help = "The HOST:PORT that the miners should call, if it differs from lotus.listen",
     .read = [](Config& c, const Value& v) { c.lotus.advertise = v.tcp_address(); }},
    {.key = "lotus.api_info_file",
     .help = "A file with the token and the address of each miner, with one miner on each line",
     .read = [](Config& c, const Value& v) { c.lotus.api_info_file = v.path(); }},
    {.key = "lotus.state_dir",
     .help = "The folder in which the daemon stores the miners' sealing calls. Each daemon needs its own",
     .read = [](Config& c, const Value& v) { c.lotus.state_dir = v.path(); }},
    {.key = "lotus.workers", .default_value = "sealing, window, winning",
     .help = "The workers that the daemon offers to each miner",
     .read = read_lotus_workers},
    {.key = "lotus.max_concurrent", .default_value = "4",
     .help = "How many C2 calls, and how many SnapDeals calls, each miner may send at the same time",
     .read = [](Config& c, const Value& v) { c.lotus.max_concurrent = v.number(1, 64); }},
    {.key = "lotus.parallel_reads", .default_value = "32",
     .help = "How many vanilla proofs the daemon fetches at the same time for one miner's WindowPoSts",
     .read = [](Config& c, const Value& v) { c.lotus.parallel_reads = v.number(1, 256); }},
    {.key = "lotus.read_timeout", .default_value = "60s",
     .help = "How long the daemon waits for a vanilla proof on its first try",
     .read = read_lotus_read_timeout},
    {.key = "lotus.test_miner", .default_value = "false",
     .help = "With true, the daemon offers workers to a 32 or 64 GiB miner even if it has test keys or runs on the CPU",
     .read = [](Config& c, const Value& v) { c.lotus.is_test_miner = v.truth(); }},
});
// clang-format on

using Origins = std::map<std::string_view, std::string>;  // of the keys that were given

// If any key with that prefix is given, each of the others must be.
void require_together(const Origins& given, std::string_view prefix, std::initializer_list<std::string_view> keys,
                      std::string_view purpose) {
  const auto first = given.lower_bound(prefix);
  if (first == given.end() || !first->first.starts_with(prefix)) return;
  for (const std::string_view key : keys) {
    if (!given.contains(key)) fail(Fault::usage, "{}: {}, set {} too", first->second, purpose, key);
  }
}

void require_callable(const Lotus& lotus, const Origins& given) {
  const Address called = lotus.advertise.value_or(lotus.listen);
  if (called == called.for_dialling() && (called.port != 0 || !lotus.advertise)) return;
  fail(Fault::usage, "{}: the miner cannot call {}: set lotus.advertise to this machine's address",
       given.at(lotus.advertise ? "lotus.advertise" : "lotus.listen"), called.text());
}

Path usual_key_folder() {
  const Path of_cuzk = "/data/zk/params", of_lotus = "/var/tmp/filecoin-proof-parameters";
  std::error_code unreadable;
  return std::filesystem::exists(of_cuzk, unreadable) ? of_cuzk : of_lotus;
}

}  // namespace

std::span<const Setting> table() { return kTable; }

Config::Config() {
  for (const Setting& setting : kTable) {
    if (!setting.default_value.empty()) setting.read(*this, {std::string(setting.default_value)});
  }
}

void Setting::check(const Value& value) const {
  Config unused;
  read(unused, value);
}

void Arguments::give(const Setting& setting, const Value& value) {
  setting.check(value);
  given_[&setting] = value;
}

std::optional<Value> Arguments::choose(const Setting& setting, const FileValues& file, Config& config) const {
  if (has(setting)) return given_.at(&setting);

  const std::string variable(given_.contains(&setting) ? setting.variable : "");
  const char* const text = variable.empty() ? nullptr : std::getenv(variable.c_str());
  const bool has_variable = text != nullptr && *text != '\0';
  if (const auto in_file = file.find(&setting); in_file != file.end()) {
    const Value& value = in_file->second;
    if (has_variable && Path(text) / "" != Path(value.words) / "") {
      config.overruled.push_back(
          fmt::format("{} is {:?}, so {}={} is not used", value.origin, value.words, variable, text));
    }
    return value;
  }
  return has_variable ? std::optional(Value{text, variable, Value::Form::variable}) : std::nullopt;
}

Config Arguments::resolve(const FileValues& file) const {
  Config config;
  Origins given;
  for (const Setting& setting : kTable) {
    const std::optional<Value> value = choose(setting, file, config);
    if (!value) continue;
    given[setting.key] = value->origin;
    try {
      setting.read(config, *value);
    } catch (const Error& error) {
      fail(Fault::usage, "{}: {}", value->origin, error.what());
    }
  }
  require_together(given, "access.tls_", {"access.tls_certificate", "access.tls_key"}, "for TLS");
  require_together(given, "lotus.", {"lotus.listen", "lotus.api_info_file", "lotus.state_dir"},
                   "to join a Lotus miner");
  if (config.lotus.is_on()) require_callable(config.lotus, given);
  if (config.param_cache.empty()) config.param_cache = usual_key_folder();
  config.needs_listen = !config.lotus.is_on() || given.contains("daemon.listen");
  return config;
}

}  // namespace filprove::settings
