#include "source/names/file_paths.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/btrfs.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

using protocol::ganesha::KernelHandle;

std::uint64_t word_at(std::span<const std::uint8_t> bytes, std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.subspan(offset, sizeof word).data(), sizeof word);
    return word;
}

std::optional<std::uint64_t> statfs_id(const OpenFile& root) {
    struct statfs file_system {};
    if (fstatfs(root.descriptor(), &file_system) != 0) return std::nullopt;
    std::uint64_t id = 0;
    std::memcpy(&id, &file_system.f_fsid, sizeof id);
    return id;
}

/// XFS's `xfs_fsop_geom_v1`, which no header of the kernel's declares.
struct XfsGeometry {
    std::array<std::uint64_t, 8> sizes;
    std::array<std::uint8_t, 16> uuid;
    std::array<std::uint64_t, 4> rest;
};

/// Only Linux 6.9 has one way to ask them all.
bool has_uuid(const Mount& mount, const OpenFile& root, std::span<const std::uint8_t> uuid) {
    if (mount.type.starts_with("ext")) return statfs_id(root) == (word_at(uuid, 0) ^ word_at(uuid, 8));
    if (XfsGeometry xfs{}; mount.type == "xfs")
        return ioctl(root.descriptor(), _IOR('X', 100, XfsGeometry), &xfs) == 0 &&
               std::ranges::equal(xfs.uuid, uuid);
    btrfs_ioctl_fs_info_args btrfs{};
    return mount.type == "btrfs" && ioctl(root.descriptor(), BTRFS_IOC_FS_INFO, &btrfs) == 0 &&
           std::ranges::equal(btrfs.fsid, uuid);
}

/// A handle means another file, or none, in any file system but its own.
bool is_home_of(const Mount& mount, const OpenFile& root, const KernelHandle& handle) {
    constexpr unsigned minor_bits = 20;
    switch (handle.id_kind) {
        case KernelHandle::IdKind::uuid: return has_uuid(mount, root, handle.file_system);
        // File systems with no id of their own share 0.
        case KernelHandle::IdKind::statfs:
            return word_at(handle.file_system, 0) != 0 && statfs_id(root) == word_at(handle.file_system, 0);
        case KernelHandle::IdKind::device: {
            const std::uint64_t numbers = word_at(handle.file_system, 0);
            return mount.device == ((numbers & 0xffffffffU) << minor_bits | numbers >> 32U);
        }
        case KernelHandle::IdKind::other: break;
    }
    return false;
}

std::optional<std::string> path_under(const OpenFile& root, const std::string& mount_point,
                                      const KernelHandle& handle) {
    if (handle.bytes.size() > MAX_HANDLE_SZ) return std::nullopt;
    alignas(file_handle) std::array<std::uint8_t, sizeof(file_handle) + MAX_HANDLE_SZ> storage{};
    auto* kernel_handle = reinterpret_cast<file_handle*>(storage.data());
    kernel_handle->handle_bytes = handle.bytes.size();
    kernel_handle->handle_type = handle.type;
    std::ranges::copy(handle.bytes, storage.begin() + sizeof(file_handle));

    // O_PATH breaks no lease or delegation, and opens no device or FIFO.
    const OpenFile file(open_by_handle_at(root.descriptor(), kernel_handle, O_PATH | O_CLOEXEC));
    if (file.descriptor() < 0) return std::nullopt;
    std::error_code error;
    const std::filesystem::path path = std::filesystem::read_symlink(file.path(), error);
    if (error || !is_within(path.native(), mount_point)) return std::nullopt;
    // The kernel also gives a path for a file that was removed, or whose name it has forgotten.
    struct stat named {};
    const std::string relative = path.lexically_relative(mount_point);
    if (fstatat(root.descriptor(), relative.c_str(), &named, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) != 0)
        return std::nullopt;
    const bool is_same = named.st_ino == file.status().st_ino && named.st_dev == file.status().st_dev;
    return is_same ? std::optional(path.native()) : std::nullopt;
}

}  // namespace

FilePaths::FilePaths(std::uint32_t pid) {
    // Exports are opened at the start or soon after, so they have low numbers.
    constexpr std::uint32_t most_descriptors = 16384;
    const std::string process = procfs::process_directory(pid);
    const MountTable mounts(procfs::read_file(process + "/mountinfo"));
    for (std::uint32_t descriptor = 0; descriptor < most_descriptors; ++descriptor) {
        const std::string link = procfs::descriptor_link(pid, descriptor);
        const Mount* mount = link.starts_with('/') ? mounts.holding(link) : nullptr;
        if (mount != nullptr && *mount->point == link)
            roots_.push_back({*mount, fmt::format("{}/fd/{}", process, descriptor)});
    }
}

std::optional<std::string> FilePaths::path_of(std::span<const std::uint8_t> ganesha_handle) const {
    const std::optional<KernelHandle> handle = protocol::ganesha::read_kernel_handle(ganesha_handle);
    if (!handle) return std::nullopt;
    for (const Root& root : roots_) {
        const OpenFile folder(open(root.descriptor.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!is_home_of(root.mount, folder, *handle)) continue;
        if (auto path = path_under(folder, *root.mount.point, *handle)) return path;
    }
    return std::nullopt;
}

}  // namespace rpcscope::source
