#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace rpcscope::serve {

/// Many connections can be sending the same one.
using SharedText = std::shared_ptr<const std::string>;
/// Gives the page of metrics, or null if there is none yet.
using MetricsSource = std::function<SharedText()>;

struct HttpReply {
    std::string head;
    SharedText body;  ///< Null for HEAD.
};

inline constexpr std::size_t most_request_bytes = 8192;

/// The answer to the bytes that a client has sent so far. Empty if more are needed.
std::optional<HttpReply> reply_to(std::string_view request, const MetricsSource& metrics);

}  // namespace rpcscope::serve
