#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "events/procedure.h"
#include "protocol/xdr_reader.h"

// The operations of NFSv4.0, 4.1 and 4.2 and of their back channel (RFCs 7530, 8881, 7862 and 8276).
namespace rpcscope::protocol::nfs4 {

/// The operation numbers that the decoder treats specially.
namespace op {
inline constexpr std::uint32_t first = 3;
inline constexpr std::uint32_t cb_sequence = 11;
inline constexpr std::uint32_t putfh = 22;
inline constexpr std::uint32_t putpubfh = 23;
inline constexpr std::uint32_t putrootfh = 24;
inline constexpr std::uint32_t restorefh = 31;
inline constexpr std::uint32_t savefh = 32;
inline constexpr std::uint32_t setattr = 34;
inline constexpr std::uint32_t sequence = 53;
inline constexpr std::uint32_t illegal = 10044;
}  // namespace op

inline constexpr std::uint32_t session_id_size = 16;

/// How much an operation says about why its COMPOUND was sent, least first. The main operation is the first
/// of the highest rank.
enum class Rank : std::uint8_t {
    session,
    handle,      ///< Selects the file for what follows.
    companion,   ///< Guards another operation, fetches its handle, or asks for a lease on the way.
    attributes,  ///< Clients add a GETATTR before or after almost anything.
    access,
    preparation,  ///< Walks a path or returns a layout, either for its own sake or ahead of the real work.
    update,       ///< Sets a few attributes, as a client also does when it returns a delegation.
    work,
};

struct OperationInfo {
    std::uint32_t number = 0;
    std::string_view name;  ///< Empty if the number is unknown.
    xdr::Skip skip_arguments = xdr::unknown;
    Rank rank = Rank::work;
};

/// The back channel numbers its operations separately, so `form` picks the table.
const OperationInfo& find_operation(Procedure::Form form, std::uint32_t number);
std::span<const OperationInfo> operations(Procedure::Form form);

}  // namespace rpcscope::protocol::nfs4
