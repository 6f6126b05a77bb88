#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "report/figures.h"
#include "report/file_id.h"

// The rows of the tables on what calls were about: files, exports, volumes and users.
namespace rpcscope::report {

/// Less than Figures, because there are far more files than peers.
struct ObjectFigures {
    std::uint64_t calls = 0;
    std::uint64_t errors = 0;
    std::uint64_t request_bytes = 0;
    std::uint64_t reply_bytes = 0;
    Duration max{};
    correlate::PhaseTimes phases;

    [[nodiscard]] Duration cost() const { return phases.total(); }

    void absorb(const ObjectFigures& other) {
        calls += other.calls;
        errors += other.errors;
        request_bytes += other.request_bytes;
        reply_bytes += other.reply_bytes;
        max = std::max(max, other.max);
        phases += other.phases;
    }
};

struct ObjectRow {
    std::string object;
    ObjectFigures figures;
};

struct FileRow {
    std::optional<FileId> file;  ///< Empty in the `other` row.
    ObjectFigures figures;
};

/// The calls about one export or volume, or by one user.
struct GroupRow {
    std::optional<std::uint32_t> id;  ///< Empty in the `other` row.
    ObjectFigures figures;
    StatusCounts statuses;
};

}  // namespace rpcscope::report
