#include "server/curio/grpc_log.hpp"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>

#include "base/log.hpp"

namespace filprove::server {
namespace {

class Sink final : public absl::LogSink {
 public:
  Sink() {
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
    absl::AddLogSink(this);
  }
  ~Sink() override { absl::RemoveLogSink(this); }  // gRPC's threads outlive main()

  void Send(const absl::LogEntry& entry) override {
    const std::string_view text = entry.text_message();
    if (entry.log_severity() == absl::LogSeverity::kFatal) return log::error("gRPC: {}", text);
    if (entry.log_severity() == absl::LogSeverity::kInfo) return log::info("gRPC: {}", text);
    log::warn("gRPC: {}", text);
  }
};

}  // namespace

void adopt_grpc_log() { static Sink sink; }

}  // namespace filprove::server
