#include "serve/http_server.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/failure.h"

namespace rpcscope::serve {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

std::string joined(const std::string& host, std::uint16_t port) {
    return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : '[' + host + ']', port);
}

Failure cannot_listen(const ListenAddress& address, const error_code& error) {
    std::string hint =
        fmt::format("give --listen an address of this machine, or :{} for all of them", address.port);
    if (error == asio::error::address_in_use)
        hint = fmt::format("see what has it with: ss -ltnp 'sport = :{}'; or choose another with --listen",
                           address.port);
    if (error == asio::error::access_denied)
        hint = "a port below 1024 needs CAP_NET_BIND_SERVICE; choose another with --listen";
    return {fmt::format("cannot listen on {}: {}", joined(address.host, address.port), error.message()),
            hint};
}

tcp::acceptor listen_on(asio::io_context& context, const ListenAddress& address) {
    error_code error;
    std::vector<tcp::endpoint> endpoints;
    // IPv4 alone is for a kernel without IPv6.
    if (address.host.empty()) {
        endpoints = {{tcp::v6(), address.port}, {tcp::v4(), address.port}};
    } else {
        const auto found = tcp::resolver(context).resolve(address.host, std::to_string(address.port),
                                                          tcp::resolver::numeric_service, error);
        endpoints.assign(found.begin(), found.end());
    }
    for (const tcp::endpoint& endpoint : endpoints) {
        try {
            tcp::acceptor acceptor(context, endpoint.protocol());
            // For a quick restart. SO_REUSEPORT would let two instances share the port, and split the
            // scrapes.
            acceptor.set_option(tcp::acceptor::reuse_address(true));
            if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
            acceptor.bind(endpoint);
            acceptor.listen();
            return acceptor;
        } catch (const boost::system::system_error& failure) {
            error = failure.code();
            if (error == asio::error::address_in_use) break;
        }
    }
    throw cannot_listen(address, error);
}

}  // namespace

class HttpServer::Implementation {
  public:
    Implementation(const ListenAddress& address, MetricsSource metrics)
        : acceptor_(listen_on(context_, address)),
          bound_(acceptor_.local_endpoint()),
          metrics_(std::move(metrics)) {
        accept();
        thread_ = std::jthread([this] { context_.run(); });
    }
    ~Implementation() { context_.stop(); }

    [[nodiscard]] std::string address() const { return joined(bound_.address().to_string(), bound_.port()); }

  private:
    struct Connection {
        tcp::socket socket;
        asio::steady_timer deadline;
        Time last_active = monotonic_now();
        std::array<char, most_request_bytes> request{};
        std::size_t received = 0;
        std::optional<HttpReply> reply;
        bool answered = false;  ///< It only remains for the client to close.
    };
    using Handle = std::shared_ptr<Connection>;

    void accept() {
        acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
            if (error) {
                // Out of descriptors or memory, the next attempt would fail at once, and this would spin.
                retry_.expires_after(std::chrono::milliseconds(100));
                return retry_.async_wait([this](const error_code& /*error*/) { accept(); });
            }
            const Handle connection = connections_.emplace_back(std::make_shared<Connection>(
                Connection{std::move(socket), asio::steady_timer(context_, timeout)}));
            connection->deadline.async_wait(
                [this, connection](const error_code& /*error*/) { close(connection); });
            receive(connection);
            shed_load();
            accept();
        });
    }

    void receive(const Handle& connection) {
        const auto room = asio::buffer(connection->request) + connection->received;
        connection->socket.async_read_some(room, [this, connection](const error_code& error,
                                                                    std::size_t count) {
            if (error || count == 0) return close(connection);
            connection->last_active = monotonic_now();
            connection->received += count;
            if (!connection->answered)
                connection->reply = reply_to({connection->request.data(), connection->received}, metrics_);
            connection->reply ? send(connection) : receive(connection);
        });
    }

    void send(const Handle& connection) {
        const auto& [head, body] = *connection->reply;
        const std::array parts{asio::buffer(head), body ? asio::buffer(*body) : asio::buffer(head, 0)};
        const auto note_progress = [connection](const error_code& error, std::size_t sent) {
            connection->last_active = monotonic_now();
            return asio::transfer_all()(error, sent);
        };
        asio::async_write(connection->socket, parts, note_progress,
                          [this, connection](const error_code& error, std::size_t /*sent*/) {
                              if (error) return close(connection);
                              // Closing with bytes unread would reset the connection, and the client could
                              // lose the reply.
                              ::shutdown(connection->socket.native_handle(), SHUT_WR);
                              connection->reply.reset();
                              connection->received = 0;
                              connection->answered = true;
                              receive(connection);
                          });
        shed_load();
    }

    // Its handlers then run with an error, and let go of it.
    void close(const Handle& connection) {
        connection->socket = tcp::socket(context_);
        connection->deadline.cancel();
        std::erase(connections_, Handle(connection));
    }

    [[nodiscard]] bool is_overloaded() const {
        std::set<const std::string*> pages;
        std::size_t bytes = 0;
        for (const Handle& connection : connections_) {
            const std::string* page = connection->reply ? connection->reply->body.get() : nullptr;
            if (page != nullptr && pages.insert(page).second) bytes += page->size();
        }
        return connections_.size() > most_connections || (pages.size() > 1 && bytes > most_pinned_bytes);
    }

    void shed_load() {
        while (is_overloaded()) close(*std::ranges::min_element(connections_, {}, &Connection::last_active));
    }

    asio::io_context context_{1};
    tcp::acceptor acceptor_;
    tcp::endpoint bound_;
    asio::steady_timer retry_{context_};
    MetricsSource metrics_;
    std::vector<Handle> connections_;
    std::jthread thread_;
};

HttpServer::HttpServer(const ListenAddress& address, MetricsSource metrics)
    : implementation_(std::make_unique<Implementation>(address, std::move(metrics))),
      address_(implementation_->address()) {}

HttpServer::~HttpServer() = default;

}  // namespace rpcscope::serve
