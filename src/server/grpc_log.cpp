#include "server/grpc_log.hpp"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>

#include <mutex>

#include "base/log.hpp"

namespace filprove::server {
namespace {

class Sink final : public absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    const std::string_view text = entry.text_message();
    if (entry.log_severity() == absl::LogSeverity::kFatal) return log::error("gRPC: {}", text);
    if (entry.log_severity() == absl::LogSeverity::kInfo) return log::info("gRPC: {}", text);
    log::warn("gRPC: {}", text);
  }
};

}  // namespace

void adopt_grpc_log() {
  static std::once_flag once;
  std::call_once(once, [] {
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
    absl::AddLogSink(new Sink);  // never freed: gRPC's threads outlive main()
  });
}

}  // namespace filprove::server
