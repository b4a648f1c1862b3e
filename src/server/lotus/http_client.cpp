#include "server/lotus/http_client.hpp"

#include <fmt/format.h>

#include <system_error>

#include "filecoin/text.hpp"

namespace filprove::server::lotus {
namespace {

using namespace std::chrono_literals;
using End = HttpReply::End;

constexpr std::chrono::milliseconds kTimeToConnect = 5s;
constexpr size_t kLongestQuote = 500;

struct Sink {
  std::string& body;
  uint64_t most;

  static size_t take(char* data, size_t /*one*/, size_t size, void* context) noexcept {
    const Sink& sink = *static_cast<Sink*>(context);
    if (sink.body.size() + size > sink.most) return CURL_WRITEFUNC_ERROR;
    sink.body.append(data, size);
    return size;
  }
};

End end_of(CURLcode code, int system_error, bool was_sent) {
  switch (code) {
    case CURLE_OK:
      return End::answered;
    case CURLE_OPERATION_TIMEDOUT:
      return was_sent ? End::timed_out : End::not_reached;
    case CURLE_COULDNT_CONNECT:
      if (system_error == ECONNREFUSED || system_error == ECONNRESET) return End::refused;
      return system_error == EHOSTUNREACH || system_error == ETIMEDOUT ? End::not_reached : End::own_trouble;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
      return End::refused;
    default:
      return End::own_trouble;
  }
}

}  // namespace

HttpClient::HttpClient(std::string token, std::stop_token stop) : token_(std::move(token)), stop_(std::move(stop)) {
  for (const std::string& line : {"Authorization: Bearer " + token_, std::string("Content-Type: application/json")}) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    if (!headers_ || !transfers_) fail(Fault::system, "libcurl cannot start");
  }
  curl_.set(CURLOPT_HTTPHEADER, headers_.get());
  curl_.set(CURLOPT_PROXY, "");
  curl_.set(CURLOPT_CONNECTTIMEOUT_MS, long{kTimeToConnect.count()});
  curl_.set(CURLOPT_WRITEFUNCTION, Sink::take);
}

HttpReply HttpClient::post(const std::string& url, const std::string& json, std::chrono::milliseconds limit,
                           uint64_t most_bytes) {
  HttpReply reply;
  Sink sink{reply.body, most_bytes};
  curl_.set(CURLOPT_URL, url.c_str());
  curl_.set(CURLOPT_POSTFIELDS, json.c_str());
  curl_.set(CURLOPT_TIMEOUT_MS, long{limit.count()});
  curl_.set(CURLOPT_WRITEDATA, &sink);

  const CURLcode code = perform();
  const int system_error = code == CURLE_COULDNT_CONNECT ? int(curl_.number(CURLINFO_OS_ERRNO)) : 0;
  reply.end = end_of(code, system_error, curl_.number(CURLINFO_REQUEST_SIZE) != 0);
  if (code == CURLE_WRITE_ERROR) {
    reply.trouble = "its answer is larger than " + format_size(most_bytes);
  } else if (code != CURLE_OK) {
    reply.trouble = system_error != 0 ? std::generic_category().message(system_error) : curl_easy_strerror(code);
  } else if (reply.status = curl_.number(CURLINFO_RESPONSE_CODE); reply.status != 200) {
    const std::string words = quote(reply.body);
    reply.trouble = fmt::format("HTTP status {}{}{}", reply.status, words.empty() ? "" : ": ", words);
  }
  return reply;
}

// The easy interface would notice a stop only once a second.
CURLcode HttpClient::perform() {
  CURLM* const transfers = transfers_.get();
  const std::stop_callback wakes(stop_, [transfers] { curl_multi_wakeup(transfers); });
  CURLMcode state = curl_multi_add_handle(transfers, curl_.get());
  for (int running = 1; state == CURLM_OK && running != 0 && !stop_.stop_requested();) {
    state = curl_multi_perform(transfers, &running);
    if (state == CURLM_OK && running != 0) state = curl_multi_poll(transfers, nullptr, 0, 1000, nullptr);
  }
  int unread = 0;
  const CURLMsg* const done = curl_multi_info_read(transfers, &unread);
  const CURLcode code = done != nullptr ? done->data.result : CURLE_FAILED_INIT;
  curl_multi_remove_handle(transfers, curl_.get());
  if (done == nullptr && stop_.stop_requested()) fail(Fault::cancelled, "the call was cancelled");
  return code;
}

std::string HttpClient::quote(std::string text) const {
  if (text.find(token_) != std::string::npos) return "(words that hold the token)";
  text = filecoin::trimmed(text);
  return text.substr(0, kLongestQuote);
}

}  // namespace filprove::server::lotus
