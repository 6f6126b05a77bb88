#include "check/run_check.h"

#include <unistd.h>

#include "check/check_formats.h"
#include "output/io/output_file.h"
#include "session/live_session.h"

namespace rpcscope::check {

int run_check(const CheckOptions& options) {
    const source::LiveSettings settings = live_settings(options);
    std::optional<output::OutputFile> json;
    std::optional<output::OutputFile> text;
    const auto destination =
        options.json ? std::optional(output::Destination::find(*options.json)) : std::nullopt;
    if (destination) json.emplace(*destination);
    if (!destination || !destination->is_standard_output()) text.emplace(output::Destination::find("-"));

    const Examination examination = examine(options.selection(), settings);
    if (text) {
        text->write(check_text(examination, output::Terminal::behind(STDOUT_FILENO)));
        text->flush();
    }
    if (json) {
        json->write(check_json(examination));
        json->commit();
    }
    if (text) text->commit();
    return examination.can_trace() ? 0 : 1;
}

}  // namespace rpcscope::check
