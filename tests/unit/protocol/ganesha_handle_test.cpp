#include "protocol/oncrpc/ganesha_handle.h"

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace rpcscope::protocol::ganesha {
namespace {

// From Ganesha 4.3: export 2, on ext4, inode 12.
constexpr const char* ext4_file = "430000021a436053fec7f09647df870c23eaf0dea939010c000000de95731f";

std::vector<std::uint8_t> handle_bytes(const std::string& hexadecimal) {
    const std::string bytes = absl::HexStringToBytes(hexadecimal);
    return {bytes.begin(), bytes.end()};
}

GaneshaFile file_in(const std::string& hexadecimal) {
    return read_file(handle_bytes(hexadecimal)).value_or(GaneshaFile{});
}

TEST(GaneshaHandle, PaddingDoesNotMakeAnotherFileButAGenerationDoes) {
    const GaneshaFile file = file_in(ext4_file);
    EXPECT_EQ(file.export_id, 2);
    EXPECT_EQ(file.inode, 12U);
    EXPECT_EQ(file_in(std::string(ext4_file) + "00"), file);
    std::string reused = ext4_file;
    reused.back() = '0';
    EXPECT_NE(file_in(reused).hash, file.hash);
}

TEST(GaneshaHandle, OneThatIsCutOrAnotherServersGivesNothing) {
    const std::vector<std::uint8_t> whole = handle_bytes(ext4_file);
    for (std::size_t size = 0; size < whole.size(); ++size)
        EXPECT_FALSE(read_file(std::vector(whole.data(), whole.data() + size))) << size;
    EXPECT_FALSE(
        read_file(handle_bytes("01000601"
                               "6053fec7f09647df870c23eaf0dea939"
                               "0c000000de95731f")));
    EXPECT_FALSE(
        read_file(handle_bytes("4301000203"
                               "010203")))
        << "a data server's";
}

TEST(GaneshaHandle, AnInodeIsGivenOnlyWhereTheLayoutIsCertain) {
    const std::string xfs_or_fuse =
        "81"
        "8300000001000000"
        "de95731f";
    EXPECT_EQ(file_in("4300010216"
                      "45"
                      "0700000001000000" +
                      xfs_or_fuse)
                  .inode,
              0x100000083U);
    const GaneshaFile fuse = file_in(
        "4300010216"
        "45"
        "0000000031000000" +
        xfs_or_fuse);
    EXPECT_EQ(fuse.export_id, 258);
    EXPECT_EQ(fuse.inode, 0U);
    EXPECT_EQ(file_in("4300000216"
                      "44"
                      "0102030405060708"
                      "01"
                      "de95731f0c00000000000000")
                  .inode,
              0U)
        << "tmpfs";
    EXPECT_EQ(file_in("4300000310"
                      "0500000000010000"
                      "feffffffffffffff")
                  .inode,
              0x10000000005U)
        << "CephFS";
    EXPECT_EQ(file_in("4300000310"
                      "0500000000010000"
                      "0200000000000000")
                  .inode,
              0U)
        << "a snapshot, or not CephFS";
}

}  // namespace
}  // namespace rpcscope::protocol::ganesha
