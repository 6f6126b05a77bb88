#include "output/json/subjects_json.h"

#include "output/json/record_json.h"

namespace rpcscope::output {
namespace {

void add_object_figures(JsonWriter& json, const report::ObjectFigures& figures) {
    json.add("calls", figures.calls);
    json.add("errors", figures.errors);
    json.add("request_bytes", figures.request_bytes);
    json.add("reply_bytes", figures.reply_bytes);
    json.add("total_ns", figures.cost());
    json.add("max_ns", figures.max);
    json.add("phases_ns", figures.phases);
}

void add_volume_name(JsonWriter& json, const VolumeNamed* volume) {
    if (volume == nullptr) return;
    json.add("volume_name", volume->name);
    json.add("partition", volume->partition);
}

void add_file(JsonWriter& json, const report::FileId& file, const correlate::KnownNames& names) {
    add_members(json, file);
    json.add_if("path", file.path(names));
    if (file.kind == report::FileId::Kind::afs) add_volume_name(json, names.volume(file.fid.volume));
}

void add_group_figures(JsonWriter& json, const report::GroupRow& row) {
    add_object_figures(json, row.figures);
    add_statuses(json, row.statuses);
}

}  // namespace

void add_subjects(JsonWriter& json, const report::Report& report) {
    json.add_each("objects", report.objects, [&](const report::ObjectRow& row) {
        json.add("object", row.object);
        add_object_figures(json, row.figures);
    });
    json.add_each("files", report.files, [&](const report::FileRow& row) {
        row.file ? add_file(json, *row.file, report.names) : json.add("file", report::other_name);
        add_object_figures(json, row.figures);
    });
    json.add_each("exports", report.exports, [&](const report::GroupRow& row) {
        json.add("export", row.id);
        add_group_figures(json, row);
    });
    json.add_each("volumes", report.volumes, [&](const report::GroupRow& row) {
        json.add("volume", row.id);
        if (row.id) add_volume_name(json, report.names.volume(*row.id));
        add_group_figures(json, row);
    });
    json.add_each("users", report.users, [&](const report::GroupRow& row) {
        json.add("uid", row.id);
        add_group_figures(json, row);
    });
}

}  // namespace rpcscope::output
