#include "serve/http_reply.h"

#include <absl/strings/str_replace.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

namespace rpcscope::serve {
namespace {

namespace http = boost::beast::http;

HttpReply reply(http::status status, SharedText body, const std::string& parameters = {}) {
    http::response_header<> header;
    header.result(status);
    header.set(http::field::content_type, "text/plain; " + parameters + "charset=utf-8");
    header.set(http::field::content_length, std::to_string(body->size()));
    header.set(http::field::allow, "GET, HEAD");
    header.set(http::field::connection, "close");
    std::ostringstream head;
    head << header;
    return {head.str(), std::move(body)};
}

HttpReply note(http::status status, const char* text) {
    return reply(status, std::make_shared<const std::string>(text));
}

HttpReply page_at(std::string_view target, const MetricsSource& metrics) {
    // A request may name the whole URL (RFC 9112, 3.2.2).
    if (constexpr std::string_view scheme = "http://"; target.starts_with(scheme))
        target.remove_prefix(std::min(target.find('/', scheme.size()), target.size()));
    const std::string_view path = target.substr(0, target.find('?'));
    if (path != "/metrics")
        return note(path == "/" ? http::status::ok : http::status::not_found,
                    "rpcscope's metrics are at /metrics\n");
    if (SharedText page = metrics()) return reply(http::status::ok, std::move(page), "version=0.0.4; ");
    return note(http::status::service_unavailable, "the probes are not attached yet\n");
}

}  // namespace

std::optional<HttpReply> reply_to(std::string_view request, const MetricsSource& metrics) {
    http::request_parser<http::empty_body> parser;
    parser.header_limit(most_request_bytes);
    // People who type a request into nc end its lines with a bare LF, which Beast refuses.
    const std::string bytes = absl::StrReplaceAll(std::string(request), {{"\r\n", "\r\n"}, {"\n", "\r\n"}});
    boost::beast::error_code error;
    parser.put(boost::asio::buffer(bytes), error);
    if (error == http::error::need_more && request.size() < most_request_bytes) return std::nullopt;
    if (error == http::error::need_more || error == http::error::header_limit)
        return note(http::status::request_header_fields_too_large, "a request may have 8 KiB\n");
    if (!parser.is_header_done()) return note(http::status::bad_request, "this port speaks plain HTTP/1.1\n");

    const http::verb method = parser.get().method();
    if (method != http::verb::get && method != http::verb::head)
        return note(http::status::method_not_allowed, "use GET\n");
    HttpReply page = page_at(std::string(parser.get().target()), metrics);
    if (method == http::verb::head) page.body = nullptr;
    return page;
}

}  // namespace rpcscope::serve
