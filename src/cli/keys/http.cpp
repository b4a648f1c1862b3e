#include "cli/keys/http.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <exception>

#include "server/curl.hpp"

namespace filprove::cli {
namespace {

constexpr long kOk = 200, kPartialContent = 206;

std::optional<uint64_t> number_after(std::string_view text, char mark) {
  const size_t at = text.find(mark);
  uint64_t number = 0;
  if (at == std::string_view::npos || std::from_chars(&text[at] + 1, text.end(), number).ec != std::errc{}) return {};
  return number;
}

class Transfer {
 public:
  using Receive = std::function<void(const HttpBody&, ByteView)>;

  Transfer(const std::string& url, uint64_t offset, std::chrono::seconds patience, const Receive& receive)
      : receive_(receive) {
    curl_.set(CURLOPT_URL, url.c_str());
    curl_.set(CURLOPT_FOLLOWLOCATION, 1L);
    curl_.set(CURLOPT_MAXREDIRS, 10L);
    curl_.set(CURLOPT_FAILONERROR, 1L);
    curl_.set(CURLOPT_CONNECTTIMEOUT, long{patience.count()});
    curl_.set(CURLOPT_LOW_SPEED_TIME, long{patience.count()});
    curl_.set(CURLOPT_LOW_SPEED_LIMIT, 1024L);
    curl_.set(CURLOPT_BUFFERSIZE, 1024L * 1024);
    curl_.set(CURLOPT_ERRORBUFFER, error_.data());
    curl_.set(CURLOPT_WRITEFUNCTION, on_data);
    curl_.set(CURLOPT_WRITEDATA, this);
    if (offset != 0) curl_.set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  }

  HttpResult run() {
    const CURLcode code = curl_easy_perform(curl_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    return {status(), fault(code), body_.value_or(HttpBody{})};
  }

 private:
  long status() const { return curl_.number(CURLINFO_RESPONSE_CODE); }

  std::string fault(CURLcode code) const {
    if (code != CURLE_OK && code != CURLE_WRITE_ERROR && code != CURLE_HTTP_RETURNED_ERROR) {
      return error_[0] != '\0' ? error_.data() : curl_easy_strerror(code);
    }
    if (status() != kOk && status() != kPartialContent) return fmt::format("HTTP status {}", status());
    return code == CURLE_OK ? "" : "it sent a part of the file without saying which";
  }

  // From the headers. Empty if the body is not known to be a stretch of the file.
  std::optional<HttpBody> locate_body() const {
    if (status() == kOk) {
      curl_off_t length = -1;
      curl_easy_getinfo(curl_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
      return HttpBody{.file_size = length < 0 ? std::nullopt : std::optional<uint64_t>(length)};
    }
    curl_header* range = nullptr;  // "bytes 100-199/200"
    if (status() != kPartialContent ||
        curl_easy_header(curl_.get(), "Content-Range", 0, CURLH_HEADER, -1, &range) != CURLHE_OK) {
      return {};
    }
    const std::optional<uint64_t> first = number_after(range->value, ' ');
    return first ? std::optional(HttpBody{*first, number_after(range->value, '/')}) : std::nullopt;
  }

  static size_t on_data(char* data, size_t /*one*/, size_t size, void* context) {
    Transfer& self = *static_cast<Transfer*>(context);
    try {
      if (!self.body_) self.body_ = self.locate_body();
      if (!self.body_) return CURL_WRITEFUNC_ERROR;
      self.receive_(*self.body_, as_bytes({data, size}));
      self.body_->offset += size;
      return size;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  std::array<char, CURL_ERROR_SIZE> error_{};
  server::Curl curl_;
  const Receive& receive_;
  std::optional<HttpBody> body_;
  std::exception_ptr thrown_;
};

}  // namespace

HttpResult http_get(const std::string& url, uint64_t offset, std::chrono::seconds patience,
                    const std::function<void(const HttpBody&, ByteView)>& receive) {
  return Transfer(url, offset, patience, receive).run();
}

}  // namespace filprove::cli
