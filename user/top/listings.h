#pragma once

#include <string>
#include <variant>
#include <vector>

#include "output/text/text_page.h"
#include "top/state.h"

// The table of each view. All that these return points into a period.
namespace rpcscope::top {

/// A file, export, volume or user.
struct FileOrGroup {
    std::string label;
    const report::ObjectFigures* figures = nullptr;
    report::StatusCounts statuses;  ///< Not kept for a file.
};

using Subject = std::variant<const report::ProcedureRow*, const report::PeerRow*, const report::LockRow*,
                             const report::CallRecord*, const report::BlockedThreadRecord*, FileOrGroup>;

struct Cell {
    std::string text;
    std::optional<double> value;  ///< Without one, the column is sorted by its text.
};

struct Entry {
    std::string key;  ///< The same in every period.
    Subject subject;
    std::vector<Cell> cells;
    std::optional<correlate::PhaseTimes> bar;
    std::vector<std::string> notes;  ///< Shown while it is selected.
};

struct Listing {
    std::vector<std::string> headings;
    std::size_t sorted_by = 0;
    std::string if_empty;
    std::vector<Entry> entries;

    /// 0 if no entry has that key.
    [[nodiscard]] std::size_t position_of(const std::string& key) const;
};

/// The rows of the state's view that pass its filter, in its order.
Listing listing_of(const State& state);
/// A call is found both while it is in flight, and afterwards among the slowest.
std::optional<Subject> find_subject(const report::PeriodReport& period, View view, const std::string& key);

}  // namespace rpcscope::top
