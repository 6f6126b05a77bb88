#include <fmt/core.h>

#include "check/check_formats.h"
#include "output/safe_text.h"

namespace rpcscope {
namespace {

std::string text(std::string_view value) {
    std::string json;
    append_json_string(json, value);
    return json;
}

std::string text_or_null(std::string_view value) {
    return value.empty() ? "null" : text(value);
}

/// An array with an item on each line, as the value of a key that is indented this far.
template <typename Item>
std::string list(const std::vector<Item>& items, std::size_t indent, std::string (*render)(const Item&)) {
    std::string json;
    for (const Item& item : items) {
        json += (json.empty() ? "[\n" : ",\n") + std::string(indent + 2, ' ') + render(item);
    }
    return json.empty() ? "[]" : json + '\n' + std::string(indent, ' ') + ']';
}

std::string one_check(const Check& check) {
    return fmt::format(R"({{"id": {}, "status": {}, "summary": {}, "fix": {}}})", text(check.id),
                       text(name_of(check.status)), text(check.summary), text_or_null(check.fix));
}

std::string one_tracepoint(const Tracepoint& tracepoint) {
    return fmt::format(R"({{"name": {}, "present": {}}})", text(tracepoint.name),
                       tracepoint.present ? fmt::format("{}", *tracepoint.present) : "null");
}

std::string one_port(const TargetSockets::Port& port) {
    return fmt::format(R"({{"transport": "{}", "local": {}}})",
                       port.transport == Transport::tcp ? "tcp" : "udp", text(to_string(port.local)));
}

std::string_view name_of(TargetModule::Symbols symbols) {
    if (symbols == TargetModule::Symbols::full) return "full";
    return symbols == TargetModule::Symbols::exported ? "exported" : "unreadable";
}

std::string one_module(const TargetModule& module) {
    return fmt::format(R"({{"path": {}, "build_id": {}, "symbols": "{}"}})", text(module.path),
                       text_or_null(module.build_id), name_of(module.symbols));
}

std::string one_target(const Examination::Target& target) {
    constexpr std::size_t indent = 6;
    const auto& [glance, sockets, modules] = target.facts;
    return fmt::format(R"({{
      "pid": {},
      "name": {},
      "checks": {},
      "ports": {},
      "connections": {},
      "modules": {}
    }})",
                       glance.pid, text(glance.name), list(target.checks, indent, one_check),
                       sockets ? list(sockets->ports, indent, one_port) : "null",
                       sockets ? std::to_string(sockets->connections) : "null",
                       modules.empty() ? "null" : list(modules, indent, one_module));
}

}  // namespace

std::string check_json(const Examination& examination) {
    constexpr std::size_t indent = 2;
    return fmt::format(R"({{
  "schema": "rpcscope.check/1",
  "can_trace": {},
  "kernel": {},
  "checks": {},
  "tracepoints": {},
  "targets": {}
}}
)",
                       examination.can_trace(), text(examination.machine.kernel_release),
                       list(examination.checks, indent, one_check),
                       list(examination.machine.tracepoints, indent, one_tracepoint),
                       list(examination.targets, indent, one_target));
}

}  // namespace rpcscope
