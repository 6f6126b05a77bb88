#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "report/report.h"

namespace rpcscope::report {

/// The calls that the filters left out, by peer and by procedure. Errors and lost packets are judged as a
/// share of all calls, so that a filter neither makes a fault of them nor hides one.
class ExcludedTable {
  public:
    /// Of each. Later peers and procedures are judged against their matching calls alone.
    static constexpr std::size_t capacity = 4096;

    void add(const correlate::Call& call);
    void merge(const ExcludedTable& other);
    /// For the report's role.
    void write_to(Report& report) const;

  private:
    template <typename Key>
    using Table = absl::flat_hash_map<std::pair<correlate::Role, Key>, Traffic>;

    std::uint64_t calls_ = 0;
    Table<Address> peers_;
    Table<Procedure> procedures_;
};

}  // namespace rpcscope::report
