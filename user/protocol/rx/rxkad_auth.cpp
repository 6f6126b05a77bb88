#include "protocol/rx/rxkad_auth.h"

#include <algorithm>
#include <utility>

#include "bpf/recognise.h"
#include "protocol/rx/afs_services.h"
#include "protocol/xdr_reader.h"

namespace rpcscope::protocol::afs::rxkad_auth {
namespace {

constexpr std::uint32_t cipher_block = 8;
constexpr std::uint32_t fid_size = 3 * XdrReader::word_size;
constexpr std::uint32_t most_fids_in_list = 50;  // AFSCBMAX

/// A vlserver counts ids up from here, so no count, length, flag or transaction is as large.
bool is_volume_id(std::uint32_t word) {
    return word >= 0x20000000 && word < 0x80000000;
}

/// XDR is full of zero bytes. True if ciphertext would have as many, in some prefix of these bytes, with odds
/// under 2^-40 for that prefix. A longer head can therefore never undo the verdict.
bool has_too_many_zeros(std::span<const std::uint8_t> bytes) {
    constexpr std::size_t longest_prefix = 60;  // What the probes copy, so a capture gives the same.
    constexpr double highest_odds = 0x1p-40;
    double odds = 1;  // At most C(length, zeros) / 256^zeros.
    unsigned length = 0;
    unsigned zeros = 0;
    for (const std::uint8_t byte : bytes.first(std::min(bytes.size(), longest_prefix))) {
        ++length;
        odds *= byte == 0 ? length / (256.0 * ++zeros) : static_cast<double>(length) / (length - zeros);
        if (odds < highest_odds) return true;
    }
    return false;
}

void read_fileserver_subject(XdrReader arguments, std::uint32_t size, RxRequest& request) {
    Fid fid{arguments.u32()};
    std::uint32_t count = 1;
    if (!is_volume_id(fid.volume)) {
        count = std::exchange(fid.volume, arguments.u32());
        // GetVolumeInfo's name starts with a count too, but is never as long as that many FIDs.
        if (count == 0 || count > most_fids_in_list || size < XdrReader::word_size + count * fid_size) return;
    }
    fid.vnode = arguments.u32();
    fid.uniquifier = arguments.u32();
    // A lone word may be GetVolumeStatus's volume, or CallBackRxConnAddr's address.
    if (!arguments.ok() || !is_volume_id(fid.volume)) return;
    request.volume = fid.volume;
    if (count == 1 && fid.vnode != 0 && fid.uniquifier != 0) request.fid = fid;
}

}  // namespace

void read_subject(std::span<const std::uint8_t> head, std::uint32_t length, RxRequest& request) {
    if (head.size() < cipher_block) return;
    const std::span<const std::uint8_t> arguments = head.subspan(cipher_block);
    // `crypt` fills whole blocks.
    if (length % cipher_block == 0 && !has_too_many_zeros(arguments)) return;
    const Procedure& procedure = request.procedure;
    if (procedure.program == shared_service && procedure.afs_server == AfsServer::fileserver) {
        read_fileserver_subject(XdrReader(arguments),
                                (length != 0 ? length : std::uint32_t{RX_JUMBO_DATA_BYTES}) - cipher_block,
                                request);
    } else if (procedure.program == volume_service) {
        // A second word may be ListOneVolume's volume, or SetDate's date.
        if (const std::uint32_t word = XdrReader(arguments).u32(); is_volume_id(word)) request.volume = word;
    }
}

}  // namespace rpcscope::protocol::afs::rxkad_auth
