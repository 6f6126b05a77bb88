#include "cli/command_line.h"

#include <algorithm>
#include <array>

namespace rpcscope {
namespace {

constexpr const char* main_examples = R"(Examples:
  sudo rpcscope trace -d 10     Trace the running server for 10 seconds
  sudo rpcscope top             Watch it live
  rpcscope report FILE          Analyse a recording or a packet capture
  rpcscope trace --help         Targets, filters and outputs)";

struct Choice {
    std::string name;
    std::string description;
    Invocation options;
};

void declare(Parser& parser, Choice& choice) {
    const auto declare_if_subcommand = [&](auto& options) {
        if constexpr (requires(Subcommand command) { declare_options(command, options); })
            declare_options(parser.add_subcommand(choice.name, choice.description), options);
    };
    std::visit(declare_if_subcommand, choice.options);
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments) {
    auto choices = std::to_array<Choice>({
        {"trace", "Trace a running server and report on its calls", TraceOptions()},
        {"top", "Watch a running server, second by second", TopOptions()},
        {"serve", "Trace for good, and offer Prometheus metrics", ServeOptions()},
        {"check", "Say whether this machine and its servers can be traced", CheckOptions()},
        {"report", "Report on recordings and packet captures", ReportOptions()},
        {"diff", "Rank what changed between two runs", DiffOptions()},
    });
    Parser parser("Shows where the time of each NFS or AFS call goes, on a running server.", main_examples);
    for (Choice& choice : choices) declare(parser, choice);

    // CLI11 would go on looking for subcommands after "--".
    const auto separator = std::find(arguments.begin(), arguments.end(), "--");
    const auto parsed = parser.parse({arguments.begin(), separator});
    if (const auto* information = std::get_if<Information>(&parsed)) return *information;
    if (const auto* usage = std::get_if<WrongUsage>(&parsed)) return *usage;

    const auto chosen = std::ranges::find(choices, std::get<std::string>(parsed), &Choice::name);
    if (chosen == choices.end())
        return parser.wrong_usage("a subcommand is needed, as in 'rpcscope trace -d 10'");
    if (separator != arguments.end()) {
        auto* trace = std::get_if<TraceOptions>(&chosen->options);
        if (trace == nullptr) return parser.wrong_usage("only trace takes a command after --");
        trace->command.assign(separator + 1, arguments.end());
        if (trace->command.empty()) return parser.wrong_usage("no command follows --");
    }
    if (const auto* serve = std::get_if<ServeOptions>(&chosen->options);
        serve != nullptr && serve->capture.directory.empty() && !serve->capture_option.empty()) {
        return WrongUsage{serve->capture_option + " needs --capture-dir",
                          "say where captures go, as in --capture-dir /var/lib/rpcscope"};
    }
    return chosen->options;
}

}  // namespace rpcscope
