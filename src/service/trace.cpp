#include "service/trace.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "base/log.hpp"

namespace filprove::service {
namespace {

using nlohmann::json;

// The format calls a group a process, and a track a thread.
struct Track {
  uint64_t group, number;
};
constexpr uint64_t kLaneGroup = 1;
constexpr std::string_view kEnding = "\n]\n";

json group_name(uint64_t group, const std::string& name) {
  return {{"ph", "M"}, {"name", "process_name"}, {"pid", group}, {"args", {{"name", name}}}};
}

json track_name(Track track, const std::string& name) {
  return {
      {"ph", "M"}, {"name", "thread_name"}, {"pid", track.group}, {"tid", track.number}, {"args", {{"name", name}}}};
}

File create(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail(Fault::system, "cannot write {}: {}", path.string(), std::generic_category().message(errno));
  return {descriptor, path.string()};
}

}  // namespace

Trace::Trace(const std::filesystem::path& path) : file_(create(path)) {
  const std::string beginning = "[\n" + group_name(kLaneGroup, "lanes").dump();
  file_.write_at(0, as_bytes(beginning + std::string(kEnding)));
  end_ = beginning.size();
}

void Trace::add(const std::string& job_id, const std::string& label, const engine::Timings& timings) {
  const std::lock_guard lock(mutex_);
  std::string events;
  const auto put = [&](const json& event) { events += ",\n" + event.dump(); };
  const auto track = [&](uint64_t group, std::map<std::string, uint64_t>& known, const std::string& name) {
    const auto [place, is_new] = known.try_emplace(name, next_number_);
    if (is_new) put(track_name({group, next_number_++}, name));
    return Track{group, place->second};
  };
  const auto slice = [&](Track where, std::string_view name, Clock::time_point start, Clock::time_point end,
                         const json& details) {
    const auto microseconds = [&](auto time) { return (time - origin_) / std::chrono::microseconds(1); };
    put({{"ph", "X"},
         {"name", name},
         {"pid", where.group},
         {"tid", where.number},
         {"ts", microseconds(start)},
         {"dur", microseconds(end) - microseconds(start)},
         {"args", details}});
  };

  const uint64_t group = next_number_++;
  std::map<std::string, uint64_t> job_tracks;
  put(group_name(group, fmt::format("{} {}", job_id, log::escape(label))));
  slice(track(group, job_tracks, "job"), "job", timings.submitted, timings.ended, {{"job", job_id}});
  for (const engine::Span& span : timings.spans) {
    json details{{"job", job_id}};
    if (span.partition) details["partition"] = *span.partition;
    const std::string_view stage = engine::name(span.stage);
    const std::string row = span.partition ? fmt::format("partition {}", *span.partition) : std::string(stage);
    slice(track(group, job_tracks, row), stage, span.start, span.end, details);
    if (!span.lane.empty()) slice(track(kLaneGroup, lane_tracks_, span.lane), stage, span.start, span.end, details);
  }

  file_.write_at(end_, as_bytes(events + std::string(kEnding)));
  end_ += events.size();
}

}  // namespace filprove::service
