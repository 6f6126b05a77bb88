#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "events/stack.h"

namespace rpcscope::source {

struct Mount {
    std::uint32_t id = 0;
    std::uint32_t device = 0;  ///< As the kernel numbers it.
    std::string root;          ///< The folder of the file system that is mounted.
    Label point;
    std::string type;
    Label source;
    std::string options;  ///< The file system's own.
};

/// A process's mounts, from its mountinfo. Nothing here touches a mounted file system, which may hang.
class MountTable {
  public:
    MountTable() = default;
    explicit MountTable(const std::string& mountinfo);

    [[nodiscard]] const std::vector<Mount>& mounts() const { return mounts_; }
    // Each is null if there is none.
    [[nodiscard]] const Mount* with_id(std::uint32_t id) const;
    /// Of several, the one that shows the most of it.
    [[nodiscard]] const Mount* of_device(std::uint32_t device) const;
    /// By the path's text alone, so a symbolic link to another file system is not followed.
    [[nodiscard]] const Mount* holding(std::string_view path) const;

  private:
    std::vector<Mount> mounts_;
};

/// True if `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace rpcscope::source
