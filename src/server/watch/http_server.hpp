// Answers GET and HEAD, on connections that someone else accepts. This header hides cpp-httplib's.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace filprove::server {

class HttpServer {
 public:
  struct Answer {
    int status = 200;
    std::string type = "text/plain; charset=utf-8";
    std::string body;
  };

  // It runs on this object's threads, several at once. An exception is answered with status 500.
  using Handler = std::function<Answer(std::string_view path)>;

  explicit HttpServer(Handler handler);
  ~HttpServer();

  // Takes over the descriptor. A connection carries one request, and has two seconds to deliver it.
  void serve(int connection);

 private:
  class Responder;
  std::unique_ptr<Responder> responder_;
};

}  // namespace filprove::server
