#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/aggregate/period.h"

namespace rpcscope::top {

enum class View : std::uint8_t { procedures, clients, locks, in_flight, slowest, threads, files };
inline constexpr std::size_t view_count = 7;

/// What covers the view's table, if anything.
enum class Page : std::uint8_t { none, details, findings, help };

struct Order {
    std::optional<std::size_t> column;  ///< Empty for the view's own order.
    bool is_reversed = false;
};

/// All that decides what is on the screen.
struct State {
    std::string targets;
    std::vector<std::string> warnings;  ///< Those of the start, which taking the screen has hidden.
    std::shared_ptr<const report::PeriodReport> shown;  ///< Null during the first second.
    std::shared_ptr<const report::PeriodReport> latest;
    bool is_paused = false;
    bool wants_to_quit = false;

    View view = View::procedures;
    std::array<Order, view_count> orders{};
    std::string filter;
    bool is_typing_filter = false;
    /// The key of a row, which the cursor follows as rows move. The first row stands in if none has it.
    std::string selected;

    Page page = Page::none;
    std::size_t scroll = 0;
    /// The last period that had the selected row, so that its details outlast it.
    std::shared_ptr<const report::PeriodReport> opened;

    [[nodiscard]] const Order& order() const { return orders.at(static_cast<std::size_t>(view)); }
    Order& order() { return orders.at(static_cast<std::size_t>(view)); }
};

}  // namespace rpcscope::top
