#pragma once

#include <optional>
#include <vector>

#include "report/report.h"
#include "source/file_handles.h"
#include "source/names/name_search.h"

namespace rpcscope::session {

/// Finds the paths and volumes' names for the rows of a live report, and never waits long for them.
class NameFinder {
  public:
    static constexpr Duration patience = std::chrono::seconds(2);

    explicit NameFinder(bool finds_paths);

    /// For the source to fill. Null without --paths.
    source::FileHandles* file_handles() { return handles_ ? &*handles_ : nullptr; }

    /// For the end of a trace: the names, and a TraceWarning if time ran out, as events at `end`.
    std::vector<Event> find(const report::Report& report, std::vector<std::uint32_t> pids, Time end) const;

    /// For a report that changes: starts a search if it has new rows, and does not wait.
    void follow(const report::Report& report, std::vector<std::uint32_t> pids);
    /// What the searches of follow() have found so far.
    const correlate::KnownNames& latest();

  private:
    [[nodiscard]] source::NameRequest request_for(const report::Report& report) const;

    std::optional<source::FileHandles> handles_;
    std::optional<source::NameSearch> search_;
    source::NameRequest asked_;
    Time asked_at_{};
    correlate::KnownNames arriving_;
    correlate::KnownNames latest_;
};

/// Adds a FileNamed or a VolumeNamed.
void add_name(correlate::KnownNames& names, const Event& event);

}  // namespace rpcscope::session
