#pragma once

#include <utility>
#include <vector>

#include "report/aggregate/heavy_hitters.h"
#include "report/report.h"

namespace rpcscope::report {

/// What the calls were about, and whose they were: the costliest objects, files, exports, volumes and users.
class SubjectTables {
  public:
    static constexpr std::size_t capacity = 2048;
    /// Of each table, not counting `other`.
    static constexpr std::size_t max_rows = 100;

    void add(const correlate::Call& call);
    void merge(const SubjectTables& other);

    void write_to(Report& report) const;
    [[nodiscard]] std::uint64_t overflows() const;

  private:
    struct Group {
        ObjectFigures figures;
        StatusTally statuses;

        [[nodiscard]] Duration cost() const { return figures.cost(); }
        void absorb(const Group& other) {
            figures.absorb(other.figures);
            statuses.merge(other.statuses);
        }
    };
    using Groups = HeavyHitters<std::uint32_t, Group, capacity>;

    static std::vector<GroupRow> rows_of(const Groups& groups);

    HeavyHitters<std::pair<Protocol, std::uint32_t>, ObjectFigures, capacity> objects_;
    HeavyHitters<FileId, ObjectFigures, capacity> files_;
    Groups exports_;
    Groups volumes_;
    Groups users_;
};

}  // namespace rpcscope::report
