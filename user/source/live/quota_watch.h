#pragma once

#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "events/tasks.h"
#include "source/live/mount_table.h"

namespace rpcscope::source {

/// Reads how long the targets' control groups were held back by a CPU quota, in version 1 or 2.
class QuotaWatch {
  public:
    struct Member {
        std::uint32_t pid = 0;
        std::string groups;  ///< Its /proc/PID/cgroup.
    };

    /// `mounts` are the tracer's own, through which it reads the groups' files.
    explicit QuotaWatch(MountTable mounts) : mounts_(std::move(mounts)) {}

    /// An event for each group that has been throttled since the previous look.
    std::vector<CpuThrottled> look(std::span<const Member> members, Time now);
    /// The tightest quota at that look, in processors; infinite if there was none.
    [[nodiscard]] double processors() const { return processors_; }

  private:
    MountTable mounts_;
    std::map<std::string, Duration> throttled_;  ///< By folder.
    double processors_ = std::numeric_limits<double>::infinity();
};

}  // namespace rpcscope::source
