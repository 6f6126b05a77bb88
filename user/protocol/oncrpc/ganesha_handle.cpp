#include "protocol/oncrpc/ganesha_handle.h"

#include <array>

#include "base/hash.h"

namespace rpcscope::protocol::ganesha {
namespace {

constexpr std::size_t header_size = 5;

/// Without the padding that NFSv3's handles get. Empty if the header is not Ganesha's.
Bytes unpadded(Bytes handle) {
    constexpr std::uint8_t handle_version = 0x43;
    // A flag marks a pNFS data server's handle, which has no export, or a big-endian server's.
    if (handle.size() <= header_size || handle[0] != handle_version || handle[1] != 0) return {};
    const std::size_t size = header_size + handle[4];
    return size <= handle.size() && handle.size() - size < 4 ? handle.first(size) : Bytes{};
}

std::uint64_t little_endian(Bytes bytes) {
    std::uint64_t value = 0;
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) value = value << 8U | *byte;
    return value;
}

/// File systems share the types in the kernel's exportfs.h, so only a type with its usual size is trusted.
std::uint64_t inode_in(const KernelHandle& handle) {
    constexpr std::uint8_t inode32 = 0x01;
    constexpr std::uint8_t btrfs = 0x4d;
    constexpr std::uint8_t inode64 = 0x81;
    const std::size_t size = handle.bytes.size();
    if (handle.type == inode32 && size == 8) return little_endian(handle.bytes.first(4));
    // FUSE has XFS's type and size, with something else in it. It has no UUID, and its device's major is 0.
    const bool is_on_disk =
        handle.id_kind == KernelHandle::IdKind::uuid ||
        (handle.id_kind == KernelHandle::IdKind::device && little_endian(handle.file_system.first(4)) != 0);
    const bool is_xfs = handle.type == inode64 && size == 12 && is_on_disk;
    return is_xfs || (handle.type == btrfs && size == 20) ? little_endian(handle.bytes.first(8)) : 0;
}

/// An inode, a snapshot, and in most releases the file system's number.
std::uint64_t ceph_inode_in(Bytes body) {
    constexpr std::uint64_t no_snapshot = 0xfffffffffffffffe;
    if (body.size() != 16 && body.size() != 24) return 0;
    return little_endian(body.subspan(8, 8)) == no_snapshot ? little_endian(body.first(8)) : 0;
}

}  // namespace

std::optional<GaneshaFile> read_file(Bytes handle) {
    const Bytes own = unpadded(handle);
    if (own.empty()) return std::nullopt;
    GaneshaFile file{.hash = hash_bytes(std::as_bytes(own)),
                     .inode = ceph_inode_in(own.subspan(header_size)),
                     .export_id = static_cast<std::uint16_t>(own[2] << 8U | own[3])};
    if (file.inode != 0) return file;
    if (const std::optional<KernelHandle> kernel = read_kernel_handle(own)) file.inode = inode_in(*kernel);
    return file;
}

std::optional<KernelHandle> read_kernel_handle(Bytes handle) {
    using enum KernelHandle::IdKind;
    struct Id {
        KernelHandle::IdKind kind;
        std::size_t size;
    };
    // By Ganesha's `enum fsid_type`, to which the first byte adds that the kernel's type takes one byte.
    constexpr auto ids =
        std::to_array<Id>({{other, 0}, {other, 8}, {other, 8}, {uuid, 16}, {statfs, 8}, {device, 8}});
    constexpr std::size_t has_short_type = 0x40;

    const Bytes own = unpadded(handle);
    if (own.empty()) return std::nullopt;
    const Bytes body = own.subspan(header_size);
    if (body.empty() || body[0] < has_short_type || body[0] >= has_short_type + ids.size())
        return std::nullopt;
    const Id id = ids.at(body[0] - has_short_type);
    if (body.size() <= id.size + 2) return std::nullopt;
    return KernelHandle{id.kind, body.subspan(1, id.size), body[1 + id.size], body.subspan(id.size + 2)};
}

}  // namespace rpcscope::protocol::ganesha
