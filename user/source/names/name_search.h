#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/expendable_process.h"
#include "events/event.h"

namespace rpcscope::source {

struct NameRequest {
    std::vector<std::uint32_t> pids;  ///< The servers, through whose mounts the names are found.
    std::vector<std::vector<std::uint8_t>> file_handles;
    std::vector<std::uint32_t> volumes;
    std::vector<std::string> volume_names;  ///< Finding one may read the header of every volume.
};

/// Looks up paths and volumes on this host, in a process that is safe to leave behind.
class NameSearch {
  public:
    explicit NameSearch(const NameRequest& request);

    /// The FileNamed and VolumeNamed events that are ready by `deadline`, each with the time `stamp`.
    std::vector<Event> take_names(Time deadline, Time stamp);
    [[nodiscard]] bool has_finished() const { return process_.has_finished(); }

  private:
    ExpendableProcess process_;
};

}  // namespace rpcscope::source
