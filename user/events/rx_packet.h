#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <variant>

#include "events/file_id.h"
#include "events/procedure.h"

namespace rpcscope::inline events {

/// What a volserver call does with a transaction, which stands for a volume.
enum class TransactionStep : std::uint8_t { none, opens, uses, ends };

/// What a call asks for. As a packet's body it is no traffic: it tells what an encrypted first packet held
/// once its server had decrypted it. Its transfer then has only the time and the thread that saw it.
struct RxRequest {
    Procedure procedure;
    std::optional<std::uint32_t> volume;
    std::optional<Fid> fid;
    TransactionStep step = TransactionStep::none;
    std::uint32_t transaction = 0;  ///< The one that it uses or ends.
};

struct RxData {
    std::uint32_t sequence = 0;  ///< Of the first packet.
    /// More than one in a jumbogram. Each adds 1 to the sequence number and to the serial.
    std::uint16_t packets = 1;
    bool last = false;        ///< The final packet ends this direction of the call.
    std::uint32_t bytes = 0;  ///< Without Rx headers.
    /// The service, and from the client's first packet the opcode. Its form is `unseen` on any other packet.
    Procedure procedure;
    std::optional<std::uint32_t> volume;  ///< From the client's first packet.
    bool is_run = false;  ///< Its packets were moved one by one, within a millisecond of the first.
    std::optional<Fid> fid;
    TransactionStep step = TransactionStep::none;
    /// In a volserver's short reply it is the last word, which is a transaction if the call opens one.
    std::uint32_t transaction = 0;

    [[nodiscard]] RxRequest request() const { return {procedure, volume, fid, step, transaction}; }
};

struct RxAck {
    enum class Reason : std::uint8_t {
        requested = 1,
        duplicate,
        out_of_sequence,
        exceeds_window,
        no_space,
        ping,
        ping_response,
        delay,
        idle,
    };

    Reason reason = Reason::requested;
    std::uint8_t count = 0;           ///< How many entries of `received` the packet holds.
    std::uint32_t first_packet = 0;   ///< Everything before it has been received and consumed.
    std::uint32_t echoed_serial = 0;  ///< Of the packet that prompted it, or 0.
    std::bitset<256> received;        ///< From `first_packet` on.
    std::uint16_t superseded =
        0;  ///< The plain ACKs with the serials just before its own, which have no events.
};

struct RxAbort {
    std::int32_t code = 0;
    bool is_yfs_rxgk = false;  ///< The code is of that security class's own table.

    /// Ubik's yes vote travels as an ABORT although the call has succeeded. Recordings store it as code 0.
    static RxAbort success() { return {}; }
    [[nodiscard]] bool is_success() const { return code == success().code; }
};

enum class RxSignal : std::uint8_t { busy, ack_all, challenge, response };

/// An Rx packet, decoded. It holds nothing of a file's name or contents, and no credentials.
struct RxPacket {
    static constexpr std::uint32_t channel_mask = 3;

    std::uint32_t epoch = 0;
    std::uint32_t cid = 0;          ///< The connection, with the channel in its low two bits.
    std::uint32_t call_number = 0;  ///< 0 in a packet about the connection as a whole.
    std::uint32_t serial = 0;
    bool from_client = false;  ///< It was sent by the side that made the call.
    std::variant<RxData, RxAck, RxAbort, RxSignal, RxRequest> body;

    /// The top bit of the epoch says that the connection is not tied to one address.
    [[nodiscard]] bool may_change_address() const { return (epoch & 0x80000000) != 0; }
};

}  // namespace rpcscope::inline events
