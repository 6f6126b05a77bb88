#pragma once

#include <map>

#include "base/bounded_cache.h"
#include "report/records.h"

namespace rpcscope::report {

/// A procedure's names with "other" for each number that the protocols' tables lack, so that no client can
/// add to the families. A part that does not apply is empty.
struct ProcedureFamily {
    std::string program;
    std::string version;
    std::string procedure;
    std::string operation;

    auto operator<=>(const ProcedureFamily&) const = default;
};

ProcedureFamily family_of(const Procedure& procedure);
/// "other" in place of a bare number, which is the name of anything unknown.
std::string unless_number(std::string name);

using ProcedureId = std::uint32_t;

/// Gives procedures small numbers, by the one rule for every table. Any client can invent procedures, so:
/// one with a name always has its own id, as do the first `max_nameless` without; later ones share their
/// family's.
class ProcedureIds {
  public:
    static constexpr std::size_t max_nameless = 256;

    struct Entry {
        std::optional<ProcedureName> name;  ///< Empty if the id is a family's.
        ProcedureFamily family;

        auto operator<=>(const Entry&) const = default;
    };

    ProcedureId intern(const Procedure& procedure);
    ProcedureId intern(Entry entry);
    [[nodiscard]] const Entry& operator[](ProcedureId id) const { return entries_[id]; }

  private:
    BoundedCache<Procedure, ProcedureId> by_numbers_{2048};
    std::map<Entry, ProcedureId> by_names_;
    std::vector<Entry> entries_;
    std::size_t nameless_ = 0;
};

}  // namespace rpcscope::report
