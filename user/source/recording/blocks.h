#pragma once

#include <memory>
#include <string>
#include <string_view>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// A block is one zstd frame that states its size and ends in a checksum.
namespace rpcscope::source::recording {

class BlockPacker {
  public:
    BlockPacker();

    /// The frame, with its length before it.
    std::string pack(std::string_view records);

  private:
    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
};

class BlockUnpacker {
  public:
    BlockUnpacker();

    /// The result lasts until the next call. Throws Damage.
    std::string_view unpack(std::string_view frame);

  private:
    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
    std::string records_;
};

}  // namespace rpcscope::source::recording
