#include "source/recording/blocks.h"

#include <zstd.h>

#include <new>

#include "source/recording/bytes.h"

namespace rpcscope::source::recording {
namespace {

// Compression shares a thread with the reader of the ring buffer.
constexpr int compression_level = 1;

/// The Content_Checksum_flag of RFC 8878, 3.1.1.1.1.
bool has_checksum(std::string_view frame) {
    constexpr unsigned flag = 0x04;
    return frame.size() > word_bytes && value_of_word(frame) == ZSTD_MAGICNUMBER &&
           (static_cast<std::uint8_t>(frame[word_bytes]) & flag) != 0;
}

}  // namespace

BlockPacker::BlockPacker() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, compression_level);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

std::string BlockPacker::pack(std::string_view records) {
    std::string frame(ZSTD_compressBound(records.size()), '\0');
    const std::size_t size =
        ZSTD_compress2(context_.get(), frame.data(), frame.size(), records.data(), records.size());
    if (ZSTD_isError(size) != 0) throw std::runtime_error(std::string("zstd: ") + ZSTD_getErrorName(size));
    return word_of(static_cast<std::uint32_t>(size)).append(frame, 0, size);
}

BlockUnpacker::BlockUnpacker() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (!context_) throw std::bad_alloc();
}

std::string_view BlockUnpacker::unpack(std::string_view frame) {
    // The values for an unknown size and for an error are over the limit too.
    const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (!has_checksum(frame) || size > max_block_bytes) throw Damage("a block has a bad header");
    records_.resize(size);
    if (ZSTD_decompressDCtx(context_.get(), records_.data(), size, frame.data(), frame.size()) != size)
        throw Damage("a block does not match its checksum");
    return records_;
}

}  // namespace rpcscope::source::recording
