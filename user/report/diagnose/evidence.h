#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "report/report.h"

namespace rpcscope::report::findings {

/// Each adds to a short list, unless it is full or has the item.
void add_name(std::vector<std::string>& names, const std::string& name);
void add_example(Finding& finding, const CallLink& call);
/// The locks, holders' calls and awaited peers along a wait's chain.
void add_chain(Finding& finding, const Report& report, const WaitRecord& wait);

/// Delays that are large enough for a finding. Its sentence is about the main ones: those that share the
/// costliest lock or peer. It points into the report.
class Delays {
  public:
    /// Empty if the delays of these causes are within what a healthy server has.
    static std::optional<Delays> of(const Report& report, std::initializer_list<Cause> causes);

    /// The row with the worst of the main calls.
    [[nodiscard]] const DelayRow& lead() const { return *lead_; }
    [[nodiscard]] const WaitRecord* wait() const { return lead_->wait ? &*lead_->wait : nullptr; }
    [[nodiscard]] bool is_one_call() const { return main_calls_ == 1; }

    /// "37 LOOKUPs", "40 calls" or "RENAME (xid 0x0000004d)".
    [[nodiscard]] std::string who() const;
    /// "400ms", or "up to 400ms" for several.
    [[nodiscard]] std::string how_long() const;

    /// `sentence` has no full stop, since the calls that it leaves out are mentioned after it.
    [[nodiscard]] Finding finding(std::string id, std::string sentence) const;

  private:
    Delays(const Report& report, std::vector<const DelayRow*> rows);

    const Report* report_;
    std::vector<const DelayRow*> rows_;  ///< The main ones first.
    const DelayRow* lead_ = nullptr;
    std::uint64_t main_calls_ = 0;
    bool is_one_action_ = true;
};

}  // namespace rpcscope::report::findings
