#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "events/file_id.h"
#include "events/procedure.h"

namespace rpcscope::inline events {

/// The operations of a COMPOUND, as far as they were seen.
struct OperationList {
    static constexpr std::size_t capacity = 15;

    std::array<std::uint16_t, capacity> numbers{};
    std::uint8_t count = 0;
    std::uint8_t left_out = 0;  ///< How many more the call has, up to 255.

    [[nodiscard]] std::span<const std::uint16_t> seen() const { return {numbers.data(), count}; }
};

/// How RPCSEC_GSS wraps a call's arguments and its reply's results (RFC 2203, 5.3.2).
/// It is `unknown` if the credential was cut short or is not understood.
enum class BodyProtection : std::uint8_t { none, integrity, privacy, gss_control, unknown };

/// What an NFSv4.1 SEQUENCE says of its session's slots.
struct SlotUse {
    std::uint32_t session = 0;  ///< A hash of its id.
    std::uint32_t slot = 0;
    std::uint32_t highest_in_use = 0;
};

/// An ONC RPC call, decoded. It holds nothing of a file's name or contents.
struct RpcCallHeader {
    std::uint32_t xid = 0;
    Procedure procedure;
    std::optional<std::uint32_t> uid;            ///< AUTH_SYS only.
    std::optional<std::uint32_t> minor_version;  ///< NFSv4 only.
    std::optional<std::uint32_t> file_handle_hash;
    /// A hash of an NFSv4.1 call's session, slot, sequence id and operations; 0 for other calls.
    std::uint64_t slot_fingerprint = 0;
    OperationList operations;
    BodyProtection protection = BodyProtection::none;
    std::optional<SlotUse> slot_use;
    std::optional<GaneshaFile> ganesha_file;
};

struct RpcReplyHeader {
    std::uint32_t xid = 0;
    Status status;
    /// An NFSv4.1 server refused the SEQUENCE, so the slot's sequence id was not used up.
    bool sequence_failed = false;
    std::uint32_t slots = 0;  ///< How many an NFSv4.1 server lets the session use; 0 for other replies.
};

}  // namespace rpcscope::inline events
