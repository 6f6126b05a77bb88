#include "source/live/quota_watch.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "source/live/procfs.h"

namespace rpcscope::source {
namespace {

using std::chrono::microseconds;

struct Group {
    const Mount* mount = nullptr;
    std::string path;
};

bool lists_cpu(const std::string& controllers) {
    const std::vector<std::string> names = absl::StrSplit(controllers, ',');
    return std::ranges::count(names, "cpu") != 0;
}

// Each line is "4:cpu,cpuacct:/path". Version 2's has no controllers, and has the processors only if no other
// has.
std::optional<Group> cpu_group_of(const std::string& groups, const MountTable& table) {
    std::optional<Group> found;
    for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
        const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
        if (fields.size() != 3 || !(fields[1].empty() || lists_cpu(fields[1]))) continue;
        const bool is_version_1 = !fields[1].empty();
        for (const Mount& mount : table.mounts()) {
            const bool fits =
                is_version_1 ? mount.type == "cgroup" && lists_cpu(mount.options) : mount.type == "cgroup2";
            if (!fits || !is_within(fields[2], mount.root)) continue;
            found = {&mount, fields[2]};
            if (is_version_1) return found;
        }
    }
    return found;
}

/// Empty if the group has no quota. Its `throttled` counts from the group's creation.
std::optional<CpuThrottled> read_quota(const std::string& folder, bool is_version_1) {
    std::istringstream limit(is_version_1 ? procfs::read_file(folder + "/cpu.cfs_quota_us") +
                                                procfs::read_file(folder + "/cpu.cfs_period_us")
                                          : procfs::read_file(folder + "/cpu.max"));
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(limit >> quota >> period) || quota <= 0) return std::nullopt;
    const std::string counters = procfs::read_file(folder + "/cpu.stat");
    return CpuThrottled{.quota = microseconds(quota),
                        .period = microseconds(period),
                        .throttled = is_version_1
                                         ? Duration(procfs::keyed_number(counters, "throttled_time"))
                                         : microseconds(procfs::keyed_number(counters, "throttled_usec"))};
}

}  // namespace

std::vector<CpuThrottled> QuotaWatch::look(std::span<const Member> members, Time now) {
    std::vector<CpuThrottled> events;
    std::map<std::string, Duration> totals;
    processors_ = std::numeric_limits<double>::infinity();
    for (const Member& member : members) {
        const std::optional<Group> group = cpu_group_of(member.groups, mounts_);
        if (!group) continue;
        const std::size_t hidden = group->mount->root == "/" ? 0 : group->mount->root.size();
        // A quota further up, as on a systemd slice, holds for every group below it.
        for (std::string path = group->path == "/" ? "" : group->path; path.size() >= hidden;
             path.resize(path.rfind('/'))) {
            const std::string folder = *group->mount->point + path.substr(hidden);
            // An earlier process has led to this group, and so to all above it.
            if (totals.contains(folder)) break;
            if (std::optional<CpuThrottled> event = read_quota(folder, group->mount->type == "cgroup")) {
                totals[folder] = event->throttled;
                processors_ =
                    std::min(processors_, std::chrono::duration<double>(event->quota) / event->period);
                // A group that is new since the previous look may have a long past.
                const auto before = throttled_.find(folder);
                if (before != throttled_.end() && event->throttled > before->second) {
                    events.push_back({now, member.pid,
                                      std::make_shared<const std::string>(path.empty() ? "/" : path),
                                      event->quota, event->period, event->throttled - before->second});
                }
            }
            if (path.empty()) break;
        }
    }
    throttled_ = std::move(totals);
    return events;
}

}  // namespace rpcscope::source
