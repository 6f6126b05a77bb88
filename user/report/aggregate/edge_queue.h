#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/time.h"

namespace rpcscope::report {

/// Puts the starts and ends of calls in time order, in bounded memory.
///
/// A call that waits unread in a socket is only known once it ends, so starts come far out of order. The
/// latest starts and ends are therefore held back, and swept in time order once there are too many. A call
/// that is overtaken by more than about `window` / 2 others starts only where the sweep has got to.
class EdgeQueue {
  public:
    static constexpr std::size_t default_window = 65536;

    struct Edge {
        Time time{};
        std::uint32_t tag = 0;
        bool is_start = false;
    };

    explicit EdgeQueue(std::size_t window) : max_edges_(2 * window) {}

    /// Passes earlier edges to `visit` if room is needed. False if the call has no time left to sweep.
    template <typename Visit>
    bool add(std::uint32_t tag, Time start, Time end, Visit visit) {
        if (size() + 2 > max_edges_) sweep_earliest(size() / 2, visit);
        start = std::max(start, swept_until_);
        if (end <= start) return false;
        starts_.add({start, tag, true});
        ends_.add({end, tag, false});
        return true;
    }

    template <typename Visit>
    void sweep_all(Visit visit) {
        sweep_earliest(size(), visit);
    }

  private:
    /// Edges of one kind come nearly in order, so most are put in their place at once, and need no sort.
    struct Edges {
        std::vector<Edge> all;
        bool is_sorted = true;

        void add(const Edge& edge) {
            constexpr std::ptrdiff_t farthest = 256;
            auto place = all.insert(all.end(), edge);
            for (; is_sorted && place != all.begin() && place[-1].time > edge.time; --place) {
                *place = place[-1];
                is_sorted = all.end() - place < farthest;
            }
            *place = edge;
        }

        void sort() {
            if (!std::exchange(is_sorted, true)) std::ranges::stable_sort(all, {}, &Edge::time);
        }
    };

    [[nodiscard]] std::size_t size() const { return starts_.all.size() + ends_.all.size(); }

    template <typename Visit>
    void sweep_earliest(std::size_t count, Visit visit) {
        starts_.sort();
        ends_.sort();
        auto start = starts_.all.begin();
        auto end = ends_.all.begin();
        for (; count > 0; --count) {
            // Ends go first, so that a call does not overlap one that starts at the instant it ends.
            const Edge& edge = start != starts_.all.end() && start->time < end->time ? *start++ : *end++;
            visit(edge);
            swept_until_ = edge.time;
        }
        starts_.all.erase(starts_.all.begin(), start);
        ends_.all.erase(ends_.all.begin(), end);
    }

    std::size_t max_edges_;
    Edges starts_;
    Edges ends_;
    Time swept_until_ = Time::min();
};

}  // namespace rpcscope::report
