#include "cli/keys/gateway_visit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "cli/keys/http.hpp"

namespace filprove::cli {
namespace {

constexpr long kRangeNotSatisfiable = 416;
constexpr unsigned kPiecesAheadEach = 2;   // for each connection, so that a slow one does not hold the others up
constexpr unsigned kPiecesToRecover = 16;  // that must come whole before a connection is added again

constexpr bool is_refusal(long status) { return status / 100 == 4 && status != 408 && status != 429; }

class GatewayVisit {
 public:
  GatewayVisit(const std::string& gateway, const OfficialFile& file, PartialFile& partial,
               const DownloadOptions& options)
      : url_(gateway + file.cid), file_(file), partial_(partial), options_(options) {}

  std::optional<Setback> run() {
    while (!is_complete_ && !setback_) {
      ask_for_more();
      gets_.advance();
      is_complete_ = is_complete_ || (file_size_ && partial_.size() >= *file_size_);
    }
    return is_complete_ ? std::nullopt : setback_;
  }

 private:
  struct Request {
    uint64_t begin, end;
    bool leads;
    bool has_reply = false;
    std::string why_wrong;  // if the reply cannot be that part of the file
  };

  void ask_for_more() {
    uint64_t piece = partial_.size();
    ask_unless_asked(piece, true);
    for (unsigned ahead = 1; file_size_ && ahead < kPiecesAheadEach * connections_; ++ahead) {
      piece = partial_.piece_end(piece);
      if (requests_.size() < connections_) ask_unless_asked(piece, false);
    }
  }

  void ask_unless_asked(uint64_t piece, bool leads) {
    const uint64_t begin = partial_.first_missing(piece);
    const uint64_t end = std::min(partial_.piece_end(piece), file_size_.value_or(kNoEnd));
    const auto brings_it = [&](const Request& other) { return other.begin <= begin && begin < other.end; };
    if (begin >= end || std::ranges::any_of(requests_, brings_it)) return;
    const auto request = requests_.insert(requests_.end(), {begin, end, leads});
    gets_.start({url_, begin, end, [=, this](const HttpBody& at, ByteView bytes) { return take(*request, at, bytes); },
                 [=, this](const HttpResult& result) {
                   conclude(*request, result);
                   requests_.erase(request);
                 }});
  }

  bool take(Request& request, const HttpBody& at, ByteView bytes) {
    const uint64_t total = std::max(at.file_size.value_or(file_.key_bytes), at.offset + bytes.size());
    const bool is_first = !std::exchange(request.has_reply, true);
    if (total < file_.key_bytes || total > file_.most_bytes()) {
      request.why_wrong = fmt::format("the gateway offers {} bytes, and the file has {}", total, file_.key_bytes);
    } else if (is_first && at.offset != request.begin && !(request.leads && at.is_whole_file)) {
      request.why_wrong = fmt::format("the gateway began at byte {}, not {}", at.offset, request.begin);
    }
    if (!request.why_wrong.empty()) return false;

    if (at.is_whole_file) request.end = kNoEnd;
    if (request.leads) file_size_ = at.is_whole_file ? std::nullopt : at.file_size;
    const uint64_t wanted = std::min<uint64_t>(bytes.size(), request.end - at.offset);
    partial_.add(at.offset, bytes.first(wanted));
    options_.show("fetching " + file_.label, double(partial_.size()) / double(total));
    return wanted == bytes.size();
  }

  void conclude(const Request& request, const HttpResult& result) {
    const bool has_piece = request.why_wrong.empty() && partial_.first_missing(request.begin) >= request.end;
    if (has_piece) {
      if (++whole_pieces_ % kPiecesToRecover == 0) connections_ = std::min(connections_ + 1, options_.connections);
    } else if (!request.leads) {
      connections_ = std::max(connections_ - 1, 1U);
    } else {
      setback_ = judge(request, result);
      is_complete_ = !setback_;
    }
  }

  // For a leading request that has not brought a whole piece. It may have met the end of the file.
  std::optional<Setback> judge(const Request& request, const HttpResult& result) {
    if (!request.why_wrong.empty()) {
      partial_.keep_at_most(request.begin);
      return Setback{request.why_wrong, true};
    }
    if (result.status == kRangeNotSatisfiable && partial_.size() >= file_.key_bytes) return {};
    if (!result.fault.empty()) return Setback{result.fault, is_refusal(result.status)};
    const uint64_t end = result.body.offset;
    if (end >= result.body.file_size.value_or(file_.key_bytes)) {
      partial_.keep_at_most(end);
      return {};
    }
    if (!result.body.file_size) partial_.keep_at_most(request.begin);  // Such as a page of excuses.
    return Setback{fmt::format("the gateway stopped after {} bytes", end)};
  }

  static constexpr uint64_t kNoEnd = std::numeric_limits<uint64_t>::max();

  const std::string url_;
  const OfficialFile& file_;
  PartialFile& partial_;
  const DownloadOptions& options_;

  std::optional<uint64_t> file_size_;  // known only of a gateway that serves ranges
  unsigned connections_ = options_.connections, whole_pieces_ = 0;
  bool is_complete_ = false;
  std::optional<Setback> setback_;
  std::list<Request> requests_;
  HttpGets gets_{options_.patience};
};

}  // namespace

std::optional<Setback> visit_gateway(const std::string& gateway, const OfficialFile& file, PartialFile& partial,
                                     const DownloadOptions& options) {
  return GatewayVisit(gateway, file, partial, options).run();
}

}  // namespace filprove::cli
