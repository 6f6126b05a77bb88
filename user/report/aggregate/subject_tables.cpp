#include "report/aggregate/subject_tables.h"

#include "protocol/names.h"
#include "report/describer.h"

namespace rpcscope::report {
namespace {

/// Visits the costliest rows in order, and returns the sum of all others.
template <typename Table, typename Visit>
auto visit_costliest(const Table& table, Visit visit) {
    std::vector<const typename Table::Entry*> entries;
    entries.reserve(table.entries().size());
    for (const auto& entry : table.entries()) entries.push_back(&entry);
    sort_costliest_first(entries, [](const auto* entry) { return entry->row.cost(); });
    auto others = table.other();
    for (; entries.size() > SubjectTables::max_rows; entries.pop_back()) others.absorb(entries.back()->row);
    for (const auto* entry : entries) visit(entry->key, entry->row);
    return others;
}

}  // namespace

void SubjectTables::add(const correlate::Call& call) {
    if (!call.object && !call.uid) return;
    const ObjectFigures figures{.calls = 1,
                                .errors = protocol::is_error(call.status) ? 1U : 0U,
                                .request_bytes = call.request_bytes,
                                .reply_bytes = call.reply_bytes,
                                .max = call.total(),
                                .phases = call.phases};
    const auto add_to = [&](Groups& groups, std::optional<std::uint32_t> id) {
        if (!id) return;
        Group& group = groups[*id];
        group.figures.absorb(figures);
        group.statuses.add(call.status);
    };
    if (call.object) objects_[{call.id.procedure.protocol, *call.object}].absorb(figures);
    if (const std::optional<FileId> file = file_of(call)) files_[*file].absorb(figures);
    add_to(exports_, export_of(call));
    add_to(volumes_, volume_of(call));
    add_to(users_, call.uid);
}

void SubjectTables::merge(const SubjectTables& other) {
    objects_.merge(other.objects_, &ObjectFigures::absorb);
    files_.merge(other.files_, &ObjectFigures::absorb);
    exports_.merge(other.exports_, &Group::absorb);
    volumes_.merge(other.volumes_, &Group::absorb);
    users_.merge(other.users_, &Group::absorb);
}

std::vector<GroupRow> SubjectTables::rows_of(const Groups& groups) {
    std::vector<GroupRow> rows;
    const auto add_row = [&](std::optional<std::uint32_t> id, const Group& group) {
        if (group.figures.calls != 0) rows.push_back({id, group.figures, group.statuses.named()});
    };
    add_row(std::nullopt, visit_costliest(groups, add_row));
    return rows;
}

void SubjectTables::write_to(Report& report) const {
    const ObjectFigures other_objects =
        visit_costliest(objects_, [&](const auto& key, const ObjectFigures& figures) {
            report.objects.push_back({object_name(key.first, key.second), figures});
        });
    if (other_objects.calls != 0) report.objects.push_back({other_name, other_objects});
    const auto add_file = [&](const std::optional<FileId>& file, const ObjectFigures& figures) {
        if (figures.calls != 0) report.files.push_back({file, figures});
    };
    add_file(std::nullopt, visit_costliest(files_, add_file));
    report.exports = rows_of(exports_);
    report.volumes = rows_of(volumes_);
    report.users = rows_of(users_);
}

std::uint64_t SubjectTables::overflows() const {
    // An object is a file or a volume, and is not to count twice.
    return std::max(objects_.evictions(), std::max(files_.evictions(), volumes_.evictions())) +
           exports_.evictions() + users_.evictions();
}

}  // namespace rpcscope::report
