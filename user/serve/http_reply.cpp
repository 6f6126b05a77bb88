#include "serve/http_reply.h"

#include <fmt/core.h>

namespace rpcscope {
namespace {

HttpReply reply(std::string_view status, SharedText body, std::string_view parameters = {}) {
    return {fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain; {}charset=utf-8\r\nContent-Length: {}\r\n"
                        "Allow: GET, HEAD\r\nConnection: close\r\n\r\n",
                        status, parameters, body->size()),
            std::move(body)};
}

HttpReply note(std::string_view status, const char* text) {
    return reply(status, std::make_shared<const std::string>(text));
}

HttpReply page_at(std::string_view target, const MetricsSource& metrics) {
    // A request may name the whole URL (RFC 9112, 3.2.2).
    if (constexpr std::string_view scheme = "http://"; target.starts_with(scheme))
        target.remove_prefix(std::min(target.find('/', scheme.size()), target.size()));
    const std::string_view path = target.substr(0, target.find('?'));
    if (path != "/metrics")
        return note(path == "/" ? "200 OK" : "404 Not Found", "rpcscope's metrics are at /metrics\n");
    if (SharedText page = metrics()) return reply("200 OK", std::move(page), "version=0.0.4; ");
    return note("503 Service Unavailable", "the probes are not attached yet\n");
}

}  // namespace

std::optional<HttpReply> reply_to(std::string_view request, const MetricsSource& metrics) {
    constexpr auto none = std::string_view::npos;
    const std::string_view line = request.substr(0, request.find_first_of("\r\n"));
    const std::size_t target = line.find(' ') + 1;
    const std::size_t version = line.rfind(" HTTP/1.");
    // A method is in capitals. So a client that expects TLS learns at once that there is none.
    const bool starts_well = request.empty() || (request[0] >= 'A' && request[0] <= 'Z');
    if (!starts_well || (line.size() < request.size() && (version == none || version <= target)))
        return note("400 Bad Request", "this port speaks plain HTTP/1.1\n");
    if (request.find("\n\r\n") == none && request.find("\n\n") == none) {
        if (request.size() < most_request_bytes) return std::nullopt;
        return note("431 Request Header Fields Too Large", "a request may have 8 KiB\n");
    }
    const bool is_head = line.starts_with("HEAD ");
    if (!is_head && !line.starts_with("GET ")) return note("405 Method Not Allowed", "use GET\n");
    HttpReply page = page_at(line.substr(target, version - target), metrics);
    if (is_head) page.body = nullptr;
    return page;
}

}  // namespace rpcscope
