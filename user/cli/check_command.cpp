#include "cli/check_command.h"

#include <unistd.h>

#include "check/check_formats.h"
#include "cli/live_session.h"
#include "output/output_file.h"

namespace rpcscope {

int run_check(const CheckOptions& options) {
    const LiveSettings settings = live_settings(options);
    std::optional<OutputFile> json;
    std::optional<OutputFile> text;
    const auto destination = options.json ? std::optional(Destination::find(*options.json)) : std::nullopt;
    if (destination) json.emplace(*destination);
    if (!destination || !destination->is_standard_output()) text.emplace(Destination::find("-"));

    const Examination examination = examine({options.pids, options.comms}, settings);
    if (text) {
        text->write(check_text(examination, Terminal::behind(STDOUT_FILENO)));
        text->flush();
    }
    if (json) {
        json->write(check_json(examination));
        json->commit();
    }
    if (text) text->commit();
    return examination.can_trace() ? 0 : 1;
}

}  // namespace rpcscope
