#pragma once

#include <memory>
#include <string>

#include "serve/http_reply.h"
#include "serve/settings.h"

namespace rpcscope::serve {

/// Answers scrapes from one thread of its own, which waits for no client. A connection carries one request.
class HttpServer {
  public:
    /// One more displaces the connection that has been silent longest.
    static constexpr std::size_t most_connections = 64;
    /// For the request and the reply together.
    static constexpr Duration timeout = std::chrono::seconds(30);
    /// Replies can be of different moments, so each client that does not read can pin a page of its own.
    static constexpr std::size_t most_pinned_bytes = std::size_t{32} << 20;

    /// Throws Failure if it cannot listen. `metrics` is called from the server's thread.
    HttpServer(const ListenAddress& address, MetricsSource metrics);
    ~HttpServer();

    /// As it was bound: "127.0.0.1:9749", "[::1]:9749".
    [[nodiscard]] const std::string& address() const { return address_; }

  private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
    std::string address_;
};

}  // namespace rpcscope::serve
