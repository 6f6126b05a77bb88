#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/live/name_watch.h"
#include "source/live/proc_watch.h"
#include "source/live/task_decoder.h"
#include "source/live/unsealer.h"

namespace rpcscope::source {

/// Adds and drops targets, so that the probes and the tracer agree on which processes those are.
class TargetKeeper {
  public:
    TargetKeeper(Probes& probes, TaskDecoder& tasks, ProcWatch& proc, Unsealer& unsealer,
                 ReorderBuffer& events)
        : probes_(probes), tasks_(tasks), proc_(proc), unsealer_(unsealer), events_(events) {}

    void start(const Targets& targets);
    void stop() { names_.reset(); }
    void add_command(std::uint32_t pid);

    /// Acts on the latest search for the followed names.
    void review_names();
    /// No record from before that time is still to come.
    void end_dropped(Time complete_until);
    void note_new_program(std::uint32_t pid);
    void note_lost_records() { has_lost_records_ = true; }
    /// For when the tracer has caught up.
    void reconcile(Time now);

    std::vector<std::string> take_warnings() {
        return names_ ? names_->take_warnings() : std::vector<std::string>();
    }

  private:
    struct NewTarget {
        ProcessIdentity process;
        target kind;
        bool is_guest = false;
    };

    void add_targets(std::vector<NewTarget> all);
    void add_to_probes(const NewTarget& added);
    void drop_targets(std::vector<std::uint32_t> pids);

    Probes& probes_;
    TaskDecoder& tasks_;
    ProcWatch& proc_;
    Unsealer& unsealer_;
    ReorderBuffer& events_;

    Targets wanted_;
    std::optional<NameWatch> names_;
    std::map<std::uint32_t, Time> dropped_at_;
    Time next_reconciliation_{};
    bool has_lost_records_ = false;
};

}  // namespace rpcscope::source
