#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <utility>
#include <vector>

#include "report/report.h"

namespace rpcscope {

/// Figures by role and procedure.
class ProcedureTable {
  public:
    static constexpr std::size_t capacity = 1024;
    /// Any client can invent numbers. They must not crowd out the procedures that have names.
    static constexpr std::size_t max_nameless = 256;

    void add(const Call& call) { tally_for(call.id.role, call.id.procedure).add(call); }

    [[nodiscard]] std::vector<ProcedureRow> rows() const;
    [[nodiscard]] std::uint64_t overflows() const;

  private:
    Tally& tally_for(Role role, Procedure procedure);
    bool make_room_for(const Procedure& procedure);

    absl::flat_hash_map<std::pair<Role, Procedure>, Tally> tallies_;
    std::map<Role, Tally> others_;
    std::size_t nameless_ = 0;
    std::uint64_t folded_calls_ = 0;
};

}  // namespace rpcscope
