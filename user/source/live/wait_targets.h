#pragma once

#include <optional>
#include <vector>

#include "base/bounded_cache.h"
#include "bpf/records.h"
#include "events/tasks.h"
#include "source/live/mount_table.h"
#include "source/live/socket_table.h"

namespace rpcscope::source {

/// Names the file system or the socket that a thread waits on. A path goes no further than its mount point.
class WaitTargets {
  public:
    WaitTarget of_record(const wait_target_record& record);
    /// For a thread that was found blocked, from /proc.
    WaitTarget of_descriptor(std::uint32_t pid, std::uint64_t descriptor, Time now);
    WaitTarget of_path(std::uint32_t pid, std::string_view path, Time now);

    /// One object for equal texts, so that a recording holds each once.
    Label label_of(const Endpoint& peer);

  private:
    struct Mounts {
        std::optional<Time> read_at;
        MountTable table;
    };

    const MountTable& mounts_of(std::uint32_t pid, Time now);
    /// Those of the process's network namespace.
    const std::vector<OwnedSocket>& sockets_near(std::uint32_t pid, Time now);
    Label label_of(const std::string& text);
    WaitTarget file_on(const Mount* mount, bool appends);

    BoundedCache<std::uint32_t, Mounts> mounts_{64};
    std::vector<OwnedSocket> sockets_;
    std::pair<std::uint32_t, Time> sockets_read_for_;
    BoundedCache<Endpoint, Label> peers_{1024};
    BoundedCache<std::string, Label> labels_{1024};
};

}  // namespace rpcscope::source
