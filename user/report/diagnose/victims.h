#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace rpcscope::report::findings {

/// Each adds to a short list, unless it is full or has the item.
void add_name(std::vector<std::string>& names, const std::string& name);
void add_example(Finding& finding, const CallLink& call);

/// Those that one finding is about. It points into the report.
class Victims {
  public:
    /// Empty parts are left out.
    explicit Victims(std::vector<const DelayPart*> parts);

    [[nodiscard]] bool empty() const { return parts_.empty(); }
    [[nodiscard]] const VictimCounts& counts() const { return counts_; }
    /// The rest must not be empty. Calls come before threads and sockets, of which less is known.
    [[nodiscard]] const Victim& worst() const { return parts_.front()->worst.front(); }
    [[nodiscard]] const std::vector<LinkRecord>& chain() const { return parts_.front()->chain; }
    [[nodiscard]] const std::vector<const DelayPart*>& parts() const { return parts_; }

    /// "8 LOOKUPs and 1 RENAME", "RENAME (xid 0x0000004d)", "5 threads" or "Input on 2 sockets".
    [[nodiscard]] std::string who() const;
    /// "400ms", "up to 400ms" or "since before the trace".
    [[nodiscard]] std::string how_long() const;
    /// With the evidence, and without a sentence.
    [[nodiscard]] Finding finding(const Report& report, std::string id) const;

  private:
    [[nodiscard]] std::string which_calls() const;

    std::vector<const DelayPart*> parts_;  ///< The one with the worst victim first.
    VictimCounts counts_;
};

}  // namespace rpcscope::report::findings
