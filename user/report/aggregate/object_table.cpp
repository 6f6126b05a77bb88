#include "report/aggregate/object_table.h"

#include "protocol/names.h"
#include "report/describer.h"

namespace rpcscope::report {

void ObjectTable::add(const correlate::Call& call) {
    if (!call.object) return;
    objects_[{call.id.procedure.protocol, *call.object}].absorb(
        {.calls = 1,
         .errors = protocol::is_error(call.status) ? 1U : 0U,
         .request_bytes = call.request_bytes,
         .reply_bytes = call.reply_bytes,
         .max = call.total(),
         .phases = call.phases});
}

std::vector<ObjectRow> ObjectTable::rows() const {
    std::vector<ObjectRow> rows;
    for (const auto& entry : objects_.entries()) {
        rows.push_back({object_name(entry.key.first, entry.key.second), entry.row});
    }
    sort_costliest_first(rows, [](const ObjectRow& row) { return row.figures.cost(); });

    ObjectFigures other = objects_.other();
    for (; rows.size() > max_rows; rows.pop_back()) other.absorb(rows.back().figures);
    if (other.calls != 0) rows.push_back({other_name, other});
    return rows;
}

}  // namespace rpcscope::report
