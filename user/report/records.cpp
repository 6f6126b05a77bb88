#include "report/records.h"

#include <fmt/core.h>

#include <array>

namespace rpcscope {
namespace {

template <typename Enum, typename... Names>
std::string_view pick(Enum value, Names... names) {
    return std::array<std::string_view, sizeof...(names)>{names...}.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string_view name_of(Role role) {
    return pick(role, "server", "client", "wire");
}

std::string_view name_of(Protocol protocol) {
    return pick(protocol, "oncrpc", "rx");
}

std::string_view name_of(Transport transport) {
    return pick(transport, "tcp", "udp");
}

std::string_view name_of(Outcome outcome) {
    return pick(outcome, "answered", "aborted", "unanswered", "open", "replayed");
}

std::string_view name_of(LockKind kind) {
    return pick(kind, "mutex", "rwlock", "condition", "allocator");
}

std::string_view name_of(ThreadModel model) {
    return pick(model, "unknown", "inline", "hand-off");
}

std::string_view name_of(SourceKind kind) {
    return pick(kind, "live", "capture");
}

std::string address_text(std::uint64_t address) {
    return fmt::format("{:#x}", address);
}

}  // namespace rpcscope
