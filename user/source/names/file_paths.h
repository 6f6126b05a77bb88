#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/open_file.h"
#include "protocol/oncrpc/ganesha_handle.h"
#include "source/live/mount_table.h"

namespace rpcscope::source {

/// Finds the paths of the files that a running Ganesha's VFS back end serves. It reads no directory and no
/// file's data, but it does enter the file systems, so it belongs in an ExpendableProcess.
class FilePaths {
  public:
    explicit FilePaths(std::uint32_t pid);

    /// As the server sees it. Empty if the file is gone, or the kernel no longer has its name in memory.
    [[nodiscard]] std::optional<std::string> path_of(std::span<const std::uint8_t> ganesha_handle) const;

  private:
    struct Root {
        Mount mount;
        std::string descriptor;  ///< The server's own, under /proc.
    };

    /// Ganesha keeps the mount point of each exported file system open.
    std::vector<Root> roots_;
};

}  // namespace rpcscope::source
