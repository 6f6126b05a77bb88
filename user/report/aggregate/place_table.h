#pragma once

#include <tuple>
#include <vector>

#include "report/aggregate/heavy_hitters.h"
#include "report/describer.h"
#include "report/report.h"

namespace rpcscope::report {

/// Where the calls' `io` and `wait` time went: by system call, file system or socket, and function.
class PlaceTable {
  public:
    static constexpr std::size_t capacity = 1024;
    static constexpr std::size_t max_rows = 20;

    void add(const correlate::Call& call);
    void merge(const PlaceTable& other) { places_.merge(other.places_, &Waits::absorb); }

    [[nodiscard]] std::vector<PlaceRow> rows(Describer& describer) const;
    [[nodiscard]] std::uint64_t overflows() const { return places_.evictions(); }

  private:
    struct Waits {
        std::uint64_t count = 0;
        Duration time{};

        [[nodiscard]] Duration cost() const { return time; }
        void absorb(const Waits& other) {
            count += other.count;
            time += other.time;
        }
    };

    /// The phase, the system call, the mount point, the socket's peer and the stack.
    HeavyHitters<std::tuple<correlate::Phase, Label, Label, Label, StackRef>, Waits, capacity> places_;
};

}  // namespace rpcscope::report
