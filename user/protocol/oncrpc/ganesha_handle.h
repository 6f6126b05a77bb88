#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "events/file_id.h"

// NFS-Ganesha's file handles: a header with the export, around bytes that the export's back end (FSAL) makes.
namespace rpcscope::protocol::ganesha {

using Bytes = std::span<const std::uint8_t>;

/// Empty for another server's handle.
std::optional<GaneshaFile> read_file(Bytes handle);

/// What the VFS back end wraps: a file system's id, and the kernel's own handle of the file.
struct KernelHandle {
    enum class IdKind : std::uint8_t { other, uuid, statfs, device };

    IdKind id_kind = IdKind::other;
    Bytes file_system;  ///< A UUID, statfs's `f_fsid`, or a device's major and minor number.
    std::uint8_t type = 0;
    Bytes bytes;
};

/// It points into `handle`. Empty for another back end's.
std::optional<KernelHandle> read_kernel_handle(Bytes handle);

}  // namespace rpcscope::protocol::ganesha
