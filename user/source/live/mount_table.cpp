#include "source/live/mount_table.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <sstream>

namespace rpcscope::source {
namespace {

// The kernel writes spaces and backslashes in octal.
std::string unescaped(const std::string& field) {
    std::string text;
    absl::CUnescape(field, &text);
    return text;
}

}  // namespace

bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (folder.ends_with('/') || path.size() == folder.size() || path[folder.size()] == '/');
}

// "36 35 98:0 /root /point rw,noatime master:1 - ext4 /dev/sda1 rw"
MountTable::MountTable(const std::string& mountinfo) {
    constexpr unsigned minor_bits = 20;
    std::istringstream lines(mountinfo);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line);
        Mount mount;
        std::uint32_t major = 0;
        std::uint32_t minor = 0;
        char colon = 0;
        std::string skipped;
        std::string point;
        std::string source;
        fields >> mount.id >> skipped >> major >> colon >> minor >> mount.root >> point;
        while (fields >> skipped && skipped != "-") continue;
        if (!(fields >> mount.type >> source)) continue;
        fields >> mount.options;
        mount.device = major << minor_bits | minor;
        mount.root = unescaped(mount.root);
        mount.point = std::make_shared<const std::string>(unescaped(point));
        mount.source = std::make_shared<const std::string>(unescaped(source));
        mounts_.push_back(std::move(mount));
    }
}

const Mount* MountTable::with_id(std::uint32_t id) const {
    const auto found = std::ranges::find(mounts_, id, &Mount::id);
    return found == mounts_.end() ? nullptr : &*found;
}

const Mount* MountTable::of_device(std::uint32_t device) const {
    const Mount* best = nullptr;
    for (const Mount& mount : mounts_) {
        if (mount.device == device && (best == nullptr || mount.root.size() < best->root.size()))
            best = &mount;
    }
    return best;
}

const Mount* MountTable::holding(std::string_view path) const {
    const Mount* best = nullptr;
    // A later mount on the same point covers an earlier one.
    for (const Mount& mount : mounts_) {
        if (is_within(path, *mount.point) && (best == nullptr || mount.point->size() >= best->point->size()))
            best = &mount;
    }
    return best;
}

}  // namespace rpcscope::source
