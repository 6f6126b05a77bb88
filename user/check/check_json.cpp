#include "check/check_formats.h"
#include "output/json/json_writer.h"

namespace rpcscope::check {

constexpr std::string_view name_of(TargetModule::Symbols symbols) {
    return enum_name(symbols, "full", "exported", "unreadable");
}

void add_members(output::JsonWriter& json, const Check& check) {
    json.add("id", check.id);
    json.add("status", check.status);
    json.add("summary", check.summary);
    json.add("fix", output::only_if(!check.fix.empty(), check.fix));
}

void add_members(output::JsonWriter& json, const TargetSockets::Port& port) {
    json.add("transport", port.transport);
    json.add("local", to_string(port.local));
}

void add_members(output::JsonWriter& json, const TargetModule& module) {
    json.add("path", module.path);
    json.add("build_id", output::only_if(!module.build_id.empty(), module.build_id));
    json.add("symbols", module.symbols);
}

void add_members(output::JsonWriter& json, const Examination::Target& target) {
    const auto& [process, sockets, modules] = target.facts;
    const TargetSockets listed = sockets.value_or(TargetSockets{});
    json.add("pid", process.pid);
    json.add("name", process.name);
    json.add("checks", target.checks);
    json.add("ports", output::only_if(sockets.has_value(), listed.ports));
    json.add("connections", output::only_if(sockets.has_value(), listed.connections));
    json.add("modules", output::only_if(!modules.empty(), modules));
}

std::string check_json(const Examination& examination) {
    return output::json_document([&](output::JsonWriter& json) {
        json.add("schema", "rpcscope.check/1");
        json.add("can_trace", examination.can_trace());
        json.add("kernel", examination.machine.kernel_release);
        json.add("checks", examination.checks);
        json.add_each("tracepoints", examination.machine.tracepoints,
                      [&](const source::Tracepoint& tracepoint) {
                          json.add("name", tracepoint.name);
                          json.add("present", tracepoint.present);
                      });
        json.add("targets", examination.targets);
    });
}

}  // namespace rpcscope::check
