// filprove status
#include <fmt/chrono.h>
#include <google/protobuf/util/json_util.h>

#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/server_flags.hpp"
#include "server/curio/client.hpp"
#include "server/curio/wire.hpp"

namespace filprove::cli {
namespace {

namespace pb = server::pb;

struct StatusFlags {
  DaemonAddressFlags daemon;
  bool json = false;
  bool metrics = false;
};

void print_json(const pb::GetStatusResponse& status) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_fields_with_no_presence = true;
  options.preserve_proto_field_names = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  if (!MessageToJsonString(status, &json, options).ok()) fail(Fault::internal, "the status has no JSON form");
  fmt::println("{}", json);
}

void print_row(std::string_view title, const std::string& text) { fmt::println("{:<9}{}", title, log::escape(text)); }

std::string row_of(const pb::GPUStatus& gpu) {
  std::string text = fmt::format("{}: {}", gpu.ordinal(), gpu.name());
  if (!gpu.identity().empty()) text += ", " + gpu.identity();
  if (gpu.out_of_service()) return text + ", out of service";
  if (gpu.vram_total_bytes() != 0) {
    text += fmt::format(", {} of {} free", format_size(gpu.vram_free_bytes()), format_size(gpu.vram_total_bytes()));
  }
  if (gpu.current_job_id().empty()) return text + ", idle";
  return fmt::format("{}, on {} job {}", text, gpu.current_proof_kind(), gpu.current_job_id());
}

std::string row_of(const pb::SRSStatus& key) {
  const std::string_view place = key.tier() == pb::SRSStatus::HOT    ? "loaded"
                                 : key.tier() == pb::SRSStatus::WARM ? "streamed from the host"
                                                                     : "loading";
  return fmt::format("{}: {}, {}, jobs: {}", key.circuit_id(), place, format_size(key.size_bytes()), key.ref_count());
}

std::string row_of(const pb::Readiness::Circuit& circuit) {
  std::string text = fmt::format("{}: {}", circuit.circuit_id(), circuit.concern().state());
  if (circuit.required()) text += ", required";
  if (!circuit.rehearsal().empty()) {
    const std::chrono::sys_seconds time{std::chrono::seconds(circuit.rehearsal_time())};
    text += fmt::format(", self-test {} at {:%F %T} UTC", circuit.rehearsal(), time);
  }
  return circuit.concern().cause().empty() ? text : fmt::format("{} ({})", text, circuit.concern().cause());
}

void print_readiness(const pb::Readiness& readiness) {
  if (!readiness.headline().empty()) fmt::println("{}.", log::escape(readiness.headline()));
  print_row("state", readiness.state() + (readiness.draining() ? ", and draining" : ""));
  for (const pb::Readiness::Concern& concern : readiness.concerns()) {
    print_row(concern.state(), concern.cause());
    print_row("", "-> " + concern.mend());
  }
  for (const pb::Readiness::Circuit& circuit : readiness.circuits()) print_row("circuit", row_of(circuit));
}

// cuzk tells no readiness and no version.
void print_text(const pb::GetStatusResponse& status) {
  if (status.has_readiness()) print_readiness(status.readiness());
  if (!status.version().empty()) print_row("version", "filprove " + status.version());
  const uint64_t up = status.uptime_seconds();
  print_row("up", fmt::format("{}:{:02}:{:02}", up / 3600, up / 60 % 60, up % 60));
  print_row("proofs",
            fmt::format("{} completed, {} failed", status.total_proofs_completed(), status.total_proofs_failed()));
  print_row("memory", fmt::format("{} of {}", format_size(status.pinned_memory_bytes()),
                                  format_size(status.pinned_memory_limit_bytes())));
  for (const pb::GPUStatus& gpu : status.gpus()) print_row("device", row_of(gpu));
  for (const pb::SRSStatus& key : status.loaded_srs()) print_row("key", row_of(key));
  for (const pb::QueueStatus& queue : status.queues()) {
    print_row("queue",
              fmt::format("{}: {} waiting, {} running", queue.proof_kind(), queue.pending(), queue.in_progress()));
  }
}

int status(const StatusFlags& flags) {
  if (flags.json && flags.metrics) fail(Fault::usage, "give --json or --metrics, not both");
  const server::Client client = flags.daemon.connect();
  const server::CallOptions brief{.deadline = std::chrono::seconds(30)};
  if (flags.metrics) {
    fmt::print("{}",
               client.call<pb::GetMetricsResponse>("GetMetrics", pb::GetMetricsRequest(), brief).prometheus_text());
  } else {
    const auto answer = client.call<pb::GetStatusResponse>("GetStatus", pb::GetStatusRequest(), brief);
    flags.json ? print_json(answer) : print_text(answer);
  }
  return 0;
}

}  // namespace

void add_status(Command& program) {
  Command command = program.subcommand("status", "Show whether a daemon can prove, and its GPUs, keys and queue");
  const auto flags = std::make_shared<StatusFlags>();
  flags->daemon.declare(command);
  command.flag("--json", "Print JSON, with the field names of GetStatusResponse", flags->json);
  command.flag("--metrics", "Print its Prometheus metrics instead", flags->metrics);
  command.action([flags] { return status(*flags); });
}

}  // namespace filprove::cli
