#include "output/warning_markup.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "output/captions.h"

namespace rpcscope::output {
namespace {

constexpr std::size_t max_warning_width = 1000;
constexpr std::size_t max_warning_bytes = 20'000;
constexpr std::size_t warning_line_width = 120;

/// Printable, and with a last one that counts those left out.
std::vector<std::string> within_room(const std::vector<std::string>& sentences) {
    std::vector<std::string> shown;
    for (std::size_t bytes = 0; shown.size() < sentences.size() && bytes < max_warning_bytes;) {
        const std::string head = sentences[shown.size()].substr(0, 4 * max_warning_width);
        bytes += shown.emplace_back(clip(printable("Warning: " + head), max_warning_width)).size();
    }
    if (const std::size_t more = sentences.size() - shown.size(); more != 0)
        shown.push_back(fmt::format("And {}, which --json lists.", counted(more, "more warning")));
    return shown;
}

/// Takes a line off `text`, ending it after a space if there is one.
std::string take_warning_line(std::string_view& text) {
    std::string_view rest = text;
    for (std::size_t width = 0; !rest.empty() && width < warning_line_width - 1;)
        width += display_width(take_character(rest).bytes);
    std::string_view line = text.substr(0, text.size() - rest.size());
    if (const std::size_t space = line.rfind(' '); !rest.empty() && space != std::string_view::npos)
        line = line.substr(0, space + 1);
    text.remove_prefix(line.size());
    return std::string(line);
}

}  // namespace

std::vector<std::string> warning_sentences(const report::Report& report) {
    std::vector<std::string> sentences;
    if (std::string loss = loss_text(report); !loss.empty()) sentences.push_back(std::move(loss));
    for (const std::string& warning : report.warnings) sentences.push_back(warning + '.');
    return sentences;
}

Markup warning_paragraphs(const std::vector<std::string>& sentences) {
    const auto fields_of = [](const std::string& text) { return Fields{{"text", text, max_warning_width}}; };
    return render(R"({{#warnings}}<p class="warning">{{text}}</p>{{/warnings}})",
                  {{"warnings", list_of(within_room(sentences), fields_of)}});
}

std::vector<std::string> warning_lines(const std::vector<std::string>& sentences) {
    std::vector<std::string> lines;
    for (const std::string& sentence : within_room(sentences)) {
        for (std::string_view rest = sentence; !rest.empty();) lines.push_back(take_warning_line(rest));
    }
    return lines;
}

}  // namespace rpcscope::output
