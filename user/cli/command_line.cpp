#include "cli/command_line.h"

#include <algorithm>

#include "cli/subcommands.h"

namespace rpcscope::cli {
namespace {

constexpr const char* main_examples = R"(Examples:
  sudo rpcscope trace -d 10     Trace the running server for 10 seconds
  sudo rpcscope top             Watch it live
  rpcscope report FILE          Analyse a recording or a packet capture
  rpcscope trace --help         Targets, filters and outputs)";

constexpr std::size_t help_indent = 28;

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& arguments) {
    CLI::App app("Shows where the time of each NFS or AFS call goes, on a running server.", "rpcscope");
    app.set_version_flag("--version", "rpcscope " RPCSCOPE_VERSION);
    app.get_formatter()->column_width(help_indent);
    app.require_subcommand(0, 1);
    app.footer(main_examples);
    std::optional<Invocation> chosen;
    add_subcommands(app, chosen);
    const auto wrong_usage = [&](Text cause) {
        const auto commands = app.get_subcommands();
        return WrongUsage{
            cause,
            "see 'rpcscope " + (commands.empty() ? "" : commands.front()->get_name() + " ") + "--help'"};
    };

    // CLI11 would go on looking for subcommands after "--".
    const auto separator = std::find(arguments.begin(), arguments.end(), "--");
    try {
        app.parse(std::vector<std::string>(std::reverse_iterator(separator), arguments.rend()));
    } catch (const CLI::CallForVersion& version) {
        return Information{std::string(version.what()) + '\n'};
    } catch (const CLI::CallForHelp&) {
        return Information{app.help()};
    } catch (const CLI::ParseError& error) {
        return wrong_usage(error.what());
    }

    if (!chosen) return wrong_usage("a subcommand is needed, as in 'rpcscope trace -d 10'");
    if (separator != arguments.end()) {
        auto* trace = std::get_if<session::TraceOptions>(&*chosen);
        if (trace == nullptr) return wrong_usage("only trace takes a command after --");
        trace->command.assign(separator + 1, arguments.end());
        if (trace->command.empty()) return wrong_usage("no command follows --");
    }
    if (const auto* serve = std::get_if<serve::ServeOptions>(&*chosen);
        serve != nullptr && serve->capture.directory.empty() && !serve->capture_option.empty()) {
        return WrongUsage{serve->capture_option + " needs --capture-dir",
                          "say where captures go, as in --capture-dir /var/lib/rpcscope"};
    }
    return *chosen;
}

}  // namespace rpcscope::cli
