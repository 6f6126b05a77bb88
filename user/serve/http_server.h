#pragma once

#include <list>
#include <thread>

#include "serve/http_reply.h"
#include "serve/listener.h"

namespace rpcscope {

/// Answers scrapes from one thread of its own, which waits for no client. A connection carries one request.
class HttpServer {
  public:
    /// One more displaces the connection that has been silent longest.
    static constexpr std::size_t most_connections = 64;
    /// For the request and the reply together.
    static constexpr Duration patience = std::chrono::seconds(30);
    /// Replies can be of different moments, so each client that does not read can pin a page of its own.
    static constexpr std::size_t most_pinned_bytes = std::size_t{32} << 20;

    /// Throws Failure if it cannot listen. `metrics` is called from the server's thread.
    HttpServer(const ListenAddress& address, MetricsSource metrics);
    ~HttpServer();

    [[nodiscard]] const std::string& address() const { return listener_.address; }

  private:
    struct Connection {
        OpenFile socket;
        Time deadline;
        Time last_active;
        std::string request;
        std::optional<HttpReply> reply;
        std::size_t sent = 0;
        bool answered = false;  ///< It only remains for the client to close.
    };

    void run();
    void accept_one(Time now);
    /// Each returns false once the connection is finished with.
    bool advance(Connection& connection);
    bool receive(Connection& connection);
    static bool transmit(Connection& connection);
    void shed_load();

    Listener listener_;
    MetricsSource metrics_;
    std::list<Connection> connections_;
    std::jthread thread_;
};

}  // namespace rpcscope
