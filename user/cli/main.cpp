#include <csignal>
#include <cstdio>
#include <exception>
#include <string_view>

#include "base/stop_signals.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "output/io/output_file.h"

namespace rpcscope::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_wrong_usage = 2;

/// A message may quote the target's own names, and may have several lines.
void print_error(const char* label, std::string_view message) {
    std::string text = label;
    while (!message.empty()) {
        const std::string_view line = message.substr(0, message.find('\n'));
        text += printable(line) + '\n';
        message.remove_prefix(std::min(line.size() + 1, message.size()));
    }
    std::fputs(text.c_str(), stderr);
}

int fail(int status, std::string_view cause, std::string_view hint) {
    print_error("rpcscope: ", cause);
    if (!hint.empty()) print_error("hint: ", hint);
    return status;
}

struct Runner {
    int operator()(const session::TraceOptions& options) const { return run_trace(options); }
    int operator()(const session::ReportOptions& options) const { return run_report(options); }
    int operator()(const session::DiffOptions& options) const { return run_diff(options); }
    int operator()(const top::TopOptions& options) const { return run_top(options); }
    int operator()(const serve::ServeOptions& options) const { return run_serve(options); }
    int operator()(const check::CheckOptions& options) const { return run_check(options); }
    int operator()(const WrongUsage& usage) const { return fail(exit_wrong_usage, usage.cause, usage.hint); }

    int operator()(const Information& information) const {
        output::OutputFile out(output::Destination::find("-"));
        out.write(information.text);
        out.commit();
        return 0;
    }
};

}  // namespace
}  // namespace rpcscope::cli

int main(int argc, char** argv) {
    using namespace rpcscope;
    using namespace rpcscope::cli;
    // A closed pipe or a file size limit then fails one output, and the others are still written.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // If it were inherited as ignored, no child's end could be waited for.
    std::signal(SIGCHLD, SIG_DFL);
    die_on_sigterm();
    try {
        return std::visit(Runner(), parse_command_line({argv + std::min(argc, 1), argv + argc}));
    } catch (const UsageFailure& failure) {
        return fail(exit_wrong_usage, failure.what(), failure.hint());
    } catch (const Failure& failure) {
        return fail(exit_failure, failure.what(), failure.hint());
    } catch (const std::exception& error) {
        return fail(exit_failure, error.what(),
                    "this is unexpected; please report it with the command you ran");
    }
}
