#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/bounded_cache.h"
#include "base/mailbox.h"
#include "source/live/probes.h"
#include "source/live/targets.h"
#include "symbols/rxgen_dispatcher.h"

namespace rpcscope::source {

/// The uprobes in the targets' rxgen dispatchers. One thread at a time may use it.
class DispatcherProbes {
  public:
    DispatcherProbes(Probes& probes, Mailbox<std::string>& warnings) : probes_(probes), warnings_(warnings) {}

    /// The process is new, runs another program, or is no target any more.
    void update(std::uint32_t pid);
    void pause();
    void resume();

  private:
    using Sites = std::vector<symbols::OpcodeSite>;

    struct Process {
        ProcessIdentity identity;
        std::string name;
        OpenFile program;
        Sites sites;
        std::vector<ProbeLink> links;
    };

    const Sites& sites_in(const OpenFile& program);
    void attach(Process& process);
    void warn(const std::string& name, const std::string& cause);

    Probes& probes_;
    Mailbox<std::string>& warnings_;
    bool is_paused_ = false;
    std::map<std::uint32_t, Process> processes_;
    BoundedCache<std::uint64_t, Sites> sites_by_file_{64};
    std::set<std::string> warned_;
};

}  // namespace rpcscope::source
