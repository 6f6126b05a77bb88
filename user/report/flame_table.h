#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "report/flame_tree.h"
#include "report/report.h"

namespace rpcscope {

/// Adds calls up by procedure, phase, lock and stack. Nothing is named before `tree`.
class FlameTable {
  public:
    /// Further procedures share the frame `other`.
    static constexpr std::size_t max_procedures = 1024;
    /// Waits at further places stay on their phase's frame.
    static constexpr std::size_t max_sites = 8192;

    void add(const Call& call);

    /// The calls of the report's role: a call that a server makes is already in its caller's `downstream`.
    /// The root's total is exactly their summed time. The report's profile, if any, divides `cpu`.
    [[nodiscard]] FlameNode tree(const Report& report) const;

    /// Calls and waits that were folded into a frame nearer the root.
    [[nodiscard]] std::uint64_t overflows() const { return overflows_; }

  private:
    struct Site {
        Phase phase = Phase::wait;
        Label lock_name;  ///< Locks of one name share a frame.
        std::optional<std::uint64_t> nameless_lock;
        StackRef stack;

        bool operator==(const Site&) const = default;

        template <typename Hash>
        friend Hash AbslHashValue(Hash hash, const Site& site) {
            return Hash::combine(std::move(hash), site.phase, site.lock_name, site.nameless_lock.value_or(0),
                                 site.stack);
        }
    };

    struct Row {
        std::uint64_t calls = 0;
        PhaseTimes elsewhere;  ///< The time that no site accounts for.
        absl::flat_hash_map<Site, Duration> sites;
    };

    Row& row_for(const CallRef& call);
    bool add_to_site(Row& row, const Wait& wait, Duration time);
    static void add_row(FlameNode& root, const ProcedureName& name, const Row& row);

    absl::flat_hash_map<std::pair<Role, Procedure>, Row> rows_;
    std::map<Role, Row> others_;
    std::size_t sites_ = 0;
    std::uint64_t overflows_ = 0;
};

}  // namespace rpcscope
